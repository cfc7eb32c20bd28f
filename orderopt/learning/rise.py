"""RISE: learns an Ising model from samples, one spin at a time (Vuffray, Misra, Lokhov and Chertkov)."""

import math
import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import networkx as nx
import numpy as np

from orderopt.learning.neighbourhoods import Estimates, from_all_spins, from_screened_spins
from orderopt.learning.pseudolikelihood import refit
from orderopt.models.ising import IsingModel
from orderopt.models.samples import Samples
from orderopt.support.budget import Budget
from orderopt.support.errors import ConvergenceWarning, require
from orderopt.support.settings import DEFAULT_PENALTY

MAX_SPINS = 4096
MAX_UNSCREENED = 256
_SHRINKAGE = 0.6
"""The L1 penalty leaves about this share of the largest error that an unpenalised estimate would have."""
_NOISE_OUTLIER = 2.0
"""The noise level is that of a typical pair. A badly determined pair can reach this many times it."""
_CLEAR_GAP = 2.0
_DROPPED_SHARE = 0.05
_OUTSIZED = 2.0
"""In choosing the threshold, no coupling counts for more than this many times a typical spin's strongest."""


@dataclass(frozen=True, eq=False)
class LearnedIsing:
    """What `learn_ising` returns. The rows and columns of its matrices follow `labels`.

    >>> import orderopt
    >>> learned = orderopt.learn_ising(orderopt.as_samples([[1, 1], [-1, -1], [1, -1], [-1, 1]], [400, 400, 100, 100]))
    >>> list(learned.graph.edges), float(learned.couplings[0, 1].round(2)), float(learned.refitted[0, 1].round(2))
    ([(1, 2)], 0.66, 0.69)
    """

    labels: tuple[Hashable, ...]
    estimates: np.ndarray = field(repr=False)
    """(spins, spins) couplings before the threshold, with the fields on the diagonal."""
    threshold: float
    _samples: Samples | None = field(default=None, repr=False)

    @property
    def couplings(self) -> np.ndarray:
        """The estimates, with the couplings that do not exceed the threshold set to 0."""
        kept = (np.abs(self.estimates) > self.threshold) | np.eye(len(self.labels), dtype=bool)
        return np.where(kept, self.estimates, 0.0)

    @cached_property
    def refitted(self) -> np.ndarray:
        """Like `couplings`, on the same edges, but fitted again with no penalty, so that nothing is shrunk."""
        require(self._samples, "refitting needs the samples, which only the result of learn_ising holds")
        assert self._samples is not None
        model = refit(self._samples, ising_of(self.couplings), Budget())
        return model.matrix.toarray() + np.diag(model.fields)

    @property
    def graph(self) -> nx.Graph:
        """The kept edges, each with its `coupling`, and the nodes, each with its `field`."""
        return ising_of(self.couplings).to_networkx(self.labels)


def ising_of(couplings: np.ndarray) -> IsingModel:
    """From a symmetric matrix with the fields on its diagonal."""
    edges = np.argwhere(np.triu(couplings, 1))
    return IsingModel(couplings.diagonal().copy(), edges, couplings[tuple(edges.T)])


def rise(
    samples: Samples, penalty: float, threshold: float | None, penalise_fields: bool, budget: Budget
) -> LearnedIsing:
    """With the checks and warnings that a user who asked for the graph needs."""
    require(0 <= penalty < math.inf, f"the penalty must be 0 or more, not {penalty}")
    require(threshold is None or threshold >= 0, f"the threshold must be 0 or more, not {threshold}")
    n = samples.n
    require(n <= MAX_SPINS, f"the samples have {n:,} spins, and learning a graph takes at most {MAX_SPINS:,}")
    samples = samples.distinct()
    warn_of_constant_columns(samples)
    estimate = from_screened_spins if penalty and n > MAX_UNSCREENED else from_all_spins
    found = estimate(samples, l1_weight(samples, penalty), penalise_fields, budget)
    for spin in found.unconverged:
        warnings.warn(f"RISE did not converge for {samples.labels[spin]!r}", ConvergenceWarning, stacklevel=2)
    if threshold is None:
        strengths, noise = _strengths_and_noise(found)
        threshold = choose_threshold(strengths, noise) if penalty else 0.0
        _warn_if_unresolved(strengths, threshold, samples.reads)
    return LearnedIsing(samples.labels, found.matrix, threshold, samples)


def quick_rise(samples: Samples, budget: Budget) -> LearnedIsing:
    """Screened at any size, and silent: for a graph that is only a first guess."""
    found = from_screened_spins(samples, l1_weight(samples, DEFAULT_PENALTY), False, budget)
    return LearnedIsing(samples.labels, found.matrix, choose_threshold(*_strengths_and_noise(found)), samples)


def _confidence(spins: int) -> float:
    return math.log(spins**2 / 0.05)


def l1_weight(samples: Samples, penalty: float) -> float:
    return penalty * math.sqrt(_confidence(samples.n) / samples.reads)


def _strengths_and_noise(found: Estimates) -> tuple[np.ndarray, float]:
    """The sizes of the couplings, and the size that noise alone could make.

    The sizes are capped, or the one huge coupling of a near-copy would make all others look negligible.
    """
    sizes = np.abs(np.triu(found.matrix, 1))
    noise = _SHRINKAGE * math.sqrt(2 * _confidence(len(sizes))) * found.error
    strongest = np.maximum(sizes.max(axis=0), sizes.max(axis=1))
    strongest = strongest[strongest > noise]
    cap = _OUTSIZED * np.quantile(strongest, 0.5, method="lower") if len(strongest) else math.inf
    return np.minimum(sizes[sizes > 0], cap), noise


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


def warn_of_constant_columns(samples: Samples) -> None:
    if constant := samples.constant_labels():
        names = ", ".join(map(repr, constant[:10])) + (" and more" if len(constant) > 10 else "")
        warnings.warn(f"these columns are constant, so their parameters mean little: {names}", stacklevel=3)
