"""Couplings and fields without shrinkage, by tied pseudo-likelihood: a coupling serves both its conditionals."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import expit

from orderopt.learning.bit_columns import BitColumns, combine, gram_matrix, sums
from orderopt.models.ising import IsingModel
from orderopt.models.samples import Samples, pack
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError

_MAX_TABLE_SPINS = 12
_MAX_HESSIAN_ENTRIES = 30_000_000
_MAX_STEPS = 40
_LEAST_RIDGE = 1e-3
"""The precision of a prior that only keeps the coupling of two identical columns finite."""


class Derivatives(NamedTuple):
    """Of one spin's loss over all reads, in its field and then its couplings."""

    loss: float
    gradient: np.ndarray
    hessian: np.ndarray


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The rows as one spin's conditional sees them. A bit is set where the spin times a term is −1."""

    bits: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, samples: Samples, data: BitColumns, spin: int, partners: np.ndarray) -> "Neighbourhood":
        spins = np.append(spin, partners)
        if len(spins) <= _MAX_TABLE_SPINS and 1 << len(spins) < len(samples.counts):
            patterns = (np.arange(1 << len(spins)) >> np.arange(len(spins))[:, None] & 1).astype(np.uint8)
            bits = BitColumns.of(Samples(pack(patterns), np.ones(1 << len(spins), int), tuple(spins))).bits
            counts = np.zeros(32 * bits.shape[1], np.float32)
            counts[: 1 << len(spins)] = samples.table(spins) * samples.reads
        else:
            bits, counts = data.bits[spins], data.counts
        bits[1:] ^= bits[0]
        return cls(bits, counts)

    def loss(self, parameters: np.ndarray) -> float:
        return self._loss(self._margins(parameters))

    def derivatives(self, parameters: np.ndarray) -> Derivatives:
        margins = self._margins(parameters)
        misses = expit(-margins)
        slopes, curvatures = -2 * self.counts * misses, 4 * self.counts * misses * (1 - misses)
        gram, total = gram_matrix(self.bits, curvatures).astype(float), curvatures.sum(dtype=float)
        hessian = total - 2 * np.add.outer(gram.diagonal(), gram.diagonal()) + 4 * gram
        hessian[np.diag_indices_from(hessian)] += 1e-6 * total  # Covers the rounding of single precision.
        return Derivatives(self._loss(margins), slopes.sum(dtype=float) - 2 * sums(self.bits, slopes), hessian)

    def _margins(self, parameters: np.ndarray) -> np.ndarray:
        return np.float32(2 * parameters.sum()) - combine(self.bits, 4 * parameters)

    def _loss(self, margins: np.ndarray) -> float:
        return float((self.counts * (np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins))))).sum(dtype=float))


class Stars(NamedTuple):
    """For each spin, its partners, and the places of its field and couplings among all fields and then all edges."""

    partners: list[np.ndarray]
    places: list[np.ndarray]

    @classmethod
    def of(cls, n: int, edges: np.ndarray) -> "Stars":
        ends = np.argsort(edges.ravel(), kind="stable")
        groups = np.split(ends, np.cumsum(np.bincount(edges.ravel(), minlength=n))[:-1])
        places = [np.append(spin, n + group // 2) for spin, group in enumerate(groups)]
        return cls([edges.ravel()[group ^ 1] for group in groups], places)


def refit(
    samples: Samples,
    start: IsingModel,
    budget: Budget,
    has_field: np.ndarray | None = None,
    ridge: float = _LEAST_RIDGE,
    data: BitColumns | None = None,
) -> IsingModel:
    """On the edges of `start`, by Newton's method. Only the spins in the mask `has_field` get a field."""
    n, stars, data = start.n, Stars.of(start.n, start.edges), data or BitColumns.of(samples)
    if sum(len(places) ** 2 for places in stars.places) > _MAX_HESSIAN_ENTRIES:
        raise TooWideError(f"{len(start.edges):,} edges are too many to refit; use a higher --threshold")
    hoods = [Neighbourhood.of(samples, data, spin, stars.partners[spin]) for spin in range(n)]
    free = np.append(np.ones(n, bool) if has_field is None else has_field, np.ones(len(start.edges), bool))
    point = np.append(start.fields, start.couplings) * free
    rows = np.concatenate([places.repeat(len(places)) for places in stars.places])
    columns = np.concatenate([np.tile(places, len(places)) for places in stars.places])

    def derivatives(spin: int) -> Derivatives:
        return hoods[spin].derivatives(point[stars.places[spin]])

    def objective(at: np.ndarray) -> float:
        return (
            sum(hood.loss(at[places]) for hood, places in zip(hoods, stars.places, strict=True)) + ridge * at @ at / 2
        )

    for _ in range(_MAX_STEPS):
        if budget.expired():
            break
        losses, gradients, hessians = zip(*budget.map(derivatives, range(n), "refitting the couplings"), strict=True)
        gradient = np.bincount(np.concatenate(stars.places), np.concatenate(gradients)) + ridge * point
        hessian = sparse.csr_array((np.concatenate([block.ravel() for block in hessians]), (rows, columns)))
        hessian = hessian[free][:, free] + ridge * sparse.eye_array(free.sum())
        step = np.zeros(len(point))
        step[free] = cg(hessian, -gradient[free], rtol=1e-4, maxiter=300, M=sparse.diags_array(1 / hessian.diagonal()))[
            0
        ]
        before, gain = sum(losses) + ridge * point @ point / 2, -gradient @ step / 2
        step /= max(1, np.abs(step).max() / 2)
        while objective(point + step) > before * (1 + 1e-6) and np.abs(step).max() > 1e-6:
            step /= 2
        point = point + step
        if gain < 1e-4 * math.sqrt(len(point)) + 1e-10 * before:
            break
    return IsingModel(point[:n], start.edges, point[n:])
