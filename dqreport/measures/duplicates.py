"""Counts the rows that share their key with another."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dqreport.measures.measure import Measure, Narrow
from dqreport.sources.fields import Field
from dqreport.sources.relation import Relation
from dqreport.sources.sql import Sql, column, count_where, named, positions, select, sql


def duplicated_rows(relation: Relation, where: Sql, key: Sequence[Field], by: Sequence[Sql]) -> Measure:
    """Of the rows that meet a condition, within each group. Missing equals missing."""
    # For one number or time, DuckDB sorts in a quarter of the time that it takes to group.
    sorting = relation.engine.dialect.name == "duckdb" and not by and len(key) == 1
    sorting = sorting and key[0].kind in ("integer", "date", "timestamp") and not key[0].strays

    def measure(rows: Relation, values: list[Sql]) -> Measure:
        condition, *parts = values
        keys = [named(value, f"k{index}") for index, value in enumerate(parts)]
        if sorting:
            ordered = select(keys, rows.source, where=condition, order=[exp.Ordered(this=column("k0"))])
            repeats = sql("k0 = lag(k0) OVER () OR k0 = lead(k0) OVER ()")
            flagged = select([column("k0"), named(repeats, "repeats")], ordered)
            both = sql("count(CASE WHEN repeats THEN 1 END) + coalesce(nullif(count(*) - count(k0), 1), 0)")
            return Measure(both, replace(rows, source=flagged, storage=None))
        counted, group = [*keys, named(count_where(), "n")], positions(len(keys))
        repeated = select(counted, rows.source, where=condition, group=group, having=sql("count(*) > 1"))
        groups = tuple(column(f"k{index}") for index in range(len(by)))
        return Measure(sql("sum($n)", n=column("n")), replace(rows, source=repeated, storage=None), groups)

    values = [where, *by, *map(relation.value, key)]
    return replace(measure(relation, values), narrow=Narrow(relation, tuple(values), measure))
