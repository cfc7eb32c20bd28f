"""What the correlations say about which variables belong together, and the orders that follow from it."""

from dataclasses import dataclass

import numpy as np

from orderopt.models.samples import Samples, unpack
from orderopt.support.budget import Budget
from orderopt.support.compiling import float_kernel

_LEAST_RIDGE = 0.02
_CHUNK_ROWS = 2048


def correlations_of(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The means and the correlation matrix, in single precision. A constant spin is correlated with nothing."""
    differing = np.zeros((samples.n, samples.n))
    first = unpack(samples.planes[:, :1], samples.n)
    for start in range(0, len(samples.counts), _CHUNK_ROWS):
        # Bits that say "not as in the first row" keep a nearly constant spin's variance from cancelling away.
        bits = unpack(samples.planes[:, start : start + _CHUNK_ROWS], samples.n) ^ first
        scaled = bits * np.sqrt(samples.frequencies[start : start + _CHUNK_ROWS], dtype=np.float32)
        differing += scaled @ scaled.T
    shares, signs = differing.diagonal().copy(), 1.0 - 2 * first[:, 0]
    scales = signs / np.sqrt((shares * (1 - shares)).clip(0) + 1e-9)
    correlations = (differing - np.outer(shares, shares)) * scales * scales[:, None]
    np.fill_diagonal(correlations, 1)
    return signs * (1 - 2 * shares), correlations


@dataclass(frozen=True, eq=False)
class Dependence:
    correlations: np.ndarray
    precision: np.ndarray
    """Their inverse, with a ridge that keeps it finite for duplicate columns and for more columns than rows."""

    @classmethod
    def of(cls, samples: Samples) -> "Dependence":
        correlations = correlations_of(samples)[1]
        ridge = _LEAST_RIDGE + samples.n / samples.reads
        return cls(correlations, np.linalg.inv(correlations + ridge * np.eye(samples.n)))

    def closest(self, node: int, spins: np.ndarray, count: int) -> np.ndarray:
        """At most `count` of `spins`: those with the largest plain and partial correlations with `node`."""
        if len(spins) <= count:
            return spins
        partial = self.precision[node, spins] / np.sqrt(self.precision[node, node] * self.precision[spins, spins])
        closeness = np.abs(partial) + np.abs(self.correlations[node, spins]) / 4
        return spins[np.argsort(-closeness, kind="stable")[:count]]

    def hubs_first(self) -> np.ndarray:
        """A sampling order by falling sum of squared correlations, which suits data with a few hidden causes."""
        return np.argsort(-(self.correlations**2).sum(axis=1), kind="stable")

    def weighted_min_fill(self, budget: Budget) -> np.ndarray:
        """A sampling order, from the end: the least Σ |ρ_a| |ρ_b| over pairs of partial correlations goes last."""
        precision, order = self.precision.astype(np.float32), np.arange(len(self.precision))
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
