"""From training reads to selected terms: a first fit, then the order and the penalties, then a fit to all reads."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from orderopt.core.data import Data
from orderopt.fitting.learning.bit_columns import BitColumns
from orderopt.fitting.learning.dependence import Dependence
from orderopt.fitting.learning.selected.fitter import Fit, Fitter
from orderopt.fitting.learning.selected.penalties import START, Penalties
from orderopt.fitting.learning.selected.tuning import ALL_MOVES, LINEAR_MOVES, SPARSE, loosened, tuned
from orderopt.fitting.reordering import reordered
from orderopt.fitting.task import unfinished_variables
from orderopt.support.budget import STEPS_PER_SECOND, Budget

# The constants and the shares of time in this file are judgements, which trade time for small gains in the fit.
# `python -m evaluation.density` measures what they give together.
_SEARCH_ROWS = 2**15
"""The searches see about this many training rows at most. Penalties in standard errors carry over to more."""
_LINEAR_WORK = 7 * STEPS_PER_SECOND
_RIVAL_WORK = 6 * STEPS_PER_SECOND
_STRETCH_WORK = 2.5 * STEPS_PER_SECOND
_TUNING_WORK = 12 * STEPS_PER_SECOND
_GROWING_WORK = 4 * STEPS_PER_SECOND
"""What each stage may spend where there is no time limit."""
_TRIAL_STEPS, _LOOSER_STEPS = 2, 3
"""Newton steps under other penalties. Looser ones let in many features, and take longer to settle."""
_LEAST_PASSES, _MOST_PASSES = 2, 8
"""Over more reads than the fit has seen."""
_NEGLIGIBLE = 2e-5
"""Nats a spin a sample."""
_NATS_A_FEATURE = 2.0
"""Four times Akaike's half a nat, which errs on the side of going on with selected terms."""
_HELD_OUT, _FEWEST_HELD_OUT = 0.15, 5
"""The share of the reads that judge an order, if that makes at least so many."""

Constraint = Callable[[np.ndarray], np.ndarray]
"""Makes a sampling order admissible."""


