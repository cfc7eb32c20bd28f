"""RISE: learns an Ising model from samples, one spin at a time (Vuffray, Misra, Lokhov and Chertkov)."""

import math
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import networkx as nx
import numpy as np

from orderopt.learning.newton import minimise
from orderopt.learning.screening import RowLoss
from orderopt.models.ising import IsingModel
from orderopt.models.samples import Samples
from orderopt.support.errors import ConvergenceWarning, require
from orderopt.support.settings import DEFAULT_PENALTY

MAX_SPINS = 4096
_SHRINKAGE = 0.6
"""The L1 penalty leaves about this share of the largest error that an unpenalised estimate would have."""
_SPINS_FOR_NOISE = 16
_NOISE_OUTLIER = 2.0
"""The noise level is that of a typical pair. A badly determined pair can reach this many times it."""
_CLEAR_GAP = 2.0
_DROPPED_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class LearnedIsing:
    labels: tuple[Hashable, ...]
    estimates: np.ndarray = field(repr=False)
    """(spins, spins) couplings before the threshold, with the fields on the diagonal."""
    threshold: float

    @property
    def couplings(self) -> np.ndarray:
        """The estimates, with the couplings that do not exceed the threshold set to 0."""
        kept = (np.abs(self.estimates) > self.threshold) | np.eye(len(self.labels), dtype=bool)
        return np.where(kept, self.estimates, 0.0)

    @property
    def graph(self) -> nx.Graph:
        """The kept edges, each with its `coupling`, and the nodes, each with its `field`."""
        couplings = self.couplings
        edges = np.argwhere(np.triu(couplings, 1))
        return IsingModel(couplings.diagonal(), edges, couplings[tuple(edges.T)]).to_networkx(self.labels)


def rise(
    samples: Samples,
    penalty: float = DEFAULT_PENALTY,
    threshold: float | None = None,
    penalise_fields: bool = False,
    report: Callable[[str], None] = lambda _: None,
) -> LearnedIsing:
    require(0 <= penalty < math.inf, f"the penalty must be 0 or more, not {penalty}")
    require(threshold is None or threshold >= 0, f"the threshold must be 0 or more, not {threshold}")
    n = samples.n
    require(n <= MAX_SPINS, f"the samples have {n:,} spins, and learning a graph takes at most {MAX_SPINS:,}")
    samples = samples.distinct()
    warn_of_constant_columns(samples)
    confidence = math.log(n**2 / 0.05)
    weight = penalty * math.sqrt(confidence / samples.reads)
    estimates, variances = np.zeros((n, n)), []
    for spin in range(n):
        report(f"learning the graph: spin {spin + 1} of {n}")
        loss = _loss_of_spin(samples, spin)
        penalties = np.full(n, weight)
        penalties[spin] *= penalise_fields
        estimates[spin], converged = minimise(loss, penalties)
        if threshold is None and spin % (1 + n // _SPINS_FOR_NOISE) == 0:
            variances.append(np.delete(loss.variances(), spin))
        if not converged:
            warnings.warn(f"RISE did not converge for {samples.labels[spin]!r}", ConvergenceWarning, stacklevel=2)
    estimates = (estimates + estimates.T) / 2
    if threshold is None:
        strengths = np.abs(estimates[np.triu_indices(n, 1)])
        error = math.sqrt(abs(np.median(variances)) / samples.reads) if n > 1 else 0
        noise = _SHRINKAGE * math.sqrt(2 * confidence) * error
        threshold = choose_threshold(strengths, noise) if penalty else 0.0
        _warn_if_unresolved(strengths, threshold, samples.reads)
    return LearnedIsing(samples.labels, estimates, threshold)


def _loss_of_spin(samples: Samples, spin: int) -> RowLoss:
    """Term j is the spin times spin j, except that the spin's own place holds its field."""
    own = samples.column(spin)
    planes = samples.planes ^ (own * np.uint8(255))
    planes[spin >> 3] |= own << np.uint8(spin & 7)
    return RowLoss(planes, samples.frequencies, samples.n)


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
