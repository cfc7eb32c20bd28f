"""The score of a wide order: the loss of each conditional on its nearest parents, whose cost does not grow with d.

A conditional is hard because the later nodes are summed out, and a parent acts on it through them. So nearness is the
length of a path through later nodes. Most rotations leave the nearest parents as they are, and need no new fit.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.fitting.scored.loss import BagFit, HeldOutLoss
from orderopt.fitting.scored.tables import BagTable, SampleTables
from orderopt.support import bits
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper
from orderopt.support.deferred import special

WINDOW = 9
"""Measured on a 12×12 glass: with 7 or 11 parents, 3 s of search end with a tenth more KL divergence."""
_MISFIT_WINDOW = 6
"""Measured there too: 5 parents miss a quarter of the divergence, and the thin counts of 7 add as much."""
_REACH = 128
"""The later nodes that a search for parents may visit. A judgement: on a lattice it needs about a third of them."""
_STEPS_PER_PARENT = 2
"""What the two searches of a proposal are charged. It is rough."""


class NearLoss(HeldOutLoss):
    """It is the loss of a real model, so an order gains nothing by hiding a parent that matters from the window."""

    window = WINDOW
    _tables: SampleTables

    def steps(self, tree: EliminationTree) -> int:
        return tree.graph.n * (self._fit_steps(WINDOW) + self._tables.steps(WINDOW))

    def of_pair(self, lower: BagFit, upper: BagFit, budget: Budget) -> BagTable:
        """A rotation brings other parents into view, so `fit` counts for itself."""
        return BagTable(lower.bag, lower.table)

    def fit(self, bag: np.ndarray, within: BagTable, last: BagFit | None, budget: Budget) -> BagFit:
        return super().fit(bag, self._tables.count(bag.tolist(), budget), last, budget)

    def unguarded(self) -> "NearLoss":
        """It keeps its charges, so that the orders which a search has scored need no second fit."""
        return self

    def misfit(self) -> "NearLoss":
        """The part of this loss that a perfect sampler would not have."""
        return _Misfit(self._tables, self._model_order, self._l1)


class _Misfit(NearLoss):
    window = _MISFIT_WINDOW

    def _score(self, training_loss: float, coefficients: np.ndarray, table: np.ndarray) -> float:
        """Each coefficient in use, and each mixed pattern of the table, fits half a nat of the counts' noise."""
        used, mixed = np.count_nonzero(coefficients), np.count_nonzero(table.min(axis=0))
        above_entropy = training_loss - special.entr(table).sum() + special.entr(table.sum(axis=0)).sum()
        return float(
            above_entropy + 0.5 * (used - mixed) / self._tables.counted_reads + 0.5 * used / self._tables.reads
        )


class Window(NamedTuple):
    size: int
    steps: int
    indptr: np.ndarray
    indices: np.ndarray
    queue: np.ndarray
    visited: np.ndarray


def new_window(graph: Graph, size: int | None) -> Window:
    """With no size, it shows every parent."""
    queue, steps = np.zeros(_REACH, np.int64), _STEPS_PER_PARENT * (size or 0)
    return Window(size or graph.n, steps, graph.indptr, graph.indices, queue, visited=bits.empty_set(graph.n))


@helper
def see(window: Window, node: int, parents: np.ndarray, seen: np.ndarray) -> None:
    """Write the nearest of `parents` to `seen`. They fence in the later nodes, so the search meets no earlier one."""
    left, _, indptr, indices, queue, visited = window
    if bits.size_of(parents) <= left:
        bits.assign(seen, parents)
        return
    bits.clear(seen)
    bits.clear(visited)
    bits.add(visited, node)
    queue[0], head, end = node, 0, 1
    while head < end:
        for entry in range(indptr[queue[head]], indptr[queue[head] + 1]):
            other = indices[entry]
            if bits.has(visited, other):
                continue
            bits.add(visited, other)
            if bits.has(parents, other):
                bits.add(seen, other)
                left -= 1
                if not left:
                    return
            elif end < len(queue):
                queue[end], end = other, end + 1
        head += 1
