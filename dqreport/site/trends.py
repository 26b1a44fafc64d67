"""The charts of a dataset's recent runs."""

from dqreport.records.wording import threshold
from dqreport.site.recent import Recent
from dqreport.views.charts import line_chart


def check_chart(dataset: Recent, id: str) -> str:
    """The failing share against its thresholds, or else the value against its range. Some checks have neither."""
    times, records = zip(*dataset.trails[id], strict=True)
    statuses = [record.status for record in records]
    if counted := [record for record in records if record.tested]:
        last = counted[-1]
        levels = {"warns": last.warn_at, "fails": last.fail_at}
        rules = [
            (f"{verb} at {threshold(level)}", level / last.tested if isinstance(level, int) else level)
            for verb, level in levels.items()
            if level is not None
        ]
        shares = [record.share for record in records]
        return line_chart(times, shares, title="Failing share", statuses=statuses, rules=rules, percent=True)
    values = [record.value for record in records]
    if all(value is None for value in values):
        return ""
    band = [record.low for record in records], [record.high for record in records]
    title = "Value" + (", and its allowed range" if any(edge is not None for side in band for edge in side) else "")
    return line_chart(times, values, title=title, statuses=statuses, band=band)


def rows_chart(dataset: Recent) -> str:
    rows = [run.rows for run in dataset.timeline]
    if all(count is None for count in rows):
        return ""
    return line_chart([run.as_of for run in dataset.timeline], rows, title="Rows")
