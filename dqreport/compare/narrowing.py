"""Sets aside the rows of two large local tables that hash alike, so that only the rest are compared cell by cell."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dqreport.sources.engines.duck import Held, local
from dqreport.sources.sql import Sql, string

_ROWS_AT_ONCE = 25_000_000  # of each side: more are hashed in several passes, to bound the memory
_MOST_BUCKETS, _PIECE = 2**26, 16_384
_WORTHWHILE = 0.4  # with a larger share of buckets left, the tables are compared whole
_SMALL_INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
# DuckDB's hash of each of these is one to one. It folds wider and nested types in ways that collide.
_HASHED_WHOLE = {*_SMALL_INTEGERS, "UBIGINT", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"}
_HASHED_WHOLE |= {"TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"}
_HASHED_WHOLE |= {f"DECIMAL({digits},{scale})" for digits in range(1, 19) for scale in range(digits + 1)}


@dataclass(frozen=True)
class Narrowed:
    """`tables` hold the rows that may differ, or are None if narrowing is of no use."""

    unique: bool  # no key occurs twice in the base
    tables: tuple[Held, ...] | None = None
    alike: int = 0  # rows set aside on each side


def narrowed(sides: Sequence[Sql], key: Sequence[str], sizes: Sequence[int]) -> Narrowed:
    """Rows fall into buckets by key, about one to a bucket. Those whose row hashes add up alike are set aside."""
    engine = local()
    described = zip(*(engine.describe(side) for side in sides), strict=True)
    inputs = {old.key: _hashed(old.key, {old.type, new.type}) for old, new in described}
    # Hashed again, since the last column is only XORed in, and a sum could cancel that.
    row_hash = f"hash(hash({', '.join(inputs.values())}))"
    key_hash = f"hash({', '.join(inputs[part] for part in key)})" if key else row_hash
    buckets = min(1 << (max(sizes).bit_length() - 1), _MOST_BUCKETS)
    bucket = f"CAST({key_hash} & {buckets - 1} AS UINTEGER)"
    old, new = (engine.dialect.render(side) for side in sides)
    sums, unique = np.zeros(buckets, np.uint64), True
    passes = math.ceil(max(sizes) / _ROWS_AT_ONCE)
    for index in range(passes):
        share = f"WHERE ({key_hash} >> 32) % {passes} = {index}" if passes > 1 else ""
        with ThreadPoolExecutor(1) as beside:
            found = _fetched(f"SELECT {key_hash} AS keys, {row_hash} AS rows FROM ({old}) {share}")
            subtracting = beside.submit(_tally, np.subtract, sums, *found)
            base_keys = found[0][: None if key else 0]
            del found
            found = _fetched(f"SELECT {bucket} AS keys, {row_hash} AS rows FROM ({new}) {share}")
            subtracting.result()
            # Sorted now, since the tally leaves a core idle and the query does not.
            sorting = beside.submit(_repeats, base_keys)
            _tally(np.add, sums, *found)
            del found, base_keys
            unique &= not sorting.result()
    odd = np.flatnonzero(sums != 0)
    del sums
    if not unique or len(odd) > _WORTHWHILE * buckets:
        return Narrowed(unique)
    suspects = _table_of(odd)
    wanted = f"{bucket} IN (FROM {suspects.name})" if len(odd) else "false"
    tables = tuple(engine.create("TABLE", f"FROM ({query}) WHERE {wanted}") for query in (old, new))
    kept = [engine.execute(f"SELECT count(*) FROM {table.name}")[0][0] for table in tables]
    # Unless a source gave other rows when it was read again.
    steady = sizes[0] - kept[0] == sizes[1] - kept[1]
    return Narrowed(True, tables, sizes[0] - kept[0]) if steady else Narrowed(False)


def _hashed(key: str, types: set[str]) -> str:
    """What to hash for a column, so that equal hashes mean equal values whatever the two types are."""
    if len(types) == 1 and types <= _HASHED_WHOLE:
        return key
    if types <= _SMALL_INTEGERS:
        return f"CAST({key} AS BIGINT)"
    # Texts that differ only in every eighth byte get one hash in 256 cases, so a shifted copy is hashed too.
    return f"CAST({key} AS VARCHAR), '....' || CAST({key} AS VARCHAR)"


def _fetched(query: str) -> list[Any]:
    with local().running(query) as connection:
        columns = list(connection.execute(query).fetchnumpy().values())
        connection.execute("SELECT 1")  # frees DuckDB's own copy of the answer
    return columns


def _tally(operation: Any, sums: Any, keys: Any, rows: Any) -> None:
    for start in range(0, len(keys), _PIECE):
        piece = slice(start, start + _PIECE)
        operation.at(sums, keys[piece].astype(np.intp) & (len(sums) - 1), rows[piece])


def _repeats(hashes: Any) -> bool:
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())


def _table_of(numbers: Any) -> Held:
    # Through a file, since handing DuckDB an array makes it import pandas.
    file = local().scratch_file(".csv")
    with Path(file.name).open("w") as lines:
        for start in range(0, len(numbers), _PIECE):
            lines.write("\n".join(map(str, numbers[start : start + _PIECE].tolist())) + "\n")
    reading = f"read_csv({string(file.name)}, columns = {{n: 'UINTEGER'}}, header = false, auto_detect = false)"
    return local().create("TABLE", f"FROM {reading}")
