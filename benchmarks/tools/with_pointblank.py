import json
import sys

import pointblank as pb
import polars as pl

from benchmarks.orders import NOT_NULL, PATTERNS, RANGES, SETS, warm_time


def validated(data):
    plan = pb.Validate(data).col_vals_not_null(NOT_NULL)
    for name, ends in RANGES.items():
        plan = plan.col_vals_between(name, *ends, na_pass=True)
    for name, values in SETS.items():
        plan = plan.col_vals_in_set(name, values)
    for name, pattern in PATTERNS.items():
        plan = plan.col_vals_regex(name, f"^{pattern}$")
    plan = plan.col_vals_ge("shipped_at", pb.col("ordered_at")).rows_distinct("order_id")
    return plan.interrogate(collect_extracts=False, collect_tbl_checked=False)


work, source = sys.argv[1:]
if work == "warm":
    frame = pl.read_parquet(source)
    print(json.dumps(warm_time(lambda: validated(frame).get_tabular_report().as_raw_html())))
    sys.exit()
if work == "postgres":
    import ibis

    data = ibis.connect(source).table("orders")
elif work == "lazy":
    data = pl.scan_csv(source, try_parse_dates=True) if source.endswith(".csv") else pl.scan_parquet(source)
else:
    data = pl.read_csv(source, try_parse_dates=True) if source.endswith(".csv") else pl.read_parquet(source)
print(json.dumps(sorted(int(n) for n in validated(data).n_failed().values() if n)))
