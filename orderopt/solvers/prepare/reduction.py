"""Takes out the nodes whose place is clear, by rules that keep the least (d, K).

A simplicial node is eliminated first at no cost to any objective. The other two rules leave a minor,
which cannot be worse, and make only parent sets below a known bound on d, which cannot count in K.
Stored Optuna studies are keyed by the core, so the rules and the sequence in which they fire must stay as they are.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import NO_WIDTH, Width, width_of
from orderopt.solvers import costs
from orderopt.support.budget import Budget

_NODES_PER_LOOK_AT_THE_CLOCK = 64
"""Not tuned: a look costs about as much as a node of low degree, and a dense one takes milliseconds."""


@dataclass(frozen=True, eq=False)
class Reduction:
    core: Graph
    kept: np.ndarray
    """The original index of each node of the core."""
    removed: np.ndarray
    """The other nodes, in sampling order."""
    settled: Width
    """The (d, K) of the removed nodes."""
    added_fill: bool
    """Whether a rule was used that may cost something in the counts of the smaller sizes."""
    covers: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """A maximal clique of the core needs no table of its own if it lies in a removed node's bag. So that a search on
    tables knows of it, one such node stays in the core as the clique's cover, at these indices. It is `removed` too."""

    def restrict(self, order: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.kept, order[np.isin(order, self.kept)])

    def lift(self, order: np.ndarray) -> np.ndarray:
        return np.concatenate([self.kept[order[~np.isin(order, self.covers)]], self.removed])

    def covering_size(self, cardinalities: np.ndarray) -> int:
        """The entries of the covers' tables in the core. `cardinalities` are those of the original graph."""
        bags = (np.append(self.core.neighbours(cover), cover) for cover in self.covers)
        return sum(math.prod(cardinalities[self.kept[bag]].tolist()) for bag in bags)


def reduce_for_tables(graph: Graph, budget: Budget) -> Reduction:
    """Only the simplicial rule keeps the least table size."""
    # Finding the covers cannot be cut short, and takes no longer than the rule.
    plain = reduce_graph(graph, 0, budget.part(0.5))
    contacts = graph.matrix[plain.removed][:, plain.kept]
    flat, ends = contacts.indices.tolist(), contacts.indptr.tolist()
    touching = np.flatnonzero(np.diff(contacts.indptr)).tolist()
    cliques = {frozenset(flat[ends[row] : ends[row + 1]]): plain.removed[row] for row in touching}
    around = {node: set(plain.core.neighbours(node).tolist()) for node in set(flat)}
    covers = [
        node
        for clique, node in cliques.items()
        if not set.intersection(*sorted((around[member] for member in clique), key=len))
    ]
    kept = np.union1d(plain.kept, np.array(covers, np.int64))
    core = graph.subgraph(kept) if covers else plain.core
    return replace(plain, core=core, kept=kept, covers=np.searchsorted(kept, covers))


def reduce_roughly(graph: Graph, cardinalities: np.ndarray, log_limit: float, budget: Budget) -> Reduction:
    """Remove nodes whose tables have logarithms below the limit, and which leave no other table larger.

    The least table size may rise by those small tables, so this serves a search, and never a bound.
    """
    logs = np.log(cardinalities).tolist()
    return _reduce(graph, partial(_WeightedReducer, logs=logs, log_limit=log_limit), budget)


def reduce_graph(graph: Graph, lower_d: int, budget: Budget) -> Reduction:
    """Apply the rules until none fits. A `lower_d` of 0 leaves only the simplicial rule."""
    return _reduce(graph, partial(_Reducer, lower_d=lower_d), budget)


def _reduce(graph: Graph, new_reducer: Callable[[Graph, list[set[int]]], "_Reducer"], budget: Budget) -> Reduction:
    neighbours = _neighbour_sets(graph, budget) if costs.reduction(graph) <= budget.steps_in_time() else None
    if neighbours is None:
        nothing = np.zeros(0, np.int64)
        return Reduction(core=graph, kept=np.arange(graph.n), removed=nothing, settled=NO_WIDTH, added_fill=False)
    reducer = new_reducer(graph, neighbours)
    reducer.run(budget)
    removed = np.array(list(reducer.sizes)[::-1], np.int64)
    kept = np.setdiff1d(np.arange(graph.n), removed, assume_unique=True)
    if reducer.fill:
        graph = Graph.from_edges(graph.n, np.concatenate([graph.edges(), reducer.fill]))
    core = graph.subgraph(kept) if len(removed) else graph
    settled = width_of(np.array(list(reducer.sizes.values()), np.int64))
    return Reduction(core=core, kept=kept, removed=removed, settled=settled, added_fill=bool(reducer.fill))


def _is_time_up(turn: int, budget: Budget) -> bool:
    return turn % _NODES_PER_LOOK_AT_THE_CLOCK == 0 and budget.expired()


