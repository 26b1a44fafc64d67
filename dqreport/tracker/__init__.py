"""Keeps one GitHub issue for each failing check, and writes the summary of a run on GitHub Actions."""

from dqreport.tracker.summary import step_summary
from dqreport.tracker.sync import sync_issues

__all__ = ["step_summary", "sync_issues"]
