"""Orders that sweep across a graph, found from its edges alone. Annealing keeps a sweep but never finds one."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import ranks_of
from orderopt.solvers import costs
from orderopt.solvers.seeds.linear import distances_from, swap_to
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

# The numbers here are judgements, not tuned. They trade a better sweep against more passes over the graph.
_LAYERINGS = 6
_COMPARED_LAYERS = 8
"""Half of the sweeps take the best of this many layerings, by the sizes of their widest few layers."""
_PIVOTS = 10
_SMOOTHING_ROUNDS = 30
"""The modes are sought among the distances from this many far-apart nodes, smoothed this often."""
_MIXED_MODES = 1, 2, 2, 3, 3, 4
"""How many modes a position mixes, drawn evenly from these. A lattice has one slow mode for each dimension."""
_SPLITS_PER_COMPONENT = 50
"""Growth looks for new components at most this often on its way across one."""
_VISITS_PER_NODE_GATHERED = 6
"""A rough estimate, for each edge of the node."""
_VISITS_PER_CALL = 20_000_000
"""About 50 ms between looks at the clock."""

_DRAWN, _END, _FRONTIER_SIZE, _SPLIT_AFTER, _TARGET, _WORK, _COUNTERS = range(7)
"""The entries of `_Growth.counters`, which carry `_grow` from one call to the next."""
_NONE = -1

_modes: WeakKeyDictionary[Graph, np.ndarray] = WeakKeyDictionary()


def _farthest(graph: Graph, distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A node of greatest distance in each component."""
    keys = distances + rng.random(len(distances)) / 2
    if not graph.components.any():
        return np.argmax(keys, keepdims=True)
    by_distance = np.argsort(-keys)
    return by_distance[np.unique(graph.components[by_distance], return_index=True)[1]]


