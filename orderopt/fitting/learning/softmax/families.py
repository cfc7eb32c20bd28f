"""A quick stand-in for the regressions: each variable as a table of counts, given a few parents.

A *family* is such a set of parents. Its score is the evidence for its table, under a Dirichlet prior around the
variable's own frequencies. An order is worth the sum of each variable's best family among those that it allows.
"""

import math
from typing import NamedTuple

import numpy as np

from orderopt.fitting.learning.softmax.rows import Rows
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

MAX_PARENTS = 4
_PARTNERS, _BEAM = 16, 8
"""The variables that may join a family, and the families of each size that grow. Judgements, which bound the time."""
_MAX_CELLS = 2**16
"""Of a table. A judgement: the rows of a search cannot fill more."""
_CONCENTRATIONS = (1.0, 8.0, 64.0)
"""In reads. A family takes its best, as a split learns its scale."""
_KEPT = 100
"""Families of each variable, beside the single parents. A judgement: the annealing reads them all in each move."""
_LEAST_SWEEPS, _MOST_SWEEPS, _SWEEP_WORK = 5, 100, 2e7
"""Sweeps times variables squared. A judgement: the annealing then takes a few seconds at most."""
_HOTTEST, _COLDEST = 0.02, 1.0
"""In nats a read, and in nats. Judgements: from about a weak arc's worth, down to no evidence at all."""


class Families(NamedTuple):
    """Each variable's, best first. The last has no parents."""

    starts: np.ndarray
    parents: np.ndarray
    """(families, MAX_PARENTS), padded with the constant's variable."""
    scores: np.ndarray


def pair_scores(rows: Rows, budget: Budget) -> np.ndarray:
    """(children, parents) nats that one parent gains. Those that there is no time for are 0."""

    def scored(node: int) -> np.ndarray:
        if budget.expired():
            return np.zeros(rows.n)
        scores = _extended(rows, node, (), np.arange(rows.n + 1))
        scores[node] = scores[-1]
        return scores[:-1] - scores[-1]

    return np.array(budget.map(scored, range(rows.n), "measuring the dependence"))


def families_of(rows: Rows, pairs: np.ndarray, budget: Budget) -> Families:
    found = budget.map(lambda node: _families_of(rows, node, pairs[node], budget), range(rows.n), "scoring parents")
    return Families(
        starts=np.cumsum([0, *map(len, found)]),
        parents=np.array([[*family, *[rows.n] * (MAX_PARENTS - len(family))] for each in found for family in each]),
        scores=np.array([score for each in found for score in each.values()]),
    )


def _families_of(rows: Rows, node: int, gains: np.ndarray, budget: Budget) -> dict[tuple[int, ...], float]:
    """Those that gain on each of their parts, with their gains over no parents."""
    if budget.expired():
        return {(): 0.0}
    ranked = np.argsort(-gains, kind="stable")
    partners = ranked[ranked != node][:_PARTNERS]
    level = {(parent,): float(gains[parent]) for parent in partners.tolist()}
    found: dict[tuple[int, ...], float] = {(): 0.0} | {family: gain for family, gain in level.items() if gain > 0}
    singles, alone = len(found), _extended(rows, node, (), np.array([rows.n]))[0]
    for _ in range(1, MAX_PARENTS):
        grown = {}
        for family in sorted(level, key=level.__getitem__, reverse=True)[:_BEAM]:
            if budget.expired():
                break
            scores = _extended(rows, node, family, partners) - alone
            for partner, score in zip(partners.tolist(), scores.tolist(), strict=True):
                larger = tuple(sorted({*family, partner}))
                parts = (larger[:place] + larger[place + 1 :] for place in range(len(larger)))
                if partner not in family and score > max(found.get(part, 0.0) for part in parts):
                    grown[larger] = score
        found |= grown
        level = grown
    larger_ones = sorted(list(found)[singles:], key=found.__getitem__, reverse=True)[:_KEPT]
    kept = sorted([*list(found)[:singles], *larger_ones], key=found.__getitem__, reverse=True)
    return {family: found[family] for family in kept}


