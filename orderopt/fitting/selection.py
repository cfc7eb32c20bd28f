"""From training reads to selected terms: a first fit, then the order and the penalties, then a fit to all reads."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from orderopt.fitting.reordering import reordered
from orderopt.learning.bit_columns import BitColumns
from orderopt.learning.dependence import Dependence
from orderopt.learning.selected.fitter import Fitter
from orderopt.learning.selected.regression import START
from orderopt.learning.selected.tuning import ALL_MOVES, LINEAR_MOVES, SPARSE, loosened, tuned
from orderopt.models.moments import MAX_SPINS
from orderopt.models.samples import Samples
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.errors import TooWideError

_SEARCH_ROWS = 2**15
"""The searches see about this many training rows at most. Penalties in standard errors carry over to more."""
_LINEAR_WORK, _RIVAL_WORK, _STRETCH_WORK, _TUNING_WORK, _GROWING_WORK = 7.0, 6.0, 2.5, 12.0, 4.0
"""Roughly seconds, where there is no time limit."""
_MAX_GROWING_STEPS, _LOOSER_STEPS = 8, 3
_NEGLIGIBLE = 2e-5
"""Nats a spin a sample."""
_NATS_A_FEATURE = 2.0
_HELD_OUT = 0.15


class Selection:
    """Holds a usable `fit` from the start, so that it can be stopped at any time."""

    def __init__(
        self,
        train: Samples,
        valid: Samples | None,
        budget: Budget,
        seed: int,
        order: np.ndarray | None = None,
        rivals: Mapping[str, np.ndarray] = {},
        constrain: Callable[[np.ndarray], np.ndarray] = lambda order: order,
    ) -> None:
        """With no `order` it is searched, from `rivals` among others. `constrain` makes an order admissible."""
        if train.n > MAX_SPINS:
            raise TooWideError(f"the samples have {train.n:,} spins, and selecting terms takes at most {MAX_SPINS:,}")
        self._train = train
        self._seen = train if len(train.counts) <= _SEARCH_ROWS else _thinned(train, seed)
        budget.report("measuring the correlations")
        dependence = Dependence.of(self._seen)
        self.fitter = Fitter.of(BitColumns.of(self._seen), BitColumns.of(valid) if valid else None, dependence)
        if order is None:
            columns = np.arange(train.n)
            orders = {"weighted min-fill": dependence.weighted_min_fill(budget.part(0.5)), **rivals}
            orders |= {"hubs first": dependence.hubs_first(), "reversed columns": columns[::-1], "columns": columns}
            self._orders: dict[str, np.ndarray] = {}
            for name, rival in orders.items():
                rival = constrain(rival)
                if not any((rival == other).all() for other in self._orders.values()):
                    self._orders[f"order from {name}"] = rival
        else:
            self._orders = {"order as given": order}
        self._origin = next(iter(self._orders))
        self.fit = self.fitter.fresh(self._orders[self._origin], START, budget)

    def search_order(self, budget: Budget, whole_orders_only: bool = False) -> None:
        """Whole orders are fitted alike and compared, and then stretches of the best are rearranged."""
        fitter, linear = self.fitter, self.fit.penalties._replace(product=math.inf)
        if budget.exhausted():
            return
        part = budget.part(0.4, untimed_steps=_LINEAR_WORK * STEPS_PER_SECOND)
        plain = fitter.advanced(replace(self.fit, penalties=linear), 2, part, "choosing penalties")
        penalties = tuned(fitter, plain, LINEAR_MOVES, part).penalties._replace(product=START.product)
        part, fits = budget.part(0.7, untimed_steps=_RIVAL_WORK * STEPS_PER_SECOND), {}
        for name, order in self._orders.items():
            if not part.exhausted():
                fits[name] = self.fitter.fresh(order, penalties, part)
        if fits and part.expired():
            fits.popitem()  # It was cut short.
        if fits:
            self._origin = min(fits, key=lambda name: fits[name].objective + fits[name].valid_loss)
            self.fit = fits[self._origin]
        if len(self._orders) > 1 and not whole_orders_only:
            self.fit = reordered(
                fitter,
                self.fit,
                list(self._orders.values())[::-1],
                budget.part(1, untimed_steps=_STRETCH_WORK * STEPS_PER_SECOND),
            )

    def try_sparse(self, budget: Budget) -> None:
        trial = self.fitter.advanced(replace(self.fit, penalties=SPARSE), 2, budget, "choosing penalties")
        self.fit = min(self.fit, trial, key=lambda fit: fit.valid_loss)

    def tune(self, budget: Budget) -> None:
        self.fit = tuned(
            self.fitter, self.fit, ALL_MOVES, budget.part(1, untimed_steps=_TUNING_WORK * STEPS_PER_SECOND)
        )

    def see_all_training_reads(self, budget: Budget) -> None:
        """Where the searches saw only some. So many reads may afford lower thresholds, which bias the moments less."""
        if self._seen is self._train:
            return
        self.refit(self._train, budget.part(0.5))
        start = replace(self.fit, penalties=loosened(self.fit.penalties))
        trial = self.fitter.advanced(start, _LOOSER_STEPS, budget, "trying lower thresholds")
        if (
            valid := self.fitter.valid
        ) and trial.valid_loss - self.fit.valid_loss < _NEGLIGIBLE * valid.reads * self._train.n:
            self.fit = trial

    def refit(self, samples: Samples, budget: Budget) -> None:
        """Go on with these reads. The terms that they can support come in, step by step."""
        self.fitter, self._seen = replace(self.fitter, train=BitColumns.of(samples)), samples
        part = budget.part(1, untimed_steps=_GROWING_WORK * STEPS_PER_SECOND)
        for step in range(_MAX_GROWING_STEPS):
            if step < 2 or not part.exhausted():
                self.fit = self.fitter.advanced(self.fit, 1, part, f"fitting {samples.reads:,} reads, pass {step + 1}")

    def handicap(self) -> float:
        """Generously, the nats a sample that the fit loses by not having seen all the training reads yet."""
        features = sum(len(regression.weights) for regression in self.fit.regressions)
        return _NATS_A_FEATURE * features * (1 / self._seen.reads - 1 / self._train.reads)

    def describe(self) -> str:
        linear, linear_ridge, product, product_ridge = self.fit.penalties
        products = f"products over {product:g}σ, ridge {product_ridge:g}" if product < math.inf else "no products"
        return f"{self._origin}; spins over {linear:g}σ, ridge {linear_ridge:g}; {products}"


def _thinned(samples: Samples, seed: int) -> Samples:
    return samples.split(1 - _SEARCH_ROWS / max(samples.reads, len(samples.counts)), seed)[0]


def best_order(
    samples: Samples,
    rivals: Mapping[str, np.ndarray],
    constrain: Callable[[np.ndarray], np.ndarray],
    budget: Budget,
    seed: int,
    whole_orders_only: bool,
) -> np.ndarray:
    """The sampling order in which selected terms fit best, at any width."""
    train, valid = samples.split(_HELD_OUT, seed) if samples.reads * _HELD_OUT >= 5 else (samples, None)
    selection = Selection(train.distinct(), valid, budget.part(0.4), seed, None, rivals, constrain)
    selection.search_order(budget, whole_orders_only)
    return selection.fit.order
