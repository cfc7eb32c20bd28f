"""The softmax regressions of all variables in one order, on rows whose gaps hold draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from orderopt.core.conditionals.softmax import SoftmaxConditional
from orderopt.core.data import Data
from orderopt.fitting.learning.interface import FitSchedule, Fold, Growth, OrderFit, OrderLimits
from orderopt.fitting.learning.softmax.families import annealed_order, families_of, pair_scores
from orderopt.fitting.learning.softmax.filling import Filled
from orderopt.fitting.learning.softmax.prior import START
from orderopt.fitting.learning.softmax.regression import Regression, stepped, work_of
from orderopt.fitting.learning.softmax.rows import Rows
from orderopt.fitting.learning.softmax.splits import conditional_of, constant
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_LEAST_PARENTS, _MOST_PARENTS, _PARENT_WORK = 32, 256, 2e8
"""Variables times rows times possible parents. Past it, a variable may read only the closest earlier ones. A
judgement: a pass over all variables then takes some seconds."""
_PARTNERS = 64
"""Of a step's new products. Half are the closest, and the others take turns. A judgement: time then stays linear."""
_PAIR_WORK, _LEAST_PAIR_ROWS = 2e9, 256
"""Variables squared times the rows on which their dependence is measured."""
_LEAST_ROUNDS, _ROUNDS_A_SHARE, _FILLING_WORK = 2, 25, 6 * STEPS_PER_SECOND
"""Of drawing the gaps and fitting in turn. The greater the share of gaps, the less each round gains."""
_MOST_SLOWNESS = 2
"""A round learns only from the cells that are given, so the rounds grow by up to this factor. A judgement."""
_CHEAP_ROUNDS, _CHEAP_WORK = 3, 0.3 * STEPS_PER_SECOND
"""Up to so many times as many rounds are made while they have cost less than this."""
_WARMING_ROUNDS = 3
"""Not tuned."""
_BURN_IN = 3
"""Passes over gaps that the model has not filled yet."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftmaxFit(OrderFit):
    train: Filled
    valid: Filled | None
    closeness: np.ndarray
    """(children, parents)"""
    rng: np.random.Generator
    is_warming: bool = True
    """Whether the gaps may still hold draws that heed no other cell."""

    # `python -m evaluation.records` measures what these give together.
    schedule = FitSchedule(
        search_rows=2**14,
        valid_rows=2**12,
        ample_valid_reads=400,
        start=START,
        ladders={
            "linear": (-20.0, -3.0, 0.0, 4.0),
            "linear_scale": (0.001, 0.006, 0.03, 0.15, 0.7, 3.0),
            "product": (0.0, 0.5, 1.5, 3.0, 6.0, 12.0, math.inf),
            "product_scale": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0),
            "product_firmness": (0.3, 2.0, 30.0),
            "widening": (0.05, 0.15, 0.3, 0.6),
        },
        # A lower charge lets in noise, unless a wide prior asks more of a split or a narrow one shrinks it.
        moves=(
            {"linear": -1},
            {"linear_scale": 1},
            {"widening": 1},
            {"product": -1, "product_scale": 1},
            {"product": -1, "product_scale": -1, "product_firmness": 1},
            {"product": -1},
            {"product_scale": 1},
            {"product_firmness": -1},
        ),
        loosening=None,
        price_of_size=5e-4,
        tuning_work=math.inf,
        tuning_variables=(64, 24),
        first_steps=(Growth.LINEAR, Growth.PRODUCTS, Growth.PRODUCTS),
        trial_steps=(Growth.PRODUCTS, Growth.NONE),
        last_steps=(Growth.NONE, Growth.PRODUCTS, Growth.PRODUCTS, Growth.NONE),
        least_last_steps=4,
    )

    @classmethod
    def of(cls, fold: Fold, limits: OrderLimits, seed: int, budget: Budget) -> Self:
        rng = np.random.default_rng(seed)
        train, valid = Filled.of(fold.train, rng), Filled.of(fold.valid, rng) if fold.valid else None
        closeness = pair_scores(_few_rows(train), budget)
        hubs_first = train.sparse_last(np.argsort(-closeness.clip(0).sum(axis=0), kind="stable"))
        return cls(
            limits=limits,
            order=hubs_first if limits.given is None else limits.given,
            origin="best-connected columns first" if limits.given is None else "order as given",
            penalties=START,
            train=train,
            valid=valid,
            closeness=closeness,
            rng=rng,
        )

    def on(self, fold: Fold) -> Self:
        train, valid = Filled.of(fold.train, self.rng), Filled.of(fold.valid, self.rng) if fold.valid else None
        return replace(self, train=train, valid=valid, is_warming=True)

    def widened(self, more: Sequence[Data], budget: Budget, *, valid_too: bool) -> Self:
        added = [Filled.of(part, self.rng, may_copy=False) for part in more]
        for _ in range(_BURN_IN):
            added = self._redrawn(added, budget)
        joining, valid = ([self.valid], None) if self.valid and valid_too else ([], self.valid)
        return replace(self, train=Filled.pooled([self.train, *joining, *added]), valid=valid)

    def reordered(self, budget: Budget) -> Self:
        """Annealing finds a sparse network's order, where hubs first suits a few hidden causes."""
        if self.limits.given is not None:
            return self
        searching, rows = budget.part(0.5), _few_rows(self.train)
        pairs = pair_scores(rows, searching) if self._has_gaps else self.closeness
        order = annealed_order(families_of(rows, pairs, searching.part(0.7)), rows.reads, self.rng, searching)
        order = self.train.sparse_last(order)
        if budget.expired() or (order == self.order).all():
            return self
        # Where the gaps were drawn anew, the first fit has had more steps than its rival will.
        own = self.fresh(budget, "fitting the first order again") if self._has_gaps else self
        rival = self.fresh(budget, "trying an annealed order", order=order, origin="order annealed")
        return rival.settled(budget) if rival.merit < own.merit else self

    def redrawn(self, budget: Budget) -> Self:
        train, *valid = self._redrawn([self.train, self.valid] if self.valid else [self.train], budget)
        return replace(self, train=train, valid=valid[0] if valid else None)

    def settled(self, budget: Budget, share: float = 1.0) -> Self:
        """Stochastic EM."""
        slowness = 1 / max(1 - self.train.gap_shares.mean(), 1 / _MOST_SLOWNESS)
        fit, budget = self, budget.part(untimed_steps=share * slowness * _FILLING_WORK)
        rounds = _LEAST_ROUNDS + int(_ROUNDS_A_SHARE * slowness * self.train.gap_shares.max()) if self._has_gaps else 0
        for done in range(_CHEAP_ROUNDS * rounds):
            if budget.exhausted() or (done >= rounds and budget.spent > _CHEAP_WORK):
                break
            fit = replace(fit.redrawn(budget), is_warming=done < _WARMING_ROUNDS)
            fit = fit.advanced([Growth.PRODUCTS], budget, f"filling the gaps, round {done + 1}")
        return replace(fit, is_warming=False)

    def work_of_all_pairs(self) -> float:
        parents = np.minimum(np.arange(len(self.order)), self._max_parents)
        pairs, values = float(parents @ parents), float(self.train.cardinalities.mean())
        return work_of(pairs * len(self.train.counts), pairs * values**2, math.ceil(values))

    def describe(self) -> str:
        penalties = self.penalties
        main = f"main effects of prior variance {penalties.linear_scale:g}"
        products = f"interactions of {penalties.product_scale:g}, at a log Bayes factor over {penalties.product:g}"
        return f"{self.origin}; {main}; {products if penalties.product < math.inf else 'no interactions'}"

    @property
    def _has_gaps(self) -> bool:
        return any(part.has_gaps for part in (self.train, self.valid) if part)

    @property
    def _max_parents(self) -> int:
        return int(min(max(_PARENT_WORK / self.train.codes.size, _LEAST_PARENTS), _MOST_PARENTS))

    def _redrawn(self, parts: list[Filled], budget: Budget) -> list[Filled]:
        if budget.expired() or not any(part.has_gaps for part in parts):
            return parts
        conditionals: list[Any] = self.conditionals()
        return [part.redrawn(conditionals, self.rng, budget) if part.has_gaps else part for part in parts]

    def _begun(self, budget: Budget) -> Self:
        constants = (Regression(node, constant(node, self.train.rows)) for node in range(len(self.order)))
        return replace(self, regressions=tuple(constants))

    def step(self, regression: Regression, earlier: np.ndarray, growth: Growth, budget: Budget) -> Regression | None:
        node, varies = regression.node, self.train.cardinalities > 1
        rows = self.train.rows_for(self.order, len(earlier), is_warming=self.is_warming)
        earlier = earlier[varies[earlier] & varies[node]]
        closest = earlier[np.argsort(-self.closeness[node, earlier], kind="stable")[: self._max_parents]]
        if growth is Growth.PRODUCTS and len(closest) > _PARTNERS:
            others = np.random.default_rng([node, regression.steps]).permutation(closest[_PARTNERS // 2 :])
            closest = np.append(closest[: _PARTNERS // 2], others[: _PARTNERS // 2])
        return stepped(regression, rows, closest, self.penalties, growth, budget)

    def _valid_loss(self, regression: Regression) -> float:
        """A gap that was filled in is read as a parent, but is never scored."""
        if not self.valid:
            return 0.0
        return regression.predicted(self.valid.rows).loss(self.valid.rows.counts * ~self.valid.is_gap[regression.node])

    def _conditional(self, regression: Regression) -> SoftmaxConditional:
        return conditional_of(regression.splits, regression.node, self.train.rows)


def _few_rows(filled: Filled) -> Rows:
    """Evenly spread, and so few that all pairs of variables can be scored."""
    step = math.ceil(len(filled.counts) / max(_PAIR_WORK / len(filled.codes) ** 2, _LEAST_PAIR_ROWS))
    return Rows.of(filled.codes[:, ::step], filled.counts[::step], filled.cardinalities)
