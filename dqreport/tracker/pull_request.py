"""Keeps one comment on a pull request up to date."""

import json
import os
from pathlib import Path

from dqreport.errors import DqError, UsageError
from dqreport.project.load import find_project
from dqreport.project.sending import GitHubSettings
from dqreport.records.stored import digest
from dqreport.tracker.client import Json, Refused, Repository

MOST_CHARACTERS = 65_000  # GitHub takes 65,536, and the marker needs some


class _Comments(Repository):
    def own(self, number: int, marker: str) -> Json | None:
        """Anyone can paste a marker, so the author counts too."""
        marked = [it for it in self.each(f"/issues/{number}/comments") if (it.get("body") or "").startswith(marker)]
        try:
            login = self._request("GET", "/user")[1]["login"] if marked else None
        except Refused:  # a workflow's token may not ask who it is, and writes as a bot
            return next((it for it in marked if (it.get("user") or {}).get("type") == "Bot"), None)
        return next((it for it in marked if (it.get("user") or {}).get("login") == login), None)


def pull_request_number(given: int | None) -> int:
    """The one given, or else that of the event that started this workflow."""
    path = os.environ.get("GITHUB_EVENT_PATH")
    event = json.loads(Path(path).read_bytes()) if path and not given else {}
    if not (number := given or (event.get("pull_request") or event.get("issue") or {}).get("number")):
        raise UsageError("--comment needs a pull request: run it on a pull_request event, or give --pr NUMBER.")
    return int(number)


def keep_comment(number: int, subject: str, markdown: str) -> str:
    """Write the comment for this subject, or the step summary if the token may not. Returns what was done."""
    project, marker = find_project(), f"<!-- dqreport impact {digest(subject, length=12)} -->"
    settings = (project and project.settings.github) or GitHubSettings.model_construct()
    if os.environ.get("GITHUB_REPOSITORY"):  # the pull request is there, wherever issues go
        settings = settings.model_copy(update={"repo": None})
    body = f"{marker}\n{markdown}"
    try:
        repository = _Comments(settings)
        if not (found := repository.own(number, marker)):
            repository.write("POST", f"/issues/{number}/comments", {"body": body})
            return f"Commented on #{number}."
        if found["body"].replace("\r\n", "\n").strip() == body.strip():
            return f"The comment on #{number} is up to date."
        repository.write("PATCH", f"/issues/comments/{found['id']}", {"body": body})
        return f"Updated the comment on #{number}."
    except DqError as error:
        if not (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            raise
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(f"{markdown}\n")
        if not (isinstance(error, Refused) and error.status == 403):
            raise DqError(f"{error} The report is in the step summary.") from None
        return "The token may not comment, so the report is in the step summary."
