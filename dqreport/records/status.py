"""The six statuses, and their order."""

from collections.abc import Iterable
from typing import Literal

Status = Literal["pass", "no_data", "not_run", "warn", "fail", "error"]

RANK: dict[Status, int] = {"pass": 0, "no_data": 1, "not_run": 2, "warn": 3, "fail": 4, "error": 5}
PROBLEMS: tuple[Status, ...] = ("warn", "fail", "error")
SYMBOL: dict[Status, str] = {"pass": "✓", "no_data": "○", "not_run": "–", "warn": "▲", "fail": "✕", "error": "!"}


def worst(statuses: Iterable[Status]) -> Status:
    """The most severe status. Nothing at all is `not_run`, never a pass."""
    return max(statuses, key=RANK.__getitem__, default="not_run")


def label(status: Status) -> str:
    """A symbol and a word, so that colour never tells a status alone."""
    return f"{SYMBOL[status]} {status.replace('_', ' ')}"


def exit_code(statuses: Iterable[Status], fail_on: str = "fail") -> int:
    """3 if anything could not run, else 1 if anything reached `fail_on` (warn, fail or never), else 0."""
    seen = set(statuses)
    if "error" in seen:
        return 3
    return int(("fail" in seen and fail_on != "never") or ("warn" in seen and fail_on == "warn"))
