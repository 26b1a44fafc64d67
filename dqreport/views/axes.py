"""A chart's scales, and the wording of their ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from dqreport.records.wording import number


@dataclass(frozen=True)
class Scale:
    """Maps values to pixels, between round ticks that enclose them."""

    ticks: list[float]
    top: float
    bottom: float

    @staticmethod
    def around(values: Sequence[float], top: float, bottom: float, from_zero: bool) -> "Scale":
        from matplotlib.ticker import MaxNLocator

        low, high = min(values, default=0), max(values, default=0)
        if from_zero or 0 < low < high / 2 or low == high:
            low, high = min(low, 0), max(high, 0)
        whole = all(value == int(value) for value in values) and not from_zero
        locator = MaxNLocator(3, steps=[1, 2, 2.5, 5, 10], integer=whole)
        return Scale([float(tick) for tick in locator.tick_values(low, high if high > low else 1)], top, bottom)

    def __call__(self, value: float) -> float:
        return self.bottom - (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]) * (self.bottom - self.top)

    def labels(self, percent: bool) -> list[str]:
        if percent:
            return [f"{100 * tick:.6g}%" for tick in self.ticks]
        step = self.ticks[1] - self.ticks[0]
        for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
            if size / 10 <= step < 1000 * size and max(map(abs, self.ticks)) >= (1e4 if suffix == "k" else size):
                return [f"{tick / size:,.6g}{suffix}" if tick else "0" for tick in self.ticks]
        return [number(round(tick / step) * step) for tick in self.ticks]


def finite(value: float | None) -> float | None:
    """A value that can be drawn, or else None."""
    return float(value) if value is not None and math.isfinite(value) else None


def figure(value: float, percent: bool) -> str:
    return f"{100 * value:.4g}%" if percent else number(value)


def instants(times: Sequence[date]) -> list[datetime]:
    """Dates and times that name no zone are taken as they read."""
    whole = [when if isinstance(when, datetime) else datetime.combine(when, time()) for when in times]
    return [when if when.tzinfo else when.replace(tzinfo=UTC) for when in whole]


def time_labels(times: Sequence[datetime]) -> list[str]:
    """Labels for a few times of one axis: hours where days would not tell them apart, and years where they change."""
    by_hour = len({when.date() for when in times}) < len(times)
    labels = []
    for n, when in enumerate(times):
        year = f" {when.year}" if not by_hour and (n == 0 or when.year != times[n - 1].year) else ""
        labels.append(f"{when.day} {when:%b}{year}" + (f" {when:%H:%M}" if by_hour else ""))
    return labels
