"""Finds the clusters, and flips them whole."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.ising import IsingModel
from orderopt.deriving.metropolis import THRESHOLDS, Metropolis, PairSupports, pair_supports, support_of
from orderopt.support import bits, lanes
from orderopt.support.budget import Checkpoint
from orderopt.support.compiling import kernel
from orderopt.support.deferred import csgraph

_QUENCH = np.geomspace(1, 16, 16)
"""β times the typical field, at each sweep. Not tuned: too quick for the links between clusters to be felt."""
_MOST_APART = 1 / 8
"""The share of quenches in which the spins of a cluster may part. Not tuned: unrelated spins do in half."""


class Clusters(NamedTuple):
    labels: np.ndarray
    """Each spin's cluster, counted from 0. A loose spin has its own."""
    signs: np.ndarray
    """Each spin's value where its cluster's is +1."""

    def parted(self, ising: IsingModel) -> tuple[IsingModel, IsingModel]:
        """The model with only the couplings inside clusters, and with only those between them."""
        is_inner = np.equal(*self.labels[ising.edges.T])
        return _with_edges(ising, is_inner), _with_edges(ising, ~is_inner)


def _with_edges(ising: IsingModel, is_kept: np.ndarray) -> IsingModel:
    return IsingModel(ising.fields, ising.edges[is_kept], ising.couplings[is_kept])


def find_clusters(ising: IsingModel, checkpoint: Checkpoint) -> Clusters | None:
    """Each cluster falls to either side in a quench from a random state, and its spins fall together."""
    if ising.has_higher_terms:
        return None
    # A field would tie together all the clusters that follow it.
    metropolis, rng = Metropolis(replace(ising, fields=np.zeros(ising.n))), np.random.default_rng(0)
    words = rng.bit_generator.random_raw((ising.n, 2))
    for coldness in _QUENCH:
        checkpoint()
        metropolis.sweep(words, coldness / metropolis.typical_field, 1, rng)

    def correlations(spins: np.ndarray, others: np.ndarray) -> np.ndarray:
        return 1 - 2 * np.bitwise_count(words[spins] ^ words[others]).mean(axis=1) / 64

    apart, least = (1 - np.abs(correlations(*ising.edges.T))) / 2, np.ones(ising.n)
    for ends in ising.edges.T:
        np.minimum.at(least, ends, apart)
    # Two rigid clusters stay two, even if their link mostly holds.
    tied = ising.edges[apart <= np.minimum(_MOST_APART, 3 * least[ising.edges].max(axis=1) + _MOST_APART**2)]
    labels = csgraph.connected_components(sparse.coo_array((np.ones(len(tied)), tuple(tied.T)), (ising.n, ising.n)))[1]
    spins = np.arange(ising.n)
    leaders = np.unique(labels, return_index=True)[1][labels]
    with_leader = correlations(spins, leaders)
    # In a glass, ties that each hold can join up to a set that does not.
    is_rigid = np.bincount(labels, np.abs(with_leader) - (1 - 2 * _MOST_APART)) >= 0
    labels = np.unique(np.where(is_rigid[labels], leaders, spins), return_inverse=True)[1]
    return Clusters(labels, np.copysign(1, with_leader)) if labels.max() + 1 < ising.n else None


class ClusterMetropolis(Metropolis):
    """Each run of sweeps starts with an offer to flip each cluster."""

    def __init__(self, ising: IsingModel, clusters: Clusters) -> None:
        super().__init__(ising)
        self.clusters = clusters
        inner, outer = clusters.parted(ising)
        # Many weak couplings that agree order a cluster long before the typical field counts.
        self._ordering_field = max(self.typical_field, clusters.signs @ inner.matrix @ clusters.signs / ising.n)
        self._boundaries = pair_supports(outer, self.typical_field, np.float64)
        self._members = np.argsort(clusters.labels, kind="stable")
        self._starts = np.append(0, np.bincount(clusters.labels).cumsum())

    def sweep(self, words: np.ndarray, beta: float, sweeps: int, rng: np.random.Generator) -> None:
        thresholds = self._thresholds(beta, rng).astype(np.float64)
        _flip_clusters(self._boundaries, self._members, self._starts, words, thresholds, bits.random_state(rng))
        super().sweep(words, beta, sweeps, rng)


@kernel
def _flip_clusters(
    boundaries: PairSupports,
    members: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    thresholds: np.ndarray,
    random: np.ndarray,
) -> None:
    """The couplings inside a cluster do not feel its flip, so its support is the sum of its spins' from outside."""
    for cluster in range(len(starts) - 1):
        spins = members[starts[cluster] : starts[cluster + 1]]
        for word in range(words.shape[1] if len(spins) > 1 else 0):
            support = lanes.repeat(0.0)
            for spin in spins:
                support = lanes.add_where(support, ~bits.ZERO, support_of(boundaries, words, spin, word))
            flips = lanes.below(support, lanes.load(thresholds, bits.random_below(random, THRESHOLDS)))
            for spin in spins:
                words[spin, word] ^= flips
