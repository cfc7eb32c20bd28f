"""The logistic regressions of all spins in one order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from orderopt.core.conditionals import TermConditional
from orderopt.core.data import Data, pooled
from orderopt.fitting.learning.bit_columns import BitColumns
from orderopt.fitting.learning.dependence import Dependence
from orderopt.fitting.learning.interface import FitSchedule, Fold, Growth, Move, OrderFit, OrderLimits
from orderopt.fitting.learning.selected.candidates import ALL_PAIRS
from orderopt.fitting.learning.selected.features import MAX_DEGREE
from orderopt.fitting.learning.selected.penalties import START
from orderopt.fitting.learning.selected.regression import SpinRegression, stepped
from orderopt.fitting.learning.selected.reordering import rearranged
from orderopt.fitting.learning.tuning import tuned
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_MAX_PARENTS = 1024
"""A stated limit, which keeps a variable's spins within `MAX_FEATURES`."""
_PARENT_WORK = 4e9
"""Variables times rows times possible parents. Past it, a variable may read only the closest earlier ones. A
judgement: a pass over all variables then spends some seconds on scoring single spins."""
_MANY_PRODUCTS = 5e7
"""Of one degree. Among more, the best that a weak term offers is noise, so only strong ones grow that long. Letting
all grow cost 0.2 nats on dna and nips in `evaluation.density`."""
_LINEAR_WORK, _RIVAL_WORK, _STRETCH_WORK = 7 * STEPS_PER_SECOND, 6 * STEPS_PER_SECOND, 2.5 * STEPS_PER_SECOND
"""What the stages of the search for the order may spend where there is no time limit."""
# A lower threshold goes well with a stronger ridge, so some moves change both.
_LINEAR_MOVES: tuple[Move, ...] = ({"linear": -1, "linear_ridge": 1}, {"linear_ridge": 1}, {"linear": -1})


