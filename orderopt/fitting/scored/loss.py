"""The estimated held-out loss of the conditional that GRISE would fit to a bag's table."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.fitting.scored.tables import Table, Tables, project
from orderopt.learning.newton import minimise, minimise_model, penalty_of
from orderopt.learning.screening import TableLoss, table_hessian, table_log_loss, table_value
from orderopt.models.patterns import term_masks, walsh_transform
from orderopt.ordering.criterion import terms_of_size
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.budget import Budget
from orderopt.support.compiling import kernel

_MAX_ITERATIONS = 60
_MAX_COMPILED_TERMS = 200
"""Beyond this, `newton.minimise` is quicker, since it moves few terms at a time."""
_SCARCE_NATS_PER_TERM = 50.0
_SCARCE_CHARGE = 4.0
_NO_TABLE = np.zeros(0)


class Fit(NamedTuple):
    bag: np.ndarray
    table: np.ndarray
    """Kept only where the next tables are made from it."""
    coefficients: np.ndarray
    loss: float


class _Workspace(NamedTuple):
    """The arrays of a fit, for one size of parent set."""

    masks: np.ndarray
    by_pattern: np.ndarray
    by_term: np.ndarray
    squares: np.ndarray
    active: np.ndarray


class HeldOutLoss:
    def __init__(self, tables: Tables, model_order: int, l1: float) -> None:
        self._tables, self._model_order, self._l1 = tables, model_order, l1
        # Orders differ by some nats over the reads, and what is left after a Newton step is far below its gain.
        self._tolerance = float(np.clip(1 / tables.reads, 1e-7, 2e-5))
        self._workspaces: dict[int, _Workspace] = {}
        self._patterns = np.zeros(0, np.int64)

    def steps(self, tree: EliminationTree) -> int:
        """Roughly what `of_tree` costs."""
        return sum(self._fit_steps(size) + self._tables.steps(size) for size in tree.sizes.tolist())

    def of_tree(self, tree: EliminationTree, nodes: Sequence[int], budget: Budget) -> Iterator[Fit]:
        for node, table in zip(nodes, self._tables.of_tree(tree, nodes, budget), strict=True):
            yield self.fit(np.append(np.sort(tree.parents[node]), node), table, None, budget)

    def of_pair(self, lower: Fit, upper: Fit, budget: Budget) -> Table:
        """A table that holds both bags that rotating `lower` above `upper` makes."""
        return self._tables.of_pair(lower[:2], upper[:2], budget)

    def fit(self, bag: np.ndarray, within: Table, last: Fit | None, budget: Budget) -> Fit:
        """`within` holds the bag's spins. `last` is a fit of the same node, to start from."""
        size = len(bag) - 1
        work = self._workspace(size)
        if len(self._patterns) < len(within[1]):
            self._patterns = np.zeros(len(within[1]), np.int64)
        table, coefficients = np.zeros((2, 1 << size)), np.zeros(len(work.masks))
        _sum_down(*within, bag, self._patterns, table.ravel())
        if last:
            last_masks = self._workspace(len(last.bag) - 1).masks
            _carry_over(last.bag, last_masks, last.coefficients, bag, work.masks, work.by_pattern[0], coefficients)
        if len(coefficients) <= _MAX_COMPILED_TERMS:
            training_loss = _minimise(table, coefficients, self._tolerance, *work)
        else:
            screening = TableLoss(table.ravel(), self._model_order)
            start = coefficients if screening.value(coefficients) < 1 else None
            coefficients = minimise(screening, work.by_term[0], start, self._tolerance)[0]
            training_loss = screening.log_loss()
        budget.charge(self._fit_steps(size))
        loss = training_loss + self._optimism(training_loss, coefficients)
        return Fit(bag, table.ravel() if self._tables.counted_reads == math.inf else _NO_TABLE, coefficients, loss)

    def _optimism(self, training_loss: float, coefficients: np.ndarray) -> float:
        """How far the held-out loss will exceed the loss on the table.

        Each coefficient in use fits half a nat of the noise in the counted reads, and loses as much to the noise
        in the training reads (Akaike). For counted tables that is too little, since a search over thousands of
        parent sets picks those that fit the noise. So they are charged again, for used and unused terms, and far
        more where the counts hold few nats of surprise a term.
        """
        terms, used = len(coefficients), int(np.count_nonzero(coefficients))
        reads, counted = self._tables.reads, self._tables.counted_reads
        if counted == math.inf:
            return 0.5 * used / reads
        scarcity = 1 / (1 + training_loss * counted / (_SCARCE_NATS_PER_TERM * terms))
        charge = (1 - scarcity) * used + scarcity * _SCARCE_CHARGE * terms
        return charge * (0.5 / counted + 0.5 / reads) + (used + terms) / reads

    def _fit_steps(self, size: int) -> int:
        return 400 + 3 * (1 << size) + terms_of_size(size, self._model_order) ** 2 // 2

    def _workspace(self, size: int) -> _Workspace:
        if size not in self._workspaces:
            masks = term_masks(size, self._model_order)
            by_term, terms = np.full((5, len(masks)), float(self._l1)), min(len(masks), _MAX_COMPILED_TERMS)
            arrays = np.zeros((3, 1 << size)), by_term, np.zeros((2, terms, terms)), np.zeros(terms, np.int64)
            self._workspaces[size] = _Workspace(masks, *arrays)
        return self._workspaces[size]


