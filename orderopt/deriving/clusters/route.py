"""The route for models of clusters: the small model of their signs is solved exactly, and their spins follow it."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import sparse

from orderopt.core.conditionals import ClusterConditional, Conditional, TermConditional
from orderopt.core.conditionals.table import PINNING_FIELD
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.softplus import log_two_cosh
from orderopt.core.weighted import WeightedSampler
from orderopt.core.words import linear
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.clusters.flips import ClusterMetropolis, Clusters
from orderopt.deriving.route import Handover, LaterRoutes, Route
from orderopt.deriving.valleys.mixture import ending_at
from orderopt.deriving.valleys.tuning import VALLEYS
from orderopt.exact.spins import exact_conditionals
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.deferred import special

_LEAST_MEAN_SIZE = 3
"""Of the clusters. Not tuned: with smaller ones, merging leaves most of the problem."""
_MAX_ENTRIES = 2**23
"""As for a pass. Each spin holds its cluster's table."""
_SPACING = 2.0
"""Of the levels of a hidden number. Derived: their sum is then within 1.5% of a Gaussian integral."""
_STARTS = np.linspace(0, 1, 9)
_CLIMBING_STEPS = 20
_AROUND = np.arange(-3, 3)
"""The levels lie around the peaks that are reached from these shares of the largest number. Not tuned."""
_LIGHTEST_NATS = 20.0
"""Derived: no number of draws would meet a level that is this unlikely."""
_CLOSE_NATS = 1.0
"""Not tuned: with a KL divergence below this, the time is better spent on draws than on rivals."""


class ClusterRoute(Route):
    _own: Candidate | None = None

    def applies(self) -> bool:
        return isinstance(self.problem.metropolis, ClusterMetropolis) and self.problem.is_free

    def explore(self, budget: Budget) -> None:
        """The model takes less time than any search, so it comes first."""
        problem = self.problem
        assert isinstance(problem.metropolis, ClusterMetropolis)
        ising, clusters = problem.ising.scaled(problem.beta), problem.metropolis.clusters
        if sampler := cluster_sampler(ising, clusters, problem.rng, budget):
            self._own = replace(Candidate.of("clusters", sampler, VALLEYS.scoring_draws, problem.rng), is_fitted=False)

    def candidates(self, handover: Handover, later: LaterRoutes, budget: Budget) -> list[Candidate]:
        if not (own := self._own):
            return later(handover, budget)
        is_close = own.spread < _CLOSE_NATS and own.bound > self.problem.annealed.pooled_log_z - VALLEYS.rival_nats
        with suppress(OutOfTimeError):
            part = budget.dispensable(VALLEYS.share_beside_mixture if is_close else 1.0)
            rivals = later(handover._replace(bound=own.bound, is_close=is_close), part)
            if rivals and rivals[0].bound > own.bound - VALLEYS.mixture_lead:
                return rivals
        return [own]


def cluster_sampler(
    ising: IsingModel, clusters: Clusters, rng: np.random.Generator, budget: Budget
) -> WeightedSampler | None:
    """None if merging leaves a model that is still too large."""
    sizes = np.bincount(clusters.labels)
    if not 1 < len(sizes) <= ising.n / _LEAST_MEAN_SIZE:
        return None
    merged, loadings, numbers, log_shares = _merged(ising, clusters)
    tree = eliminate(merged.graph, greedy_order(merged.graph, FILL, 0, rng, budget.part()))
    if sizes @ (np.exp2(np.minimum(tree.sizes, 64)) + sizes) > _MAX_ENTRIES:
        return None
    members = np.split(np.argsort(clusters.labels, kind="stable"), sizes.cumsum()[:-1])
    conditionals: list[Conditional] = []
    for sign in exact_conditionals(merged, tree, budget.checkpoint)[0]:
        budget.checkpoint()
        votes = [linear(members[parent], loadings[members[parent]]) for parent in sign.parents]
        spins, is_kept = members[sign.node], log_shares[sign.node] > -np.inf
        levels, offsets = numbers[sign.node][is_kept], log_shares[sign.node][is_kept]
        for place, spin in enumerate(spins.tolist()):
            evidence = linear(spins[:place], loadings[spins[:place]])
            fields = levels * loadings[spin] + ising.fields[spin]
            conditionals.append(
                ClusterConditional(spin, votes, sign.fields, evidence, np.array([levels, offsets, fields]))
            )
            offsets = offsets - log_two_cosh(fields)
    last = conditionals[-1].node
    exact, messages = ending_at(last, ising.exponent, ising.n)
    conditionals[-1] = TermConditional(last, exact.members, exact.coefficients)
    return WeightedSampler(conditionals, messages, checkpoint=budget.checkpoint)


