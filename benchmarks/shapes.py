"""Inputs of shapes that nothing was tuned to, each through the notebook API or the command line."""

import json
import os
import shutil

from benchmarks import inputs
from benchmarks.measure import REPO, environment


def api(code, **paths):
    """`show` draws what a notebook would, and refuses a check that could not be evaluated."""
    show = "def show(x):\n x._repr_html_()\n assert getattr(x, 'status', '') != 'error', x\n"
    names = "".join(f"{name} = {str(path)!r}\n" for name, path in paths.items())
    start = f"import dqreport as dq\nfrom benchmarks.orders import checks\n{show}{names}"
    return ([environment("dqreport") / "bin/python", "-c", start + code],)


def cli(*arguments, cwd=REPO.anchor):
    return [environment("dqreport") / "bin/dqreport", *arguments], cwd


def orders(suffix="parquet"):
    return inputs.orders(1_000_000, suffix)


def wide(suffix="parquet"):
    columns = ", ".join(f"pick(n, {i}, 1000){'' if i % 2 else ' / 8'} as c{i}" for i in range(500))
    return inputs.made(f"wide.{suffix}", f"select n, {columns} from range(20000) as numbers(n)")


def long_text():
    return inputs.made("long.csv", "select repeat(md5(n::text), 300) as body, n from range(20000) as numbers(n)")


def workbook():
    path = inputs.FOLDER / "large.xlsx"
    if not path.exists():
        import pandas as pd

        pd.read_parquet(orders()).head(100_000).to_excel(path, index=False)
    return path


def small_files(suffix):
    first = inputs.made(f"small_{suffix}/0.{suffix}", inputs.ORDERS.format(rows=50))
    for number in range(1, 2000):
        shutil.copy(first, first.with_stem(str(number)))
    return first.with_stem("*")


def all_changed():
    base, _ = inputs.pair(1_000_000)
    return base, inputs.made("all_changed.parquet", f"select * replace (amount + 1 as amount) from '{base}'")


def manifest(side):
    def model(n):
        return {
            "resource_type": "model",
            "name": f"m{n}",
            "raw_code": f"select {n if side == 'base' or n % 100 != 99 else 0}",
            "relation_name": f"{side}.m{n}",
            "depends_on": {"nodes": [f"model.p.m{parent}" for parent in {n // 2, n // 3} if parent < n], "macros": []},
        }

    folder = inputs.FOLDER / side
    folder.mkdir(exist_ok=True)
    nodes = {f"model.p.m{n}": model(n) for n in range(3000)}
    (folder / "manifest.json").write_text(
        json.dumps({"metadata": {"dbt_schema_version": "/manifest/v12.json"}, "nodes": nodes})
    )
    return folder


def with_quarto():
    os.environ["PATH"] += f"{os.pathsep}{REPO / '.tools/quarto/bin'}"
    return cli("site", "--renderer", "quarto", cwd=inputs.project(20, 30))


def drafting():
    shutil.rmtree(root := inputs.FOLDER / "drafted", ignore_errors=True)
    root.mkdir()
    (root / "dqreport.yml").write_text("title: Drafted\n")
    return cli("init", shutil.copy(orders("csv"), root), cwd=root)


def checking(checks, source):
    return lambda: api(f"show(dq.table(f).check({checks}))", f=source())


THOUSAND = "[c for i in range(500) for c in (dq.not_null(f'c{i}'), dq.le(f'c{i}', 900))]"
SHAPES = {
    "1,000 checks on 500 columns of Parquet": checking(THOUSAND, wide),
    "the same as CSV": checking(THOUSAND, lambda: wide("csv")),
    "whole rows of 500 columns are unique and complete": checking("dq.unique(), dq.complete()", wide),
    "profile of 500 columns": lambda: api("show(dq.table(f).profile())", f=wide()),
    "20,000 texts of 10 KB": checking("dq.unique('body'), dq.matches('body', '[0-9a-f]+')", long_text),
    "text and composite keys": checking("dq.unique('email'), dq.unique('sku', 'ordered_at')", orders),
    "a key of nearly all duplicates": lambda: api(
        "show(dq.table(f, show_rows=True).check(dq.unique('country'), dq.unique('quantity')))", f=orders()
    ),
    "every row fails, and is fetched": lambda: api(
        "dq.table(f).check(dq.lt('amount', -5))[0].failing_rows()", f=orders()
    ),
    "20,000 groups": checking("dq.ge('amount', 0, by='sku'), dq.row_count(30, by='sku')", orders),
    "`usual` of 10,000 groups over a year": lambda: api(
        "show(dq.table(f).check(dq.usual(over='ordered_at', by='sku', where='sku < \\'SKU-1\\''), as_of='2026-12-01'))",
        f=orders(),
    ),
    "`usual`, `unchanged` and `no_drift`": checking(
        "dq.usual(over='ordered_at', every='hour'), dq.unchanged('sum(amount)', 'ordered_at'), dq.no_drift('amount'), "
        "as_of='2026-12-01'",
        orders,
    ),
    "profile with its dashboard, CSV": lambda: api("show(dq.table(f).profile('ordered_at'))", f=orders("csv")),
    "a workbook of 100,000 rows": checking("checks(dq)", workbook),
    "2,000 CSV files": checking("checks(dq)", lambda: small_files("csv")),
    "2,000 Parquet files": checking("checks(dq)", lambda: small_files("parquet")),
    "JSON Lines": checking("checks(dq)", lambda: orders("jsonl")),
    "`dqreport check`, CSV": lambda: cli(
        "check", orders("csv"), "--schema", "order_id:integer,amount:number", "--extra"
    ),
    "`dqreport diff`, every row changed": lambda: cli("diff", *all_changed(), "--key", "order_id"),
    "lineage of 3,000 models": lambda: api(
        "show(dq.impact(a, b).lineage())", a=manifest("base"), b=manifest("current")
    ),
    "`dqreport init`, CSV": drafting,
    "`dqreport site`, 20 datasets, Quarto": with_quarto,
}