class Selection:
    """Holds a usable `fit` from the start, so that it can be stopped at any time."""

    def __init__(
        self,
        train: Data,
        valid: Data | None,
        budget: Budget,
        *,
        seed: int,
        rivals: Mapping[str, np.ndarray],
        order: np.ndarray | None = None,
        constrain: Constraint = lambda order: order,
    ) -> None:
        """With no `order` it is searched, from `rivals` among others."""
        self._train = train
        self._seen = train if len(train.counts) <= _SEARCH_ROWS else _thinned(train, seed)
        budget.report("measuring the correlations")
        preparing = budget.part(0.5)
        dependence = Dependence.of(self._seen, preparing)
        self.fitter = Fitter.of(BitColumns.of(self._seen), BitColumns.of(valid) if valid else None, dependence)
        if order is None:
            self._orders = _candidate_orders(dependence, rivals, constrain, preparing)
        else:
            self._orders = {"order as given": order}
        self._origin = next(iter(self._orders))
        self.fit = self.fitter.fresh(self._orders[self._origin], START, budget)
        self._unfinished = self.fit.unfinished
        """Of the first fit. Every later stage only improves on a model that is whole."""

    def finish_first_fit(self, budget: Budget) -> None:
        """Where it was cut short, nothing else is worth the time."""
        if self._unfinished and not budget.expired():
            self.fit = self.fitter.with_products(self.fit, START, budget)
            self._unfinished = self.fit.unfinished

    def search_order(self, budget: Budget, *, whole_orders_only: bool = False) -> None:
        """Whole orders are fitted alike and compared, and then stretches of the best are rearranged."""
        if budget.exhausted():
            return
        penalties = self._linear_penalties(budget.part(0.4, untimed_steps=_LINEAR_WORK))
        comparing = budget.part(0.7, untimed_steps=_RIVAL_WORK)
        fits: dict[str, Fit] = {}
        for name, order in self._orders.items():
            if not comparing.exhausted():
                fit = self.fitter.fresh(order, penalties, comparing)
                if not fit.unfinished:
                    fits[name] = fit
        if fits:
            self._origin = min(fits, key=lambda name: fits[name].objective + fits[name].valid_loss)
            self.fit = fits[self._origin]
        if len(self._orders) > 1 and not whole_orders_only:
            rivals = list(self._orders.values())[::-1]
            self.fit = reordered(self.fitter, self.fit, rivals, budget.part(untimed_steps=_STRETCH_WORK))

    def _linear_penalties(self, budget: Budget) -> Penalties:
        """Those of single spins are tuned with no products, which is far quicker."""
        start = replace(self.fit, penalties=self.fit.penalties._replace(product=math.inf))
        plain = self.fitter.advanced(start, _TRIAL_STEPS, budget, "choosing penalties")
        return tuned(self.fitter, plain, LINEAR_MOVES, budget).penalties._replace(product=START.product)

    def try_sparse(self, budget: Budget) -> None:
        trial = self.fitter.advanced(replace(self.fit, penalties=SPARSE), _TRIAL_STEPS, budget, "choosing penalties")
        self.fit = min(self.fit, trial, key=lambda fit: fit.valid_loss)

    def tune(self, budget: Budget) -> None:
        self.fit = tuned(self.fitter, self.fit, ALL_MOVES, budget.part(untimed_steps=_TUNING_WORK))

    def see_all_training_reads(self, budget: Budget) -> None:
        """Where the searches saw only some. So many reads may afford lower thresholds, which bias the moments less."""
        if self._seen is self._train or budget.expired() or not self.refit(self._train, budget.part(0.5)):
            return
        start = replace(self.fit, penalties=loosened(self.fit.penalties))
        trial = self.fitter.advanced(start, _LOOSER_STEPS, budget, "trying lower thresholds")
        valid = self.fitter.valid
        if valid and trial.valid_loss - self.fit.valid_loss < _NEGLIGIBLE * valid.reads * self._train.n:
            self.fit = trial

    def refit(self, samples: Data, budget: Budget) -> bool:
        """Go on with these reads, and say whether every conditional saw them. The terms that they support come in."""
        self.fitter = replace(self.fitter, train=BitColumns.of(samples))
        part = budget.part(untimed_steps=_GROWING_WORK)
        for done in range(_MOST_PASSES):
            if done >= _LEAST_PASSES and part.exhausted():
                break
            self.fit = self.fitter.advanced(self.fit, 1, part, f"fitting {samples.reads:,} reads, pass {done + 1}")
            if self.fit.unfinished:
                break
            self._seen = samples
        return self._seen is samples

    def shortfalls(self) -> tuple[str, ...]:
        """What the time did not suffice for."""
        unfinished = unfinished_variables(self._unfinished, self._train.n)
        if self._seen.reads < self._train.reads:
            return *unfinished, f"it rests on {self._seen.reads:,} of the {self._train.reads:,} training reads"
        return unfinished

    def handicap(self) -> float:
        """Generously, the nats a sample that the fit loses by not having seen all the training reads yet."""
        features = sum(len(regression.weights) for regression in self.fit.regressions)
        return _NATS_A_FEATURE * features * (1 / self._seen.reads - 1 / self._train.reads)

    def describe(self) -> str:
        penalties = self.fit.penalties
        spins = f"spins over {penalties.linear:g}σ, ridge {penalties.linear_ridge:g}"
        products = f"products over {penalties.product:g}σ, ridge {penalties.product_ridge:g}"
        return f"{self._origin}; {spins}; {products if penalties.product < math.inf else 'no products'}"


def _candidate_orders(
    dependence: Dependence, rivals: Mapping[str, np.ndarray], constrain: Constraint, budget: Budget
) -> dict[str, np.ndarray]:
    """Distinct admissible orders, by the words that a report has for them. The likeliest winner is first."""
    columns = np.arange(len(dependence.correlations))
    named = {} if dependence.precision is None else {"weighted min-fill": dependence.weighted_min_fill(budget)}
    named |= {**rivals, "hubs first": dependence.hubs_first(), "reversed columns": columns[::-1], "columns": columns}
    orders: dict[str, np.ndarray] = {}
    for name, order in named.items():
        admissible = constrain(order)
        if not any((admissible == other).all() for other in orders.values()):
            orders[f"order from {name}"] = admissible
    return orders


def _thinned(samples: Data, seed: int) -> Data:
    return samples.split(1 - _SEARCH_ROWS / max(samples.reads, len(samples.counts)), seed)[0]


def best_order(
    samples: Data,
    budget: Budget,
    *,
    seed: int,
    rivals: Mapping[str, np.ndarray],
    constrain: Constraint,
    whole_orders_only: bool,
) -> np.ndarray:
    """The sampling order in which selected terms fit best, at any width."""
    has_enough = samples.reads * _HELD_OUT >= _FEWEST_HELD_OUT
    train, valid = samples.split(_HELD_OUT, seed) if has_enough else (samples, None)
    selection = Selection(train.distinct(), valid, budget.part(0.4), seed=seed, rivals=rivals, constrain=constrain)
    selection.search_order(budget, whole_orders_only=whole_orders_only)
    return selection.fit.order
