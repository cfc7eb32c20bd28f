"""All the conditionals of one order, fitted together and scored on the validation rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals.softmax import SoftmaxConditional
from orderopt.fitting.learning.softmax.prior import Penalties
from orderopt.fitting.learning.softmax.regression import Growth, Regression, stepped, work_of
from orderopt.fitting.learning.softmax.rows import Rows
from orderopt.fitting.learning.softmax.splits import conditional_of, constant
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_LEAST_PARENTS, _MOST_PARENTS, _PARENT_WORK = 32, 256, 2e8
"""Variables times rows times possible parents. Past it, a variable may read only the closest earlier ones. A
judgement: a pass over all variables then takes some seconds."""


@dataclass(frozen=True, eq=False)
class Fit:
    order: np.ndarray
    regressions: tuple[Regression, ...]
    """By variable."""
    penalties: Penalties
    unfinished: int = 0
    """How many conditionals missed a step of the last advance, because the time was up."""

    @classmethod
    def independent(cls, rows: Rows, order: np.ndarray, penalties: Penalties) -> "Fit":
        return cls(order, tuple(Regression(node, constant(node, rows)) for node in range(rows.n)), penalties)

    @property
    def objective(self) -> float:
        return sum(regression.objective for regression in self.regressions)

    @property
    def size(self) -> int:
        """The number of splits."""
        return sum(len(regression.splits.variables) for regression in self.regressions)

    def conditionals(self, rows: Rows) -> list[SoftmaxConditional]:
        return [conditional_of(self.regressions[node].splits, node, rows) for node in self.order.tolist()]


class HeldOut(NamedTuple):
    rows: Rows
    is_known: np.ndarray
    """(variables, rows). A gap that was filled in is read as a parent, but is never scored."""

    def loss(self, fit: Fit, budget: Budget) -> float:
        """In nats over all reads, or infinity if the time runs out."""

        def loss_of(regression: Regression) -> float:
            if budget.expired():
                return math.inf
            return regression.predicted(self.rows).loss(self.rows.counts * self.is_known[regression.node])

        return sum(budget.map(loss_of, fit.regressions))


@dataclass(frozen=True, eq=False)
class Fitter:
    rows: Rows
    closeness: np.ndarray
    """(children, parents)"""
    max_parents: int

    @classmethod
    def of(cls, rows: Rows, closeness: np.ndarray) -> "Fitter":
        parents = np.clip(_PARENT_WORK / rows.n / len(rows.counts), _LEAST_PARENTS, _MOST_PARENTS)
        return cls(rows, closeness, int(parents))

    def advanced(self, fit: Fit, growths: Sequence[Growth], budget: Budget, doing: str) -> Fit:
        """After a step of each conditional for each of `growths`. They take turns, so none is left far behind."""
        regressions, ranks = list(fit.regressions), np.argsort(fit.order)
        moving = sorted(fit.order.tolist(), key=lambda node: regressions[node].steps)

        def advance(node: int, growth: Growth) -> Regression | None:
            if budget.expired():
                return None
            variables = self._possible_parents(node, fit.order[: ranks[node]])
            return stepped(regressions[node], self.rows, variables, fit.penalties, growth, budget)

        for growth in growths:
            results = budget.map(partial(advance, growth=growth), moving, doing)
            for result in filter(None, results):
                regressions[result.node] = result
                budget.charge(result.work * STEPS_PER_SECOND)
            if unfinished := results.count(None):
                return Fit(fit.order, tuple(regressions), fit.penalties, unfinished)
        return Fit(fit.order, tuple(regressions), fit.penalties)

    def work_of_all_pairs(self) -> float:
        """Rough seconds for a step of `Growth.ALL_PAIRS`."""
        parents = np.minimum(np.arange(self.rows.n), self.max_parents)
        pairs, values = float(parents @ parents), float(self.rows.cardinalities[:-1].mean())
        return work_of(pairs * len(self.rows.counts), pairs * values**2, math.ceil(values))

    def _possible_parents(self, node: int, earlier: np.ndarray) -> np.ndarray:
        varies = self.rows.cardinalities > 1
        earlier = earlier[varies[earlier] & varies[node]]
        return earlier[np.argsort(-self.closeness[node, earlier], kind="stable")[: self.max_parents]]
