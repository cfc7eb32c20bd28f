"""All the conditionals of one order, fitted together and scored on the validation reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.fitting.learning.bit_columns import BitColumns
from orderopt.fitting.learning.dependence import Dependence
from orderopt.fitting.learning.selected.candidates import ALL_PAIRS
from orderopt.fitting.learning.selected.features import MAX_DEGREE
from orderopt.fitting.learning.selected.penalties import START, Penalties
from orderopt.fitting.learning.selected.regression import Regression, stepped
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_MAX_PARENTS = 1024
"""A stated limit, which keeps a variable's spins within `MAX_FEATURES`."""
_PARENT_WORK = 4e9
"""Variables times rows times possible parents. Past it, a variable may read only the closest earlier ones. A
judgement: a pass over all variables then spends some seconds on scoring single spins."""
_MAX_EXPANDED = 5e7
"""A model's `coefficients` are full polynomials of its highest degree. Derived: one of them stays near 400 MB."""
_SETTLED = 0.1
"""A step that gains fewer nats than this, over all reads, is the last. A judgement: a useless term gains half a nat."""
_FIRST_STEPS = 3
"""Of single spins, and again with products. A judgement: the later stages of a fit go on from there."""


@dataclass(frozen=True, eq=False)
class Fit:
    order: np.ndarray
    regressions: tuple[Regression, ...]
    """By variable."""
    penalties: Penalties
    valid_loss: float = math.inf
    """In nats over all validation reads, or 0 if there are none."""
    unfinished: int = 0
    """How many conditionals missed a step of the last advance, because the time was up."""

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
        return cls(train, valid, dependence, max_parents=parents, max_degree=degree)

    def fresh(self, order: np.ndarray, penalties: Penalties, budget: Budget) -> Fit:
        """It starts sparse, with a weak ridge: a strong one would hold back the large weights that it should spare."""
        weak = START._replace(linear_ridge=min(penalties.linear_ridge, START.linear_ridge), product=math.inf)
        constants = tuple(Regression.constant(node, self.train) for node in range(len(order)))
        linear = self.advanced(Fit(order, constants, weak), _FIRST_STEPS, budget, "fitting single spins")
        return linear if linear.unfinished else self.with_products(linear, penalties, budget)

    def with_products(self, fit: Fit, penalties: Penalties, budget: Budget) -> Fit:
        """The second half of a fresh fit. It also takes up one that was cut short."""
        start = replace(fit, penalties=penalties)
        return self.advanced(start, _FIRST_STEPS, budget, "selecting terms", all_pairs=True)

    def advanced(
        self,
        fit: Fit,
        steps: int,
        budget: Budget,
        doing: str,
        *,
        all_pairs: bool = False,
        only: Sequence[int] | None = None,
    ) -> Fit:
        """After up to `steps` more steps of each conditional, or `only` of some.

        They take turns, and those that have had the fewest go first, so an early stop leaves none far behind.
        With `all_pairs`, the second step tries every pair of parents.
        """
        regressions, ranks = list(fit.regressions), np.argsort(fit.order)
        moving = sorted(fit.order.tolist() if only is None else only, key=lambda node: regressions[node].steps)
        unfinished: set[int] = set()

        def advance(node: int, tries_pairs: bool) -> Regression | None:
            if budget.expired():
                return None
            return self.step(regressions[node], fit.order[: ranks[node]], fit.penalties, all_pairs=tries_pairs)

        for step in range(steps):
            if budget.expired():
                unfinished.update(moving)
                break
            take_step = partial(advance, tries_pairs=all_pairs and step == min(1, steps - 1))
            results = budget.map(take_step, moving, f"{doing}, step {step + 1}" if steps > 1 else doing)
            for node, regression in zip(moving, results, strict=True):
                if regression is None:
                    unfinished.add(node)
                else:
                    regressions[node] = regression
                    budget.charge(regression.work * STEPS_PER_SECOND)
            pairs_come_next = all_pairs and step == 0
            if not pairs_come_next:
                moving = [node for node in moving if regressions[node].gain > _SETTLED]
        return self.scored(replace(fit, regressions=tuple(regressions), unfinished=len(unfinished)))

    def scored(self, fit: Fit) -> Fit:
        valid = self.valid
        return replace(fit, valid_loss=sum(regression.loss(valid) for regression in fit.regressions) if valid else 0.0)

    def step(self, regression: Regression, earlier: np.ndarray, penalties: Penalties, *, all_pairs: bool) -> Regression:
        """One step, on the spins `earlier` in the order."""
        if self.train.is_constant[regression.node]:
            # Its likelihood has no maximum. Half a read of the other value is the estimate that predicts best.
            return replace(Regression.constant(regression.node, self.train), objective=0.0, gain=0.0)
        spins = self.dependence.closest(regression.node, earlier[~self.train.is_constant[earlier]], self.max_parents)
        return stepped(regression, self.train, spins, penalties, max_degree=self.max_degree, all_pairs=all_pairs)
