"""Passes over a graph that take linear time, whatever its shape."""

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import ranks_of
from orderopt.support.compiling import helper, kernel


def distances_from(graph: Graph, sources: np.ndarray) -> np.ndarray:
    """The number of edges from the nearest of the distinct `sources`, or −1 where there is no path."""
    distances = np.full(graph.n, -1)
    distances[sources] = 0
    queue = np.zeros(graph.n, np.int64)
    queue[: len(sources)] = sources
    _spread(graph.indptr, graph.indices, distances, queue, len(sources))
    return distances


def peel(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """The nodes as they go if the least degree is always deleted, and the core number of each in that sequence.

    As an elimination order it adds no fill to a forest, and leaves hubs to the end. d is at least the last number.
    """
    nodes = np.argsort(graph.degrees, kind="stable")
    degrees = graph.degrees.copy()
    starts = np.searchsorted(degrees[nodes], np.arange(graph.n + 1))
    _peel(graph.indptr, graph.indices, degrees, nodes, ranks_of(nodes), starts)
    return nodes, degrees[nodes]


def most_drawn_neighbours(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Maximum cardinality search: draw next the node with the most drawn neighbours. A chordal graph gets no fill."""
    order = rng.permutation(graph.n)
    _draw(
        indptr=graph.indptr,
        indices=graph.indices,
        order=order,
        ranks=ranks_of(order),
        counts=np.zeros(graph.n + 1, np.int64),
        ends=np.zeros(graph.n + 1, np.int64),
        shift=int(rng.integers(2**31)),
    )
    return order


@helper
def swap_to(order: np.ndarray, ranks: np.ndarray, node: int, rank: int) -> None:
    """Exchange `node` with the one at `rank`."""
    other = order[rank]
    order[ranks[node]] = other
    ranks[other] = ranks[node]
    order[rank] = node
    ranks[node] = rank


@kernel
def _draw(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    counts: np.ndarray,
    ends: np.ndarray,
    shift: int,
) -> None:
    """The undrawn part of `order` stays sorted by falling count, and `ends[c]` is where the counts above c end.

    Each node's neighbours are visited from place `shift` on, which varies how ties fall.
    """
    for rank in range(len(order)):
        node = order[rank]
        degree = indptr[node + 1] - indptr[node]
        for index in range(degree):
            other = indices[indptr[node] + (index + shift) % degree]
            if ranks[other] > rank:
                front = max(ends[counts[other]], rank + 1)
                swap_to(order, ranks, other, front)
                ends[counts[other]] = front + 1
                counts[other] += 1


@kernel
def _spread(indptr: np.ndarray, indices: np.ndarray, distances: np.ndarray, queue: np.ndarray, end: int) -> None:
    head = 0
    while head < end:
        node = queue[head]
        head += 1
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            if distances[other] < 0:
                distances[other] = distances[node] + 1
                queue[end] = other
                end += 1


@kernel
def _peel(
    indptr: np.ndarray,
    indices: np.ndarray,
    degrees: np.ndarray,
    nodes: np.ndarray,
    places: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Batagelj and Zaveršnik's algorithm. `nodes` stays sorted by degree, and `starts` is where each degree begins."""
    for place in range(len(nodes)):
        node = nodes[place]
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            if degrees[other] > degrees[node]:
                swap_to(nodes, places, other, starts[degrees[other]])
                starts[degrees[other]] += 1
                degrees[other] -= 1
