"""Randomised min-degree and min-fill elimination.

Nodes may have weights. A degree is then the sum of the neighbours' weights, and a fill edge counts as the product of
its ends'.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import eliminate
from orderopt.solvers import costs
from orderopt.solvers.seeds.quotient import sparse_order
from orderopt.support import bits
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

DEGREE, FILL, FILL_PER_NEIGHBOUR = range(3)
"""The rules: what the node to eliminate has least of."""

# The numbers here are judgements, not tuned.
MAX_DENSE_NODES = 4096
"""Up to here the graph is held as bit sets, which take 2 MB. A larger one is first cut down by `sparse_order`,
which knows no weights. Measured: without the second pass, a mesh of mixed values ends with far larger tables."""
_MOST_DENSE_EDGES = 1_000_000
"""If what is left has filled in further, it keeps that order, since bit sets would take long and gain little."""
_WORDS_PER_CALL = 20_000_000
"""About 25 ms between looks at the clock."""
_TIE_NOISE = 1e-6
_LEAST_SCORE = 1e-3
"""These let the random factor break ties, even with no noise and among scores of 0."""
_GREATEST_WEIGHT = 2**18
"""Derived: the weighted fill of a node then fits in 63 bits."""
_WORDS_PER_NEIGHBOUR = 10
_WORDS_PER_FILL_EDGE = 8
"""Rough estimates of the fixed work, like all of `costs`."""


class _Remaining(NamedTuple):
    """The filled graph on the nodes that are not eliminated yet."""

    adjacency: np.ndarray
    degrees: np.ndarray
    fill: np.ndarray
    """The pairs of each node's neighbours that are not adjacent. It is not kept under the rule DEGREE."""
    weights: np.ndarray


def greedy_order(
    graph: Graph, rule: int, noise: float, rng: np.random.Generator, budget: Budget, weights: np.ndarray | None = None
) -> np.ndarray:
    """Eliminate the node that is least by `rule`, each score scaled by a random factor up to 1 + `noise`.

    If the budget runs out, the nodes left are ordered by degree.
    """
    weights = np.ones(graph.n, np.int64) if weights is None else np.minimum(weights, _GREATEST_WEIGHT)
    if graph.n <= MAX_DENSE_NODES:
        return _dense_elimination(graph, weights, rule, noise, rng, budget)[::-1].copy()
    order = sparse_order(graph, rng.permutation(graph.n) if noise else np.arange(graph.n), rule != DEGREE, budget)
    top = order[:MAX_DENSE_NODES]
    if budget.spend(costs.window(graph, graph)) and eliminate(graph, order).sizes[top].sum() <= _MOST_DENSE_EDGES:
        top[:] = top[greedy_order(graph.torso(top), rule, noise, rng, budget, weights[top])]
    return order


def _dense_elimination(
    graph: Graph, weights: np.ndarray, rule: int, noise: float, rng: np.random.Generator, budget: Budget
) -> np.ndarray:
    n = graph.n
    degrees = np.bincount(graph.tails, weights[graph.indices], n).astype(np.int64)
    remaining = _Remaining(graph.bit_rows.copy(), degrees=degrees, fill=np.zeros(n, np.int64), weights=weights)
    around = np.zeros(n, np.int64)
    if rule != DEGREE:
        _count_fill(remaining, around, is_weighted=bool((weights != 1).any()))
    scale = 1 + (noise + _TIE_NOISE) * rng.random(n)
    order = np.arange(n)
    done = 0
    while done < n and not budget.expired():
        done, words = _eliminate_some(remaining, rule, scale, order, done, around)
        budget.charge(words // costs.GREEDY_WORDS_PER_STEP)
    rest = order[done:]
    return np.concatenate([order[:done], rest[np.argsort(remaining.degrees[rest], kind="stable")]])


@helper
def _shared_weight(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> int:
    shared = 0
    for word in range(len(left)):
        common = left[word] & right[word]
        while common:
            shared += weights[64 * word + bits.lowest(common)]
            common &= common - bits.ONE
    return shared


@kernel
def _count_fill(remaining: _Remaining, around: np.ndarray, is_weighted: bool) -> None:
    adjacency, degrees, fill, weights = remaining
    for node in range(len(adjacency)):
        for index in range(bits.list_members(adjacency[node], around)):
            other = around[index]
            if is_weighted:
                shared = _shared_weight(adjacency[node], adjacency[other], weights)
            else:
                shared = bits.overlap(adjacency[node], adjacency[other])
            fill[node] += weights[other] * (degrees[node] - weights[other] - shared)
        fill[node] //= 2


@helper
def _update_fill(remaining: _Remaining, u: int, v: int) -> int:
    """Account for the edge u–v that is about to be added. Returns the work done."""
    adjacency, degrees, fill, weights = remaining
    words = adjacency.shape[1]
    edge = weights[u] * weights[v]
    count = shared = 0
    for word in range(words):
        common = adjacency[u, word] & adjacency[v, word]
        while common:
            other = 64 * word + bits.lowest(common)
            fill[other] -= edge
            shared += weights[other]
            common &= common - bits.ONE
            count += 1
    fill[u] += weights[v] * (degrees[u] - shared)
    fill[v] += weights[u] * (degrees[v] - shared)
    return 2 * (count + words)


@kernel
def _eliminate_some(
    remaining: _Remaining, rule: int, scale: np.ndarray, order: np.ndarray, done: int, around: np.ndarray
) -> tuple[int, int]:
    """Extend `order[:done]`, an elimination order, for a short while. Returns its new length, and the work done."""
    adjacency, degrees, fill, weights = remaining
    n, words = adjacency.shape
    scores = degrees if rule == DEGREE else fill
    work = 0
    while done < n and work < _WORDS_PER_CALL:
        best = done
        least = np.inf
        for position in range(done, n):
            candidate = order[position]
            score = (scores[candidate] + _LEAST_SCORE) * scale[candidate]
            divisor = degrees[candidate] + 1.0 if rule == FILL_PER_NEIGHBOUR else 1.0
            if score < least * divisor:
                best = position
                least = score / divisor
        node = order[best]
        order[best] = order[done]
        order[done] = node
        done += 1

        # Make its neighbours a clique, and then take it out.
        count = bits.list_members(adjacency[node], around)
        work += 2 * (n - done) + count * (words + _WORDS_PER_NEIGHBOUR)
        for index in range(count):
            u = around[index]
            for word in range(words):
                missing = adjacency[node, word] & ~adjacency[u, word]
                while missing:
                    v = 64 * word + bits.lowest(missing)
                    missing &= missing - bits.ONE
                    if v > u:
                        if rule != DEGREE:
                            work += _update_fill(remaining, u, v)
                        bits.add(adjacency[u], v)
                        bits.add(adjacency[v], u)
                        degrees[u] += weights[v]
                        degrees[v] += weights[u]
                        work += _WORDS_PER_FILL_EDGE
        for index in range(count):
            u = around[index]
            bits.discard(adjacency[u], node)
            degrees[u] -= weights[node]
            fill[u] -= weights[node] * (degrees[u] + weights[u] - degrees[node])
    return done, work
