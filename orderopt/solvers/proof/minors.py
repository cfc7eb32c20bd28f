"""Looks for a small minor that is wider than d, guided by the orders that fail to be that narrow.

Contracting an edge narrows an order only if every widest bag holds both of its ends. So an edge that the widest
bags of annealed orders keep holding takes blame, and is kept. The walk contracts unblamed edges while annealing
cannot reach d, and undoes contractions in the tightest bags when it can. Annealing proves nothing: a minor
that it fails on goes to the exact search once it is small enough, and only that refutes d.
"""

import numpy as np

from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.ordering.objectives.dk import LeastWidth
from orderopt.solvers import costs
from orderopt.solvers.proof.blocks import BlockSearch, Status
from orderopt.solvers.proof.contraction import quotient
from orderopt.solvers.trees import rotation
from orderopt.solvers.trees.annealing import Annealer, Cooling
from orderopt.support.budget import Budget

_COOLING = Cooling(steepness=0.7, hot=1.2, cold=0.3)
_SWEEPS = 200
_CONTRACTED_SHARE = 0.08
_UNDONE_SHARE = 0.1
_SWING = 1.25
"""Undoing goes on to this multiple of the target size, so that the next minor differs from the last."""
_BLAME_WEIGHT = 4
_BLAME_KEPT = 0.97
_AFTER_ANNEALED, _AFTER_FOUND, _AFTER_TOO_SLOW = 1.01, 1.03, 0.9
"""What the target size is multiplied by."""
_STEPS_PER_TURN = 100_000
_EXACT_SHARE = 0.5
"""One exact search may take this share of the steps so far."""


