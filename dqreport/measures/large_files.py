"""Quicker ways to count rows of large files. Each answers what it can, and gives back the requests that are left."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dqreport.measures.measure import Measure, Values, Wanted
from dqreport.sources.engines.duck import local
from dqreport.sources.relation import Relation
from dqreport.sources.sql import Sql, column, counted_condition, named, quoted, select, string, verbatim

_MOST_COUNTS = 62  # they are the bits of one number, or a pass each

Answers = list[dict[str, Values]]


def in_one_pass(requests: Sequence[Wanted], answers: Answers) -> Sequence[Wanted]:
    """Parsing is most of the cost of a text file. So one pass notes each row's verdicts, and keeps its keys."""
    narrow = [
        m.narrow for request in requests for m in request.values() if m.narrow and m.narrow.rows.storage == "text"
    ]
    narrow = [each for each in narrow if each.rows.source is narrow[0].rows.source]
    if not narrow:
        return requests
    rows, render = narrow[0].rows, local().dialect.render
    counts = _counts(requests, rows)
    bits = {text: 1 << index for index, text in enumerate(dict.fromkeys(counts.values()))}
    if len(bits) > _MOST_COUNTS:
        return requests
    kept = {text: f"k{i}" for i, text in enumerate(dict.fromkeys(render(v) for each in narrow for v in each.values))}
    verdicts = " + ".join(f"CASE WHEN {text} THEN {bit}::BIGINT ELSE 0 END" for text, bit in bits.items()) or "0"
    query = select([named(verbatim(text), key) for text, key in {**kept, verdicts: "verdicts"}.items()], rows.source)
    copy = local().scratch_file(".parquet")
    how = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 64, PRESERVE_ORDER false"
    local().execute(f"COPY ({render(query)}) TO {string(copy.name)} ({how})")
    view = local().create("VIEW", f"FROM read_parquet({string(copy.name)}, hive_partitioning = false)", copy)
    sums = ", ".join(f"coalesce(sum(n) FILTER (verdicts & {bit} > 0), 0)" for bit in [*bits.values(), 0])
    [found] = local().execute(f"SELECT {sums} FROM (SELECT verdicts, count(*) AS n FROM {view.name} GROUP BY 1)")
    copied = replace(rows, source=view.table, storage=None, holds=(view,))

    def from_copy(measure: Measure) -> Measure:
        if not any(measure.narrow is each for each in narrow) or not measure.narrow:
            return measure
        return measure.narrow.measure(copied, [column(kept[render(value)]) for value in measure.narrow.values])

    left = _answered(requests, answers, counts, dict(zip(bits, found, strict=False)))
    return [{label: from_copy(measure) for label, measure in request.items()} for request in left]


def counted_apart(requests: Sequence[Wanted], answers: Answers) -> Sequence[Wanted]:
    """On Parquet, a filter of its own lets each count skip row groups, and test a dictionary's values only once."""
    rows = next((m.rows for request in requests for m in request.values() if m.rows.storage == "columns"), None)
    counts = _counts(requests, rows) if rows and isinstance(rows.source, exp.Table) else {}
    conditions = list(dict.fromkeys(counts.values()))
    if not rows or not 0 < len(conditions) <= _MOST_COUNTS:
        return requests
    source = f"{local().dialect.render(rows.source)} AS this"
    repetitive = [quoted(field.key) for field in rows.fields if field.repetitive and not field.parsed]

    def counting(text: str) -> str:
        # A pattern costs more than grouping does, so it is tried once on each different value.
        on = [key for key in repetitive if re.fullmatch(rf"NOT \(REGEXP_MATCHES\({re.escape(key)}, '[^']*'\)\)", text)]
        distinct = on and f"coalesce(sum(CASE WHEN {text} THEN dq_n END), 0) FROM (SELECT {on[0]}, count(*) AS dq_n"
        return f"{distinct} FROM {source} GROUP BY 1)" if on else f"count(*) FROM {source} WHERE {text}"

    apart = (f"SELECT {index}, {counting(text)}" for index, text in enumerate(conditions))
    found = {conditions[index]: count for index, count in local().execute(" UNION ALL ".join(apart))}
    return _answered(requests, answers, counts, found)


def _counts(requests: Sequence[Wanted], rows: Relation) -> dict[tuple[int, str], str]:
    """The conditions of the measures that count these rows, by request and label."""
    conditions: dict[tuple[int, str], Sql | None] = {
        (index, label): counted_condition(measure.value)
        for index, request in enumerate(requests)
        for label, measure in request.items()
        if measure.rows.source is rows.source and not measure.by
    }
    return {place: local().dialect.render(condition) for place, condition in conditions.items() if condition}


def _answered(
    requests: Sequence[Wanted], answers: Answers, counts: dict[tuple[int, str], str], found: dict[str, int]
) -> list[Wanted]:
    for (index, label), text in counts.items():
        answers[index][label] = {(): found[text]}
    return [{k: m for k, m in request.items() if (index, k) not in counts} for index, request in enumerate(requests)]
