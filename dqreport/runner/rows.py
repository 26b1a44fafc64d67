"""Writes one check's failing rows to a file, by running its notebook again. Nothing is recorded."""

import tempfile
from pathlib import Path

from dqreport.errors import DqError, UsageError
from dqreport.project.settings import Project
from dqreport.runner.jobs import Job, find_check
from dqreport.runner.launcher import Launcher


def export_rows(project: Project, dataset: str, typed: str, target: Path | None, force: bool) -> tuple[int, Path]:
    """How many rows were written, and where. The run's time is that of the latest run, to match its page."""
    run, check = find_check(project, dataset, typed)
    target = target or Path(f"{dataset}-{check.id}.csv")
    if target.suffix not in (".csv", ".parquet"):
        raise UsageError(f"Rows are written to a .csv or a .parquet file, and '{target}' is neither.")
    if target.exists() and not force:
        raise UsageError(f"'{target}' exists. Name another file with --output, or replace it with --force.")
    if not target.parent.is_dir():
        raise UsageError(f"There is no folder '{target.parent}'.")
    with Launcher(project.root) as launcher, tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        from dqreport.runner.execute import execute
        from dqreport.runner.notebooks import prepare

        partial = Path(folder, target.name).resolve()
        job = Job(dataset, run.as_of, export=check.id, export_to=partial)
        found = execute(project, launcher, job, prepare(project, [dataset])[dataset])
        counts = [entry.exported for entry in found.entries if entry.exported is not None]
        if not counts:
            why = found.fault or "It has no rows of its own, could not be evaluated, or is no longer in the notebook."
            raise DqError(f"The check {check.id} gave no rows. {why}")
        partial.replace(target)
    return counts[-1], target
