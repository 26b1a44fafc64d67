"""What to expect of each period from the periods before it. docs/trends.md describes the method.

Series are the rows of one array, so ten thousand groups cost little more than one.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LEAST_HISTORY = 7
_RECENT = 14  # periods that give the level and its slope
_CYCLES = 4  # past cycles that give a period's place in the cycle
_ERRORS = 56  # past errors that give the band's width
_WIDTH = 4.5  # in robust standard deviations of those errors
_TRIVIAL = 0.05  # a change of this share is never unusual


@dataclass(frozen=True)
class Band:
    """Arrays like the values, with NaN where there was too little history."""

    expected: Array
    low: Array
    high: Array
    unusual: NDArray[np.bool_]


def bands(values: Array, cycles: Sequence[int], sensitivity: float = 1, direction: str = "both") -> Band:
    """`values` has a row for each series. NaN is a period without a value."""
    groups, length = values.shape
    expected, width = np.full((2, groups, length), np.nan)
    odd = np.zeros((groups, length), bool)
    errors = np.full((1 + len(cycles), groups, length), np.nan)
    seen = np.cumsum(np.isfinite(values), axis=1)
    whole = np.logical_and.accumulate(np.isnan(values) | (values == np.round(values)), axis=1)
    normal = values.copy()  # with incidents taken out
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for now in range(1, length):
            past = normal[:, :now]
            guesses = np.stack([_along_trend(past), *(_in_cycle(past, cycle) for cycle in cycles)])
            errors[:, :, now] = values[:, now] - guesses
            if now < LEAST_HISTORY:
                continue
            guess, spread = _best(guesses, errors[:, :, max(0, now - _ERRORS) : now], past, cycles)
            reach = np.maximum(_WIDTH * spread, _TRIVIAL * np.abs(guess)) / sensitivity
            # Of a count that is always 3, 4 is no news; of a flag that is always 0, 1 is.
            reach = np.maximum(reach, whole[:, now - 1] * np.minimum(np.sqrt(np.abs(guess)), np.abs(guess) / 2))
            known = seen[:, now - 1] >= LEAST_HISTORY
            expected[:, now], width[:, now] = np.where(known, guess, np.nan), reach
            odd[:, now] = np.abs(values[:, now] - expected[:, now]) > reach * (1 + 1e-9) + 1e-12
            lasting = odd[:, max(0, now - _RECENT) : now + 1].sum(axis=1) > _RECENT // 2
            normal[:, now] = np.where(odd[:, now] & ~lasting, np.nan, values[:, now])
            errors[:, odd[:, now], now] = np.nan
            if lasting.any():
                start = max(0, now - _RECENT)
                normal[lasting, start:now] = values[lasting, start:now]
    never_negative = np.logical_and.accumulate(~(values < 0), axis=1)
    floor = np.where(np.roll(never_negative, 1, axis=1), 0, -np.inf)
    low = np.maximum(expected - width, floor) if direction != "up" else np.full_like(expected, np.nan)
    high = expected + width if direction != "down" else np.full_like(expected, np.nan)
    slack = 1e-9 * width + 1e-12
    return Band(np.maximum(expected, floor), low, high, (values < low - slack) | (values > high + slack))


def _best(guesses: Array, errors: Array, past: Array, cycles: Sequence[int]) -> tuple[Array, Array]:
    """The guess of the method that has erred least, and the spread of its errors."""
    sizes = np.abs(errors)
    counts = np.isfinite(sizes).sum(axis=-1)
    typical, large = _quantile(sizes, 0.5), _quantile(sizes, 0.8)
    spread = np.maximum(typical / 0.674, large / 1.282) * (1 + 2 / np.maximum(counts, 1))
    usable = np.isfinite(guesses) & (counts >= 3)
    choice = np.argmin(np.where(usable, spread, np.inf), axis=0)[None]
    return np.take_along_axis(guesses, choice, 0)[0], np.take_along_axis(spread, choice, 0)[0]


def _along_trend(past: Array) -> Array:
    recent = past[:, -_RECENT:]
    half = recent.shape[1] // 2
    slope = (
        np.nan_to_num(_quantile(recent[:, -half:] - recent[:, -2 * half : -half], 0.5) / half)
        if half > 1
        else np.zeros(len(past))
    )
    return _quantile(recent + slope[:, None] * np.arange(recent.shape[1], 0, -1), 0.5)


def _in_cycle(past: Array, cycle: int) -> Array:
    now = past.shape[1]
    lags = np.arange(1, min(_CYCLES, now // cycle) + 1) * cycle
    if not len(lags):
        return np.full(len(past), np.nan)
    span = min(7, now - lags[0])
    guesses = []
    for lag in lags:
        reach = min(span, now - lag)
        growth = _quantile(past[:, now - reach :] / past[:, now - lag - reach : now - lag], 0.5) if reach > 2 else 1
        guesses.append(past[:, now - lag] * np.where(np.isfinite(growth), growth, 1))
    return _quantile(np.stack(guesses, axis=-1), 0.5)


def _quantile(values: Array, share: float) -> Array:
    """Along the last axis, leaving out NaN. NumPy's own takes a Python loop for that."""
    ordered = np.sort(values, axis=-1)
    place = np.maximum((~np.isnan(ordered)).sum(axis=-1, keepdims=True) - 1, 0) * share
    below, above = (np.take_along_axis(ordered, side(place).astype(int), -1) for side in (np.floor, np.ceil))
    result: Array = (below + (above - below) * (place % 1))[..., 0]
    return result
