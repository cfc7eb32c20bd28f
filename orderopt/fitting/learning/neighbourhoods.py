"""RISE's regression of each spin on the others: on all of them, or on those that pass a screen."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.data import Data
from orderopt.core.planes import unpack
from orderopt.fitting.learning.dependence import correlations_of
from orderopt.fitting.learning.newton import minimise
from orderopt.fitting.learning.screening import RowLoss, screening_loss
from orderopt.support.budget import Budget, in_tenths

_SPINS_FOR_NOISE = 16
"""About this many regressions measure the noise. A judgement: each costs an inversion, and only a median is used."""
_FIRST_CANDIDATES, _FEWEST_NEWCOMERS = 12, 4
"""A judgement: the first candidates fit in a small table, and a round adds half as many as are in use, or these few."""
_MAX_TABLE_CANDIDATES = 14
"""A judgement: beyond it, a table has more entries than most samples have rows."""
_MAX_ROUNDS = 6
"""Derived: from twelve partners, growing by half in each, a spin reaches about ninety."""
_TOLERANCE = 1e-9
"""A judgement: it is below the noise of a billion reads."""
_CHUNK_ROWS = 1024
"""Derived: an array of these rows takes 16 MB at 4,096 spins."""
_MAX_EXPONENT = 20
"""Derived: the square of e²⁰, and its inverse, are well within single precision."""


class Estimates(NamedTuple):
    matrix: np.ndarray
    """(spins, spins) couplings, each the mean of its two regressions, with the fields on the diagonal."""
    error: float
    """The standard error that a typical pair's coupling would have with no penalty."""
    unconverged: list[int]


class _Screen(NamedTuple):
    """What one pass over the rows says of some spins' regressions, as they stand."""

    gradients: np.ndarray
    """(some spins, all spins) of the loss, in every coupling."""
    mean_squares: np.ndarray
    """Of the rows' weights."""
    read_variances: np.ndarray
    """Of an estimate from one read."""
    own_variances: np.ndarray
    """Of the spin, given all the others."""


