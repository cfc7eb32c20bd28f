"""Looks for a small minor that is wider than d, guided by the orders that fail to be that narrow.

Contracting an edge narrows an order only if every widest bag holds both of its ends. So an edge that the widest
bags of annealed orders keep holding takes blame, and is kept. The walk contracts unblamed edges while annealing
cannot reach d, and undoes contractions in the tightest bags when it can. Annealing proves nothing: a minor
that it fails on goes to the exact search once it is small enough, and only that refutes d.
"""

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.objectives.dk import LeastWidth
from orderopt.solvers import costs
from orderopt.solvers.proof.blocks import ANY_K, BlockSearch, Status
from orderopt.solvers.proof.contraction import quotient
from orderopt.solvers.trees import rotation
from orderopt.solvers.trees.annealing import Cooling, WidthAnnealer
from orderopt.support import bits
from orderopt.support.budget import Budget

STEPS_PER_TURN = 100_000
"""An exact search pauses this often. A guess, not tuned: 5 ms is far above the cost of a call, and keeps any limit."""

# The rest are guesses, with no study behind them. They decide how soon a proof comes, never whether it holds.
_COOLING = Cooling(steepness=0.7, hot=1.2, cold=0.3)
_SWEEPS = 200
"""A short, cool run, since each minor inherits a good order from the last."""
_CONTRACTED_SHARE = 0.08
_UNDONE_SHARE = 0.1
"""Of the minor's nodes, in one move: few enough for its order to stay good."""
_SWING = 1.25
"""Undoing goes on to this multiple of the target size, so that the next minor differs from the last."""
_FIRST_TARGET_PER_WIDTH = 4
_FIRST_TARGET_MARGIN = 36
"""The first target size is this multiple of d, but at most this far above d, to keep the exact search quick."""
_AFTER_ANNEALED = 1.01
_AFTER_FOUND = 1.03
_AFTER_TOO_SLOW = 0.9
"""What the target size is multiplied by. It creeps up while the minors are narrow, and drops when one is too hard."""
_EXACT_SHARE = 0.5
_FREE_EXACT_STEPS = 3 * STEPS_PER_TURN
"""One exact search may take this share of the steps so far, and this many more."""
_BLAME_KEPT = 0.97
"""After each failed run, so that blame reflects the last few dozen."""
_BLAME_WEIGHT = 4
_LOW_DEGREE_PER_HARM = 2
_HIGH_DEGREE_PER_HARM = 50
_HARM_NOISE = 0.3
"""The harm of contracting an edge, in units of one common neighbour of its ends, which loses one edge."""
_LEAST_TIGHTNESS = 0.05
"""It lets a contraction outside the tightest bags be undone now and then."""


