"""Lower bounds from minors. No minor of a graph has a larger least (d, K) than the graph has."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import path_sums
from orderopt.support import bits
from orderopt.support.compiling import helper, kernel

MAX_MINOR_NODES = 4096
_NO_ASSUMPTION = 1 << 40


@dataclass(frozen=True, eq=False)
class Contraction:
    """Merges the node of least degree into the neighbour that shares fewest neighbours, again and again."""

    graph: Graph
    merges: np.ndarray
    """(node, target) pairs in sequence. An isolated node has target −1."""
    bound: int
    """Minor-min-width: the greatest least degree on the way, which d cannot be below."""

    def minor(self, size: int) -> Graph:
        """The graph when `size` nodes are left."""
        n = self.graph.n
        nodes, targets = self.merges[: n - size].T
        up, numbers = np.full(n, -1), np.zeros(n, np.int64)
        up[nodes] = targets
        numbers[self.merges[n - size :, 0]] = np.arange(1, size + 1)
        return quotient(self.graph, path_sums(up, numbers) - 1, size)


def contract(graph: Graph, rng: np.random.Generator) -> Contraction:
    if graph.n > MAX_MINOR_NODES:
        centres = np.sort(rng.choice(graph.n, MAX_MINOR_NODES // 2, replace=False))
        nearest = csgraph.dijkstra(graph.matrix, False, centres, True, unweighted=True, min_only=True)[2]
        graph = quotient(graph, np.where(nearest < 0, -1, np.searchsorted(centres, nearest)), len(centres))
    return _run(graph, _NO_ASSUMPTION, rng)


def improved_bounds(graph: Graph, d: int, rng: np.random.Generator) -> Iterator[int]:
    """Rising bounds above the known bound `d`, by Bodlaender, Koster and Wolle's improved graphs.

    If width d is possible, it stays possible when two nodes with over d common neighbours are joined.
    So a minor of that denser graph with least degree above d refutes it.
    """
    while _run(graph, d, rng).bound > d:
        d += 1
        yield d


def quotient(graph: Graph, groups: np.ndarray, size: int) -> Graph:
    """Each group becomes one node, and group −1 is deleted."""
    tails, heads = groups[graph.tails], groups[graph.indices]
    codes = np.sort((tails * size + heads)[(tails != heads) & (tails >= 0) & (heads >= 0)])
    codes = codes[np.diff(codes, prepend=-1) > 0]
    return Graph(np.searchsorted(codes, np.arange(size + 1) * size), codes % size)


def _run(graph: Graph, assumed_d: int, rng: np.random.Generator) -> Contraction:
    merges, listed = np.zeros((graph.n, 2), np.int64), np.zeros(graph.n, np.int64)
    bound = _contract(graph.bit_rows.copy(), graph.degrees.copy(), rng.permutation(graph.n), assumed_d, merges, listed)
    return Contraction(graph, merges, bound)


@helper
def _join(adjacency: np.ndarray, degrees: np.ndarray, u: int, v: int) -> None:
    if u != v and not bits.has(adjacency[u], v):
        bits.add(adjacency[u], v)
        bits.add(adjacency[v], u)
        degrees[u] += 1
        degrees[v] += 1


@helper
def _join_close_nodes(adjacency: np.ndarray, degrees: np.ndarray, node: int, assumed_d: int) -> None:
    if degrees[node] > assumed_d:
        for other in range(len(degrees)):
            if degrees[other] > assumed_d and bits.overlap(adjacency[node], adjacency[other]) > assumed_d:
                _join(adjacency, degrees, node, other)


@kernel
def _contract(
    adjacency: np.ndarray,
    degrees: np.ndarray,
    alive: np.ndarray,
    assumed_d: int,
    merges: np.ndarray,
    listed: np.ndarray,
) -> int:
    n, bound = len(alive), 0
    changed = range(n)
    for step in range(n):
        for node in changed:
            _join_close_nodes(adjacency, degrees, node, assumed_d)
        least, degree = step, n
        for position in range(step, n):
            if degrees[alive[position]] < degree:
                least, degree = position, degrees[alive[position]]
        node = alive[least]
        alive[least] = alive[step]
        bound = max(bound, bits.list_members(adjacency[node], listed))
        target, fewest = listed[0] if degree else -1, n * n
        for index in range(degree):
            other = listed[index]
            bits.discard(adjacency[other], node)
            degrees[other] -= 1
            shared = n * bits.overlap(adjacency[node], adjacency[other]) + degrees[other]
            if shared < fewest:
                target, fewest = other, shared
        merges[step, 0], merges[step, 1], degrees[node] = node, target, 0
        for index in range(degree):
            _join(adjacency, degrees, target, listed[index])
        changed = range(target, target + (degree > 0))
    return bound
