"""RISE's regression of each spin on the others: on all of them, or on those that pass a screen."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.learning.dependence import correlations_of
from orderopt.learning.newton import minimise
from orderopt.learning.screening import RowLoss, TableLoss
from orderopt.models.samples import Samples, pack, unpack
from orderopt.support.budget import Budget

_SPINS_FOR_NOISE = 16
_FIRST_CANDIDATES = 12
_MAX_TABLE_CANDIDATES = 14
_MAX_ROUNDS = 6
_TOLERANCE = 1e-9
_CHUNK_ROWS = 1024


class Estimates(NamedTuple):
    matrix: np.ndarray
    """(spins, spins) couplings, each the mean of its two regressions, with the fields on the diagonal."""
    error: float
    """The standard error that a typical pair's coupling would have with no penalty."""
    unconverged: list[int]


def from_all_spins(samples: Samples, weight: float, penalise_fields: bool, budget: Budget) -> Estimates:
    n = samples.n

    def regress(spin: int) -> tuple[np.ndarray, bool, np.ndarray]:
        # Term j is the spin times spin j, except that the spin's own place holds its field.
        own = samples.column(spin)
        planes = samples.planes ^ (own * np.uint8(255))
        planes[spin >> 3] |= own << np.uint8(spin & 7)
        loss, penalties = RowLoss(planes, samples.frequencies, n), np.full(n, weight)
        penalties[spin] *= penalise_fields
        row, converged = minimise(loss, penalties)
        measures_noise = spin % (1 + n // _SPINS_FOR_NOISE) == 0
        return row, converged, np.delete(loss.variances(), spin) if measures_noise else np.empty(0)

    rows, converged, variances = zip(*budget.map(regress, range(n), "learning the graph, spin"), strict=True)
    error = math.sqrt(abs(np.median(np.concatenate(variances))) / samples.reads) if n > 1 else 0
    return Estimates((np.array(rows) + np.array(rows).T) / 2, error, np.flatnonzero(np.logical_not(converged)).tolist())


def from_screened_spins(samples: Samples, weight: float, penalise_fields: bool, budget: Budget) -> Estimates:
    """Each spin starts with its most correlated partners, and takes in others whose gradient stands out of the noise.

    Unscreened, a tenth of all pairs get a small coupling by chance, and those cost nearly all the time.
    """
    n = samples.n
    budget.report("learning the graph: correlations")
    means, correlations = correlations_of(samples)
    candidates = [_strongest(np.abs(row), spin, 0, _FIRST_CANDIDATES) for spin, row in enumerate(correlations)]
    spreads = np.sqrt((1 - means**2).clip(1 / samples.reads))
    matrix, converged, noise = np.zeros((n, n)), np.ones(n, bool), np.ones((2, n))

    def regress(spin: int) -> None:
        if not budget.expired():
            terms = np.append(spin, candidates[spin])
            penalties = np.where(terms == spin, weight * penalise_fields, weight)
            loss = _loss(samples, spin, candidates[spin])
            matrix[spin, terms], converged[spin] = minimise(loss, penalties, matrix[spin, terms], _TOLERANCE)

    unsettled = np.arange(n)
    for round_ in range(_MAX_ROUNDS):
        budget.map(regress, unsettled.tolist(), f"learning the graph, round {round_ + 1}, spin")
        if round_ == _MAX_ROUNDS - 1 or not len(unsettled) or budget.expired():
            break
        gradients, squares, noise[:, unsettled] = _gradients(samples, matrix, unsettled, budget)
        grown = []
        for spin, gradient, square in zip(unsettled.tolist(), np.abs(gradients), squares, strict=True):
            scores = gradient / spreads / math.sqrt(square / samples.reads + 1e-30) * (gradient > weight)
            scores[candidates[spin]] = 0
            kept = candidates[spin][matrix[spin, candidates[spin]] != 0]
            new = _strongest(scores, spin, math.sqrt(2 * math.log(n)), max(4, len(kept) // 2))
            if len(new):
                candidates[spin] = np.append(kept, new)
                grown.append(spin)
        unsettled = np.array(grown, int)
    # A partner's estimate is the less certain, the better the other spins predict that partner.
    error = math.sqrt(np.median(noise[0]) / max(np.median(noise[1]), 1e-9) / samples.reads)
    return Estimates((matrix + matrix.T) / 2, error, np.flatnonzero(~converged).tolist())


def _strongest(scores: np.ndarray, spin: int, least: float, count: int) -> np.ndarray:
    passing = np.flatnonzero((scores > least) & (np.arange(len(scores)) != spin))
    return passing[np.argsort(-scores[passing], kind="stable")[:count]]


def _loss(samples: Samples, spin: int, candidates: np.ndarray) -> TableLoss | RowLoss:
    """Its terms are the field, and then the couplings."""
    if len(candidates) <= _MAX_TABLE_CANDIDATES:
        return TableLoss(samples.table(np.append(candidates, spin)), 2)
    own = samples.column(spin)
    terms = np.array([own, *(samples.column(other) ^ own for other in candidates)])
    return RowLoss(pack(terms), samples.frequencies, len(terms))


def _gradients(
    samples: Samples, matrix: np.ndarray, spins: np.ndarray, budget: Budget
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each of `spins`: its loss's gradient in every coupling, its rows' mean squared weight, and its noise.

    The noise is the variance of an estimate from one read, and the spin's own variance given all the others.
    """
    fields, couplings = matrix[spins, spins].astype(np.float32), matrix[spins].astype(np.float32)
    couplings[np.arange(len(spins)), spins] = 0
    rows, gradients, totals = sparse.csr_array(couplings), np.zeros_like(couplings), np.zeros((3, len(spins)))
    for start in range(0, len(samples.counts), _CHUNK_ROWS):
        if budget.expired():
            break
        budget.report(f"learning the graph: screening, row {start:,} of {len(samples.counts):,}")
        chunk = slice(start, start + _CHUNK_ROWS)
        values = (1 - 2 * unpack(samples.planes[:, chunk], samples.n).view(np.int8)).astype(np.float32)
        own, frequencies = values[spins], samples.frequencies[chunk].astype(np.float32)
        weights = np.exp((-own * (rows @ values + fields[:, None])).clip(-20, 20))
        squares = weights * weights
        totals += [weights @ frequencies, squares @ frequencies, 4 / (squares + 2 + 1 / squares) @ frequencies]
        gradients += (weights * own * frequencies) @ values.T
    return gradients, totals[1], np.array([totals[1] / totals[0].clip(1e-9) ** 2, totals[2]])
