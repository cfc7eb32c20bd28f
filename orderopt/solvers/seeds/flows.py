"""Smallest separators by maximum flow. Annealing moves a separator node by node, and a flow moves all of it at once."""

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.solvers import costs
from orderopt.support.budget import Budget
from orderopt.support.compiling import kernel

SOURCE, FREE, SINK = range(3)
_NONE = -1


def smallest_cut(graph: Graph, roles: np.ndarray, most: int, budget: Budget) -> np.ndarray | None:
    """The fewest FREE nodes that cut every path of FREE nodes from a SOURCE to a SINK, nearest the sources.

    None if that takes more than `most` nodes, or the time runs out.
    """
    fed = np.bincount(graph.tails[roles[graph.indices] == SOURCE], minlength=graph.n) > 0
    starts = np.flatnonzero(fed & (roles == FREE))
    before, paths = np.full(graph.n, _NONE), 0
    came_from, origins, queue = np.zeros((3, 2 * graph.n), np.int64)
    pass_cost = costs.flow_pass(graph.n, int(graph.degrees[roles == FREE].sum()))
    while paths <= most and not budget.expired():
        came_from[:] = _NONE
        found = _augment(graph.indptr, graph.indices, roles, starts, before, came_from, origins, queue)
        budget.charge(pass_cost)
        if not found:
            entered, left = (came_from.reshape(-1, 2) != _NONE).T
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
    came_from: np.ndarray,
    origins: np.ndarray,
    queue: np.ndarray,
) -> int:
    """Search breadth-first from all starts, and add a path for each whose tree reaches a sink. Returns how many.

    State 2v enters node v, and 2v + 1 leaves it. `before[v]` is the node before v on its path, or v at a start.
    The trees share no state, so their paths can all be added in one pass.
    """
    head = end = found = 0
    for index in range(len(starts)):
        came_from[2 * starts[index]] = origins[2 * starts[index]] = queue[end] = 2 * starts[index]
        end += 1
    while head < end:
        state, node, head = queue[head], queue[head] >> 1, head + 1
        origin = origins[state]
        if origins[origin] == _NONE:
            continue
        # A used node is entered only to turn back along its path, and is left backwards too.
        turn = state ^ 1 if state & 1 or before[node] == _NONE else 2 * before[node] + 1
        if (state & 1 or before[node] != node) and came_from[turn] == _NONE:
            came_from[turn], origins[turn], queue[end] = state, origin, turn
            end += 1
        for entry in range(indptr[node], indptr[node + 1] if state & 1 else 0):
            other = indices[entry]
            if roles[other] == FREE and came_from[2 * other] == _NONE:
                came_from[2 * other], origins[2 * other], queue[end] = state, origin, 2 * other
                end += 1
            elif roles[other] == SINK:
                while state != origin:
                    if not state & 1:
                        previous = came_from[state] >> 1
                        before[state >> 1] = _NONE if previous == state >> 1 else previous
                    state = came_from[state]
                before[origin >> 1], origins[origin] = origin >> 1, _NONE
                found += 1
                break
    return found
