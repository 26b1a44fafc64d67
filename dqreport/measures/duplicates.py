"""Counts the rows that share their key with another."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace

from dqreport.measures.measure import Key, Measure, Values
from dqreport.sources.engines.duck import local
from dqreport.sources.fields import Field
from dqreport.sources.relation import Relation
from dqreport.sources.sql import TRUE, Sql, all_of, column, count_where, named, positions, select, sql, verbatim

SORTED_ROWS = range(500_000, 120_000_001)  # fewer are grouped at once, and more would not be sorted within 2 GB
_WORTHWHILE = 0.2  # with a larger share of rows in doubt, all are grouped


def duplicated_rows(relation: Relation, where: Sql, fields: Sequence[Field], by: Sequence[Sql]) -> Measure:
    """Of the rows that meet a condition, within each group. Missing equals missing."""
    whole = not by and len(fields) == 1 and fields[0].kind == "integer" and not fields[0].strays
    return grouping(Key(relation, where, (*by, *map(relation.value, fields)), len(by), whole))


def grouping(key: Key) -> Measure:
    parts = [named(value, f"k{index}") for index, value in enumerate(key.parts)]
    rows, where = key.rows.source, key.where
    if key.is_whole_number and key.rows.engine.dialect.name == "postgres":
        # It sorts these in little over half the time of the hash table that it would choose, and spill.
        rows, where, parts = select(parts, rows, where=where, order=positions(1)), TRUE, [column("k0")]
    counted = [*parts, named(count_where(), "n")]
    repeats = select(counted, rows, where=where, group=positions(len(parts)), having=sql("count(*) > 1"))
    by = tuple(column(f"k{index}") for index in range(key.groups))
    return Measure(sql("sum($n)", n=column("n")), replace(key.rows, source=repeats, storage=None), by, key)


def start_sorting(key: Key, beside: Executor) -> Callable[[], Values | Measure]:
    """Sort a large local table's fingerprints. The call that is returned gives the answer, or what is left to take."""
    engine, render = local(), local().dialect.render
    ends = [sql(f"{end}($x)", x=key.parts[0]) for end in ("min", "max") if key.is_whole_number]
    [(size, *span)] = engine.rows(select([count_where(), *ends], key.rows.source))
    if size not in SORTED_ROWS:
        return lambda: grouping(key)
    from dqreport.measures.fingerprints import fingerprint, repeated, table_of

    # Whole numbers that lie this close together are their own fingerprints.
    exact = bool(span) and span[0] is not None and span[1] - span[0] < 2**32 - 1
    parts = ", ".join(map(render, key.parts))
    offset = f"coalesce(CAST(CAST({parts} AS BIGINT) - ({span[0]}) AS UINTEGER), {2**32 - 1})" if exact else None
    value = offset or fingerprint(f"hash({parts})")
    beside.submit(int).result()  # so that the keys of several checks are not all in memory at once
    [prints] = engine.arrays(render(select([verbatim(value)], key.rows.source, where=key.where)))
    sorting = beside.submit(repeated, prints)

    def finish() -> Values | Measure:
        values, rows = sorting.result()
        if exact or not rows:
            return {} if key.groups else {(): rows}
        if rows > _WORTHWHILE * size:
            return grouping(key)
        suspects = table_of(values)
        where = all_of([key.where, verbatim(f"{value} IN (FROM {suspects.name})")])
        return grouping(replace(key, rows=replace(key.rows, holds=(key.rows, suspects)), where=where))

    return finish
