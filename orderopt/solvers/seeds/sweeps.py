"""Orders that sweep across a graph, found from its edges alone. Annealing keeps a sweep but never finds one."""

import numpy as np
from scipy.sparse import csgraph

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import ranks_of
from orderopt.support.compiling import helper, kernel

_PIVOTS = 10
_SMOOTHING_ROUNDS = 30
_SPLITS_PER_COMPONENT = 100


def _distances(graph: Graph, sources: np.ndarray) -> np.ndarray:
    return csgraph.dijkstra(graph.matrix, unweighted=True, indices=sources, min_only=True)


def _farthest(distances: np.ndarray, component: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A node of greatest distance in each component."""
    by_distance = np.argsort(-distances - rng.random(len(distances)))
    return by_distance[np.unique(component[by_distance], return_index=True)[1]]


def breadth_first_position(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Layers around a far-out node or the far boundary, each layer ordered by distance from a third node."""
    component = graph.components()
    distances = np.zeros(graph.n)
    for _ in range(rng.integers(2, 4)):
        distances = _distances(graph, _farthest(distances, component, rng))
    if rng.random() < 0.3:
        reach = distances[_farthest(distances, component, rng)][component]
        distances = _distances(graph, np.flatnonzero(distances >= reach - rng.integers(2)))
    across = _distances(graph, _farthest(np.zeros(graph.n), component, rng))
    return distances + across / (across.max() + 1)


def slow_modes(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """The slowest Laplacian modes after the constant, approximated within the span of smoothed distances."""
    component = graph.components()
    nearest, columns = np.zeros(graph.n), []
    for pivot in range(_PIVOTS):
        columns.append(_distances(graph, _farthest(nearest, component, rng)))
        nearest = np.minimum(nearest, columns[-1]) if pivot else columns[-1]
    basis, adjacency, degrees = np.column_stack(columns), graph.matrix.astype(float), graph.degrees[:, None]
    for _ in range(_SMOOTHING_ROUNDS):
        basis = (basis + adjacency @ basis) / (degrees + 1)
    basis = np.linalg.qr(np.column_stack([np.ones(graph.n), basis]))[0]
    modes = np.linalg.eigh(basis.T @ (degrees * basis - adjacency @ basis))[1]
    return basis @ modes[:, 1:]


def spectral_position(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """A random mix of up to three modes, since a symmetric graph has several equally slow ones."""
    slowest = slow_modes(graph, rng)[:, : rng.integers(1, 4)]
    return slowest @ rng.normal(size=slowest.shape[1])


def grown_order(graph: Graph, start: np.ndarray, position: np.ndarray, widest: int) -> tuple[np.ndarray, int]:
    """Draw `start`, then keep the frontier of drawn nodes small: greedy vertex separation, component by component.

    Ties go to the least `position`, or to the oldest frontier node if positions are equal. A component
    whose frontier outgrows `widest` is left in breadth-first order. Also returns the steps taken.
    """
    rest = np.setdiff1d(np.arange(graph.n), start, assume_unique=True)
    order = np.concatenate([start, rest[np.argsort(position[rest], kind="stable")]])
    waiting, frontier = np.zeros((2, graph.n), np.int64)
    work = _grow(graph.indptr, graph.indices, position, order, ranks_of(order), len(start), widest, waiting, frontier)
    return order, work // 20


@helper
def _swap_to(order: np.ndarray, ranks: np.ndarray, node: int, rank: int) -> None:
    other = order[rank]
    order[ranks[node]], ranks[other] = other, ranks[node]
    order[rank], ranks[node] = node, rank


@helper
def _gather_component(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    drawn: int,
    waiting: np.ndarray,
    frontier: np.ndarray,
) -> tuple[int, int]:
    """Move one component of the undrawn nodes to the front. Returns its end, and the size of its frontier."""
    head, end, size = drawn, drawn + 1, 0
    while head < end:
        for entry in range(indptr[order[head]], indptr[order[head] + 1]):
            other = indices[entry]
            if ranks[other] >= end:
                _swap_to(order, ranks, other, end)
                end += 1
            elif ranks[other] < drawn:
                if not waiting[other]:
                    frontier[size] = other
                    size += 1
                waiting[other] += 1
        head += 1
    return end, size


@helper
def _nearest_done(frontier: np.ndarray, size: int, waiting: np.ndarray, position: np.ndarray, ranks: np.ndarray) -> int:
    best = frontier[0]
    for index in range(1, size):
        node = frontier[index]
        if (waiting[node], position[node], ranks[node]) < (waiting[best], position[best], ranks[best]):
            best = node
    return best


@kernel
def _grow(
    indptr: np.ndarray,
    indices: np.ndarray,
    position: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    drawn: int,
    widest: int,
    waiting: np.ndarray,
    frontier: np.ndarray,
) -> int:
    """`waiting` counts, for each frontier node, its undrawn neighbours in the component in hand."""
    work = 0
    while drawn < len(order):
        end, size = _gather_component(indptr, indices, order, ranks, drawn, waiting, frontier)
        work += 6 * (end - drawn) * (1 + len(indices) // len(order))
        # Splitting again costs a pass over the component, so it waits until the frontier must grow.
        split_after, target = drawn + (end - drawn) // _SPLITS_PER_COMPONENT, -1
        while drawn < end and size <= widest:
            node = order[drawn]
            if size:
                nearest = _nearest_done(frontier, size, waiting, position, ranks)
                if nearest != target and waiting[nearest] > 1 and drawn > split_after:
                    break
                target, node = nearest, -1
                for entry in range(indptr[target], indptr[target + 1]):
                    other = indices[entry]
                    if drawn <= ranks[other] < end and (node < 0 or position[other] < position[node]):
                        node = other
            _swap_to(order, ranks, node, drawn)
            drawn += 1
            for entry in range(indptr[node], indptr[node + 1]):
                waiting[node] += ranks[indices[entry]] >= drawn
                waiting[indices[entry]] -= ranks[indices[entry]] < drawn
            frontier[size] = node
            work += 2 * size
            kept = 0
            for index in range(size + 1):
                frontier[kept] = frontier[index]
                kept += waiting[frontier[index]] > 0
            size = kept
        if size > widest:
            drawn = end
        for index in range(size):
            waiting[frontier[index]] = 0
    return work