def _extended(rows: Rows, node: int, family: tuple[int, ...], partners: np.ndarray) -> np.ndarray:
    """The score of the family with each of the partners."""
    cells, size = rows.codes[node].astype(np.int64), int(rows.cardinalities[node])
    shares = np.bincount(cells, rows.counts, size) + 0.5
    for parent in family:
        cells += size * rows.codes[parent].astype(np.int64)
        size *= int(rows.cardinalities[parent])
    scores = np.full(len(partners), -np.inf)
    _score_tables(rows, cells, size, shares / shares.sum(), partners, np.empty(_MAX_CELLS), scores)
    return scores


@kernel
def _score_tables(
    rows: Rows,
    cells: np.ndarray,
    size: int,
    shares: np.ndarray,
    partners: np.ndarray,
    table: np.ndarray,
    scores: np.ndarray,
) -> None:
    for place, partner in enumerate(partners):
        length, codes = size * rows.cardinalities[partner], rows.codes[partner]
        if length > len(table):
            continue
        for cell in range(length):
            table[cell] = 0
        for row in range(len(cells)):
            table[np.uint64(cells[row] + size * codes[row])] += rows.counts[row]
        for concentration in _CONCENTRATIONS:
            scores[place] = max(scores[place], _evidence(table, length, shares, concentration))


@helper
def _evidence(table: np.ndarray, length: int, shares: np.ndarray, concentration: float) -> float:
    evidence = 0.0
    for start in range(0, length, len(shares)):
        reads = 0.0
        for value in range(len(shares)):
            count = table[start + value]
            if count:
                reads += count
                evidence += _log_rising(concentration * shares[value], count)
        if reads:
            evidence -= _log_rising(concentration, reads)
    return evidence


@helper
def _log_rising(base: float, count: float) -> float:
    return math.log(base) if count == 1 else math.lgamma(base + count) - math.lgamma(base)


def annealed_order(families: Families, reads: float, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """A sampling order. Each move takes a variable out, and draws its new place by the worth of every place."""
    n = len(families.starts) - 1
    ranks, worths = np.append(rng.permutation(n), -1), np.empty(n)
    sweeps = int(np.clip(_SWEEP_WORK / n**2, _LEAST_SWEEPS, _MOST_SWEEPS))
    for temperature in np.geomspace(max(_HOTTEST * reads, _COLDEST), _COLDEST, sweeps):
        for node in rng.permutation(n).tolist():
            if budget.expired():
                return np.argsort(ranks[:-1])
            _reinsert(families, node, temperature * rng.gumbel(size=n), ranks, worths)
    return np.argsort(ranks[:-1])


@kernel
def _reinsert(families: Families, node: int, noise: np.ndarray, ranks: np.ndarray, worths: np.ndarray) -> None:
    """Place p is just before the other variable of rank p. The constant's variable has the rank −1."""
    n, old = len(worths), ranks[node]
    for other in range(n):
        ranks[other] -= ranks[other] > old
        worths[other] = 0
    ranks[node] = -1

    # First each place's gain over the one before it: for the node itself, and then for the one that it has passed.
    earliest = n
    for family in range(families.starts[node], families.starts[node + 1]):
        place = _latest_parent(families, family, ranks) + 1
        if place < earliest:
            worths[place] += families.scores[family]
            if earliest < n:
                worths[earliest] -= families.scores[family]
            earliest = place
    for other in range(n):
        if other != node:
            worths[ranks[other] + 1] -= _loss_without(families, other, node, ranks)

    best, most, worth = 0, -math.inf, 0.0
    for place in range(n):
        worth += worths[place]
        if worth + noise[place] > most:
            best, most = place, worth + noise[place]
    for other in range(n):
        ranks[other] += ranks[other] >= best
    ranks[node] = best


@helper
def _latest_parent(families: Families, family: int, ranks: np.ndarray) -> int:
    latest = -1
    for place in range(MAX_PARENTS):
        latest = max(latest, ranks[families.parents[family, place]])
    return latest


@helper
def _loss_without(families: Families, child: int, parent: int, ranks: np.ndarray) -> float:
    best = 0.0
    for family in range(families.starts[child], families.starts[child + 1]):
        if _latest_parent(families, family, ranks) < ranks[child]:
            best = max(best, families.scores[family])
            has_parent = False
            for place in range(MAX_PARENTS):
                has_parent |= families.parents[family, place] == parent
            if not has_parent:
                return best - families.scores[family]
    return best
