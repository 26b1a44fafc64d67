"""What `dqreport impact` needs besides the report: a comment that fits, and an exit code."""

from dataclasses import replace

from dqreport.api.impact import Impact
from dqreport.records.secrets import scrub
from dqreport.records.status import exit_code
from dqreport.views.diff import Detail
from dqreport.views.document import as_markdown
from dqreport.views.impact import MOST_DETAILED

_CUT = "\n\nThe rest does not fit here. The HTML report has it."


def fitting_markdown(impact: Impact, values: bool, rows: int, appended: str, limit: int) -> str:
    """Fewer models are detailed and listed until it fits, and then whole blocks are dropped from the end."""
    appended = f"\n\n{scrub(appended)}" if appended else ""
    for most in (MOST_DETAILED, 20, 8, 3, 1, 0):
        report = impact.section(Detail(values, rows), most)
        if len(text := as_markdown(report) + appended) <= limit:
            return text
    while len(text := as_markdown(report) + _CUT) > limit and report.blocks:
        report = replace(report, blocks=report.blocks[:-1])
    return text


def impact_exit_code(impact: Impact, fail_on_change: bool) -> int:
    statuses = [item.status for item in impact.checklist.items if item.status]
    return 3 if impact.errors else max(exit_code(statuses, "fail"), int(fail_on_change and bool(impact.changed)))
