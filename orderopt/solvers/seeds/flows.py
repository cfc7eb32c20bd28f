"""Smallest separators by maximum flow. Annealing moves a separator node by node, and a flow moves all of it at once."""

from typing import NamedTuple

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.solvers import costs
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

SOURCE, FREE, SINK = range(3)
_NONE = -1


class _Search(NamedTuple):
    """One breadth-first search. State 2v enters node v, and 2v + 1 leaves it."""

    came_from: np.ndarray
    origins: np.ndarray
    """The start that each state was reached from. A start's own entry is _NONE once its path is added."""
    queue: np.ndarray


def smallest_cut(graph: Graph, roles: np.ndarray, most: int, budget: Budget) -> np.ndarray | None:
    """The fewest FREE nodes that cut every path of FREE nodes from a SOURCE to a SINK, nearest the sources.

    None if that takes more than `most` nodes, or the time runs out.
    """
    fed = np.bincount(graph.tails[roles[graph.indices] == SOURCE], minlength=graph.n) > 0
    starts = np.flatnonzero(fed & (roles == FREE))
    before = np.full(graph.n, _NONE)
    paths = 0
    states = 2 * graph.n
    search = _Search(
        came_from=np.zeros(states, np.int64), origins=np.zeros(states, np.int64), queue=np.zeros(states, np.int64)
    )
    pass_cost = costs.flow_pass(graph.n, int(graph.degrees[roles == FREE].sum()))
    while paths <= most and not budget.expired():
        search.came_from[:] = _NONE
        found = _augment(graph.indptr, graph.indices, roles, starts, before, search)
        budget.charge(pass_cost)
        if not found:
            entered, left = (search.came_from.reshape(-1, 2) != _NONE).T
            return np.flatnonzero(entered & ~left)
        paths += found
    return None


@kernel
def _augment(
    indptr: np.ndarray,
    indices: np.ndarray,
    roles: np.ndarray,
    starts: np.ndarray,
    before: np.ndarray,
    search: _Search,
) -> int:
    """Search breadth-first from all starts, and add a path for each whose tree reaches a sink. Returns how many.

    `before[v]` is the node before v on its path, or v at a start.
    The trees share no state, so their paths can all be added in one pass.
    """
    came_from, origins, queue = search
    head = end = found = 0
    for index in range(len(starts)):
        state = 2 * starts[index]
        came_from[state] = origins[state] = queue[end] = state
        end += 1
    while head < end:
        state = queue[head]
        head += 1
        node = state >> 1
        is_leaving = state & 1
        origin = origins[state]
        if origins[origin] == _NONE:
            continue
        # A used node is entered only to turn back along its path, and is left backwards too.
        turn = state ^ 1 if is_leaving or before[node] == _NONE else 2 * before[node] + 1
        if (is_leaving or before[node] != node) and came_from[turn] == _NONE:
            came_from[turn] = state
            origins[turn] = origin
            queue[end] = turn
            end += 1
        if not is_leaving:
            continue
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            if roles[other] == FREE and came_from[2 * other] == _NONE:
                came_from[2 * other] = state
                origins[2 * other] = origin
                queue[end] = 2 * other
                end += 1
            elif roles[other] == SINK:
                _add_path(before, came_from, origin, state)
                origins[origin] = _NONE
                found += 1
                break
    return found


@helper
def _add_path(before: np.ndarray, came_from: np.ndarray, origin: int, state: int) -> None:
    """Walk back from `state`. A node that was passed backwards leaves its old path."""
    while state != origin:
        if not state & 1:
            node = state >> 1
            previous = came_from[state] >> 1
            before[node] = _NONE if previous == node else previous
        state = came_from[state]
    before[origin >> 1] = origin >> 1
