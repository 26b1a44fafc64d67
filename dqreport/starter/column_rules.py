"""Guesses about single columns. They leave room for tomorrow's data, and quote no value but a category's."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal

from dqreport.sources.fields import NUMBERS
from dqreport.starter.proposals import Proposal
from dqreport.starter.survey import EMAIL, Column, Survey

MOST_CATEGORIES = 12
_CATEGORY = {
    *("status", "state", "stage", "type", "kind", "category", "class", "method", "mode", "channel", "tier", "plan"),
    *("level", "priority", "severity", "segment", "currency", "country", "region", "unit", "size", "flag", "source"),
}
_PERSON = {"name", "owner", "assignee", "author", "manager", "user", "customer", "employee", "agent", "login", "by"}
_MONEY = {"amount", "price", "cost", "total", "revenue", "fee", "tax", "balance", "discount", "value"}
_NATURAL_RANGES = {
    ("lat", "latitude"): (-90, 90),
    ("lon", "lng", "longitude"): (-180, 180),
    ("month",): (1, 12),
    ("day",): (1, 31),
    ("hour",): (0, 23),
    ("minute",): (0, 59),
    ("year",): (1900, 2100),
    ("age",): (0, 120),
    ("pct", "percent", "percentage"): (0, 100),
    ("rate", "ratio", "share", "probability"): (0, 1),
}
_A_GUESS = {"warn_at": 1, "fail_at": 0.01}


def schema(survey: Survey) -> Proposal:
    def kind(column: Column) -> str:
        # Prices that happen to be whole today will not stay so.
        return "float" if column.kind == "integer" and column.words and column.words[-1] in _MONEY else column.kind

    types = {column.name: kind(column) for column in survey.columns if column.present and column.kind != "other"}
    return Proposal("schema", (types,), {"extra": True, "stop": True})


def row_count(survey: Survey) -> Proposal:
    return Proposal("row_count", (max(1, int(_round(survey.rows / 2, up=False))),))


def completeness(survey: Survey) -> Iterator[Proposal]:
    for column in survey.columns:
        missing = 1 - column.present / survey.rows
        if not missing:
            yield Proposal("not_null", (column.name,))
        elif missing <= 0.1:
            yield Proposal("not_null", (column.name,), {"fail_at": max(0.01, _round(2 * missing, up=True))})


def values(survey: Survey) -> Iterator[Proposal]:
    for column in survey.columns:
        if column.emails > column.present / 2:
            yield Proposal("matches", (column.name, EMAIL), expected=True)
        elif column.name in survey.personal or column.low is None or column.high is None:
            continue
        elif column.kind in NUMBERS and not column.is_identifier and math.isfinite(column.high - column.low):
            yield _range(column, column.low, column.high)
        elif column.kind == "text" and (categories := _categories(survey, column)):
            yield Proposal("in_set", (column.name, categories))
        elif column.kind == "text" and column.low == column.high and column.distinct >= 10:
            yield Proposal("length", (column.name, int(column.low), int(column.high)))


def _range(column: Column, low: float, high: float) -> Proposal:
    for names, (least, most) in _NATURAL_RANGES.items():
        if column.words and column.words[-1] in names and least <= low and high <= most:
            return Proposal("between", (column.name, least, most))
    if column.kind == "integer" and (low, high) == (0, 1):
        return Proposal("in_set", (column.name, [0, 1]))
    least = -_round(-2 * low, up=True) if low < 0 else 0
    if high == 0:
        return Proposal("ge", (column.name, least), _A_GUESS)
    return Proposal("between", (column.name, least, _round(2 * high, up=True) if high > 0 else 0), _A_GUESS)


def _categories(survey: Survey, column: Column) -> list[str] | None:
    """Few short values that repeat, in a column named like a category or filled with what look like codes."""
    if column.distinct > MOST_CATEGORIES or not column.words or column.words[-1] in _PERSON or column.words[-1] == "id":
        return None
    named, repeats = column.words[-1] in _CATEGORY, column.present / column.distinct
    if repeats < (2 if named else 20) or (column.distinct < 2 and not named):
        return None
    found = survey.values(column)
    plain = r"[\w /&+.-]{1,30}" if named else r"[a-z_-]{1,20}|[A-Z_-]{1,20}"
    return found if all(re.fullmatch(plain, value) for value in found) else None


def _round(value: float, *, up: bool) -> int | float:
    """The next 1, 2 or 5 times a power of ten, which gives away no actual value."""
    exponent = math.floor(math.log10(min(value, 1e300)))
    steps = [float(Decimal(step).scaleb(exponent)) for step in ("0.5", "1", "2", "5", "10")]
    found = next((step for step in steps if step >= value), value) if up else max(s for s in steps if s <= value)
    return int(found) if 1 <= found < 1e18 else found
