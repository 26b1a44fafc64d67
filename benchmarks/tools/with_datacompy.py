import json
import sys

import polars as pl
from datacompy import PolarsCompare

compared = PolarsCompare(*map(pl.read_parquet, sys.argv[-2:]), join_columns="order_id")
common = len(compared.intersect_rows)
print(
    json.dumps(
        [len(compared.df2_unq_rows), len(compared.df1_unq_rows), common, common - compared.count_matching_rows()]
    )
)
