"""Times, lengths of time and `${VARIABLE}` references, as settings and arguments spell them."""

import os
import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from dqreport.errors import DqError, UsageError

VARIABLE = re.compile(r"\$\{(\w+)\}")
_UNITS = {
    "seconds": ("s", "sec", "secs", "second", "seconds"),
    "minutes": ("m", "min", "mins", "minute", "minutes"),
    "hours": ("h", "hr", "hrs", "hour", "hours"),
    "days": ("d", "day", "days"),
    "weeks": ("w", "week", "weeks"),
}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*")


def parse_duration(value: object) -> timedelta:
    """A timedelta, a number of seconds, or text like "90m", "2 days" or "1d 12h"."""
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool) and value >= 0:
        return timedelta(seconds=value)
    text = str(value).strip().lower()
    units = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings}
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text) or any(unit not in units for _, unit in parts):
        raise UsageError(f"'{value}' is not a length of time. Write it like '90m', '6h' or '2 days'.")
    return sum((timedelta(**{units[unit]: float(amount)}) for amount, unit in parts), timedelta())


def parse_time(value: object, timezone: str = "UTC") -> datetime:
    """An instant in UTC. A time with no offset is in `timezone`, and a date is its first moment there."""
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise UsageError(f"'{value}' is not a time. Write it like {date.today()} or {date.today()}T06:00Z.") from None
    return (time if time.tzinfo else time.replace(tzinfo=ZoneInfo(timezone))).astimezone(UTC)


def expand(text: str) -> str:
    """Fill in `${VARIABLE}`. This happens on use, so that a command needs only the secrets of what it touches."""

    def value(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise DqError(f"The environment variable {match[1]} is not set, and dqreport.yml needs it.")
        return os.environ[match[1]]

    return VARIABLE.sub(value, text)
