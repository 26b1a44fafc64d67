"""`dqreport issues` and `dqreport notify`."""

import click

from dqreport.cli.group import main, say
from dqreport.errors import UsageError
from dqreport.records.steps import StepReport

_dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done. Needs no token or secret.")


def conclude(report: StepReport, otherwise: str = "") -> None:
    """Print what a step did, and exit with 3 if anything could not be done."""
    for line in report.done or ([] if report.problems else [otherwise]):
        say(line)
    for problem in report.problems:
        say(f"Error: {problem}", err=True)
    click.get_current_context().exit(3 if report.problems else 0)


@main.command()
@_dry_run
def issues(dry_run: bool) -> None:
    """Open, update and close GitHub issues to match the latest results.

    The token comes from GITHUB_TOKEN.

    \b
    Example:
      dqreport run
      dqreport issues --dry-run
    """
    from dqreport.history.store import Store
    from dqreport.project.load import load_project
    from dqreport.tracker import sync_issues

    project = load_project()
    if not project.settings.github:
        raise UsageError("dqreport.yml names no repository for issues. Add `github: {repo: owner/name}`.")
    conclude(sync_issues(project, Store(project.records_dir), send=not dry_run), "The issues are up to date.")


@main.command()
@_dry_run
def notify(dry_run: bool) -> None:
    """Tell each notifier what has changed since its last notice.

    \b
    Example:
      dqreport run
      dqreport notify --dry-run
    """
    from dqreport.history.store import Store
    from dqreport.notify import send_notices
    from dqreport.project.load import load_project

    project = load_project()
    if not project.settings.notifiers:
        raise UsageError("dqreport.yml has no notifiers. Add one, like `notifiers: {console: {type: log}}`.")
    conclude(send_notices(project, Store(project.records_dir), send=not dry_run), "There is nothing new to tell.")
