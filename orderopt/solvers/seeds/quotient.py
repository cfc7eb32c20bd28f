"""Greedy elimination of a large graph, in memory that does not grow with the fill.

As in Amestoy, Davis and Duff's AMD, an eliminated node stands for the clique that it leaves, twins are merged, and
degrees are upper bounds. The score is Rothberg and Eisenstat's approximate fill, less for a node that has twins.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import path_sums
from orderopt.solvers import costs
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

_BUCKETS, _BUCKETS_PER_UNIT = 2**14, 4
"""Nodes wait in buckets, by the square root of their score."""
_HUB_FACTOR = 10
"""As in AMD, a node whose degree is over this times √n is left out."""
_VISITS_PER_CALL = 1_000_000
_MOST_VISITS_PER_ENTRY = 400
"""A mesh takes under a tenth of this. A graph with hubs or no small cuts could take quadratic time."""


class _Quotient(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    lists: np.ndarray
    """Each node's neighbours and cliques, where its row was. The members of the cliques follow all the rows."""
    weights: np.ndarray
    """How many nodes each stands for, which is 0 once it is merged or eliminated."""
    sizes: np.ndarray
    """The weight of each clique, which is 0 once another holds it."""
    outside: np.ndarray
    """The weight of a clique, or of a node's neighbours, outside the newest clique."""
    met: np.ndarray
    """The last pivot whose clique held the node, or met the clique."""
    marks: np.ndarray
    signatures: np.ndarray
    by_signature: np.ndarray
    """Random numbers, their sum over each list, and a hash table of the sums, in which twins meet."""
    leaders: np.ndarray
    """The node that each was merged into, or −1."""
    pivots: np.ndarray
    after: np.ndarray
    before: np.ndarray
    """A ring for each bucket, whose head follows the nodes. A node that does not wait is a ring by itself."""


