"""The estimated held-out loss of the conditional that GRISE would fit to a bag's table."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orderopt.core.ordering.criterion import terms_of_size
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.patterns import term_masks, walsh_transform
from orderopt.fitting.learning.newton import ActiveSet, minimise, minimise_model, penalty_of
from orderopt.fitting.learning.screening import ByPattern, TableLoss, table_hessian, table_log_loss, table_value
from orderopt.fitting.scored.tables import BagTable, BagTables, project
from orderopt.support.budget import Budget
from orderopt.support.compiling import kernel
from orderopt.support.deferred import special

_MAX_ITERATIONS = 60
"""Guards against an endless loop, and is not tuned."""
_MAX_COMPILED_TERMS = 200
"""Beyond this, `newton.minimise` is quicker, since it then moves few terms at a time."""
_FINEST_TOLERANCE, _COARSEST_TOLERANCE = 1e-7, 2e-5
"""A fit ends at a gain of one nat over the reads, kept within these. A judgement: orders differ by some nats over
the reads, and what is left after a Newton step is far below its gain."""
_SCARCE_NATS_PER_TERM, _SCARCE_CHARGE = 50.0, 4.0
"""With fewer nats of surprise a term than the first, each term is charged the second. Chosen on lattices other than
those of `python -m evaluation.fit_objective`, which measures the outcome."""
_STEPS_PER_FIT, _STEPS_PER_PATTERN = 400, 3
"""What a fit is charged beside its Hessian. These are rough, and only share out a budget that is given in steps."""
_NO_TABLE = np.zeros(0)


class BagFit(NamedTuple):
    bag: np.ndarray
    table: np.ndarray
    """Kept only where the next tables are made from it."""
    coefficients: np.ndarray
    loss: float


class _Workspace(NamedTuple):
    """The arrays of a fit, for one size of parent set."""

    masks: np.ndarray
    """The parents in each term. The next three are by term too."""
    penalties: np.ndarray
    gradient: np.ndarray
    target: np.ndarray
    hessian: np.ndarray
    by_pattern: ByPattern
    active_set: ActiveSet

    @classmethod
    def of(cls, parents: int, model_order: int, l1: float) -> "_Workspace":
        masks = term_masks(parents, model_order)
        compiled_terms = min(len(masks), _MAX_COMPILED_TERMS)
        return cls(
            masks=masks,
            penalties=np.full(len(masks), float(l1)),
            gradient=np.zeros(len(masks)),
            target=np.zeros(len(masks)),
            hessian=np.zeros((compiled_terms, compiled_terms)),
            by_pattern=ByPattern.of_size(1 << parents),
            active_set=ActiveSet.of_size(compiled_terms),
        )


class HeldOutLoss:
    window: int | None = None
    """How many of a node's parents it looks at, if not all."""

    def __init__(self, tables: BagTables, model_order: int, l1: float) -> None:
        self._tables, self._model_order, self._l1 = tables, model_order, l1
        self._tolerance = float(np.clip(1 / tables.reads, _FINEST_TOLERANCE, _COARSEST_TOLERANCE))
        self._workspaces: dict[int, _Workspace] = {}
        self._patterns = np.zeros(0, np.int64)

    def steps(self, tree: EliminationTree) -> int:
        """Roughly what `of_tree` costs."""
        return sum(self._fit_steps(size) + self._tables.steps(size) for size in tree.sizes.tolist())

    def of_tree(self, tree: EliminationTree, bags: list[np.ndarray], budget: Budget) -> Iterator[BagFit]:
        for bag, table in zip(bags, self._tables.of_tree(tree, bags, budget), strict=True):
            yield self.fit(bag, table, None, budget)

    def entropy(self, tree: EliminationTree, budget: Budget) -> float:
        """The loss of a perfect sampler. Counted tables understate it, by half a nat for each mixed row of a table."""
        total, bags = 0.0, [np.append(parents, node) for node, parents in enumerate(tree.parents)]
        for node, table in enumerate(self._tables.of_tree(tree, bags, budget)):
            halves = table.probabilities.reshape(-1, 2, 1 << int(np.flatnonzero(table.spins == node)[0]))
            mixed = np.count_nonzero(halves.min(axis=1))
            given_parents = special.entr(halves).sum() - special.entr(halves.sum(axis=1)).sum()
            total += given_parents + 0.5 * mixed / self._tables.counted_reads
        return float(total)

    def unguarded(self) -> "HeldOutLoss":
        """Without the charges that guard a search against noise, which on counts can be several times the KL."""
        return self if self._tables.counted_reads == math.inf else _Akaike(self._tables, self._model_order, self._l1)

    def of_pair(self, lower: BagFit, upper: BagFit, budget: Budget) -> BagTable:
        """A table that holds both bags that rotating `lower` above `upper` makes."""
        return self._tables.of_pair(BagTable(lower.bag, lower.table), BagTable(upper.bag, upper.table), budget)

    def fit(self, bag: np.ndarray, within: BagTable, last: BagFit | None, budget: Budget) -> BagFit:
        """`within` holds the bag's spins. `last` is a fit of the same node, to start from."""
        size = len(bag) - 1
        work = self._workspace(size)
        if len(self._patterns) < len(within.probabilities):
            self._patterns = np.zeros(len(within.probabilities), np.int64)
        table, coefficients = np.zeros((2, 1 << size)), np.zeros(len(work.masks))
        _sum_down(within.spins, within.probabilities, bag, self._patterns, table.ravel())
        if last:
            last_masks = self._workspace(len(last.bag) - 1).masks
            by_mask = work.by_pattern.fields
            _carry_over(last.bag, last_masks, last.coefficients, bag, work.masks, by_mask, coefficients)
        if len(coefficients) <= _MAX_COMPILED_TERMS:
            training_loss = _minimise(table, coefficients, self._tolerance, work)
        else:
            screening = TableLoss(table.ravel(), self._model_order)
            start = coefficients if screening.value(coefficients) < 1 else None
            found = minimise(screening, work.penalties, budget, start=start, tolerance=self._tolerance)
            coefficients = found.coefficients
            training_loss = screening.log_loss()
        budget.charge(self._fit_steps(size))
        loss = self._score(training_loss, coefficients, table)
        is_exact = self._tables.counted_reads == math.inf
        return BagFit(bag, table.ravel() if is_exact else _NO_TABLE, coefficients, loss)

    def _score(self, training_loss: float, coefficients: np.ndarray, table: np.ndarray) -> float:
        return training_loss + self._optimism(training_loss, coefficients)

    def _optimism(self, training_loss: float, coefficients: np.ndarray) -> float:
        """How far the held-out loss will exceed the loss on the table.

        Each coefficient in use fits half a nat of the noise in the counted reads, and loses as much to the noise
        in the training reads (Akaike). For counted tables that is too little, since a search over thousands of
        parent sets picks those that fit the noise. So they are charged again, for used and unused terms, and far
        more where the counts hold few nats of surprise a term. Measured: the second charge lowers the KL divergence
        by 4 to 13% on 5×5 and 8×8 lattices.
        """
        terms, used = len(coefficients), int(np.count_nonzero(coefficients))
        reads, counted = self._tables.reads, self._tables.counted_reads
        if counted == math.inf:
            return 0.5 * used / reads
        scarcity = 1 / (1 + training_loss * counted / (_SCARCE_NATS_PER_TERM * terms))
        charge = (1 - scarcity) * used + scarcity * _SCARCE_CHARGE * terms
        return charge * (0.5 / counted + 0.5 / reads) + (used + terms) / reads

    def _fit_steps(self, size: int) -> int:
        return _STEPS_PER_FIT + _STEPS_PER_PATTERN * (1 << size) + terms_of_size(size, self._model_order) ** 2 // 2

    def _workspace(self, size: int) -> _Workspace:
        if size not in self._workspaces:
            self._workspaces[size] = _Workspace.of(size, self._model_order, self._l1)
        return self._workspaces[size]


