"""An aggregate that a check asks for."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from dqreport.sources.relation import Relation
from dqreport.sources.sql import Sql, positions, select

Group = tuple[Any, ...]
Values = dict[Group, Any]  # by group; an ungrouped measure has the one group ()


@dataclass(frozen=True, eq=False)
class Narrow:
    """Says that a measure needs only a few values of each row of `rows`, and how to take it from a table of those."""

    rows: Relation
    values: tuple[Sql, ...]
    measure: Callable[[Relation, list[Sql]], "Measure"]


@dataclass(frozen=True, eq=False)
class Measure:
    """An aggregate over a relation's rows."""

    value: Sql
    rows: Relation
    by: tuple[Sql, ...] = ()
    narrow: Narrow | None = None

    def sql(self) -> str:
        query = select([*self.by, self.value], self.rows.source, group=positions(len(self.by)))
        return self.rows.engine.dialect.render(query)


Wanted = Mapping[str, Measure]


def plain(value: Any) -> Any:
    """One Python type for each kind, whatever the driver: NaN is None, and a time is in UTC with no zone."""
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    return value
