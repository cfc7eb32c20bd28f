"""Couplings and fields without shrinkage, by tied pseudo-likelihood: a coupling serves both its conditionals."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.data import Data, data_of_planes
from orderopt.core.ising import IsingModel
from orderopt.core.planes import pack
from orderopt.core.softplus import softplus
from orderopt.fitting.learning.bit_columns import WORD, BitColumns, combine, gram_matrix, sums
from orderopt.support.budget import Budget
from orderopt.support.deferred import sparse_linalg, special
from orderopt.support.errors import TooWideError

_MAX_TABLE_SPINS = 12
"""Up to here a spin's rows are merged by pattern. A judgement: a larger table seldom has fewer entries than rows."""
_MAX_HESSIAN_ENTRIES = 30_000_000
"""Derived: with their indices and copies, they take about 1 GB."""
_MAX_STEPS = 40
"""Guards against an endless loop, and is not tuned."""
_LEAST_RIDGE = 1e-3
"""The precision of a prior that only keeps the coupling of two identical columns finite. A judgement."""
_ROUNDING = 1e-6
"""Derived: about ten roundings of single precision, as a share of a sum over the rows."""
_LONGEST_STEP = 2.0
"""In any one parameter. A judgement: further out, the quadratic model of a logistic loss says nothing."""
_SOLVER_TOLERANCE, _SOLVER_ITERATIONS = 1e-4, 300
"""Of conjugate gradients. A judgement: the Hessian itself is good only to a few percent."""
_SETTLED_NATS, _SETTLED_SHARE = 1e-4, 1e-10
"""A step is the last if it gains less than the first times √parameters, plus the second times the loss. A judgement:
a parameter that is off by one standard error costs half a nat."""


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
    def of(cls, samples: Data, data: BitColumns, spin: int, partners: np.ndarray) -> "Neighbourhood":
        spins = np.append(spin, partners)
        if len(spins) <= _MAX_TABLE_SPINS and 1 << len(spins) < len(samples.counts):
            patterns = (np.arange(1 << len(spins)) >> np.arange(len(spins))[:, None] & 1).astype(np.uint8)
            bits = BitColumns.of(data_of_planes(pack(patterns), len(spins))).bits
            counts = np.zeros(WORD * bits.shape[1], np.float32)
            counts[: 1 << len(spins)] = samples.table(spins) * samples.reads
        else:
            bits, counts = data.bits[spins], data.counts
        bits[1:] ^= bits[0]
        return cls(bits, counts)

    def loss(self, parameters: np.ndarray) -> float:
        return self._loss(self._margins(parameters))

    def derivatives(self, parameters: np.ndarray) -> Derivatives:
        margins = self._margins(parameters)
        misses = special.expit(-margins)
        slopes, curvatures = -2 * self.counts * misses, 4 * self.counts * misses * (1 - misses)
        gram, total = gram_matrix(self.bits, curvatures).astype(float), curvatures.sum(dtype=float)
        hessian = total - 2 * np.add.outer(gram.diagonal(), gram.diagonal()) + 4 * gram
        hessian[np.diag_indices_from(hessian)] += _ROUNDING * total  # Keeps it positive definite.
        gradient = slopes.sum(dtype=float) - 2 * sums(self.bits, slopes)
        return Derivatives(loss=self._loss(margins), gradient=gradient, hessian=hessian)

    def _margins(self, parameters: np.ndarray) -> np.ndarray:
        """The log-odds in favour of each row's own value."""
        return np.float32(2 * parameters.sum()) - combine(self.bits, 4 * parameters)

    def _loss(self, margins: np.ndarray) -> float:
        return float((self.counts * softplus(-margins)).sum(dtype=float))


class Stars(NamedTuple):
    """For each spin, its partners, and the places of its field and couplings among all fields and then all edges."""

    partners: list[np.ndarray]
    places: list[np.ndarray]

    @classmethod
    def of(cls, n: int, edges: np.ndarray) -> "Stars":
        ends = np.argsort(edges.ravel(), kind="stable")
        groups = np.split(ends, np.cumsum(np.bincount(edges.ravel(), minlength=n))[:-1])
        places = [np.append(spin, n + group // 2) for spin, group in enumerate(groups)]
        return cls(partners=[edges.ravel()[group ^ 1] for group in groups], places=places)


def refit(
    samples: Data,
    start: IsingModel,
    budget: Budget,
    *,
    has_field: np.ndarray | None = None,
    ridge: float = _LEAST_RIDGE,
    data: BitColumns | None = None,
) -> IsingModel:
    """On the edges of `start`, by Newton's method. Only the spins in the mask `has_field` get a field.

    `data` saves packing the samples again. If the time runs out, the result is the last point reached.
    """
    n, stars, data = start.n, Stars.of(start.n, start.edges), data or BitColumns.of(samples)
    if sum(len(places) ** 2 for places in stars.places) > _MAX_HESSIAN_ENTRIES:
        raise TooWideError(f"{len(start.edges):,} edges are too many to refit; use a higher --threshold")
    is_free = np.append(np.ones(n, bool) if has_field is None else has_field, np.ones(len(start.edges), bool))
    point = np.append(start.fields, start.couplings) * is_free

    @cache
    def neighbourhood(spin: int) -> Neighbourhood:
        return Neighbourhood.of(samples, data, spin, stars.partners[spin])

    def derivatives(spin: int) -> Derivatives | None:
        return None if budget.expired() else neighbourhood(spin).derivatives(point[stars.places[spin]])

    def objective(at: np.ndarray) -> float:
        loss = sum(neighbourhood(spin).loss(at[places]) for spin, places in enumerate(stars.places))
        return loss + ridge * at @ at / 2

    for _ in range(_MAX_STEPS):
        by_spin = [each for each in budget.map(derivatives, range(n), "refitting the couplings") if each is not None]
        if len(by_spin) < n:
            break
        before = sum(each.loss for each in by_spin) + ridge * point @ point / 2
        step, gain = _newton_direction(by_spin, stars, point, is_free, ridge)
        step /= max(1, np.abs(step).max() / _LONGEST_STEP)
        while objective(point + step) > before * (1 + _ROUNDING) and np.abs(step).max() > _ROUNDING:
            step = np.zeros_like(step) if budget.expired() else step / 2
        point = point + step
        if gain < _SETTLED_NATS * math.sqrt(len(point)) + _SETTLED_SHARE * before:
            break
    return IsingModel(point[:n], start.edges, point[n:])


def _newton_direction(
    by_spin: list[Derivatives], stars: Stars, point: np.ndarray, is_free: np.ndarray, ridge: float
) -> tuple[np.ndarray, float]:
    """The step to the minimum of the quadratic model of all spins' losses, and the gain that the model expects."""
    gradients = np.concatenate([each.gradient for each in by_spin])
    gradient = np.bincount(np.concatenate(stars.places), gradients) + ridge * point
    entries = np.concatenate([each.hessian.ravel() for each in by_spin])
    rows = np.concatenate([places.repeat(len(places)) for places in stars.places])
    columns = np.concatenate([np.tile(places, len(places)) for places in stars.places])
    hessian = sparse.csr_array((entries, (rows, columns)))[is_free][:, is_free]
    hessian = hessian + ridge * sparse.eye_array(is_free.sum())
    preconditioner = sparse.diags_array(1 / hessian.diagonal())
    step = np.zeros(len(point))
    step[is_free], _ = sparse_linalg.cg(
        hessian, -gradient[is_free], rtol=_SOLVER_TOLERANCE, maxiter=_SOLVER_ITERATIONS, M=preconditioner
    )
    return step, -gradient @ step / 2