def breadth_first_position(graph: Graph, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """A node's layer, plus a fraction that grows along it. The layers are the thinnest of a few tries."""
    tries = []
    for _ in range(rng.choice([1, _LAYERINGS])):
        tries.append(_layers(graph, rng))
        if budget.expired():
            return tries[-1].astype(float)
    layers = min(tries, key=_widest_layers)
    in_widest = layers == np.bincount(layers).argmax()
    across = np.zeros(graph.n)
    for _ in range(rng.integers(2, 4)):
        across = distances_from(graph, _farthest(graph, in_widest * (across + 1), rng))
    return layers + across / (across.max() + 1)


def _widest_layers(layers: np.ndarray) -> list[int]:
    return np.sort(np.bincount(layers))[::-1][:_COMPARED_LAYERS].tolist()


def _layers(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Distances from a far-out node, or from the far boundary."""
    distances = np.zeros(graph.n, np.int64)
    for _ in range(rng.integers(2, 4)):
        distances = distances_from(graph, _farthest(graph, distances, rng))
    if rng.random() < 0.5:
        return distances
    reach = distances[_farthest(graph, distances, rng)][graph.components]
    return distances_from(graph, np.flatnonzero(distances >= reach - rng.integers(3)))


def slow_modes(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """The slowest Laplacian modes after the constant, approximated within the span of smoothed distances."""
    return _modes_within(graph, _smoothed_distances(graph, rng, Budget()))


def _smoothed_distances(graph: Graph, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """A column for each pivot. It is unfinished if the budget has expired."""
    nearest = np.zeros(graph.n)
    columns = []
    for pivot in range(_PIVOTS):
        columns.append(distances_from(graph, _farthest(graph, nearest, rng)))
        nearest = np.minimum(nearest, columns[-1]) if pivot else columns[-1]
        if budget.expired():
            break
    basis = np.column_stack(columns).astype(float)
    adjacency = graph.matrix.astype(float)
    for _ in range(_SMOOTHING_ROUNDS):
        if budget.expired():
            break
        basis = (basis + adjacency @ basis) / (graph.degrees[:, None] + 1)
    return basis


def _modes_within(graph: Graph, span: np.ndarray) -> np.ndarray:
    basis, _ = np.linalg.qr(np.column_stack([np.ones(graph.n), span]))
    laplacian_of_basis = graph.degrees[:, None] * basis - graph.matrix.astype(float) @ basis
    _, modes = np.linalg.eigh(basis.T @ laplacian_of_basis)
    return basis @ modes[:, 1:]


def spectral_position(graph: Graph, rng: np.random.Generator, budget: Budget) -> np.ndarray | None:
    """A random mix of a few modes, since a symmetric graph has several equally slow ones. None if the time ran out."""
    if graph not in _modes:
        # A seed of its own makes the modes the same whichever thread asks first.
        span = _smoothed_distances(graph, np.random.default_rng(0), budget)
        if budget.expired():
            return None
        _modes[graph] = _modes_within(graph, span)[:, : max(_MIXED_MODES)].copy()
    slowest = _modes[graph][:, : rng.choice(_MIXED_MODES)]
    return slowest @ rng.normal(size=slowest.shape[1])


class _Growth(NamedTuple):
    order: np.ndarray
    ranks: np.ndarray
    frontier: np.ndarray
    """The drawn nodes that have an undrawn neighbour in the component in hand."""
    waiting: np.ndarray
    """How many such neighbours each has."""
    counters: np.ndarray


def grown_order(
    graph: Graph, start: np.ndarray, position: np.ndarray, widest: int, budget: Budget
) -> np.ndarray | None:
    """Draw `start`, then keep the frontier of drawn nodes small: greedy vertex separation, component by component.

    Ties go to the least `position`, or to the oldest frontier node if positions are equal. A component
    whose frontier outgrows `widest` is left in breadth-first order, and so is what a hub leaves no work for.
    None if the time ran out.
    """
    rest = np.delete(np.arange(graph.n), start)
    order = np.concatenate([start, rest[np.argsort(position[rest], kind="stable")]])
    counters = np.zeros(_COUNTERS, np.int64)
    counters[_DRAWN] = len(start)
    counters[_END] = _NONE
    growth = _Growth(
        order=order,
        ranks=ranks_of(order),
        frontier=np.zeros(graph.n, np.int64),
        waiting=np.zeros(graph.n, np.int64),
        counters=counters,
    )
    most_work = costs.growth(graph, widest) * costs.GROWTH_VISITS_PER_STEP
    while counters[_DRAWN] < graph.n and counters[_WORK] < most_work and not budget.expired():
        pause_at = min(most_work, int(counters[_WORK]) + _VISITS_PER_CALL)
        _grow(graph.indptr, graph.indices, position, growth, widest, pause_at)
    budget.charge(counters[_WORK] // costs.GROWTH_VISITS_PER_STEP)
    return None if budget.expired() else order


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
                swap_to(order, ranks, other, end)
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
    """The frontier node that is nearest to leaving the frontier."""
    best = frontier[0]
    for index in range(1, size):
        node = frontier[index]
        if (waiting[node], position[node], ranks[node]) < (waiting[best], position[best], ranks[best]):
            best = node
    return best


@kernel
def _grow(
    indptr: np.ndarray, indices: np.ndarray, position: np.ndarray, growth: _Growth, widest: int, pause_at: int
) -> None:
    """`order[:drawn]` is final, and `order[drawn:end]` is the component in hand. Where it pauses changes nothing."""
    order, ranks, frontier, waiting, counters = growth
    drawn, end, size = counters[_DRAWN], counters[_END], counters[_FRONTIER_SIZE]
    split_after, target, work = counters[_SPLIT_AFTER], counters[_TARGET], counters[_WORK]
    while drawn < len(order) and work < pause_at:
        if end == _NONE:
            end, size = _gather_component(indptr, indices, order, ranks, drawn, waiting, frontier)
            work += _VISITS_PER_NODE_GATHERED * (end - drawn) * (1 + len(indices) // len(order))
            # Splitting again costs a pass over the component, so it waits until the frontier must grow.
            split_after = drawn + (end - drawn) // _SPLITS_PER_COMPONENT
            target = _NONE
        while drawn < end and size <= widest and work < pause_at:
            node = order[drawn]
            if size:
                nearest = _nearest_done(frontier, size, waiting, position, ranks)
                if nearest != target and waiting[nearest] > 1 and drawn > split_after:
                    break
                target = nearest
                node = _NONE
                work += indptr[target + 1] - indptr[target]
                for entry in range(indptr[target], indptr[target + 1]):
                    other = indices[entry]
                    if drawn <= ranks[other] < end and (node == _NONE or position[other] < position[node]):
                        node = other
            swap_to(order, ranks, node, drawn)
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
        if work >= pause_at:
            break
        if size > widest:
            drawn = end
        for index in range(size):
            waiting[frontier[index]] = 0
        end = _NONE
    counters[_DRAWN], counters[_END], counters[_FRONTIER_SIZE] = drawn, end, size
    counters[_SPLIT_AFTER], counters[_TARGET], counters[_WORK] = split_after, target, work
