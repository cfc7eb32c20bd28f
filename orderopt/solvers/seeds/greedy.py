"""Randomised min-degree and min-fill elimination."""

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.solvers import costs
from orderopt.solvers.seeds.linear import peel
from orderopt.support import bits
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

DEGREE, FILL, FILL_PER_NEIGHBOUR = range(3)
MAX_DENSE_NODES = 4096
_SPARSE_EDGES = 4_000_000
_WORDS_PER_CALL = 20_000_000


def greedy_order(graph: Graph, rule: int, noise: float, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """Eliminate the node that is least by `rule`, each score scaled by a random factor up to 1 + `noise`.

    If the budget runs out or the graph fills in too far, the nodes left are ordered by degree.
    """
    nodes, eliminated = np.arange(graph.n), []
    if graph.n > MAX_DENSE_NODES:
        # Trees that hang from the graph go first, since a round below would put fill into a long path.
        peeled, shells = peel(graph)
        nodes = np.sort(peeled[shells > 1])
        graph, eliminated = graph.subgraph(nodes), [peeled[shells <= 1]]
    while graph.n > MAX_DENSE_NODES and graph.edge_count < _SPARSE_EDGES and not budget.expired():
        chosen = _independent_low_degree(graph, rng)
        kept = np.flatnonzero(~chosen)
        eliminated.append(nodes[chosen])
        budget.charge(costs.sparse_elimination(graph))
        graph, nodes = graph.torso(kept), nodes[kept]
    if 0 < graph.n <= MAX_DENSE_NODES:
        eliminated.append(nodes[_dense_elimination(graph, rule, noise, rng, budget)])
    else:
        eliminated.append(nodes[np.argsort(graph.degrees, kind="stable")])
    return np.concatenate(eliminated)[::-1].copy()


def _independent_low_degree(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Nodes of low degree that can be eliminated together, as in multiple minimum degree."""
    # Adjacent twins get the same signature, so they tie and go in one round, and do not count in each other's degree.
    marks = rng.integers(2**40, size=graph.n)
    signatures = graph.matrix @ marks + marks
    _, group, twins = np.unique(signatures, return_inverse=True, return_counts=True)
    outer_degrees = graph.degrees + 1 - twins[group]
    priority = outer_degrees + rng.random(len(twins))[group]
    chosen = outer_degrees <= np.quantile(outer_degrees, 0.25)
    chosen[graph.tails[priority[graph.indices] < priority[graph.tails]]] = False
    return chosen


def _dense_elimination(graph: Graph, rule: int, noise: float, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    adjacency, degrees = graph.bit_rows.copy(), graph.degrees.copy()
    fill, around, common, done = np.zeros((4, graph.n), np.int64)
    if rule != DEGREE:
        _count_fill(adjacency, degrees, fill, around)
    scale = 1 + (noise + 1e-6) * rng.random(graph.n)
    order, shared = np.arange(graph.n), bits.empty_sets(1, graph.n)[0]
    while done[0] < graph.n and not budget.expired():
        words = _eliminate_some(adjacency, degrees, fill, rule, scale, order, done, around, common, shared)
        budget.charge(words // costs.GREEDY_WORDS_PER_STEP)
    rest = order[done[0] :]
    return np.concatenate([order[: done[0]], rest[np.argsort(degrees[rest], kind="stable")]])


@kernel
def _count_fill(adjacency: np.ndarray, degrees: np.ndarray, fill: np.ndarray, around: np.ndarray) -> None:
    for node in range(len(adjacency)):
        for index in range(bits.list_members(adjacency[node], around)):
            fill[node] += degrees[node] - 1 - bits.overlap(adjacency[node], adjacency[around[index]])
        fill[node] //= 2


@helper
def _update_fill(
    adjacency: np.ndarray,
    degrees: np.ndarray,
    fill: np.ndarray,
    u: int,
    v: int,
    common: np.ndarray,
    shared: np.ndarray,
) -> int:
    """Account for the edge u–v that is about to be added. Returns the work done."""
    for word in range(len(shared)):
        shared[word] = adjacency[u, word] & adjacency[v, word]
    count = bits.list_members(shared, common)
    for index in range(count):
        fill[common[index]] -= 1
    fill[u] += degrees[u] - count
    fill[v] += degrees[v] - count
    return 2 * (count + len(shared))


@kernel
def _eliminate_some(
    adjacency: np.ndarray,
    degrees: np.ndarray,
    fill: np.ndarray,
    rule: int,
    scale: np.ndarray,
    order: np.ndarray,
    done: np.ndarray,
    around: np.ndarray,
    common: np.ndarray,
    shared: np.ndarray,
) -> int:
    """Extend `order[:done[0]]`, an elimination order, for a short while. Returns the work done."""
    n, words = adjacency.shape
    scores = degrees if rule == DEGREE else fill
    work = 0
    while done[0] < n and work < _WORDS_PER_CALL:
        best, least = done[0], np.inf
        for position in range(done[0], n):
            score = (scores[order[position]] + 1e-3) * scale[order[position]]
            divisor = degrees[order[position]] + 1.0 if rule == FILL_PER_NEIGHBOUR else 1.0
            if score < least * divisor:
                best, least = position, score / divisor
        node = order[best]
        order[best], order[done[0]] = order[done[0]], node
        done[0] += 1
        count = bits.list_members(adjacency[node], around)
        work += 2 * (n - done[0]) + count * (words + 10)
        for index in range(count):
            u = around[index]
            for word in range(words):
                missing = adjacency[node, word] & ~adjacency[u, word]
                while missing:
                    v = 64 * word + bits.lowest(missing)
                    missing &= missing - bits.ONE
                    if v > u:
                        if rule != DEGREE:
                            work += _update_fill(adjacency, degrees, fill, u, v, common, shared)
                        bits.add(adjacency[u], v)
                        bits.add(adjacency[v], u)
                        degrees[u] += 1
                        degrees[v] += 1
                        work += 8
        for index in range(count):
            u = around[index]
            bits.discard(adjacency[u], node)
            fill[u] -= degrees[u] - count
            degrees[u] -= 1
    return work
