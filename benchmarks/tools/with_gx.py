import json
import sys

import great_expectations as gx
import great_expectations.expectations as expect
import pandas as pd

from benchmarks.orders import NOT_NULL, PATTERNS, RANGES, SETS

source = sys.argv[-1]
times = ["ordered_at", "shipped_at"]
frame = pd.read_csv(source, parse_dates=times, engine="pyarrow") if source.endswith(".csv") else pd.read_parquet(source)
rules = [
    *(expect.ExpectColumnValuesToNotBeNull(column=name) for name in NOT_NULL),
    *(expect.ExpectColumnValuesToBeBetween(column=c, min_value=a, max_value=b) for c, (a, b) in RANGES.items()),
    *(expect.ExpectColumnValuesToBeInSet(column=name, value_set=values) for name, values in SETS.items()),
    *(expect.ExpectColumnValuesToMatchRegex(column=name, regex=f"^{each}$") for name, each in PATTERNS.items()),
    expect.ExpectColumnPairValuesAToBeGreaterThanB(column_A="shipped_at", column_B="ordered_at", or_equal=True),
    expect.ExpectColumnValuesToBeUnique(column="order_id"),
]
asset = gx.get_context(mode="ephemeral").data_sources.add_pandas("data").add_dataframe_asset("orders")
batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
results = batch.validate(gx.ExpectationSuite("orders", expectations=rules), result_format="BASIC").results
print(json.dumps(sorted(n for each in results if (n := int(each.result["unexpected_count"])))))