def sparse_order(graph: Graph, nodes: np.ndarray, by_fill: bool, budget: Budget) -> np.ndarray:
    """A sampling order of `nodes`, to follow the others. Of a tie, the last is eliminated first.

    Hubs are ordered by degree, and so is all that is left if the work is cut short.
    """
    n, entries = graph.n, len(graph.indices)
    is_ordinary = graph.degrees <= _HUB_FACTOR * n**0.5
    state = _Quotient(
        starts=graph.indptr[:-1].astype(np.int64),
        ends=graph.indptr[1:].astype(np.int64),
        lists=np.concatenate([graph.indices, np.empty(2 * entries + n, np.int32)], dtype=np.int32),
        weights=is_ordinary.astype(np.int64),
        sizes=np.zeros(n, np.int64),
        outside=graph.degrees.astype(np.int64),
        met=np.full(n, -1),
        marks=np.random.default_rng(0).integers(2**62, size=n),
        signatures=np.zeros(n, np.int64),
        by_signature=np.zeros(n, np.int64),
        leaders=np.full(n, -1),
        pivots=np.zeros(n, np.int64),
        after=np.arange(n + _BUCKETS),
        before=np.arange(n + _BUCKETS),
    )
    is_held = np.ones(n, bool)
    is_held[nodes] = False
    _enqueue(state, nodes[is_ordinary[nodes]], by_fill)
    done, free, visits = 0, entries, _VISITS_PER_CALL
    for _ in range(1 + _MOST_VISITS_PER_ENTRY * (entries + n) // _VISITS_PER_CALL):
        if visits < _VISITS_PER_CALL or budget.expired():
            break
        done, free, visits = _eliminate_some(state, is_held, by_fill, entries, done, free)
        budget.charge(visits // costs.QUOTIENT_VISITS_PER_STEP)
    turns = np.where(state.leaders < 0, n + state.outside, 0)
    turns[state.pivots[:done]] = np.arange(done)
    return nodes[np.argsort(-path_sums(state.leaders, turns)[nodes], kind="stable")]


@helper
def _leave(state: _Quotient, node: int) -> None:
    after, before = state.after, state.before
    after[before[node]], before[after[node]] = after[node], before[node]
    after[node] = before[node] = node


@helper
def _wait(state: _Quotient, node: int, joined: int, by_fill: bool) -> int:
    """Put a node first in its bucket, which is returned. Of its neighbours, `joined` are a clique already."""
    degree = joined + state.outside[node]
    fill = (degree * (degree - 1.0) - joined * (joined - 1.0)) / state.weights[node] ** 0.5
    head = len(state.weights) + min(int(_BUCKETS_PER_UNIT * np.sqrt(fill)) if by_fill else degree, _BUCKETS - 1)
    state.after[node], state.before[node] = state.after[head], head
    state.before[state.after[head]] = node
    state.after[head] = node
    return head


@kernel
def _enqueue(state: _Quotient, nodes: np.ndarray, by_fill: bool) -> None:
    for node in nodes:
        _wait(state, node, 0, by_fill)


@kernel
def _eliminate_some(
    state: _Quotient, is_held: np.ndarray, by_fill: bool, entries: int, done: int, free: int
) -> tuple[int, int, int]:
    """Extend `pivots[:done]` for a short while. Returns its new length, the end of the cliques, and the work done."""
    starts, ends, lists, weights, sizes, outside, met, marks, signatures, by_signature, leaders, pivots, after, _ = (
        state
    )
    n = head = len(weights)
    visits = 0
    while visits < _VISITS_PER_CALL and head < len(after):
        pivot = after[head]
        if pivot == head:
            head += 1
            continue
        if free + n > len(lists):
            # The cliques that are still needed never take more room than the rows did.
            free = entries
            for clique in pivots[:done]:
                start, starts[clique] = starts[clique], free
                for entry in range(start, ends[clique] if sizes[clique] else start):
                    lists[free] = lists[entry]
                    free += 1
                ends[clique] = free

        # The new clique takes in the pivot's neighbours and cliques.
        _leave(state, pivot)
        pivots[done], weights[pivot], first, size = pivot, 0, free, 0
        done += 1
        for entry in range(starts[pivot], ends[pivot]):
            item = lists[entry]
            for node in lists[starts[item] : ends[item]] if sizes[item] else lists[entry : entry + 1]:
                if weights[node] and met[node] != pivot:
                    met[node], lists[free] = pivot, node
                    free += 1
                    size += weights[node]
            sizes[item] = 0
        starts[pivot], ends[pivot] = first, free
        for node in lists[first:free]:
            _leave(state, node)
            visits += 1 + ends[node] - starts[node]
            for item in lists[starts[node] : ends[node]]:
                if sizes[item]:
                    outside[item] = (outside[item] if met[item] == pivot else sizes[item]) - weights[node]
                    met[item] = pivot

        # Each member drops what the new clique covers, which leaves room in its list for that clique.
        for node in lists[first:free]:
            end, degree, signature = starts[node], 0, marks[pivot] + is_held[node]
            for item in lists[starts[node] : ends[node]]:
                if beyond := outside[item] if sizes[item] else weights[item] * (met[item] != pivot):
                    lists[end] = item
                    end, degree, signature = end + 1, degree + beyond, signature + marks[item]
                else:
                    sizes[item] = 0
            lists[end], ends[node], outside[node], signatures[node] = pivot, end + 1, degree, signature
            twin = by_signature[signature % n]
            if not (degree or is_held[node]):
                size -= weights[node]
                leaders[node], weights[node] = pivot, 0
            elif twin != node and weights[twin] and signatures[twin] == signature:
                weights[twin] += weights[node]
                leaders[node], weights[node] = twin, 0
            else:
                by_signature[signature % n] = node
        sizes[pivot] = size
        for node in lists[first:free]:
            if weights[node] and not is_held[node]:
                head = min(head, _wait(state, node, size - weights[node], by_fill))
    return done, free, visits
