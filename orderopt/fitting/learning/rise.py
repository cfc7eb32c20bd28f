"""RISE: learns an Ising model from samples, one spin at a time (Vuffray, Misra, Lokhov and Chertkov)."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from orderopt.core.data import Data
from orderopt.core.ising import IsingModel
from orderopt.fitting.learning.neighbourhoods import Estimates, from_all_spins, from_screened_spins
from orderopt.support.budget import Budget
from orderopt.support.errors import require, warn_of_convergence
from orderopt.support.settings import DEFAULT_PENALTY

MAX_SPINS = 4096
"""A stated limit. Derived: each matrix over the pairs then takes 128 MB."""
MAX_UNSCREENED = 256
"""A judgement: up to here the published method is affordable as it stands."""
_FAILURE_CHANCE = 0.05
"""As in the L1 weight of the published method."""
# The threshold's constants are judgements. The tests check them on lattices, on noise and on a frozen ferromagnet.
_SHRINKAGE = 0.6
"""The L1 penalty leaves about this share of the largest error that an unpenalised estimate would have."""
_NOISE_OUTLIER = 2.0
"""The noise level is that of a typical pair. A badly determined pair can reach this many times it."""
_CLEAR_GAP = 2.0
"""The ratio between neighbouring strengths that parts edges from noise."""
_DROPPED_SHARE = 0.05
"""The share of the squared strength that a cut may drop where no gap is clear."""
_OUTSIZED = 2.0
"""In choosing the threshold, no coupling counts for more than this many times a typical spin's strongest."""
_NAMED_COLUMNS = 10
"""As many as fit in a line of a warning."""


class RawCouplings(NamedTuple):
    estimates: np.ndarray
    """(spins, spins) couplings before the threshold, with the fields on the diagonal."""
    threshold: float


def ising_above(matrix: np.ndarray, threshold: float = 0.0) -> IsingModel:
    """From a symmetric matrix with the fields on its diagonal. Only the couplings above `threshold` are edges."""
    rows, columns = np.nonzero(matrix != 0)
    values = matrix[rows, columns]
    kept = (rows < columns) & (np.abs(values) > threshold)
    return IsingModel(matrix.diagonal().copy(), np.column_stack([rows[kept], columns[kept]]), values[kept])


def check_learnable(spins: int) -> None:
    require(spins <= MAX_SPINS, f"the samples have {spins:,} spins, and learning a graph takes at most {MAX_SPINS:,}")


def rise(
    samples: Data, budget: Budget, *, penalty: float, threshold: float | None, penalise_fields: bool = False
) -> RawCouplings:
    """With the checks and warnings that a user who asked for the graph needs.

    If `budget` expires, the graph lacks edges, and it is for the caller to say so.
    """
    require(0 <= penalty < math.inf, f"the penalty must be 0 or more, not {penalty}")
    require(threshold is None or threshold >= 0, f"the threshold must be 0 or more, not {threshold}")
    check_learnable(samples.n)
    samples = samples.distinct()
    warn_of_constant_columns(samples)
    estimate = from_screened_spins if penalty and samples.n > MAX_UNSCREENED else from_all_spins
    found = estimate(samples, l1_weight(samples, penalty), penalise_fields, budget)
    is_finished = not budget.expired()
    if is_finished:
        for spin in found.unconverged:
            warn_of_convergence(f"RISE did not converge for {samples.labels[spin]!r}")
    if threshold is None:
        strengths, noise = _strengths_and_noise(found)
        threshold = choose_threshold(strengths, noise) if penalty else 0.0
        if is_finished:
            _warn_if_unresolved(strengths, threshold, samples.reads)
    return RawCouplings(found.matrix, threshold)


def quick_rise(samples: Data, budget: Budget) -> RawCouplings:
    """Screened at any size, and silent: for a graph that is only a first guess."""
    found = from_screened_spins(samples, l1_weight(samples, DEFAULT_PENALTY), penalise_fields=False, budget=budget)
    strengths, noise = _strengths_and_noise(found)
    return RawCouplings(found.matrix, choose_threshold(strengths, noise))


def _confidence(spins: int) -> float:
    return math.log(spins**2 / _FAILURE_CHANCE)


def l1_weight(samples: Data, penalty: float) -> float:
    return penalty * math.sqrt(_confidence(samples.n) / samples.reads)


def _strengths_and_noise(found: Estimates) -> tuple[np.ndarray, float]:
    """The sizes of the couplings, and the size that noise alone could make.

    The sizes are capped, or the one huge coupling of a near-copy would make all others look negligible.
    """
    model = ising_above(found.matrix)
    sizes, strongest = np.abs(model.couplings), np.zeros(model.n)
    noise = _SHRINKAGE * math.sqrt(2 * _confidence(model.n)) * found.error
    np.maximum.at(strongest, model.edges.ravel(), sizes.repeat(2))
    strongest = strongest[strongest > noise]
    cap = _OUTSIZED * np.quantile(strongest, 0.5, method="lower") if len(strongest) else math.inf
    return np.minimum(sizes, cap), noise


def choose_threshold(strengths: np.ndarray, noise: float) -> float:
    """Cut in a gap between the sorted strengths, at or above what `noise` alone could make.

    The widest gap near the noise level wins, if it is clear. Real devices have weak true couplings all the way
    down, so otherwise it is the widest gap, by ratio, that drops only a small share of the squared strength.
    """
    above = np.sort(strengths[strengths > noise])
    if not len(above):
        return noise
    below = np.append(max(strengths[strengths <= noise].max(initial=0), noise / _CLEAR_GAP), above[:-1])
    gaps = above / below
    dropped = np.cumsum(above**2) - above**2
    cut = int(np.argmax(gaps * (below <= _NOISE_OUTLIER * noise)))
    if gaps[cut] < _CLEAR_GAP:
        cut = int(np.argmax(gaps * (dropped <= _DROPPED_SHARE * (above**2).sum())))
    return float(np.sqrt(above[cut] * below[cut]))


def _warn_if_unresolved(strengths: np.ndarray, threshold: float, reads: int) -> None:
    """A graph that lacks strong edges gives a poor model in any order, so the user must hear of it."""
    kept, dropped = strengths[strengths > threshold], strengths[strengths <= threshold]
    no_clear_gap = kept.min(initial=math.inf) < _CLEAR_GAP * dropped.max(initial=0)
    if no_clear_gap and (dropped**2).sum() > _DROPPED_SHARE * (strengths**2).sum():
        warnings.warn(
            f"{reads:,} reads do not separate the couplings from noise, so the learned graph may lack strong edges. "
            f"Use more samples, a known graph, or a threshold below {threshold:.3g}.",
            stacklevel=4,
        )


def warn_of_constant_columns(samples: Data) -> None:
    if constant := samples.constant_labels():
        names = ", ".join(map(repr, constant[:_NAMED_COLUMNS]))
        names += " and more" if len(constant) > _NAMED_COLUMNS else ""
        warnings.warn(f"these columns are constant, so their parameters mean little: {names}", stacklevel=3)