@dataclass(frozen=True, eq=False, kw_only=True)
class LogisticFit(OrderFit):
    fold: Fold
    train: BitColumns
    valid: BitColumns | None
    dependence: Dependence
    max_parents: int
    usual_degree: int
    orders: Mapping[str, np.ndarray]
    """Those to choose from."""

    # `python -m evaluation.density` measures what these give together.
    schedule = FitSchedule(
        search_rows=2**15,
        valid_rows=math.inf,
        ample_valid_reads=0,
        start=START,
        ladders={
            "linear": (0.0, 0.35, 0.7, 1.2, 2.0, 3.0),
            "linear_ridge": (0.03, 0.2, 1.0, 4.0, 15.0, 35.0, 70.0, 150.0, 500.0),
            "product": (0.4, 0.7, 1.1, 1.6, 2.2, 2.8, 3.5, 4.5, math.inf),
            "product_ridge": (0.1, 0.5, 2.0, 6.0, 20.0, 60.0, 200.0, 600.0, 2000.0),
        },
        moves=({"product": -1, "product_ridge": 1}, {"product": -1}, {"product_ridge": 1}, *_LINEAR_MOVES),
        loosening={"linear": -5, "product": -1},
        price_of_size=0.0,
        tuning_work=12 * STEPS_PER_SECOND,
        first_steps=(Growth.PRODUCTS, Growth.ALL_PAIRS, Growth.PRODUCTS),
        trial_steps=[Growth.PRODUCTS] * 2,
        last_steps=[Growth.PRODUCTS] * 8,
        least_last_steps=2,
    )

    @classmethod
    def of(cls, fold: Fold, limits: OrderLimits, seed: int, budget: Budget) -> Self:
        budget.report("measuring the correlations")
        train, dependence = BitColumns.of(fold.train), Dependence.of(fold.train, budget)
        orders = _orders(dependence, limits, budget)
        origin, n = next(iter(orders)), fold.train.n
        parents = min(n, int(np.clip(_PARENT_WORK / n / len(train.counts), ALL_PAIRS, _MAX_PARENTS)))
        return cls(
            limits=limits,
            order=orders[origin],
            origin=origin,
            penalties=START,
            fold=fold,
            train=train,
            valid=BitColumns.of(fold.valid) if fold.valid else None,
            dependence=dependence,
            max_parents=parents,
            usual_degree=max(each for each in range(MAX_DEGREE + 1) if math.comb(parents, each) <= _MANY_PRODUCTS),
            orders=orders,
        )

    def on(self, fold: Fold) -> Self:
        valid = BitColumns.of(fold.valid) if fold.valid else None
        return replace(self, fold=fold, train=BitColumns.of(fold.train), valid=valid)

    def widened(self, more: Sequence[Data], budget: Budget, *, valid_too: bool) -> Self:
        train, valid = self.fold
        if valid and valid_too:
            more, valid = [*more, valid], None
        return self.on(Fold(reduce(pooled, more, train).distinct(), valid))

    def reordered(self, budget: Budget) -> Self:
        """Whole orders are fitted alike and compared, and then stretches of the best are rearranged."""
        start = self._with_linear_penalties(budget.part(0.4, untimed_steps=_LINEAR_WORK))
        comparing, best, least = budget.part(0.7, untimed_steps=_RIVAL_WORK), self, math.inf
        for origin, order in self.orders.items():
            if not comparing.exhausted():
                fit = start.fresh(comparing, f"trying the {origin}", order=order, origin=origin)
                best, least = (fit, fit.merit) if fit.merit < least else (best, least)
        if len(self.orders) == 1 or self.limits.whole_orders_only:
            return best
        return rearranged(best, self.train, list(self.orders.values())[::-1], budget.part(untimed_steps=_STRETCH_WORK))

    def _with_linear_penalties(self, budget: Budget) -> Self:
        """Those of single spins are tuned with no products, which is far quicker."""
        if not self.valid:
            return self
        doing = "choosing the penalties of single spins"
        plain = self.under(START._replace(product=math.inf)).advanced(self.schedule.trial_steps, budget, doing)
        return self.under(tuned([plain], _LINEAR_MOVES, budget, doing)[0].penalties._replace(product=START.product))

    def describe(self) -> str:
        penalties = self.penalties
        spins = f"spins over {penalties.linear:g}σ, ridge {penalties.linear_ridge:g}"
        products = f"products over {penalties.product:g}σ, ridge {penalties.product_ridge:g}"
        return f"{self.origin}; {spins}; {products if penalties.product < math.inf else 'no products'}"

    def _begun(self, budget: Budget) -> Self:
        """It starts sparse, with a weak ridge: a strong one would hold back the large weights that it should spare."""
        weak = START._replace(linear_ridge=min(self.penalties.linear_ridge, START.linear_ridge), product=math.inf)
        constants = tuple(SpinRegression.constant(node, self.train) for node in range(len(self.order)))
        start = replace(self, regressions=constants, penalties=weak)
        doing = f"fitting single spins in the {self.origin}"
        return start.advanced([Growth.LINEAR] * 3, budget, doing).under(self.penalties)

    def step(self, regression: SpinRegression, earlier: np.ndarray, growth: Growth, budget: Budget) -> SpinRegression:
        if self.train.is_constant[regression.node]:
            # Its likelihood has no maximum. Half a read of the other value is the estimate that predicts best.
            return replace(SpinRegression.constant(regression.node, self.train), objective=0.0, gain=0.0)
        spins = self.dependence.closest(regression.node, earlier[~self.train.is_constant[earlier]], self.max_parents)
        all_pairs = growth is Growth.ALL_PAIRS
        return stepped(regression, self.train, spins, self.penalties, self.usual_degree, all_pairs=all_pairs)

    def _valid_loss(self, regression: SpinRegression) -> float:
        return regression.loss(self.valid) if self.valid else 0.0

    def _conditional(self, regression: SpinRegression) -> TermConditional:
        return regression.conditional()


def _orders(dependence: Dependence, limits: OrderLimits, budget: Budget) -> dict[str, np.ndarray]:
    """Distinct admissible orders, by the words that a report has for them. The likeliest winner is first."""
    if limits.given is not None:
        return {"order as given": limits.given}
    columns = np.arange(len(dependence.correlations))
    named = {} if dependence.precision is None else {"weighted min-fill": dependence.weighted_min_fill(budget)}
    named |= limits.rivals
    named |= {"hubs first": dependence.hubs_first(), "reversed columns": columns[::-1], "columns": columns}
    orders: dict[str, np.ndarray] = {}
    for name, order in named.items():
        admissible = limits.constrain(order)
        if not any((admissible == other).all() for other in orders.values()):
            orders[f"order from {name}"] = admissible
    return orders
