import json
import sys
from urllib.parse import urlsplit

from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource
from soda_core.contracts.contract_verification import ContractVerificationSession

from benchmarks.orders import NOT_NULL, PATTERNS, RANGES, SETS

work, source = sys.argv[1:]
rules = {name: [{"missing": None}] if name in NOT_NULL else [] for name in [*NOT_NULL, "discount"]}
for name, (low, high) in RANGES.items():
    rules[name].append({"invalid": {"valid_min": low, "valid_max": high}})
for name, values in SETS.items():
    rules[name].append({"invalid": {"valid_values": values}})
for name, pattern in PATTERNS.items():
    rules[name].append({"invalid": {"valid_format": {"name": name, "regex": f"^{pattern}$"}}})
rules["order_id"].append({"duplicate": None})
contract = {
    "dataset": "data/postgres/public/orders" if work == "postgres" else "data/main/orders",
    "columns": [{"name": name, "checks": checks} for name, checks in rules.items()],
    "checks": [{"failed_rows": {"expression": "shipped_at < ordered_at"}}],
}
if work == "postgres":
    url = urlsplit(source)
    address = {"host": url.hostname, "port": url.port, "user": url.username, "password": "-", "database": "postgres"}
    settings = json.dumps({"type": "postgres", "name": "data", "connection": address})
    where = {"data_source_yaml_sources": [DataSourceYamlSource.from_str(settings)]}
else:
    import duckdb
    from soda_duckdb import DuckDBDataSource

    database = duckdb.connect()
    database.execute(f"create view orders as from '{source}'")
    where = {"data_source_impls": [DuckDBDataSource.from_existing_cursor(database, name="data")]}
session = ContractVerificationSession.execute([ContractYamlSource.from_str(json.dumps(contract))], **where)
[result] = session.contract_verification_results
# Soda counts the surplus rows of a duplicate, and the others both rows of the pair.
failed = [int(each.threshold_value) * (2 if each.check.type == "duplicate" else 1) for each in result.check_results]
print(json.dumps(sorted(n for n in failed if n)))