def _neighbour_sets(graph: Graph, budget: Budget) -> list[set[int]] | None:
    """None if the time ran out. On the largest graphs this takes seconds."""
    flat, ends = graph.indices.tolist(), graph.indptr.tolist()
    neighbours = []
    for node in range(graph.n):
        if _is_time_up(node, budget):
            return None
        neighbours.append(set(flat[ends[node] : ends[node + 1]]))
    return neighbours


class _Reducer:
    def __init__(self, graph: Graph, neighbours: list[set[int]], lower_d: int) -> None:
        self.neighbours = neighbours
        self.lower_d = lower_d
        self.sizes: dict[int, int] = {}
        """The parent-set size of each removed node, in the sequence of their removal."""
        self.fill: list[tuple[int, int]] = []
        self.queue = deque(np.argsort(graph.degrees, kind="stable").tolist())
        self.queued = [True] * graph.n

    def run(self, budget: Budget) -> None:
        # Simplicial nodes go first, since they alone cost nothing in the smaller sizes.
        postponed: dict[int, None] = {}
        for turn in count():
            if _is_time_up(turn, budget):
                break
            if self.queue:
                node = self.queue.popleft()
                self.queued[node] = False
                if node not in self.sizes and self._is_clique(self.neighbours[node]):
                    self._eliminate_simplicial(node)
                elif len(self.neighbours[node]) < self.lower_d:
                    postponed[node] = None
            elif postponed:
                node = postponed.popitem()[0]
                if node not in self.sizes and self._is_almost_simplicial(node):
                    self._eliminate(node)
            elif not self._eliminate_twins(budget):
                break

    def _is_clique(self, nodes: set[int]) -> bool:
        # The degrees are compared first, so that a hub is turned down without a pass over its neighbours.
        neighbours, others = self.neighbours, len(nodes) - 1
        for node in nodes:  # noqa: SIM110, since a generator would take twice as long
            if len(neighbours[node]) < others or len(nodes - neighbours[node]) != 1:
                return False
        return True

    def _is_almost_simplicial(self, node: int) -> bool:
        around = self.neighbours[node]
        if len(around) >= self.lower_d:
            return False
        for member in around:
            strangers = around - self.neighbours[member]  # The member is one of them.
            if len(strangers) > 2:
                return self._is_clique(around - {member})
            if len(strangers) == 2:
                return any(self._is_clique(around - {suspect}) for suspect in strangers)
        return True

    def _eliminate_twins(self, budget: Budget) -> bool:
        """Of s nodes with the same s neighbours, each can be merged into another of those: a clique."""
        twins: dict[frozenset[int], list[int]] = {}
        for node, around in enumerate(self.neighbours):
            if _is_time_up(node, budget):
                return False
            if 2 < len(around) < self.lower_d:
                twins.setdefault(frozenset(around), []).append(node)
        before = len(self.sizes)
        for shared, group in twins.items():
            if len(group) >= len(shared) - 1 and all(self.neighbours[node] == shared for node in group):
                for node in group:
                    self._eliminate(node)
        return len(self.sizes) > before

    def _eliminate_simplicial(self, node: int) -> None:
        # Neighbours of the same degree are twins of the node, and need no test of their own.
        degree = len(self.neighbours[node])
        twins = [other for other in self.neighbours[node] if len(self.neighbours[other]) == degree]
        for twin in [node, *twins]:
            self._remove(twin)

    def _eliminate(self, node: int) -> None:
        around = self.neighbours[node]
        for member in around:
            strangers = around - self.neighbours[member] - {member}
            self.fill.extend((member, stranger) for stranger in strangers)
            self.neighbours[member] |= strangers
        self._remove(node)

    def _remove(self, node: int) -> None:
        around = self.neighbours[node]
        self.neighbours[node] = set()
        self.sizes[node] = len(around)
        for member in around:
            self.neighbours[member].discard(node)
            if not self.queued[member]:
                self.queued[member] = True
                self.queue.append(member)


class _WeightedReducer(_Reducer):
    """An almost simplicial node is merged only into a neighbour that has no more values. Twins stay."""

    def __init__(self, graph: Graph, neighbours: list[set[int]], logs: list[float], log_limit: float) -> None:
        super().__init__(graph, neighbours, lower_d=int(log_limit / math.log(2)))
        self.logs = logs
        self.log_limit = log_limit

    def _is_almost_simplicial(self, node: int) -> bool:
        around, logs = self.neighbours[node], self.logs
        return (
            super()._is_almost_simplicial(node)
            and logs[node] + sum(logs[member] for member in around) < self.log_limit
            and any(logs[member] <= logs[node] and self._is_clique(around - {member}) for member in around)
        )

    def _eliminate_twins(self, budget: Budget) -> bool:
        return False
