"""Which columns of a large text file DuckDB may parse as it reads, which takes a third less time than casting text.

Its parser is forgiving, so each way in which it is has a guard here. Any other odd value makes the read fail.
"""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from dqreport.sources.fields import Field
from dqreport.sources.relation import Relation
from dqreport.sources.spelling import Spelling
from dqreport.sources.sql import column, quoted, select

_CHUNK, _SHARE = 2**20, 2**25
_NUMBERS = (Spelling("integer", lossless=True), Spelling("float", lossless=True))


@dataclass(frozen=True)
class Native:
    type: str
    doubt: str  # true of a value that the careful reading might take otherwise


def as_numbers(fields: Sequence[Field]) -> dict[str, Native]:
    """Valid only for a file without `has_underscored_digits`, since DuckDB reads 1_0 as ten."""
    plain = [field.key for field in fields if field.spelling in _NUMBERS and not field.strays]
    return {key: Native("DOUBLE", f"abs({quoted(key)}) >= 1e15") for key in plain}


def as_times(relation: Relation, fields: Sequence[Field]) -> tuple[dict[str, Native], str]:
    """The fields whose first values are all in one full ISO format, and that format."""
    times = [field.key for field in fields if field.spelling == Spelling("timestamp", lossless=True)]
    first = relation.engine.rows(select(map(column, times), relation.source, limit=300)) if times else []
    for between in " T":
        shape = re.compile(rf"\d{{4}}-\d\d-\d\d{between}\d\d:\d\d:\d\d")
        alike = [key for i, key in enumerate(times) if all(shape.fullmatch(row[i]) for row in first if row[i])]
        if alike:
            # It takes a year of two digits as it stands, and the words 'epoch' and 'infinity'.
            odd = "({0} < '1000-01-01' OR {0} > '9999-12-31 23:59:59' OR {0} = '1970-01-01')"
            return {key: Native("TIMESTAMP", odd.format(quoted(key))) for key in alike}, f"%Y-%m-%d{between}%H:%M:%S"
    return {}, "%Y-%m-%d %H:%M:%S"


def has_underscored_digits(paths: Sequence[Path]) -> bool:
    import numpy as np

    def found_from(path: Path, start: int) -> bool:
        buffer, marks = np.empty(_CHUNK, np.uint8), np.empty(_CHUNK, bool)
        with path.open("rb", buffering=0) as file:
            # Chunks overlap by a byte, which is the one before an underscore.
            for place in range(start, start + _SHARE, _CHUNK - 1):
                file.seek(place)
                size = file.readinto(buffer.data) or 1
                before = buffer[np.flatnonzero(np.equal(buffer[1:size], ord("_"), out=marks[: size - 1]))]
                if ((before >= ord("0")) & (before <= ord("9"))).any():
                    return True
        return False

    shares = [(path, start) for path in paths for start in range(0, path.stat().st_size, _SHARE)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return any(pool.map(lambda share: found_from(*share), shares))
