"""All the conditionals of one order, fitted together and scored on the validation reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orderopt.learning.bit_columns import BitColumns
from orderopt.learning.dependence import Dependence
from orderopt.learning.selected.candidates import ALL_PAIRS
from orderopt.learning.selected.features import MAX_DEGREE
from orderopt.learning.selected.regression import START, Penalties, Regression, stepped
from orderopt.models.conditionals import Conditional
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_MAX_PARENTS = 1024
_PARENT_WORK = 4e9
"""Variables times rows times possible parents. Past it, a variable may read only the closest earlier ones."""
_MAX_EXPANDED = 5e7
"""A model's `coefficients` are full polynomials of its highest degree, and must stay within reach."""
_SETTLED = 0.1
"""A step that gains fewer nats than this, over all reads, is the last."""


@dataclass(frozen=True, eq=False)
class Fit:
    order: np.ndarray
    regressions: tuple[Regression, ...]
    """By variable."""
    penalties: Penalties
    valid_loss: float = math.inf
    """In nats over all validation reads, or 0 if there are none."""

    @property
    def objective(self) -> float:
        return sum(regression.objective for regression in self.regressions)

    def conditionals(self) -> list[Conditional]:
        return [self.regressions[node].conditional() for node in self.order]


@dataclass(frozen=True, eq=False)
class Fitter:
    train: BitColumns
    valid: BitColumns | None
    dependence: Dependence
    max_parents: int
    max_degree: int

    @classmethod
    def of(cls, train: BitColumns, valid: BitColumns | None, dependence: Dependence) -> "Fitter":
        n = len(train.bits)
        parents = min(n, int(np.clip(_PARENT_WORK / n / len(train.counts), ALL_PAIRS, _MAX_PARENTS)))
        degree = max(degree for degree in range(MAX_DEGREE + 1) if math.comb(parents, degree) <= _MAX_EXPANDED)
        return cls(train, valid, dependence, parents, degree)

    def fresh(self, order: np.ndarray, penalties: Penalties, budget: Budget) -> Fit:
        """It starts sparse, with a weak ridge: a strong one would hold back the large weights that it should spare."""
        weak = START._replace(linear_ridge=min(penalties.linear_ridge, START.linear_ridge), product=math.inf)
        constants = tuple(Regression.constant(node, self.train) for node in range(len(order)))
        fit = self.advanced(Fit(order, constants, weak), 3, budget, "fitting single spins")
        return self.advanced(replace(fit, penalties=penalties), 3, budget, "selecting terms", all_pairs=True)

    def advanced(
        self,
        fit: Fit,
        steps: int,
        budget: Budget,
        doing: str,
        all_pairs: bool = False,
        only: Sequence[int] | None = None,
    ) -> Fit:
        """After up to `steps` more steps of each conditional. They take turns, so an early stop leaves none behind."""
        regressions, ranks = list(fit.regressions), np.argsort(fit.order)
        moving = fit.order.tolist() if only is None else only
        for step in range(steps):

            def advance(node: int, wide: bool = all_pairs and step == min(1, steps - 1)) -> Regression:
                if budget.expired():
                    return regressions[node]
                return self.step(regressions[node], fit.order[: ranks[node]], fit.penalties, wide)

            for regression in budget.map(advance, moving, f"{doing}, step {step + 1}" if steps > 1 else doing):
                regressions[regression.node] = regression
                budget.charge(regression.work * STEPS_PER_SECOND)
            if not (all_pairs and step == 0):
                moving = [node for node in moving if regressions[node].gain > _SETTLED]
        return self.scored(replace(fit, regressions=tuple(regressions)))

    def scored(self, fit: Fit) -> Fit:
        valid = self.valid
        return replace(fit, valid_loss=sum(regression.loss(valid) for regression in fit.regressions) if valid else 0.0)

    def step(self, regression: Regression, earlier: np.ndarray, penalties: Penalties, all_pairs: bool) -> Regression:
        if self.train.is_constant[regression.node]:
            # Its likelihood has no maximum. Half a read of the other value is the estimate that predicts best.
            return replace(Regression.constant(regression.node, self.train), objective=0.0, gain=0.0)
        spins = self.dependence.closest(regression.node, earlier[~self.train.is_constant[earlier]], self.max_parents)
        return stepped(regression, self.train, spins, penalties, self.max_degree, all_pairs)
