"""Orders that sweep across a graph, found from its edges alone. Annealing keeps a sweep but never finds one."""

from weakref import WeakKeyDictionary

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import ranks_of
from orderopt.solvers import costs
from orderopt.solvers.seeds.linear import distances_from
from orderopt.support.compiling import helper, kernel

_LAYERINGS = 6
_PIVOTS = 10
_SMOOTHING_ROUNDS = 30
_SPLITS_PER_COMPONENT = 50
_components: WeakKeyDictionary[Graph, np.ndarray] = WeakKeyDictionary()
_modes: WeakKeyDictionary[Graph, np.ndarray] = WeakKeyDictionary()


def _component_of(graph: Graph) -> np.ndarray:
    if graph not in _components:
        _components[graph] = graph.components()
    return _components[graph]


def _farthest(distances: np.ndarray, component: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A node of greatest distance in each component."""
    keys = distances + rng.random(len(distances)) / 2
    if not component.any():
        return np.argmax(keys, keepdims=True)
    by_distance = np.argsort(-keys)
    return by_distance[np.unique(component[by_distance], return_index=True)[1]]


def breadth_first_position(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """A node's layer, plus a fraction that grows along it. The layers are the thinnest of a few tries."""
    component = _component_of(graph)
    tries = [_layers(graph, component, rng) for _ in range(rng.choice([1, _LAYERINGS]))]
    layers = min(tries, key=lambda layers: np.sort(np.bincount(layers))[::-1][:8].tolist())
    in_widest, across = layers == np.bincount(layers).argmax(), np.zeros(graph.n)
    for _ in range(rng.integers(2, 4)):
        across = distances_from(graph, _farthest(in_widest * (across + 1), component, rng))
    return layers + across / (across.max() + 1)


def _layers(graph: Graph, component: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Distances from a far-out node, or from the far boundary."""
    distances = np.zeros(graph.n, np.int64)
    for _ in range(rng.integers(2, 4)):
        distances = distances_from(graph, _farthest(distances, component, rng))
    if rng.random() < 0.5:
        return distances
    reach = distances[_farthest(distances, component, rng)][component]
    return distances_from(graph, np.flatnonzero(distances >= reach - rng.integers(3)))


def slow_modes(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """The slowest Laplacian modes after the constant, approximated within the span of smoothed distances."""
    component = _component_of(graph)
    nearest, columns = np.zeros(graph.n), []
    for pivot in range(_PIVOTS):
        columns.append(distances_from(graph, _farthest(nearest, component, rng)))
        nearest = np.minimum(nearest, columns[-1]) if pivot else columns[-1]
    basis, adjacency, degrees = np.column_stack(columns) * 1.0, graph.matrix.astype(float), graph.degrees[:, None]
    for _ in range(_SMOOTHING_ROUNDS):
        basis = (basis + adjacency @ basis) / (degrees + 1)
    basis = np.linalg.qr(np.column_stack([np.ones(graph.n), basis]))[0]
    modes = np.linalg.eigh(basis.T @ (degrees * basis - adjacency @ basis))[1]
    return basis @ modes[:, 1:]


def spectral_position(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """A random mix of up to four modes, since a symmetric graph has several equally slow ones."""
    if graph not in _modes:
        # A seed of its own makes the modes the same whichever thread asks first.
        _modes[graph] = slow_modes(graph, np.random.default_rng(0))[:, :4].copy()
    slowest = _modes[graph][:, : rng.choice([1, 2, 2, 3, 3, 4])]
    return slowest @ rng.normal(size=slowest.shape[1])


def grown_order(graph: Graph, start: np.ndarray, position: np.ndarray, widest: int) -> tuple[np.ndarray, int]:
    """Draw `start`, then keep the frontier of drawn nodes small: greedy vertex separation, component by component.

    Ties go to the least `position`, or to the oldest frontier node if positions are equal. A component
    whose frontier outgrows `widest` is left in breadth-first order, and so is what a hub leaves no time for.
    Also returns the steps taken.
    """
    rest = np.delete(np.arange(graph.n), start)
    order = np.concatenate([start, rest[np.argsort(position[rest], kind="stable")]])
    waiting, frontier = np.zeros((2, graph.n), np.int64)
    ranks, limit = ranks_of(order), costs.growth(graph, widest) * costs.GROWTH_VISITS_PER_STEP
    work = _grow(graph.indptr, graph.indices, position, order, ranks, len(start), widest, limit, waiting, frontier)
    return order, work // costs.GROWTH_VISITS_PER_STEP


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
    work_limit: int,
    waiting: np.ndarray,
    frontier: np.ndarray,
) -> int:
    """`waiting` counts, for each frontier node, its undrawn neighbours in the component in hand."""
    work = 0
    while drawn < len(order) and work < work_limit:
        end, size = _gather_component(indptr, indices, order, ranks, drawn, waiting, frontier)
        work += 6 * (end - drawn) * (1 + len(indices) // len(order))
        # Splitting again costs a pass over the component, so it waits until the frontier must grow.
        split_after, target = drawn + (end - drawn) // _SPLITS_PER_COMPONENT, -1
        while drawn < end and size <= widest and work < work_limit:
            node = order[drawn]
            if size:
                nearest = _nearest_done(frontier, size, waiting, position, ranks)
                if nearest != target and waiting[nearest] > 1 and drawn > split_after:
                    break
                target, node = nearest, -1
                work += indptr[target + 1] - indptr[target]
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
