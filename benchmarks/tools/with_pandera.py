import json
import sys
from importlib import import_module

from benchmarks.orders import NOT_NULL, PATTERNS, RANGES, SETS


def orders_schema(library):
    pa = import_module(f"pandera.{library}")
    rules = {name: [pa.Check.in_range(*ends)] for name, ends in RANGES.items()}
    rules |= {name: [pa.Check.isin(values)] for name, values in SETS.items()}
    rules |= {name: [pa.Check.str_matches(f"^{pattern}$")] for name, pattern in PATTERNS.items()}
    columns = {
        name: pa.Column(checks=rules.get(name), nullable=name not in NOT_NULL, unique=name == "order_id")
        for name in [*NOT_NULL, "discount"]
    }
    if library == "pandas":
        return pa.DataFrameSchema(columns, checks=pa.Check(lambda rows: rows["shipped_at"] >= rows["ordered_at"]))
    import polars as pl

    in_order = pa.Check(lambda rows: rows.lazyframe.select(pl.col("shipped_at") >= pl.col("ordered_at")))
    return pa.DataFrameSchema(columns, checks=in_order)


def failures(library, frame):
    """The number of failing rows of each rule that has any."""
    from pandera.errors import SchemaErrors

    try:
        orders_schema(library).validate(frame, lazy=True)
    except SchemaErrors as errors:
        cases = errors.failure_cases if library == "pandas" else errors.failure_cases.to_pandas()
        # On pandas, a rule of the whole row is listed once for each column.
        column = cases["column"].where(cases["schema_context"] == "Column", "row")
        return cases.groupby([column, "check"])["index"].nunique()
    return {}


if __name__ == "__main__":
    library, source = sys.argv[1:]
    frames = import_module(library)
    frame = frames.read_csv(source, try_parse_dates=True) if source.endswith(".csv") else frames.read_parquet(source)
    print(json.dumps(sorted(int(n) for n in dict(failures(library, frame)).values())))