def _merged(ising: IsingModel, clusters: Clusters) -> tuple[IsingModel, np.ndarray, np.ndarray, np.ndarray]:
    """The model of the clusters' signs, the loadings u, and (clusters, signs, levels) hidden numbers with log-shares.

    A cluster's couplings are taken to be u uᵀ. Its spins are then independent, in fields t u + h, given a Gaussian t.
    """
    labels, (inner, outer) = clusters.labels, clusters.parted(ising)
    summing = sparse.csr_array((np.ones(ising.n), (labels, np.arange(ising.n))))
    # A loose spin is held to its hidden number by far more than anything else pulls it.
    holding = PINNING_FIELD + 4 * (np.abs(ising.fields) + abs(outer.matrix).sum(axis=1))
    supports = np.abs(inner.matrix @ clusters.signs)
    supports = np.where(supports > 0, supports, holding)
    totals = summing @ supports
    norms = np.sqrt(np.maximum(totals - summing @ supports**2 / totals, totals / 2))
    loadings = clusters.signs * supports / norms[labels]

    numbers, log_weights = _levels(loadings, ising.fields, labels, summing)
    fields = numbers[labels] * loadings[:, None, None] + ising.fields[:, None, None]
    log_shares = special.log_softmax(log_weights, axis=2)

    means = (np.exp(log_shares[labels]) * np.tanh(fields)).sum(axis=2)
    swings = summing * (means @ [0.5, -0.5])
    pulls = outer.matrix @ swings.T
    links = sparse.triu(swings @ pulls, 1, "coo")
    on_signs = special.logsumexp(log_weights, axis=2) @ [0.5, -0.5] + means.mean(axis=1) @ pulls
    merged = IsingModel(on_signs, np.column_stack([links.row, links.col]).astype(np.int64), links.data)
    # The other clusters may pull a spin either way, and it must be drawn often enough whichever they do.
    reach = abs(pulls).sum(axis=1)
    loosening = (log_two_cosh(2 * reach) - math.log(2)) / 2
    log_shares[log_shares < -_LIGHTEST_NATS - 2 * (summing @ reach)[:, None, None]] = -np.inf
    return merged, loadings * np.maximum(1 - loosening / supports, 0), numbers, log_shares


def _levels(
    loadings: np.ndarray, fields: np.ndarray, labels: np.ndarray, summing: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """(clusters, signs, levels) hidden numbers and their log-weights. Uneven fields can give a sign several peaks."""

    def fields_at(numbers: np.ndarray) -> np.ndarray:
        return numbers.reshape(len(numbers), -1)[labels] * loadings[:, None] + fields[:, None]

    peaks = np.outer(summing @ np.abs(loadings), [_STARTS, -_STARTS])
    for _ in range(_CLIMBING_STEPS):
        peaks = (summing * loadings) @ np.tanh(fields_at(peaks))
    spacings = np.array([[_SPACING], [-_SPACING]])
    nearest = np.round(peaks.reshape(len(peaks), 2, -1) / spacings)
    places = np.sort(np.abs(nearest[..., None].clip(0) + _AROUND + 0.5).reshape(len(peaks), 2, -1))
    numbers = places * spacings
    log_weights = (summing @ log_two_cosh(fields_at(numbers))).reshape(numbers.shape) - numbers**2 / 2
    return numbers, np.where(np.diff(places, prepend=0) > 0, log_weights, -np.inf)