@kernel
def _sum_down(spins: np.ndarray, table: np.ndarray, part: np.ndarray, patterns: np.ndarray, sums: np.ndarray) -> None:
    project(spins, part, patterns)
    for pattern in range(len(table)):
        sums[patterns[pattern]] += table[pattern]


@kernel
def _carry_over(
    old_bag: np.ndarray,
    old_masks: np.ndarray,
    old_coefficients: np.ndarray,
    bag: np.ndarray,
    masks: np.ndarray,
    by_mask: np.ndarray,
    coefficients: np.ndarray,
) -> None:
    """Copy the coefficients of the terms whose spins are all still parents."""
    for mask in masks:
        by_mask[mask] = 0.0
    for term in range(len(old_masks)):
        if old_coefficients[term]:
            mask, left = 0, old_masks[term]
            for old_place in range(len(old_bag) - 1):
                if left >> old_place & 1:
                    for place in range(len(bag) - 1):
                        if bag[place] == old_bag[old_place]:
                            mask, left = mask | 1 << place, left ^ 1 << old_place
            if not left:
                by_mask[mask] = old_coefficients[term]
    for term in range(len(masks)):
        coefficients[term] = by_mask[masks[term]]


@kernel
def _minimise(
    table: np.ndarray,
    point: np.ndarray,
    tolerance: float,
    masks: np.ndarray,
    by_pattern: np.ndarray,
    by_term: np.ndarray,
    squares: np.ndarray,
    active: np.ndarray,
) -> float:
    """The loop of `newton.minimise`, compiled, since a search makes 10⁴ small fits a second. Returns the log loss."""
    fields, slopes, curvatures = by_pattern[0], by_pattern[1], by_pattern[2]
    penalties, gradient, target, signs, step = by_term[0], by_term[1], by_term[2], by_term[3], by_term[4]
    value = np.inf
    for term in range(len(point)):
        target[term], point[term] = point[term], 0.0
    for iteration in range(_MAX_ITERATIONS):
        trial = table_value(table, masks, target, fields, slopes, curvatures) + penalty_of(target, penalties)
        # All zeros have the value 1, so a start that is worse falls back towards them like any bad step.
        if trial > (value if iteration else 1 + 1e-6):
            for term in range(len(point)):
                target[term] = (point[term] + target[term]) / 2 if iteration else 0.0
            continue
        value = trial
        walsh_transform(slopes)
        for term in range(len(point)):
            point[term], gradient[term] = target[term], slopes[masks[term]]
        table_hessian(masks, curvatures, squares[0])
        gain = minimise_model(squares[0], gradient, penalties, target, squares[1], active, signs, step)
        if gain < tolerance:
            for term in range(len(point)):
                point[term] = target[term]
            break
    for pattern in range(len(fields)):
        fields[pattern] = 0.0
    for term in range(len(point)):
        fields[masks[term]] = point[term]
    walsh_transform(fields)
    return table_log_loss(table, fields)
