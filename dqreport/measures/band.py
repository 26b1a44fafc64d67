"""What to expect of each period from the periods before it. docs/trends.md describes the method.

Series are the rows of one array, so each step of the method runs for all groups at once.
"""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LEAST_HISTORY = 7
_RECENT = 14  # periods that give the level and its slope
_CYCLES = 4  # past cycles that give a period's place in the cycle
_ERRORS = 56  # past errors that give the band's width
_WIDTH = 4.5  # in robust standard deviations of those errors
_TRIVIAL = 0.08  # a change of this share is never unusual
_FEWEST, _MOST = 500, 2500  # series for one thread at a time: fewer would mostly wait for Python's lock
_SLACK = 1e-9


@dataclass(frozen=True)
class Band:
    """Arrays like the values, with NaN where there was too little history."""

    expected: Array
    low: Array
    high: Array
    unusual: NDArray[np.bool_]


def bands(values: Array, cycles: Sequence[int], sensitivity: float = 1, direction: str = "both") -> Band:
    """`values` has a row for each series. NaN is a period without a value."""

    def forecast(some: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            return _forecast(some, cycles, sensitivity)

    threads = min(os.cpu_count() or 1, math.ceil(len(values) / _FEWEST))
    with ThreadPoolExecutor(threads) as pool:
        pieces = list(pool.map(forecast, np.array_split(values, max(threads, math.ceil(len(values) / _MOST)))))
    expected, reach = (np.concatenate(each) for each in zip(*pieces, strict=True))
    never_negative = np.roll(np.logical_and.accumulate(~(values < 0), axis=1), 1, axis=1)
    floor, nowhere = np.where(never_negative, 0, -np.inf), np.full_like(expected, np.nan)
    low = np.maximum(expected - reach, floor) if direction != "up" else nowhere
    high = np.maximum(expected + reach, floor) if direction != "down" else nowhere
    return Band(np.maximum(expected, floor), low, high, (values < low - _SLACK) | (values > high + _SLACK))


def _forecast(values: Array, cycles: Sequence[int], sensitivity: float) -> tuple[Array, Array]:
    """Each period's expected value, and how far from it is still usual."""
    values = np.where(np.isfinite(values), values, np.nan)
    expected, reach = np.full((2, *values.shape), np.nan)
    errors, ordinary_errors = np.full((2, 2 + len(cycles), *values.shape), np.nan)
    ordinary = values.copy()  # with incidents taken out
    odd = np.zeros(values.shape, bool)
    seen = np.cumsum(~np.isnan(values), axis=1)
    whole = np.logical_and.accumulate(np.isnan(values) | (values == np.round(values)), axis=1)
    least = 24 if 24 in cycles else LEAST_HISTORY
    for now in range(1, values.shape[1]):
        past, window, recent = ordinary[:, :now], slice(max(0, now - _ERRORS), now), slice(max(0, now - _RECENT), now)
        guesses = np.stack(
            [
                _median(past[:, -_RECENT:]),
                _along_trend(past),
                *(_in_cycle(past, values, cycle) for cycle in cycles),
            ]
        )
        errors[..., now] = ordinary_errors[..., now] = np.abs(values[:, now] - guesses)
        if now < least:
            continue
        guess, spread = _best(guesses, errors[..., window], ordinary_errors[..., window])
        if cycles and now >= 5 * cycles[0]:
            # Some places in a cycle, such as Saturdays, are harder to foresee than others.
            alike = np.fmin.reduce(errors[..., now - cycles[0] :: -cycles[0]][..., :5], axis=0)
            spread = np.fmax(spread, _median(alike))
        size = np.abs(guess)
        # Counts vary by chance, and the more so the smaller they are. Half of what was expected is never chance.
        by_chance = whole[:, now - 1] * np.minimum(np.sqrt(size), size / 2)
        reach[:, now] = np.maximum(np.maximum(_WIDTH * spread, _TRIVIAL * size), by_chance) / sensitivity
        known = seen[:, now - 1] >= least
        expected[:, now] = np.where(known, guess, np.nan)
        odd[:, now] = np.abs(values[:, now] - expected[:, now]) > reach[:, now] + _SLACK
        _allow_for_a_new_cycle(now, values, odd, expected, reach, seen, cycles)
        ordinary[odd[:, now], now] = np.nan
        ordinary_errors[..., now][odd[:, now] & (errors[..., now] > reach[:, now])] = np.nan
        # What is odd more often than not is the new level, or the new spread.
        lasting = odd[:, now] & (odd[:, recent].sum(axis=1) >= _RECENT // 2)
        ordinary[lasting, recent.start : now + 1] = values[lasting, recent.start : now + 1]
        ordinary_errors[:, lasting, now] = errors[:, lasting, now]
    return expected, reach


def _allow_for_a_new_cycle(
    now: int, values: Array, odd: NDArray[np.bool_], expected: Array, reach: Array, seen: Any, cycles: Sequence[int]
) -> None:
    """In the second cycle, what repeats the first may be the cycle itself, so it is not judged."""
    for cycle in (cycle for cycle in cycles if cycle <= now):
        repeats = np.abs(values[:, now] - values[:, now - cycle]) <= reach[:, now]
        unsure = odd[:, now] & repeats & (seen[:, now - 1] < 2 * cycle)
        odd[unsure, now], expected[unsure, now] = False, np.nan


def _best(guesses: Array, errors: Array, ordinary_errors: Array) -> tuple[Array, Array]:
    """The guess of the method that has erred least, and the spread of its errors outside incidents."""
    counts = (~np.isnan(ordinary_errors)).sum(axis=-1)
    usable = ~np.isnan(guesses) & (counts >= 3)
    # Methods are compared on the periods that all of them guessed, incidents too: those may be a cycle.
    shared = (~np.isnan(errors) | ~usable[..., None]).all(axis=0)
    method = np.argmin(np.where(usable, np.where(shared, errors, 0).sum(axis=-1), np.inf), axis=0)
    choice = method, np.arange(len(method))
    chosen = ordinary_errors[choice]
    middle, upper = _quantiles(chosen, 0.5, 0.8)
    spread = np.maximum(middle / 0.674, upper / 1.282)
    few = 1 + 3 / np.maximum(counts[choice], 1)
    return guesses[choice], np.nan_to_num(spread) * few


def _along_trend(past: Array) -> Array:
    recent = past[:, -_RECENT:]
    half = recent.shape[1] // 2
    steps = (recent[:, -half:] - recent[:, -2 * half : -half]) / half if half > 1 else np.zeros((len(past), 1))
    slope = np.nan_to_num(_median(steps))
    return _median(recent + slope[:, None] * np.arange(recent.shape[1], 0, -1))


def _in_cycle(past: Array, values: Array, cycle: int) -> Array:
    """The median of this place in the last cycles, each scaled by how the series has grown since."""
    now = past.shape[1]
    lags = np.arange(1, min(_CYCLES, now // cycle) + 1) * cycle
    if not len(lags):
        return np.full(len(past), np.nan)
    then = now - lags[:, None] - np.arange(1, 8)
    ratios = np.where(
        then >= 0, past[:, np.maximum(now - np.arange(1, 8), 0)][:, None] / past[:, np.maximum(then, 0)], np.nan
    )
    ratios[~np.isfinite(ratios) | (ratios <= 0)] = np.nan
    growth = np.where((~np.isnan(ratios)).sum(axis=-1) >= 3, _median(ratios), 1)
    # What was odd at this place in most cycles is no incident.
    earlier, raw = past[:, now - lags], values[:, now - lags]
    habit = np.isnan(earlier).sum(axis=1, keepdims=True) * 2 > len(lags)
    return _median(np.where(habit, raw, earlier) * growth)


def _median(values: Array) -> Array:
    return _quantiles(values, 0.5)[0]


def _quantiles(values: Array, *shares: float) -> list[Array]:
    """Along the last axis, leaving out NaN. NumPy's own takes a Python loop for that."""
    ordered = np.sort(values.reshape(-1, values.shape[-1]), axis=-1)
    starts, last = np.arange(0, ordered.size, ordered.shape[1]), np.full(len(ordered), ordered.shape[1] - 1)
    gappy = np.isnan(ordered[:, -1])
    last[gappy] = np.maximum(last[gappy] - np.isnan(ordered[gappy]).sum(axis=-1), 0)
    found = []
    for share in shares:
        place = last * share
        below, above = (ordered.take(starts + side(place).astype(int)) for side in (np.floor, np.ceil))
        found.append((below + (above - below) * (place - np.floor(place))).reshape(values.shape[:-1]))
    return found
