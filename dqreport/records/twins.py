"""Tells apart checks that look at the same thing."""

from collections import defaultdict
from collections.abc import Container, Sequence

from dqreport.records.runs import CheckRecord


def distinct_ids(checks: Sequence[CheckRecord], known: Container[str] = ()) -> list[str]:
    """Each check's final id. A check whose twin is absent counts as a twin if its twin id is `known`."""
    definitions = defaultdict(set)
    for check in checks:
        definitions[check.id].add(check.definition)
    return [c.twin_id if len(definitions[c.id]) > 1 or c.twin_id in known else c.id for c in checks]
