"""Numbers and dates as a model holds them: cut into ranges, whose places are their codes.

A date counts as its seconds since 1970 on the clock of its own zone, so that midnights stay midnights.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

GAP = -2
"""The code of a cell whose value is unknown."""
_NUMBER = float | int | Real | Decimal
_KINDS: dict[str, Any] = {"whole": Integral, "real": _NUMBER, "time": datetime, "date": date, "span": timedelta}
_EPOCH = datetime(1970, 1, 1)
MONTH = 2_629_746.0
"""The mean one, in seconds. As a step, its multiples stand for the first of each month."""
_TAIL_SCALE = 0.05
"""Of the whole width. A judgement: half of the mass beyond a bound lies that near to it."""


def kind_of(values: Sequence[Hashable]) -> str | None:
    """What scale all the values lie on, if any."""
    types = set(map(type, values))
    return next((name for name, kind in _KINDS.items() if all(issubclass(each, kind) for each in types)), None)


def zero_of(values: Sequence[Any]) -> Any:
    """The value of their kind that the number 0 stands for."""
    zone = getattr(values[0], "tzinfo", None)
    # A zone of pytz knows only one offset.
    zone = ZoneInfo(name) if (name := getattr(zone, "zone", None)) else zone
    zeros: dict[str, Any] = {
        "whole": 0,
        "real": 0.0,
        "time": _EPOCH.replace(tzinfo=zone),
        "date": _EPOCH.date(),
        "span": timedelta(),
    }
    zero = zeros[kind_of(values) or "real"]
    # So that weekly dates are whole weeks from it.
    is_weekly = isinstance(zero, date) and len({value.weekday() for value in values}) == 1
    return zero + timedelta(values[0].weekday() - zero.weekday()) if is_weekly else zero


def number_of(cell: Any, zero: Any) -> float:
    """NaN for a cell of another kind. A time with no zone is taken to be in that of `zero`."""
    if isinstance(zero, _NUMBER):
        return float(cell) if isinstance(cell, _NUMBER) else np.nan
    if isinstance(zero, timedelta):
        return cell.total_seconds() if isinstance(cell, timedelta) else np.nan
    cell = cell.astype("M8[us]").item() if isinstance(cell, np.datetime64) else cell
    if not isinstance(cell, date):
        return np.nan
    zone, start = getattr(zero, "tzinfo", None), datetime.combine(zero, _EPOCH.time())
    cell = cell if isinstance(cell, datetime) else datetime.combine(cell, _EPOCH.time())
    return ((cell.astimezone(zone) if zone and cell.tzinfo else cell).replace(tzinfo=None) - start).total_seconds()


@dataclass(frozen=True, eq=False)
class Ranges(Sequence[str | None]):
    """As the values of a variable, these are the ranges' names, followed by None where a gap is a value."""

    zero: Any
    edges: np.ndarray
    """Range k runs from edge k to just below the next. One that holds a single float has no width."""
    steps: np.ndarray
    """The draws in each range are multiples of its step, unless that is 0."""
    tails: np.ndarray
    """The shares of the first and the last range that a density spreads beyond the bounds. No draw goes there."""
    has_gap_value: bool = False

    def __len__(self) -> int:
        return len(self.steps) + self.has_gap_value

    def __getitem__(self, place: Any) -> Any:
        return self._names[place]

    @cached_property
    def _names(self) -> tuple[str | None, ...]:
        ends = (self.cells(self._at(np.arange(len(self.steps)), share)) for share in (0, 1))
        names = [str(low) if low == high else f"{low} to {high}" for low, high in zip(*ends, strict=True)]
        return (*names, *[None] * self.has_gap_value)

    @cached_property
    def examples(self) -> list[Hashable]:
        """A cell from the middle of each."""
        return [*self.cells(self._at(np.arange(len(self.steps)), 0.5)), *[None] * self.has_gap_value]

    @cached_property
    def centres(self) -> np.ndarray:
        """The mean of each range."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    def codes_of(self, numbers: np.ndarray) -> np.ndarray:
        """The outer ranges take whatever lies beyond the bounds. NaN is a gap."""
        gap = len(self.steps) if self.has_gap_value else GAP
        return np.where(np.isnan(numbers), gap, np.searchsorted(self.edges[1:-1], numbers, side="right"))

    def log_densities(self, numbers: np.ndarray) -> np.ndarray:
        """Of each number within its range. A single float counts by its mass, and a gap not at all."""
        widths = np.where(np.nextafter(self.edges[:-1], np.inf) < self.edges[1:], np.diff(self.edges), 1)
        inside = 1 / widths
        np.subtract.at(inside, [0, -1], self.tails / widths[[0, -1]])
        scale = _TAIL_SCALE * (self.edges[-1] - self.edges[0])
        below, above = self.edges[0] - numbers, numbers - self.edges[-1]
        tails = np.log(self.tails[(above >= 0) * 1] * scale) - 2 * np.log(scale + np.maximum(below, above).clip(0))
        is_beyond = (below > 0) | (above >= 0)
        densities = np.where(is_beyond, tails, np.log(inside).take(self.codes_of(numbers), mode="clip"))
        return np.where(np.isnan(numbers), 0, densities)

    def drawn(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A cell from anywhere in each of these ranges."""
        cells = self.cells(self._at(codes.clip(max=len(self.steps) - 1), rng.random(len(codes))))
        cells[codes == len(self.steps)] = None
        return cells

    def repeated(self, number: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """The cell of a given number, for each of the codes."""
        return self.cells(number.repeat(len(codes))) if np.isfinite(number).all() else np.full(len(codes), None)

    def expected(self, probabilities: np.ndarray) -> np.ndarray:
        """The mean under each of (rows, codes) probabilities, as a cell of the column's resolution."""
        shares = probabilities[:, : len(self.steps)]
        means = shares @ self.centres / shares.sum(axis=1)
        return self.cells(_multiples(means, np.full(len(means), self.steps.min())))

    def cells(self, numbers: np.ndarray) -> np.ndarray:
        """As objects of the column's kind."""
        if isinstance(self.zero, date) and self.steps.min() >= MONTH:
            firsts = np.rint(numbers / MONTH).astype(np.int64).astype("M8[M]").astype("M8[s]").astype(float)
            numbers = np.where(numbers % MONTH, numbers, firsts)
        if isinstance(self.zero, date | timedelta):
            return np.fromiter((self.zero + timedelta(seconds=each) for each in numbers.tolist()), object)
        return np.fromiter(map(type(self.zero), numbers.tolist()), object)

    def _at(self, codes: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
        """That share of the way through what each range can draw."""
        lows, highs, steps = self.edges[codes], np.nextafter(self.edges[codes + 1], -np.inf), self.steps[codes]
        units = np.where(steps > 0, steps, 1)
        first, last = np.ceil(lows / units), np.floor(highs / units)
        on_grid = np.minimum(first + np.floor(shares * (last - first + 1)), last) * units
        return _multiples(np.where(steps > 0, on_grid, np.minimum(lows + shares * (highs - lows), highs)), steps)


def _multiples(numbers: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The nearest ones, as their decimals would be read: 3 / 10 is 0.3, where 3 × 0.1 is not."""
    units = np.where(steps > 0, steps, 1)
    counts = np.rint(numbers / units)
    return np.where(steps > 0, np.where(units < 1, counts / np.rint(1 / units).clip(1), counts * units), numbers) + 0.0
