"""The settings of GitHub issues and of notifiers."""

from dqreport.project.section import Section


class GitHubSettings(Section):
    repo: str
    """owner/name."""


class NotifierSettings(Section):
    type: str
