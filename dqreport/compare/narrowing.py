"""Sets aside the rows of two large local tables that hash alike, so that only the rest are compared cell by cell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from dqreport.sources.engines.duck import Held, local
from dqreport.sources.sql import Sql, string

_ROWS_AT_ONCE = 25_000_000  # of each side: more are hashed in several passes, to bound the memory
_WORTHWHILE = 0.3  # with a larger share of rows left, the tables are compared whole
_SMALL_INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
# DuckDB's hash of each of these is one to one. It folds wider and nested types in ways that collide.
_HASHED_WHOLE = {*_SMALL_INTEGERS, "UBIGINT", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"}
_HASHED_WHOLE |= {"TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"}
_HASHED_WHOLE |= {f"DECIMAL({digits},{scale})" for digits in range(1, 19) for scale in range(digits + 1)}


@dataclass(frozen=True)
class Narrowed:
    """`tables` hold the rows that may differ, or are None if narrowing is of no use."""

    unique: bool  # no key occurs twice on a side
    tables: tuple[Held, ...] | None = None
    alike: int = 0  # rows set aside on each side


def narrowed(sides: Sequence[Sql], key: Sequence[str], sizes: Sequence[int]) -> Narrowed:
    engine = local()
    described = zip(*(engine.describe(side) for side in sides), strict=True)
    inputs = {old.key: _hashed(old.key, {old.type, new.type}) for old, new in described}
    row_hash = f"hash({', '.join(inputs.values())})"
    key_hash = f"hash({', '.join(inputs[part] for part in key)})" if key else row_hash
    queries = [engine.dialect.render(side) for side in sides]
    passes, pieces = math.ceil(max(sizes) / _ROWS_AT_ONCE), []
    for index in range(passes):
        share = f"WHERE {key_hash} % {passes} = {index}" if passes > 1 else ""
        columns = f"{row_hash} AS rows" + (f", {key_hash} AS keys" if key else "")
        hashes = []
        for query in queries:
            if (found := _sorted_hashes(f"SELECT {columns} FROM ({query}) {share}")) is None:
                return Narrowed(unique=False)
            hashes.append(found)
        pieces += _unmatched(*hashes)
    del hashes, found
    expected = [sum(piece[side] for piece in pieces) for side in (1, 2)]
    if sum(expected) > _WORTHWHILE * sum(sizes):
        return Narrowed(unique=True)
    suspects = _table_of(np.concatenate([piece[0] for piece in pieces]))
    tables = tuple(
        engine.create("TABLE", f"FROM ({query}) WHERE {row_hash} IN (FROM {suspects.name}) LIMIT {'ALL' if n else 0}")
        for query, n in zip(queries, expected, strict=True)
    )
    kept = [engine.execute(f"SELECT count(*) FROM {table.name}")[0][0] for table in tables]
    # A query such as a sum of floats may give other values when it is read again.
    steady = kept == expected and sizes[0] - kept[0] == sizes[1] - kept[1]
    return Narrowed(True, tables, sizes[0] - kept[0]) if steady else Narrowed(unique=False)


def _hashed(key: str, types: set[str]) -> str:
    """What to hash for a column, so that equal hashes mean equal values whatever the two types are."""
    if len(types) == 1 and types <= _HASHED_WHOLE:
        return key
    if types <= _SMALL_INTEGERS:
        return f"CAST({key} AS BIGINT)"
    # Texts that differ only in every eighth byte get one hash in 256 cases, so a shifted copy is hashed too.
    return f"CAST({key} AS VARCHAR), '....' || CAST({key} AS VARCHAR)"


def _sorted_hashes(query: str) -> Any:
    """The rows' hashes in order, or None if a key's occurs twice."""
    with local().running(query) as connection:
        found = connection.execute(query).fetchnumpy()
        connection.execute("SELECT 1")  # frees DuckDB's own copy of the answer
    for hashes in found.values():
        hashes.sort()
    return None if "keys" in found and _repeated(found["keys"]).size else found["rows"]


def _repeated(ordered: Any) -> Any:
    return ordered[1:][ordered[1:] == ordered[:-1]]


def _unmatched(base: Any, current: Any) -> list[tuple[Any, int, int]]:
    """The hashes that do not occur exactly once on each side, with how many rows of each side have them, in pieces."""
    bounds = np.arange(256, dtype=np.uint64) << np.uint64(56)
    cuts = [pairwise([*np.searchsorted(side, bounds), len(side)]) for side in (base, current)]
    pieces = []
    for (start, end), (first, last) in zip(*cuts, strict=True):
        old, new = base[start:end], current[first:last]
        merged = np.sort(np.concatenate([old, new]))
        alone = np.ones(len(merged) + 1, dtype=bool)
        alone[1:-1] = merged[1:] != merged[:-1]
        odd = np.unique(np.concatenate([merged[alone[:-1] & alone[1:]], _repeated(old), _repeated(new)]))
        rows = [int((np.searchsorted(side, odd, "right") - np.searchsorted(side, odd)).sum()) for side in (old, new)]
        pieces.append((odd, rows[0], rows[1]))
    return pieces


def _table_of(hashes: Any) -> Held:
    # Through a file, since handing DuckDB an array makes it import pandas.
    file = local().scratch_file(".csv")
    with Path(file.name).open("w") as lines:
        for start in range(0, len(hashes), 100_000):
            lines.write("\n".join(map(str, hashes[start : start + 100_000].tolist())) + "\n")
    reading = f"read_csv({string(file.name)}, columns = {{hash: 'UBIGINT'}}, header = false, auto_detect = false)"
    return local().create("TABLE", f"FROM {reading}")
