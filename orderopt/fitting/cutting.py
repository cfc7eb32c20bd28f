"""Cuts columns of numbers and dates into ranges. No edge lies on a value of the rows, unless that value is frequent."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from orderopt.core.data import Data, pooled
from orderopt.core.ranges import MONTH, Ranges, number_of, zero_of
from orderopt.core.variables import GAP
from orderopt.support.errors import require

_MOST_QUANTILES, _ROWS_A_QUANTILE = 96, 8
"""Measured on the validation rows of `evaluation.records.mixed`."""
_FREQUENT, _MOST_FREQUENT = 8, 32
"""The reads that let a value have a range of its own, and how many do. Judgements."""
_FEWEST = 3
"""Reads between two cuts, and at or beyond a bound."""
_HOLE, _MOST_HOLES = 30, 16
"""Times the usual spacing nearby. Derived: a smooth density leaves such a hole once in 10⁹ values."""
_STEPS = [digits * 10.0**power for power in range(9, -13, -1) for digits in (5, 2.5, 1)]
_DAY = 86400.0
_SECONDS = [12 * MONTH, 3 * MONTH, MONTH, 7 * _DAY, _DAY, 3600.0, 900.0, 60.0, 1.0, 1e-3]
_LARGEST = 1e150
"""A stated limit, so that a square is finite."""


def cut(train: Data, valid: Data | None) -> tuple[Data, Data | None]:
    """Both, which have the same variables, with ranges as the values of those that are measured."""
    whole = pooled(train, valid) if valid and not train.is_packed else train
    if not whole.measured:
        return train, valid
    values, cells, counts = list(whole.variables.values), whole.cells.copy(), whole.in_reads().counts
    for node in whole.measured:
        known: list[Any] = [value for value in values[node] if value is not None]
        zero, codes = zero_of(known), cells[node]
        numbers = np.array([number_of(value, zero) for value in known])
        if isinstance(zero, date) and all(day.day == 1 for day in [zero, *known]) and not (numbers % _DAY).any():
            numbers = np.rint(numbers / MONTH) * MONTH
        require(np.abs(numbers).max() < _LARGEST, f"{whole.labels[node]!r} holds a number that is too large")
        is_known = (codes != GAP) & (codes < len(known)) & (counts > 0)
        require(is_known.any(), f"{whole.labels[node]!r} has no value in any row that counts")
        distinct, places = np.unique(numbers[codes[is_known]], return_inverse=True)
        # However heavy one row is, it does not make its value frequent, unless it stands for several reads.
        reads = np.bincount(places, None if train.weighting else counts[is_known])
        ranges = replace(ranges_of(distinct, reads, zero), has_gap_value=len(known) < len(values[node]))
        cells[node] = np.append(ranges.codes_of(numbers), [len(ranges) - 1, GAP, GAP])[codes]
        values[node] = ranges
    variables = replace(whole.variables, values=values).as_places()
    first, second = np.hsplit(cells.astype(np.int16), [len(train.counts)])
    return replace(train, variables=variables, cells=first), valid and replace(valid, variables=variables, cells=second)


def ranges_of(numbers: np.ndarray, reads: np.ndarray, zero: object) -> Ranges:
    """From the distinct numbers, in rising order."""
    steps = np.array(_SECONDS if isinstance(zero, date | timedelta) else _STEPS)
    steps = steps[steps % 1 == 0] if isinstance(zero, int) else steps
    step = _step_of(numbers, steps) or float(isinstance(zero, int))
    numbers = np.rint(numbers / step) * step if step else numbers
    lows, highs = numbers - step / 2, np.maximum(numbers + step / 2, np.nextafter(numbers, np.inf))

    def between(points: np.ndarray) -> np.ndarray:
        return (np.floor(points / step) + 0.5) * step if step else points

    # Cut k lies below number k, with `before[k]` reads under it.
    before, total = np.append(0, reads.cumsum()), reads.sum()
    middles = np.concatenate([lows[:1], between((numbers[:-1] + numbers[1:]) / 2), highs[-1:]])
    first, last = _beyond(reads), len(reads) - _beyond(reads[::-1])
    low = lows[first] if reads[first] >= _FREQUENT else middles[first]
    high = highs[last - 1] if reads[last - 1] >= _FREQUENT else middles[last]

    # Quantiles that crowd towards the tails, where ranges of equal mass would be very wide.
    count = int(np.clip(total / _ROWS_A_QUANTILE, 2, _MOST_QUANTILES))
    places = np.searchsorted(before, total * np.sin(np.linspace(0, np.pi / 2, count + 1)) ** 2).clip(max=len(numbers))
    places = places[np.minimum(before[places], total - before[places]) >= 2 * _FEWEST]
    frequent = _frequent(numbers, reads, step)
    places = places[~np.isin(places, [frequent, frequent + 1])]
    cuts = np.concatenate([[low, high], middles[places], lows[frequent], highs[frequent], _holes(numbers, reads)])
    edges = np.unique(between(cuts.clip(low, high)))

    starts = np.searchsorted(numbers, edges)
    beyond, held = np.array([before[first], total - before[last]]), np.diff(before[starts])[[0, -1]]
    return Ranges(zero, edges, _own_steps(numbers, starts, step, steps), (beyond + 0.5) / (beyond + held + 2) / 2)


def _own_steps(numbers: np.ndarray, starts: np.ndarray, step: float, steps: np.ndarray) -> np.ndarray:
    """A range may be coarser than its column, as where only infants have fractions of years. Its neighbours agree."""
    own = np.full(len(starts) - 1, step)
    firsts, ends = (starts[:-1] - 2).clip(0), (starts[1:] + 2).clip(max=len(numbers))
    for coarser in steps[(steps > step) & (steps < np.ptp(numbers))][::-1] if step else ():
        misses = np.append(0, np.cumsum(np.abs(numbers - np.rint(numbers / coarser) * coarser) > step / 4))
        own[(misses[firsts] == misses[ends]) & (ends - firsts > 4) & (np.diff(starts) > 0)] = coarser
    return own


def _beyond(reads: np.ndarray) -> int:
    """How many of the first values lie outside the bounds, which would otherwise tell an extreme row's value."""
    if reads[0] >= _FREQUENT or len(reads) < 3:
        return 0
    return int(np.clip(np.searchsorted(reads.cumsum(), _FEWEST), 1, max(len(reads) // 8, 1)))


def _step_of(numbers: np.ndarray, steps: np.ndarray) -> float:
    """The first that all are multiples of, as far as their precision tells, or else 0."""
    with np.errstate(over="ignore"):
        is_single = (numbers.astype(np.float32) == numbers).all() and (numbers % 1).any()
    slack = 2 * np.finfo(np.float32 if is_single else float).eps * np.abs(numbers)
    steps = steps[steps > 20 * slack.max()]
    # The first few rule out most steps, and then only the largest that is left need be tried on the rest.
    few = numbers[:_FREQUENT, None]
    likely = steps[(np.abs(few - np.rint(few / steps) * steps) <= slack[:_FREQUENT, None]).all(axis=0)].tolist()
    return next((step for step in likely if (np.abs(numbers - np.rint(numbers / step) * step) <= slack).all()), 0.0)


def _running_median(values: np.ndarray, window: int) -> np.ndarray:
    """Mirrored at the ends. SciPy 1.15's `median_filter` corrupts memory, and is wrong on short arrays."""
    import pandas as pd

    padded = np.pad(values, window // 2, mode="reflect") if len(values) else values
    return pd.Series(padded).rolling(window).median().to_numpy()[window - 1 :]


def _frequent(numbers: np.ndarray, reads: np.ndarray, step: float) -> np.ndarray:
    """The places of the values that gain most from a range of their own: those that stand out from their neighbours."""
    room = np.gradient(numbers) if len(numbers) > 1 else np.ones(1)
    excess = reads / _running_median(reads, 7) * (room / step if step else 1e3)
    gains = reads * np.log(np.maximum(excess, np.e * (reads > reads.sum() / _MOST_FREQUENT)).clip(1))
    best = np.argsort(-gains * (reads >= _FREQUENT), kind="stable")[:_MOST_FREQUENT]
    return best[(reads[best] >= _FREQUENT) & (gains[best] >= _FREQUENT)]


def _holes(numbers: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """Points just inside both ends of each stretch that is empty beyond chance."""
    spacings, before = np.diff(numbers), reads.cumsum()
    usual = _running_median(spacings, 21)
    holes = np.flatnonzero(spacings > _HOLE * usual)
    are_apart = np.diff([0, *before[holes], before[-1]]) >= _FREQUENT
    holes = holes[are_apart[:-1] & are_apart[1:]]
    holes = holes[np.argsort(-(spacings / usual)[holes], kind="stable")[:_MOST_HOLES]]
    return np.append(numbers[holes] + usual[holes], numbers[holes + 1] - 1.5 * usual[holes])
