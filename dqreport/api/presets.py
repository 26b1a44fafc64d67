"""Runs the preset checks of dqreport.yml on two dbt builds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from dqreport.api.checklist import Item
from dqreport.api.diff import Diff
from dqreport.api.view import Report, View
from dqreport.checks.compared import expect_direction, expect_only
from dqreport.errors import DqError
from dqreport.project.review import Preset
from dqreport.records.status import Status
from dqreport.views.diff import Detail
from dqreport.views.document import Section


@dataclass(frozen=True, repr=False)
class _OfValues(Report):
    """A view that nobody asked for on this occasion, so it is shown only where values are."""

    view: View
    column: str

    def section(self, detail: Detail) -> Section:
        return self.view.section(detail) if detail.values else Section(self.column, "Ask for values to see this.", [])

    def to_dict(self, values: bool = False, rows: int = 0) -> dict[str, Any]:
        return self.view.to_dict() if values else {}


def run_preset(preset: Preset, of_model: Callable[..., Diff], of_query: Callable[..., Diff]) -> Item:
    """One that cannot run is an `error`, and stops no other."""
    make = partial(of_model, preset.model) if preset.model else partial(of_query, preset.query)
    try:
        diff = make(key=preset.key or None, columns=preset.columns, tolerance=preset.tolerance)
        made = diff.comparison
        found = [expect_only(made, ())] if preset.same else []
        found += [expect_only(made, preset.only_changed)] if preset.only_changed else []
        found += [expect_direction(made, name, "fell") for name in preset.only_fell]
        found += [expect_direction(made, name, "rose") for name in preset.only_rose]
        views = [_OfValues(diff.top_k(name), name) for name in preset.top_k]
        views += [_OfValues(diff.histogram(name), name) for name in preset.histogram]
        diff.summary  # noqa: B018
    except DqError as error:
        return Item(preset.name, (), preset.note, status="error", finding=str(error))
    problems = [problem for each in found for problem in each.problems]
    status: Status = "fail" if problems else "pass" if all(each.tested for each in found) else "warn"
    finding = "; ".join(problems or dict.fromkeys(each.fine for each in found)) or made.sentence()
    return Item(preset.name, [diff, *views], preset.note, status=status if found else None, finding=finding)