class MinorWalk:
    def __init__(self, start: EliminationTree, memory_mb: float, rng: np.random.Generator) -> None:
        """The graph of `start` must be connected."""
        self.graph = start.graph
        self._memory_mb = memory_mb
        self._rng = rng
        self._ends = self.graph.edges().T
        self._contracted = np.zeros(self.graph.edge_count, bool)
        self._blame = np.zeros(self.graph.edge_count)
        self._groups = np.arange(self.graph.n)
        """The node of the minor that each node is in."""
        self._tree = start
        """The best order of the minor."""
        self._d = -1
        self._target = 0.0
        """The size at which a minor goes to the exact search."""
        self._undoing = False
        self._exact: BlockSearch | None = None
        self._exact_until = 0
        self._spent = 0

    def order(self) -> np.ndarray:
        """The order of the whole graph, after `advance` has found one."""
        return np.argsort(self._tree.ranks[self._groups])

    def advance(self, d: int) -> tuple[Status, int]:
        """Take one turn on the question whether the graph has width `d`. Returns how it stands, and the steps."""
        if d != self._d:
            self._d = d
            self._exact = None
            first_target = min(_FIRST_TARGET_PER_WIDTH * d, d + _FIRST_TARGET_MARGIN)
            self._target = max(self._target, first_target, d + 2)  # Fewer nodes cannot be wider than d.
        status, steps = self._search_exactly(self._exact) if self._exact else self._anneal()
        self._spent += steps
        if status == Status.REFUTED or (status == Status.FOUND and not self._contracted.any()):
            return status, steps
        if not self._exact:
            self._move(status == Status.FOUND)
        return Status.RUNNING, steps

    def _anneal(self) -> tuple[Status, int]:
        minor = self._tree.graph
        d = self._d
        meter = Budget()
        annealer = WidthAnnealer(LeastWidth(), self._tree, self._rng, d=min(d + 1, minor.n))
        for _ in annealer.cool(_COOLING, _SWEEPS * minor.n, meter):
            if annealer.best_d() <= d:
                break
        self._tree = eliminate(minor, annealer.best_order())
        steps = meter.spent + costs.minor(self.graph)
        if self._tree.sizes.max() <= d:
            if not self._undoing:
                self._target *= _AFTER_ANNEALED
            return Status.FOUND, steps
        bags = _bags_above(self._tree, d)
        tails, heads = self._groups[self._ends]
        share_holding_edge = (bags[:, tails] & bags[:, heads]).mean(axis=0)
        self._blame = _BLAME_KEPT * self._blame + (tails != heads) * share_holding_edge**2
        if minor.n <= self._target and (not self._undoing or minor.n == self.graph.n):
            self._exact = BlockSearch(minor, d, ANY_K, self._memory_mb)
            self._exact_until = int((1 + _EXACT_SHARE) * self._spent) + _FREE_EXACT_STEPS
            steps += costs.BLOCK_SEARCH
        return Status.RUNNING, steps

    def _search_exactly(self, search: BlockSearch) -> tuple[Status, int]:
        status, steps = search.advance(STEPS_PER_TURN)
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
        graph = self.graph
        size = self._tree.graph.n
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
        """Split up the nodes that most of the widest bags hold, above all along blamed edges."""
        widest_bags = _bags_above(self._tree, self._tree.sizes.max() - 1)
        tightness = widest_bags.mean(axis=0)[self._groups[self._ends[0]]] + _LEAST_TIGHTNESS
        merit = self._contracted * tightness * (self._blame + 1) * self._rng.random(len(tightness))
        self._contracted[np.argsort(-merit)[:count]] = False

    def _contract(self, count: int) -> None:
        """A matching of edges with little blame, whose ends share few neighbours and have low degrees."""
        minor = self._tree.graph
        tails, heads = self._groups[self._ends]
        edges = np.flatnonzero(tails != heads)
        tails, heads = np.minimum(tails, heads)[edges], np.maximum(tails, heads)[edges]
        pairs = tails * minor.n + heads
        shared = np.unpackbits((minor.bit_rows[tails] & minor.bit_rows[heads]).view(np.uint8), axis=1).sum(axis=1)
        low, high = np.sort([minor.degrees[tails], minor.degrees[heads]], axis=0)
        blame = np.bincount(pairs, self._blame[edges])[pairs]
        harm = _BLAME_WEIGHT * blame + shared + low / _LOW_DEGREE_PER_HARM + high / _HIGH_DEGREE_PER_HARM
        matched: set[int] = set()
        for place in np.argsort(harm + _HARM_NOISE * self._rng.random(len(edges))).tolist():
            if len(matched) == 2 * count:
                break
            ends = tails[place], heads[place]
            if matched.isdisjoint(ends):
                matched.update(ends)
                self._contracted[edges[place]] = True


def _bags_above(tree: EliminationTree, d: int) -> np.ndarray:
    """A row of 0s and 1s for each node with over `d` parents, which marks it and them."""
    wide = np.flatnonzero(tree.sizes > d)
    parents = rotation.rotating_tree(tree).parents[wide]
    bags = bits.unpacked(parents, tree.graph.n)
    bags[np.arange(len(wide)), wide] = 1
    return bags


def _trees_of(n: int, ends: np.ndarray) -> np.ndarray:
    """The number of each node's tree in a forest. On graphs this small, SciPy's checks would take far longer."""
    tails, heads = ends
    least = np.arange(n)
    while (least[tails] != least[heads]).any():
        np.minimum.at(least, tails, least[heads])
        np.minimum.at(least, heads, least[tails])
        least = least[least]
    return (np.cumsum(least == np.arange(n)) - 1)[least]