def from_all_spins(samples: Data, weight: float, penalise_fields: bool, budget: Budget) -> Estimates:
    """A spin that there is no time for finds no partners."""
    n = samples.n
    matrix, converged = np.zeros((n, n)), np.ones(n, bool)

    def regress(spin: int) -> np.ndarray:
        """Returns the variances of its couplings, if it is one of the spins that measure the noise."""
        if budget.expired():
            return np.empty(0)
        # Term j is the spin times spin j, except that the spin's own place holds its field.
        own = samples.column(spin)
        planes = samples.planes ^ (own * np.uint8(255))
        planes[spin >> 3] |= own << np.uint8(spin & 7)
        loss, penalties = RowLoss(planes, samples.frequencies, n), np.full(n, weight)
        penalties[spin] *= penalise_fields
        matrix[spin], converged[spin] = minimise(loss, penalties, budget)
        measures_noise = spin % (1 + n // _SPINS_FOR_NOISE) == 0 and not budget.expired()
        return np.delete(loss.variances(), spin) if measures_noise else np.empty(0)

    variances = np.concatenate(budget.map(regress, range(n), "learning the graph"))
    error = math.sqrt(abs(np.median(variances)) / samples.reads) if len(variances) else 0
    return Estimates(_symmetrised(matrix), error=error, unconverged=np.flatnonzero(~converged).tolist())


def from_screened_spins(samples: Data, weight: float, penalise_fields: bool, budget: Budget) -> Estimates:
    """Each spin starts with its most correlated partners, and takes in others whose gradient stands out of the noise.

    Unscreened, a tenth of all pairs get a small coupling by chance, and those cost nearly all the time.
    """
    n = samples.n
    budget.report("learning the graph: correlations")
    correlations = correlations_of(samples, budget)
    spreads = np.sqrt((1 - correlations.means**2).clip(1 / samples.reads))
    candidates: dict[int, np.ndarray] = {}
    matrix, converged = np.zeros((n, n)), np.ones(n, bool)
    read_variances, own_variances = np.ones(n), np.ones(n)

    def regress(spin: int) -> None:
        if budget.expired():
            return
        if spin not in candidates:
            candidates[spin] = _strongest(np.abs(correlations.matrix[spin]), spin, least=0, count=_FIRST_CANDIDATES)
        terms = np.append(spin, candidates[spin])
        penalties = np.where(terms == spin, weight * penalise_fields, weight)
        loss = screening_loss(samples, spin, candidates[spin], 2, _MAX_TABLE_CANDIDATES)
        found = minimise(loss, penalties, budget, start=matrix[spin, terms], tolerance=_TOLERANCE)
        matrix[spin, terms], converged[spin] = found.coefficients, found.converged

    def takes_newcomers(spin: int, gradient: np.ndarray, mean_square: float) -> bool:
        sizes = np.abs(gradient)
        scores = sizes / spreads / math.sqrt(mean_square / samples.reads + 1e-30) * (sizes > weight)
        scores[candidates[spin]] = 0
        kept = candidates[spin][matrix[spin, candidates[spin]] != 0]
        by_chance = math.sqrt(2 * math.log(n))
        newcomers = _strongest(scores, spin, least=by_chance, count=max(_FEWEST_NEWCOMERS, len(kept) // 2))
        if len(newcomers):
            candidates[spin] = np.append(kept, newcomers)
        return len(newcomers) > 0

    unsettled = list(range(n))
    for round_ in range(1, _MAX_ROUNDS + 1):
        budget.map(regress, unsettled, f"learning the graph, round {round_}")
        if round_ == _MAX_ROUNDS or not unsettled or budget.expired():
            break
        screen = _screen(samples, matrix, np.array(unsettled), budget)
        if screen is None:
            break
        read_variances[unsettled], own_variances[unsettled] = screen.read_variances, screen.own_variances
        unsettled = [
            spin
            for place, spin in enumerate(unsettled)
            if takes_newcomers(spin, screen.gradients[place], screen.mean_squares[place])
        ]
    # A partner's estimate is the less certain, the better the other spins predict that partner.
    error = math.sqrt(np.median(read_variances) / max(np.median(own_variances), 1e-9) / samples.reads)
    return Estimates(_symmetrised(matrix), error=error, unconverged=np.flatnonzero(~converged).tolist())


def _symmetrised(matrix: np.ndarray) -> np.ndarray:
    """The mean of the matrix and its transpose, in place. It visits only the entries that are not 0."""
    rows, columns = np.nonzero(matrix != 0)
    matrix[rows, columns] = matrix[columns, rows] = (matrix[rows, columns] + matrix[columns, rows]) / 2
    return matrix


def _strongest(scores: np.ndarray, spin: int, least: float, count: int) -> np.ndarray:
    passing = np.flatnonzero((scores > least) & (np.arange(len(scores)) != spin))
    return passing[np.argsort(-scores[passing], kind="stable")[:count]]


def _screen(samples: Data, matrix: np.ndarray, spins: np.ndarray, budget: Budget) -> _Screen | None:
    """None if the time runs out."""
    fields, couplings = matrix[spins, spins].astype(np.float32), matrix[spins].astype(np.float32)
    couplings[np.arange(len(spins)), spins] = 0
    sparse_couplings, gradients = sparse.csr_array(couplings), np.zeros_like(couplings)
    means, mean_squares, own_variances = np.zeros((3, len(spins)))
    for start in range(0, len(samples.counts), _CHUNK_ROWS):
        if budget.expired():
            return None
        budget.report(f"learning the graph, screening partners: {in_tenths(start, len(samples.counts))}")
        chunk = slice(start, start + _CHUNK_ROWS)
        values = (1 - 2 * unpack(samples.planes[:, chunk], samples.n).view(np.int8)).astype(np.float32)
        own, frequencies = values[spins], samples.frequencies[chunk].astype(np.float32)
        exponents = -own * (sparse_couplings @ values + fields[:, None])
        weights = np.exp(exponents.clip(-_MAX_EXPONENT, _MAX_EXPONENT))
        squares = weights * weights
        means += weights @ frequencies
        mean_squares += squares @ frequencies
        own_variances += 4 / (squares + 2 + 1 / squares) @ frequencies  # 1 − tanh² of the field.
        gradients += (weights * own * frequencies) @ values.T
    return _Screen(
        gradients=gradients,
        mean_squares=mean_squares,
        read_variances=mean_squares / means.clip(1e-9) ** 2,
        own_variances=own_variances,
    )
