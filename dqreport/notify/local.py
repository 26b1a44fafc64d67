"""Notifiers that need no service: a log, and a class of the user's own."""

import logging
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dqreport.errors import DqError
from dqreport.notify.digest import Digest, Message, lines, links
from dqreport.project.sending import CustomSettings, LogSettings
from dqreport.project.values import expand
from dqreport.records.notices import Change
from dqreport.records.stored import now


def write_log(settings: LogSettings, root: Path, digest: Digest, message: Message | None) -> None:
    # Not through `logging`, whose handlers swallow a failed write.
    entries = [(_level(change), " | ".join([*lines(change), *links(change).values()])) for change in digest.changes]
    if message:
        entries = [(max(level for level, _ in entries), str(message))]
    lowest = logging.getLevelNamesMapping()[settings.level.upper()]
    stamp = f"{now():%Y-%m-%dT%H:%M:%SZ}"
    text = "".join(f"{stamp} {logging.getLevelName(level)} {line}\n" for level, line in entries if level >= lowest)
    if not settings.path:
        print(text, end="", file=getattr(sys, settings.stream), flush=True)
        return
    path = root / expand(settings.path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise DqError(f"{settings.path} could not be written ({error.strerror})") from None


def send_custom(settings: CustomSettings, root: Path, digest: Digest, message: Message | None) -> None:
    options = {name: expand(value) if isinstance(value, str) else value for name, value in settings.options.items()}
    with imported(settings.factory, root) as factory:
        factory(**options).send(digest, message or digest.text())


@contextmanager
def imported(name: str, root: Path) -> Iterator[Any]:
    """What `module:name` stands for, while modules in the project's folder can be imported."""
    sys.path.insert(0, str(root))
    try:
        try:
            found = pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            raise DqError(f"{name} could not be imported ({error})") from None
        yield found
    finally:
        sys.path.remove(str(root))


def _level(change: Change) -> int:
    return {"pass": logging.INFO, "warn": logging.WARNING}.get(change.status, logging.ERROR)
