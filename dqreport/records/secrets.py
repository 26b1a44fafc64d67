"""Keeps secrets out of all that is stored, printed or sent."""

import html
import os
import re
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

HIDDEN = "***"
_SHORTEST = 4
_SECRET_NAME = re.compile(r"(^|_)(TOKEN|SECRET|CREDENTIALS?|(API|ACCESS|PRIVATE)_?KEY|WEBHOOK)(_|$)|PASSW(OR)?D", re.I)
# The password runs to the last @, because people leave @ and / unescaped in it.
_URL_PASSWORD = re.compile(r"(\w://[^\s:/@]*:)(?!\d+(?:[/?\s\"'<]|$))([^\s\"<>]+)(@)")
_SECRET_PARAMETER = re.compile(r"(?i)[?&;](?:[\w-]*(?:password|pwd|token|secret|key|signature)|sig)=([^&;\s\"'<>]+)")

_remembered: set[str] = set()


def remember(secret: str) -> None:
    """Scrub this value from now on: of a URL also its password and, for a webhook, its path."""
    _remembered.add(secret)


def remember_credentials(url: str) -> None:
    """Scrub the password and tokens inside a URL whose other parts may be shown."""
    _remembered.update(_credentials(url))


def scrub(text: str) -> str:
    """Hide remembered values, those of variables named like secrets, and the password of any URL."""
    if pattern := _pattern(frozenset(_remembered), _environment_secrets(tuple(os.environ))):
        text = pattern.sub(HIDDEN, text)
    return _URL_PASSWORD.sub(rf"\1{HIDDEN}\3", text) if "://" in text else text


def _environment_secrets(names: tuple[str, ...]) -> tuple[str, ...]:
    # Such names also hold switches and limits, like MAX_TOKEN=4096, which must not blank out figures.
    values = (os.environ[name] for name in _secret_names(names))
    return tuple(value for value in values if len(value) >= 8 or (len(value) >= 6 and not value.isdigit()))


@lru_cache(maxsize=4)
def _secret_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _SECRET_NAME.search(name)]


def _credentials(url: str) -> list[str]:
    return [match[2] for match in _URL_PASSWORD.finditer(url)] + _SECRET_PARAMETER.findall(url)


@lru_cache(maxsize=4)
def _pattern(remembered: frozenset[str], from_environment: tuple[str, ...]) -> re.Pattern[str] | None:
    parts: set[str] = set()
    for secret in (*remembered, *from_environment):
        parts.update([secret, *_credentials(secret)])
        if path := re.match(r"https?://[^/]+/([^?]{8,})", secret):
            parts.add(path[1])
    spellings = {
        spelling
        for part in parts
        for plain in (part, unquote(part))
        for spelling in (plain, quote(plain, safe=""), quote(plain), quote_plus(plain), html.escape(plain))
        if len(spelling) >= _SHORTEST
    }
    return re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))) if spellings else None
