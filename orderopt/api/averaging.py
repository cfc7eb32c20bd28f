"""The average of a caller's function over a derived model's draws, with an error that is never 0."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from orderopt.core.blocks import Pool
from orderopt.core.conditionals import column_blocks
from orderopt.core.weighted import GROUPS
from orderopt.deriving.thermodynamics import Average, jackknife
from orderopt.support.errors import require

_MOST_PROBED_ENTRIES = 2**22
_MOST_SLOPES_PER_SPIN = 8
"""Not tuned: they keep the test for a linear function far cheaper than the draws."""
_ROUNDING = 1e-12
"""Beside a function's size. Derived: it allows for sums of thousands of terms."""


class SpinMeans(NamedTuple):
    """The exact means of variables that all have the same two numbers as values."""

    means: np.ndarray
    sum_of_values: float
    """Less one value, it gives the other."""


class Observed:
    """A caller's function, with the least and the greatest that it has given."""

    def __init__(self, function: Callable[[np.ndarray], ArrayLike]) -> None:
        self.function = function
        self._least: np.ndarray | float = np.inf
        self._greatest: np.ndarray | float = -np.inf
        self._rows = 0

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        values = _values(self.function, rows)
        self._least = np.minimum(self._least, values.min(axis=0))
        self._greatest = np.maximum(self._greatest, values.max(axis=0))
        self._rows += len(rows)
        return values

    def within_range(self, mean: np.ndarray | float) -> np.ndarray:
        """Rounding must not carry a mean of equal values past them."""
        return np.clip(mean, self._least, self._greatest)

    def widened(self, error: np.ndarray | float) -> np.ndarray:
        """By one row that was too rare to be drawn. Where all values were equal, it is taken to have the other sign."""
        span = np.subtract(self._greatest, self._least)
        size = np.maximum(1, np.abs(self._greatest))
        return np.hypot(error, np.where(span > _ROUNDING * np.abs(self._greatest), span, 2 * size) / self._rows)


def _values(function: Callable[[np.ndarray], ArrayLike], rows: np.ndarray) -> np.ndarray:
    values = np.asarray(function(rows), float)
    require(values.shape[:1] == (len(rows),), f"the function must return one value a row, not the shape {values.shape}")
    return values


def pooled_average(observed: Observed, pools: Iterable[Pool], rows_of: Callable[[np.ndarray], np.ndarray]) -> Average:
    """Whole families are dealt into groups for the error. `rows_of` turns (spins, rows) bits into rows."""
    counts, totals = np.zeros(GROUPS), np.zeros(())
    for pool in pools:
        groups = np.unique(pool.families, return_inverse=True)[1] % GROUPS
        for columns in column_blocks(pool.words, len(groups)):
            own, groups = np.split(groups, [columns.shape[1]])
            counts += np.bincount(own, minlength=GROUPS)
            totals = totals + np.tensordot(own == np.arange(GROUPS)[:, None], observed(rows_of(columns)), 1)
    counts, totals = counts[counts > 0], totals[counts > 0]
    means = (totals.T / counts).T
    mean, error = jackknife(np.log(counts), means) if len(counts) > 1 else (means[0], np.inf)
    return Average(observed.within_range(mean), observed.widened(error))


def plain_average(observed: Observed, blocks: Iterable[np.ndarray], spin_means: SpinMeans | None) -> Average:
    """Over independent rows. With the exact `spin_means`, a value that is linear in the spins gets its exact mean."""
    count = 0
    total = squares = np.zeros(())
    tangent = None
    for rows in blocks:
        values = observed(rows)
        if not count:
            centre = values.mean(axis=0)
            if spin_means is not None and rows.shape[1] * max(rows.shape[1], centre.size) <= _MOST_PROBED_ENTRIES:
                tangent = _Tangent(observed.function, rows[0], values[0], spin_means)
        if tangent:
            tangent.compare(rows, values)
        count += len(rows)
        total = total + (values - centre).sum(axis=0)
        squares = squares + ((values - centre) ** 2).sum(axis=0)
    mean = observed.within_range(centre + total / count)
    error = np.sqrt(np.maximum(squares - total**2 / count, 0) / (count * (count - 1)))
    if tangent:
        mean = np.where(tangent.holds, tangent.mean, mean)[()]
        error = np.where(tangent.holds, 0.0, error)
    return Average(mean, observed.widened(error))


class _Tangent:
    """The linear function that agrees with the caller's on one row, and on each of its single flips."""

    def __init__(
        self, function: Callable[[np.ndarray], ArrayLike], row: np.ndarray, value: np.ndarray, spin_means: SpinMeans
    ) -> None:
        self._row = row
        self._value = value
        # A spin that never leaves its value is not flipped, since the function need not be defined there.
        flips = spin_means.sum_of_values - 2 * row
        flipped = _values(function, row + np.diag(flips * (spin_means.means != row)))
        slopes = (flipped - value).reshape(len(row), -1) / flips[:, None]
        self.holds = np.full(value.shape, np.count_nonzero(slopes) <= _MOST_SLOPES_PER_SPIN * len(row))
        """For each of the function's values, whether every row so far has agreed."""
        self._slopes = sparse.csr_array(slopes)
        self._tolerance = _ROUNDING * np.abs(flipped).max(axis=0)
        self.mean = self._at(spin_means.means[None])[0]

    def _at(self, rows: np.ndarray) -> np.ndarray:
        return self._value + ((rows - self._row) @ self._slopes).reshape(len(rows), *self._value.shape)

    def compare(self, rows: np.ndarray, values: np.ndarray) -> None:
        if self.holds.any():
            self.holds &= (np.abs(values - self._at(rows)) <= self._tolerance).all(axis=0)
