"""From training reads to selected terms: a first fit, then the order and the penalties, then a fit to all reads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from orderopt.learning.bit_columns import BitColumns
from orderopt.learning.dependence import Dependence
from orderopt.learning.effort import Effort
from orderopt.learning.selected.fitter import Fit, Fitter
from orderopt.learning.selected.regression import Penalties
from orderopt.learning.selected.reordering import reordered
from orderopt.learning.selected.tuning import ALL_MOVES, LINEAR_MOVES, START, tuned
from orderopt.models.moments import MAX_SPINS
from orderopt.models.samples import Samples
from orderopt.support.errors import TooWideError

_SEARCH_ROWS = 2**15
"""The searches see about this many training rows at most. Penalties in standard errors carry over to more."""
_LINEAR_WORK, _RIVAL_WORK, _STRETCH_WORK, _TUNING_WORK, _GROWING_WORK = 3.0, 5.0, 3.0, 12.0, 10.0
"""Roughly seconds, where there is no time limit."""
_MAX_GROWING_STEPS = 8


class Selection:
    """Holds a usable `fit` from the start, so that it can be stopped at any time."""

    def __init__(
        self,
        train: Samples,
        valid: Samples | None,
        effort: Effort,
        seed: int,
        order: np.ndarray | None = None,
        rivals: Sequence[np.ndarray] = (),
        constrain: Callable[[np.ndarray], np.ndarray] = lambda order: order,
    ) -> None:
        """With no `order` it is searched, from `rivals` among others. `constrain` makes an order admissible."""
        if train.n > MAX_SPINS:
            raise TooWideError(f"the samples have {train.n:,} spins, and selecting terms takes at most {MAX_SPINS:,}")
        self._train = train
        self._seen = train if len(train.counts) <= _SEARCH_ROWS else _thinned(train, seed)
        effort.report("measuring the correlations")
        dependence = Dependence.of(self._seen)
        self.fitter = Fitter.of(BitColumns.of(self._seen), BitColumns.of(valid) if valid else None, dependence)
        self._orders = [order] if order is not None else []
        if order is None:
            columns = np.arange(train.n)
            found = (
                dependence.weighted_min_fill(effort.part(0.5)),
                *rivals,
                dependence.hubs_first(),
                columns[::-1],
                columns,
            )
            self._orders = list({order.tobytes(): order for order in map(constrain, found)}.values())
        self.fit = self._first_fit(self._orders[0], START, effort)

    def search_order(self, effort: Effort) -> None:
        fitter, linear = self.fitter, _without_products(self.fit.penalties)
        if effort.exhausted():
            return
        part = effort.part(0.25, _LINEAR_WORK)
        plain = fitter.advanced(replace(self.fit, penalties=linear), 3, part, "choosing penalties")
        penalties = tuned(fitter, plain, LINEAR_MOVES, part).penalties._replace(product=START.product)
        part = effort.part(0.7, _RIVAL_WORK)
        fits = [self._first_fit(self._orders[0], penalties, part)]
        for order in self._orders[1:]:
            if not part.exhausted():
                fits.append(self._first_fit(order, penalties, part))
        best = min(fits, key=lambda fit: fit.objective + fit.valid_loss)
        if best.objective < math.inf and (
            len(fits) > 1 or best.valid_loss <= self.fit.valid_loss or not part.expired()
        ):
            self.fit = best
        if len(self._orders) > 1:
            self.fit = reordered(fitter, self.fit, self._orders[::-1], effort.part(1, _STRETCH_WORK))

    def tune(self, effort: Effort) -> None:
        self.fit = tuned(self.fitter, self.fit, ALL_MOVES, effort.part(1, _TUNING_WORK))

    def see_all_training_reads(self, effort: Effort) -> None:
        if self._seen is not self._train:
            self.refit(self._train, effort)

    def refit(self, samples: Samples, effort: Effort) -> None:
        """Go on with these reads. The terms that they can support come in, step by step."""
        self.fitter, self._seen = replace(self.fitter, train=BitColumns.of(samples)), samples
        part = effort.part(
            1, _GROWING_WORK * (1 if len(samples.counts) > _SEARCH_ROWS and samples is self._train else 0.4)
        )
        for step in range(_MAX_GROWING_STEPS):
            if step < 2 or not part.exhausted():
                self.fit = self.fitter.advanced(self.fit, 1, part, f"fitting {samples.reads:,} reads, pass {step + 1}")

    def _first_fit(self, order: np.ndarray, penalties: Penalties, effort: Effort) -> Fit:
        """Weak penalties come first: a strong ridge would hold back the large weights that it is meant to spare."""
        weak = _without_products(penalties)._replace(linear_ridge=min(penalties.linear_ridge, START.linear_ridge))
        fit = self.fitter.advanced(self.fitter.independent(order, weak), 2, effort, "fitting single spins")
        return self.fitter.advanced(replace(fit, penalties=penalties), 4, effort, "selecting terms", all_pairs=True)


def _without_products(penalties: Penalties) -> Penalties:
    return penalties._replace(product=math.inf)


def _thinned(samples: Samples, seed: int) -> Samples:
    return samples.split(1 - _SEARCH_ROWS / max(samples.reads, len(samples.counts)), seed)[0]
