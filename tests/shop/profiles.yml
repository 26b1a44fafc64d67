shop:
  target: current
  outputs:
    base: {type: duckdb, path: shop.duckdb, schema: base}
    current: {type: duckdb, path: shop.duckdb, schema: current}
