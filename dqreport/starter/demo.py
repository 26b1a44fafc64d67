"""The example project: where its files are, and which days of it are replayed."""

import shutil
from datetime import date, timedelta
from pathlib import Path

from dqreport.errors import UsageError
from dqreport.history.state import past_runs
from dqreport.history.store import Store
from dqreport.project.load import FILE_NAME, load_project
from dqreport.project.settings import Project
from dqreport.runner.jobs import Job, plan, plan_days

_PARTS = (FILE_NAME, "_quarto.yml", "notebooks", "data", "site")
# The days before the example's `as_of`, which take in the blizzard of 8 and 9 February.
_LAST_DAY = date(2013, 2, 12)
_DAYS = 11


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
    days = plan_days(project.monitored, _LAST_DAY - timedelta(days=_DAYS - 1), _LAST_DAY)
    return [job for job in days if (job.dataset, job.as_of) not in done] + plan(project.monitored)
