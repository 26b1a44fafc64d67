"""`dqreport diff` and `dqreport impact`."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from dqreport.cli.group import main, say

_REPORT_OPTIONS = (
    click.option("--format", "form", type=click.Choice(["text", "markdown", "html", "json"]), help="What to print."),
    click.option("--json", "as_json", is_flag=True, help="The same as --format json."),
    click.option("--output", "outputs", multiple=True, metavar="FILE", help="Also write a .md, .html or .json file."),
    click.option("--values", is_flag=True, help="Name the most frequent values of changed columns. HTML always does."),
    click.option("--rows", type=click.IntRange(0), default=0, metavar="N", help="Show N rows of each kind of change."),
    click.option("--mask", multiple=True, metavar="COLUMN", help="Never show this column's values."),
    click.option("--connection", help="A connection's name, a URL or a database file. ${VARIABLE} is filled in."),
    click.option("--base-connection", help="The same for the base, if that is elsewhere."),
    click.option("--tolerance", help="How far floats may differ: an amount like 0.001, or a share like 0.1%."),
)


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_REPORT_OPTIONS):
        command = option(command)
    return command


def report(make: Callable[..., Any], given: dict[str, Any], values: bool, rows: int) -> Any:
    """Make a report, write it and print it. A wrong file name is refused before the work."""
    from dqreport.api.view import format_of

    outputs: Sequence[str] = given.pop("outputs")
    form = {True: "json", False: given.pop("form") or "text"}[given.pop("as_json")]
    formats = [format_of(path) for path in outputs]
    made = make(**given)
    for path, each in zip(outputs, formats, strict=True):
        made.write(path, values=values or each == "html", rows=rows)
    say(getattr(made, f"to_{form}")(values=values or form == "html", rows=rows))
    return made


@main.command()
@click.argument("base")
@click.argument("current")
@click.option("--key", "-k", multiple=True, metavar="COLUMN", help="What pairs the rows. Repeat it, or use commas.")
@click.option("--columns", multiple=True, metavar="COLUMN", help="Compare these only. Repeat it, or use commas.")
@click.option("--option", "-o", "options", multiple=True, metavar="NAME=VALUE", help="A reading option for both.")
@click.option("--no-hashing", is_flag=True, help="Compare every cell, even of large files.")
@report_options
@click.pass_context
def diff(ctx: click.Context, values: bool, rows: int, **given: Any) -> None:
    """Compare two files, datasets or tables. The exit code is 1 if they differ.

    \b
    Example:
      dqreport diff before.csv after.csv --key order_id --rows 10
      dqreport diff prod.orders dev.orders --connection warehouse --key order_id --output diff.html
    """
    from dqreport.api.diff_command import diff_of

    ctx.exit(int(report(diff_of, given, values, rows).differs))


@main.command()
@click.argument("base_dir")
@click.argument("current_dir")
@click.option("--select", multiple=True, metavar="PATTERN", help="Compare the data of these models only, like 'fct_*'.")
@click.option("--lineage-only", is_flag=True, help="Read the manifests alone, and compare no data.")
@click.option("--fail-on-change", is_flag=True, help="Exit with 1 if a model's data differs, or a model was removed.")
@click.option("--comment", is_flag=True, help="Keep one comment on the pull request up to date.")
@click.option("--pr", type=click.IntRange(1), metavar="NUMBER", help="The pull request. By default, the workflow's.")
@click.option("--append", type=click.File(encoding="utf-8"), help="Markdown to add to the comment, like a checklist.")
@click.option("--project-dir", metavar="DIR", help="The dbt project, for the macros in preset queries.")
@report_options
@click.pass_context
def impact(ctx: click.Context, values: bool, rows: int, fail_on_change: bool, comment: bool, **given: Any) -> None:
    """Show what a change to a dbt project does to its data, from the target folders of two builds.

    \b
    Example:
      dqreport impact target-base target --connection shop.duckdb --output impact.html
      dqreport impact target-base target --connection warehouse --comment --fail-on-change
    """
    from dqreport.api.impact import impact as compare
    from dqreport.api.impact_command import fitting_markdown, impact_exit_code

    given["mask"] = [name for each in given["mask"] for name in (each, *each.split(","))]
    number, appended = given.pop("pr"), given.pop("append")
    if given.pop("lineage_only"):
        if comment or fail_on_change:
            raise click.UsageError("--comment and --fail-on-change need the data, so leave out --lineage-only.")
        report(lambda **named: compare(**named).lineage(), given, values, rows)
        return
    if comment:
        from dqreport.tracker import pull_request

        number = pull_request.pull_request_number(number)
    made = report(compare, given, values, rows)
    if comment:
        text = fitting_markdown(made, values, rows, appended.read() if appended else "", pull_request.MOST_CHARACTERS)
        say(pull_request.keep_comment(number, made.project, text), err=True)
    ctx.exit(impact_exit_code(made, fail_on_change))
