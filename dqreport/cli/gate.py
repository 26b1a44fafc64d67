"""`dqreport check`: a pipeline gate that needs no project."""

import json
from typing import Any

import click

from dqreport.cli.build import fail_on_option
from dqreport.cli.group import main, say


@main.command()
@click.argument("source", metavar="FILE_OR_TABLE")
@click.option(
    "--schema",
    "declared",
    required=True,
    help="A YAML or JSON file (a mapping from column to type, or a pandera schema), FILE.py:NAME, or id:integer,…",
)
@click.option("--extra", is_flag=True, help="Allow columns that a mapping does not name.")
@click.option("--connection", help="A connection's name, a URL or a database file. ${VARIABLE} is filled in.")
@click.option(
    "--option", "-o", "options", multiple=True, metavar="NAME=VALUE", help="A reading option, like sheet=May."
)
@fail_on_option
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.pass_context
def check(ctx: click.Context, fail_on: str, as_json: bool, **given: Any) -> None:
    """Check one file or table against a schema, and say by the exit code whether to load it.

    \b
    Example:
      dqreport check orders.csv --schema id:integer,amount:number && ./load.sh
      dqreport check public.orders --connection '${WAREHOUSE_URL}' --schema schemas.py:Orders
    """
    from dqreport.api.gate import gate
    from dqreport.records.status import exit_code

    results = gate(**given)
    say(json.dumps(results.to_dicts(), indent=2) if as_json else repr(results))
    ctx.exit(exit_code((result.status for result in results), fail_on))