class MinorWalk:
    def __init__(self, start: EliminationTree, memory_mb: float, rng: np.random.Generator) -> None:
        """The graph of `start` must be connected."""
        self.graph, self._memory_mb, self._rng = start.graph, memory_mb, rng
        self._ends = self.graph.edges().T
        self._contracted, self._blame = np.zeros(self.graph.edge_count, bool), np.zeros(self.graph.edge_count)
        self._groups, self._tree = np.arange(self.graph.n), start
        """The node of the minor that each node is in, and the best order of the minor."""
        self._d, self._target, self._undoing = -1, 0.0, False
        self._exact: BlockSearch | None = None
        self._spent = self._exact_until = 0

    def order(self) -> np.ndarray:
        """The order of the whole graph, after `advance` has found one."""
        return np.argsort(self._tree.ranks[self._groups])

    def advance(self, d: int) -> tuple[Status, int]:
        """Take one turn on the question whether the graph has width `d`. Returns how it stands, and the steps."""
        if d != self._d:
            self._d, self._exact, self._target = d, None, max(self._target, min(4 * d, d + 36), d + 2)
        status, steps = self._search_exactly(self._exact) if self._exact else self._anneal()
        self._spent += steps
        if status == Status.REFUTED or (status == Status.FOUND and not self._contracted.any()):
            return status, steps
        if not self._exact:
            self._move(status == Status.FOUND)
        return Status.RUNNING, steps

    def _anneal(self) -> tuple[Status, int]:
        minor, meter, d = self._tree.graph, Budget(), self._d
        annealer = Annealer(LeastWidth(), self._tree, self._rng)
        for _ in annealer.cool(_COOLING, _SWEEPS * minor.n, meter, min(d + 1, minor.n)):
            if annealer.best_d() <= d:
                break
        self._tree, steps = eliminate(minor, annealer.best_order()), meter.spent + costs.minor(self.graph)
        if self._tree.sizes.max() <= d:
            self._target *= 1 if self._undoing else _AFTER_ANNEALED
            return Status.FOUND, steps
        bags, (tails, heads) = _bags_above(self._tree, d), self._groups[self._ends]
        self._blame = _BLAME_KEPT * self._blame + (tails != heads) * (bags[:, tails] & bags[:, heads]).mean(axis=0) ** 2
        if minor.n <= self._target and (not self._undoing or minor.n == self.graph.n):
            self._exact = BlockSearch(minor, d, 0, self._memory_mb)
            self._exact_until = int((1 + _EXACT_SHARE) * self._spent) + 3 * _STEPS_PER_TURN
            steps += costs.BLOCK_SEARCH
        return Status.RUNNING, steps

    def _search_exactly(self, search: BlockSearch) -> tuple[Status, int]:
        status, steps = search.advance(_STEPS_PER_TURN)
        if status == Status.RUNNING and self._spent < self._exact_until:
            return status, steps
        self._exact = None
        if status == Status.FOUND:
            self._tree = eliminate(self._tree.graph, search.order())
            self._target *= _AFTER_FOUND
        elif status != Status.REFUTED:
            self._target = max(_AFTER_TOO_SLOW * self._tree.graph.n, self._d + 2)
        return status, steps

    def _move(self, narrow_enough: bool) -> None:
        """Go to the next minor, and carry the order over to it."""
        graph, size = self.graph, self._tree.graph.n
        self._undoing = narrow_enough or (self._undoing and size < min(graph.n, _SWING * self._target))
        if self._undoing:
            self._undo(max(1, int(_UNDONE_SHARE * size)))
        else:
            self._contract(max(1, int(min(_CONTRACTED_SHARE * size, size - self._target + 1))))
        ranks = self._tree.ranks[self._groups]
        self._groups = _trees_of(graph.n, self._ends[:, self._contracted])
        earliest = np.full(self._groups.max() + 1, graph.n)
        np.minimum.at(earliest, self._groups, ranks)
        self._tree = eliminate(quotient(graph, self._groups, len(earliest)), np.argsort(earliest, kind="stable"))

    def _undo(self, count: int) -> None:
        tightness = _bags_above(self._tree, self._tree.sizes.max() - 1).mean(axis=0)[self._groups[self._ends[0]]]
        merit = self._contracted * (tightness + 0.05) * (self._blame + 1) * self._rng.random(len(tightness))
        self._contracted[np.argsort(-merit)[:count]] = False

    def _contract(self, count: int) -> None:
        """A matching of edges with little blame, whose ends share few neighbours and have low degrees."""
        minor, (tails, heads) = self._tree.graph, self._groups[self._ends]
        edges = np.flatnonzero(tails != heads)
        tails, heads = np.minimum(tails, heads)[edges], np.maximum(tails, heads)[edges]
        pairs = tails * minor.n + heads
        shared = np.unpackbits((minor.bit_rows[tails] & minor.bit_rows[heads]).view(np.uint8), axis=1).sum(axis=1)
        low, high = np.sort([minor.degrees[tails], minor.degrees[heads]], axis=0)
        harm = _BLAME_WEIGHT * np.bincount(pairs, self._blame[edges])[pairs] + shared + low / 2 + high / 50
        matched: set[int] = set()
        for place in np.argsort(harm + 0.3 * self._rng.random(len(edges))).tolist():
            if len(matched) == 2 * count:
                break
            if matched.isdisjoint(ends := (tails[place], heads[place])):
                matched.update(ends)
                self._contracted[edges[place]] = True


def _bags_above(tree: EliminationTree, d: int) -> np.ndarray:
    """A row of 0s and 1s for each node with over `d` parents, which marks it and them."""
    wide = np.flatnonzero(tree.sizes > d)
    parents = rotation.rotating_tree(tree).parents[wide]
    bags = np.unpackbits(parents.view(np.uint8), axis=1, count=tree.graph.n, bitorder="little")
    bags[np.arange(len(wide)), wide] = 1
    return bags


def _trees_of(n: int, ends: np.ndarray) -> np.ndarray:
    """The number of each node's tree in a forest. On graphs this small, SciPy's checks would take far longer."""
    least, (tails, heads) = np.arange(n), ends
    while (least[tails] != least[heads]).any():
        np.minimum.at(least, tails, least[heads])
        np.minimum.at(least, heads, least[tails])
        least = least[least]
    return (np.cumsum(least == np.arange(n)) - 1)[least]
