"""Counts the rows that share their key with another."""

from collections.abc import Sequence
from dataclasses import replace

from dqreport.measures.scan import Measure
from dqreport.sources.fields import Field
from dqreport.sources.relation import Relation
from dqreport.sources.sql import Sql, column, count_where, named, positions, select, sql


def duplicated_rows(relation: Relation, key: Sequence[Field], by: Sequence[Sql]) -> Measure:
    """Within each group. Missing equals missing."""
    values = [named(value, f"k{index}") for index, value in enumerate([*by, *map(relation.value, key)])]
    repeated = select(
        [*values, named(count_where(), "n")],
        relation.source,
        group=positions(len(values)),
        having=sql("count(*) > 1"),
    )
    groups = tuple(column(f"k{index}") for index in range(len(by)))
    return Measure(sql("sum($n)", n=column("n")), replace(relation, source=repeated), groups)
