"""What the incidents page counts: issues on GitHub, and spells of trouble in the recent runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from statistics import median

from dqreport.records.issues import Issue
from dqreport.records.status import PROBLEMS, Status, worst
from dqreport.site.recent import Recent


@dataclass(frozen=True)
class Spell:
    """From a check's first problem until it passed."""

    dataset: Recent
    check: str | None
    description: str
    status: Status  # the worst that it reached
    start: datetime
    end: datetime | None = None


def spells(datasets: Sequence[Recent]) -> list[Spell]:
    """Those that last come first, and then the newest."""
    found = [spell for dataset in datasets for spell in _spells(dataset)]
    return sorted(found, key=lambda spell: (spell.end is None, spell.end or spell.start), reverse=True)


def _spells(dataset: Recent) -> Iterator[Spell]:
    lasting: dict[str | None, Spell] = {}
    for run in dataset.timeline:
        seen = [(c.id, c.description, c.status, c.since) for c in run.checks if c.id in lasting or c.status in PROBLEMS]
        notebook: Status = "error" if run.outcome == "dead" else "pass"
        for id, description, status, since in (*seen, (None, "The notebook did not finish", notebook, run.dead_since)):
            if status in PROBLEMS:
                spell = lasting.get(id) or Spell(dataset, id, description, status, since or run.as_of)
                lasting[id] = replace(spell, status=worst([spell.status, status]))
            elif status == "pass" and id in lasting:
                yield replace(lasting.pop(id), end=run.as_of)
        retired = set(lasting) - {None, *(check[0] for check in seen)}
        yield from (replace(lasting.pop(id), end=run.as_of) for id in retired)
    yield from lasting.values()


def time_to_resolve(issue: Issue) -> timedelta | None:
    """A muted issue was set aside, and a retired check's was dropped: neither was resolved."""
    resolved = issue.state == "closed" and not issue.muted and issue.status != "retired"
    return issue.closed_at - issue.opened_at if resolved and issue.closed_at else None


def median_time_to_resolve(issues: Sequence[Issue]) -> timedelta | None:
    times = [time.total_seconds() for time in map(time_to_resolve, issues) if time is not None]
    return timedelta(seconds=median(times)) if times else None


def repeats(issues: Sequence[Issue]) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    """The tables, and the columns, whose issues were opened or reopened more than once."""
    tables: Counter[str] = Counter()
    columns: Counter[str] = Counter()
    for issue in issues:
        table = issue.table or issue.dataset
        tables[table] += issue.episodes
        columns.update({f"{table}.{column}": issue.episodes for column in issue.columns})
    by_table, by_column = ([item for item in counts.most_common(15) if item[1] > 1] for counts in (tables, columns))
    return by_table, by_column
