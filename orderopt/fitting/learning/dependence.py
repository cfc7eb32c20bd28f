"""What the correlations say about which variables belong together, and the orders that follow from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.core.data import Data
from orderopt.core.planes import unpack
from orderopt.support.budget import Budget
from orderopt.support.compiling import float_kernel

_LEAST_RIDGE = 0.02
"""A judgement: it leaves ordinary partial correlations as they are, and gives duplicates a precision near 25."""
_PLAIN_WEIGHT = 0.25
"""Of a plain correlation beside a partial one. A judgement: a partner's near-copies hide it from the partial one."""
_CHUNK_ROWS, _BLOCK_SPINS = 2048, 256
"""The work between two looks at the clock. Derived: 17 and 9 billion multiplications at 4,096 spins."""
_INVERSION_SECONDS = 4e-11
"""For each spin cubed. Derived: 4/3 operations, at about 35 billion a second on one core."""


class Correlations(NamedTuple):
    means: np.ndarray
    matrix: np.ndarray
    """A constant spin is correlated with nothing."""


def correlations_of(samples: Data, budget: Budget) -> Correlations:
    """In single precision. If the time runs out, they are those of an evenly spread share of the rows."""
    first_row = unpack(samples.planes[:, :1], samples.n)
    chunks = -(-len(samples.counts) // _CHUNK_ROWS)
    matrix, seen = np.zeros((samples.n, samples.n)), 0.0
    for chunk in range(chunks):
        # Bits that say "not as in the first row" keep a nearly constant spin's variance from cancelling away.
        differs = unpack(np.ascontiguousarray(samples.planes[:, chunk::chunks]), samples.n) ^ first_row
        frequencies = samples.frequencies[chunk::chunks]
        scaled = differs * np.sqrt(frequencies, dtype=np.float32)
        matrix += scaled @ scaled.T
        seen += frequencies.sum()
        if seen and budget.expired():
            break
    shares, signs = matrix.diagonal() / seen, 1.0 - 2 * first_row[:, 0]
    scales = signs / np.sqrt((shares * (1 - shares)).clip(0) + 1e-9)
    # Row by row, since a temporary of the whole matrix would cost more than the arithmetic.
    for spin, row in enumerate(matrix):
        row[:] = (row / seen - shares[spin] * shares) * (scales[spin] * scales)
    np.fill_diagonal(matrix, 1)
    return Correlations(means=signs * (1 - 2 * shares), matrix=matrix)


def _ridged_inverse(matrix: np.ndarray, ridge: float, budget: Budget) -> np.ndarray | None:
    """Of a positive semidefinite matrix, or None if there is no time. It grows by a block of spins at a time."""
    n = len(matrix)
    if _INVERSION_SECONDS * n**3 > budget.seconds_left():
        return None
    inverse = np.zeros((n, n))
    for start in range(0, n, _BLOCK_SPINS):
        if budget.expired():
            return None
        old, new = slice(start), slice(start, start + _BLOCK_SPINS)
        loadings = inverse[old, old] @ matrix[old, new]
        schur_complement = matrix[new, new] - matrix[new, old] @ loadings
        inverse[new, new] = np.linalg.inv(schur_complement + ridge * np.eye(len(schur_complement)))
        inverse[old, new] = -loadings @ inverse[new, new]
        inverse[new, old] = inverse[old, new].T
        for first in range(0, start, _BLOCK_SPINS):
            band = slice(first, first + _BLOCK_SPINS)
            inverse[band, old] -= inverse[band, new] @ loadings.T
    return inverse


@dataclass(frozen=True, eq=False)
class Dependence:
    correlations: np.ndarray
    precision: np.ndarray | None
    """Their inverse, if there was time for it. A ridge keeps it finite for duplicate or surplus columns."""

    @classmethod
    def of(cls, samples: Data, budget: Budget) -> "Dependence":
        correlations = correlations_of(samples, budget).matrix
        ridge = _LEAST_RIDGE + samples.n / samples.reads
        return cls(correlations, precision=_ridged_inverse(correlations, ridge, budget))

    def closest(self, node: int, spins: np.ndarray, count: int) -> np.ndarray:
        """At most `count` of `spins`: those with the largest plain and partial correlations with `node`."""
        if len(spins) <= count:
            return spins
        closeness = _PLAIN_WEIGHT * np.abs(self.correlations[node, spins])
        if (precision := self.precision) is not None:
            closeness += np.abs(precision[node, spins]) / np.sqrt(precision[node, node] * precision[spins, spins])
        return spins[np.argsort(-closeness, kind="stable")[:count]]

    def hubs_first(self) -> np.ndarray:
        """A sampling order by falling sum of squared correlations, which suits data with a few hidden causes."""
        return np.argsort(-np.einsum("ij,ij->i", self.correlations, self.correlations), kind="stable")

    def weighted_min_fill(self, budget: Budget) -> np.ndarray:
        """A sampling order, from the end: the least Σ |ρ_a| |ρ_b| over pairs of partial correlations goes last.

        The variables that there is no time for stay in front.
        """
        order = np.arange(len(self.correlations))
        if self.precision is None:
            return order
        precision = self.precision.astype(np.float32)
        scales = np.empty(len(order), np.float32)
        for left in range(len(order), 1, -1):
            if budget.expired():
                break
            _eliminate_least_fill(precision, order, left, scales)
        return order


@float_kernel
def _eliminate_least_fill(precision: np.ndarray, order: np.ndarray, left: int, scales: np.ndarray) -> None:
    """Swap the best of the first `left` variables to the end, and leave its Schur complement in the rest."""
    for row in range(left):
        scales[row] = 1 / np.sqrt(precision[row, row])
    best, least, last = 0, np.inf, left - 1
    for row in range(left):
        total = squares = np.float32(0)
        for column in range(left):
            size = abs(precision[row, column]) * scales[column] if column != row else np.float32(0)
            total += size
            squares += size * size
        fill = (total * total - squares) * scales[row] ** 2
        if fill <= least:
            best, least = row, fill
    order[best], order[last] = order[last], order[best]
    for other in range(left):
        precision[best, other], precision[last, other] = precision[last, other], precision[best, other]
    for other in range(left):
        precision[other, best], precision[other, last] = precision[other, last], precision[other, best]
    for row in range(last):
        share, values, pivots = precision[row, last] / precision[last, last], precision[row], precision[last]
        for column in range(last):
            values[column] -= share * pivots[column]
