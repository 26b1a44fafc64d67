"""The example project: where its files are, and which days of it are replayed."""

import shutil
from datetime import date
from pathlib import Path

from dqreport.errors import UsageError
from dqreport.history.state import past_runs
from dqreport.history.store import Store
from dqreport.project.load import FILE_NAME, load_project
from dqreport.project.settings import Project
from dqreport.runner.jobs import Job, plan, plan_days

_PARTS = (FILE_NAME, "_quarto.yml", "notebooks", "data", "site")
# Of February 2013: each day around the blizzard of the 8th and 9th, and two on the way to the example's `as_of`.
_DAYS = (*range(4, 16), 19, 24)


def example_dir() -> Path:
    """A wheel carries the example inside the package. In a checkout it is the repository itself."""
    package = Path(__file__).resolve().parents[1]
    return package / "example" if (package / "example" / FILE_NAME).exists() else package.parent


def set_up(directory: Path) -> Project:
    """Copy the example to a new or empty folder. One that holds it already is used as it stands."""
    source = example_dir()
    if not (directory / "data" / "extract.py").exists() or not (directory / "notebooks" / "flights.ipynb").exists():
        if directory.exists() and any(directory.iterdir()):
            raise UsageError(f"'{directory}' holds other files. Name a new folder, as in `dqreport demo my-demo`.")
        directory.mkdir(parents=True, exist_ok=True)
        for part in _PARTS:
            if (source / part).is_dir():
                shutil.copytree(source / part, directory / part, ignore=shutil.ignore_patterns(".*", "__pycache__"))
            else:
                shutil.copyfile(source / part, directory / part)
    return load_project(directory)


def demo_jobs(project: Project) -> list[Job]:
    """The past days that are not in the history yet, and then a run of every dataset."""
    store = Store(project.records_dir)
    done = {(name, run.as_of) for name in project.monitored for run in past_runs(store, name) if run.outcome != "dead"}
    days = [date(2013, 2, day) for day in _DAYS]
    past = [job for day in days for job in plan_days(project.monitored, day, day)]
    return [job for job in past if (job.dataset, job.as_of) not in done] + plan(project.monitored)
