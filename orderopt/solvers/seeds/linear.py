"""Passes over a graph that take linear time, whatever its shape."""

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import ranks_of
from orderopt.support.compiling import kernel


def distances_from(graph: Graph, sources: np.ndarray) -> np.ndarray:
    """The number of edges from the nearest of the distinct `sources`, or −1 where there is no path."""
    distances, queue = np.full((2, graph.n), -1)
    distances[sources], queue[: len(sources)] = 0, sources
    _spread(graph.indptr, graph.indices, distances, queue, len(sources))
    return distances


def peel(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """The nodes as they go if the least degree is always deleted, and the core number of each in that sequence.

    As an elimination order it adds no fill to a forest, and leaves hubs to the end. d is at least the last number.
    """
    nodes, degrees = np.argsort(graph.degrees, kind="stable"), graph.degrees.copy()
    starts = np.searchsorted(degrees[nodes], np.arange(graph.n + 1))
    _peel(graph.indptr, graph.indices, degrees, nodes, ranks_of(nodes), starts)
    return nodes, degrees[nodes]


def most_drawn_neighbours(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Maximum cardinality search: draw next the node with the most drawn neighbours. A chordal graph gets no fill."""
    order, (counts, ends) = rng.permutation(graph.n), np.zeros((2, graph.n + 1), np.int64)
    _draw(graph.indptr, graph.indices, order, ranks_of(order), counts, ends, int(rng.integers(2**31)))
    return order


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
    """The undrawn part of `order` stays sorted by falling count, and `ends[c]` is where the counts above c end."""
    for rank in range(len(order)):
        node = order[rank]
        degree = indptr[node + 1] - indptr[node]
        for index in range(degree):
            other = indices[indptr[node] + (index + shift) % degree]
            if ranks[other] > rank:
                front = max(ends[counts[other]], rank + 1)
                displaced = order[front]
                order[ranks[other]], ranks[displaced] = displaced, ranks[other]
                order[front], ranks[other] = other, front
                ends[counts[other]] = front + 1
                counts[other] += 1


@kernel
def _spread(indptr: np.ndarray, indices: np.ndarray, distances: np.ndarray, queue: np.ndarray, end: int) -> None:
    head = 0
    while head < end:
        node = queue[head]
        head += 1
        for entry in range(indptr[node], indptr[node + 1]):
            if distances[indices[entry]] < 0:
                distances[indices[entry]], queue[end] = distances[node] + 1, indices[entry]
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
                front = starts[degrees[other]]
                displaced = nodes[front]
                nodes[places[other]], places[displaced] = displaced, places[other]
                nodes[front], places[other] = other, front
                starts[degrees[other]] += 1
                degrees[other] -= 1
