"""GitHub issues as they were last seen, for the site and the notices."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from dqreport.records.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Issue:
    dataset: str
    check: str | None  # None: the dataset's notebook did not finish
    number: int
    url: str
    title: str
    state: Literal["open", "closed"]
    created_at: datetime
    opened_at: datetime  # when it was last opened or reopened
    closed_at: datetime | None = None
    muted: bool = False  # closed by a person as not planned, and the check has not passed since
    assignees: list[str] = field(default_factory=list)
    comments: int = 0
    table: str = ""
    columns: list[str] = field(default_factory=list)
    episodes: int = 1  # how often it was opened or reopened
    status: str = ""  # what it last said of its check: a status, or "retired"

    def mutes(self, last_passed: datetime | None) -> bool:
        """Whether it is still muted, given when its check last passed."""
        return self.muted and not (last_passed and self.closed_at and last_passed > self.closed_at)


@dataclass(frozen=True, kw_only=True)
class IssueSnapshot(Stored):
    """One dataset's issues, in the stream `issues/<dataset>`."""

    seen_at: datetime
    issues: list[Issue]