class _Akaike(HeldOutLoss):
    def _optimism(self, training_loss: float, coefficients: np.ndarray) -> float:
        return 0.5 * int(np.count_nonzero(coefficients)) * (1 / self._tables.counted_reads + 1 / self._tables.reads)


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
def _minimise(table: np.ndarray, point: np.ndarray, tolerance: float, work: _Workspace) -> float:
    """The loop of `newton.minimise`, compiled, since a search makes 10⁴ small fits a second. Returns the log loss."""
    masks, penalties, gradient, target = work.masks, work.penalties, work.gradient, work.target
    fields, slopes, curvatures = work.by_pattern.fields, work.by_pattern.slopes, work.by_pattern.curvatures
    value = np.inf
    for term in range(len(point)):
        target[term], point[term] = point[term], 0.0
    for iteration in range(_MAX_ITERATIONS):
        trial = table_value(table, masks, target, work.by_pattern) + penalty_of(target, penalties)
        # All zeros have the value 1, so a start that is worse falls back towards them like any bad step.
        if trial > (value if iteration else 1 + 1e-6):
            for term in range(len(point)):
                target[term] = (point[term] + target[term]) / 2 if iteration else 0.0
            continue
        value = trial
        walsh_transform(slopes)
        for term in range(len(point)):
            point[term], gradient[term] = target[term], slopes[masks[term]]
        table_hessian(masks, curvatures, work.hessian)
        gain = minimise_model(work.hessian, gradient, penalties, target, work.active_set)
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
