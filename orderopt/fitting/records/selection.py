"""From records to softmax conditionals: a first fit, then the order and the penalties, then a fit to all reads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals.softmax import SoftmaxConditional
from orderopt.core.data import Data
from orderopt.fitting.learning.softmax.families import annealed_order, families_of, pair_scores
from orderopt.fitting.learning.softmax.fitter import Fit, Fitter, HeldOut
from orderopt.fitting.learning.softmax.prior import START, Penalties
from orderopt.fitting.learning.softmax.regression import Growth
from orderopt.fitting.learning.softmax.rows import Rows
from orderopt.fitting.learning.softmax.tuning import tune
from orderopt.fitting.records.filling import Filled
from orderopt.fitting.records.parts import Fold, Parts
from orderopt.fitting.task import unfinished_variables
from orderopt.support.budget import STEPS_PER_SECOND, Budget

# The constants and the shares of time in this file are judgements, which trade time for small gains in the fit.
# `python -m evaluation.records` measures what they give together.
_FIRST_STEPS = (Growth.LINEAR, Growth.PRODUCTS, Growth.PRODUCTS)
_TRIAL_STEPS = (Growth.PRODUCTS, Growth.NONE)
_LAST_STEPS = (Growth.NONE, Growth.PRODUCTS, Growth.PRODUCTS, Growth.NONE)
_FILLING_WORK = 6 * STEPS_PER_SECOND
_LEAST_TUNING_WORK, _MOST_TUNING_WORK, _TUNING_EFFORT = 5 * STEPS_PER_SECOND, 25 * STEPS_PER_SECOND, 16
"""What those stages may spend with no time limit. Tuning gets the work of so many first fits, within bounds."""
_ALL_PAIRS_SECONDS = 2.0
"""Every pair of parents is tried only where that takes less."""
_PAIR_WORK, _LEAST_PAIR_ROWS = 2e9, 256
"""Variables squared times the rows on which their dependence is measured."""
_LEAST_ROUNDS, _ROUNDS_A_SHARE = 2, 25
"""Of drawing the gaps and fitting in turn. The greater the share of gaps, the less each round gains."""
_CHEAP_ROUNDS, _CHEAP_WORK = 3, 0.3 * STEPS_PER_SECOND
"""Up to so many times as many rounds are made while they have cost less than this."""
_BURN_IN = 3
"""Passes over gaps that the model has not filled yet."""
_LEAST_GAIN = 1.0
"""Nats over all validation reads."""
_PRICE_OF_SIZE = 5e-4
"""A model with twice the splits is slower at every answer, so it must also gain this share of the loss."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Selected:
    conditionals: list[SoftmaxConditional]
    """The final model, in sampling order."""
    candidate: Callable[[], list[SoftmaxConditional]]
    """The model before it saw the validation reads."""
    candidate_reads: float
    reads: Fold
    about: str
    refitted: bool
    shortfalls: tuple[str, ...]


def select(records: Data, valid: Data | None, order: np.ndarray | None, seed: int, budget: Budget) -> Selected:
    """With no `order` it is searched. A first fit comes first, so that there is a model whenever it is stopped."""
    rng = np.random.default_rng(seed)
    parts = Parts.of(records, valid, rng)
    search = _Search(parts.folds[0], order, rng, budget)
    search.settle_gaps(budget.part(0.25))
    if order is None:
        search.try_annealed_order(budget.part(0.3))
    search.add_folds(parts.folds[1:], budget.part(0.2))
    search.try_all_pairs(budget.part(0.15))
    # The last fit takes as long as a few trials do, on however many more rows.
    growth = parts.whole.train.reads / parts.folds[0].train.reads if parts.rest else 1
    search.tune(budget.part(0.6 / math.sqrt(growth)))

    first = search.runs[0]
    final, refitted = search.fitted_to_all(parts.rest, budget)
    shortfalls = unfinished_variables(search.unfinished, len(records.labels))
    if growth > 1 and not refitted:
        seen, given = parts.folds[0].train.reads, parts.whole.train.reads
        shortfalls += (f"it rests on {seen:,.0f} of the {given:,.0f} training reads",)
    return Selected(
        conditionals=final.conditionals(first.fitter.rows),
        candidate=first.conditionals,
        candidate_reads=parts.folds[0].train.reads,
        reads=parts.whole,
        about=search.describe(),
        refitted=refitted and parts.whole.valid is not None,
        shortfalls=shortfalls,
    )


class _Run(NamedTuple):
    """One fold's rows and fit."""

    train: Filled
    valid: Filled | None
    fitter: Fitter
    held_out: HeldOut | None
    fit: Fit

    @classmethod
    def of(cls, train: Filled, valid: Filled | None, closeness: np.ndarray, fit: Fit) -> "_Run":
        held_out = None if valid is None else HeldOut(valid.rows(), ~valid.is_gap)
        return cls(train, valid, Fitter.of(train.rows(), closeness), held_out, fit)

    def conditionals(self) -> list[SoftmaxConditional]:
        return self.fit.conditionals(self.fitter.rows)

    def advanced(self, penalties: Penalties, growths: Sequence[Growth], budget: Budget, doing: str) -> "_Run":
        return self._replace(fit=self.fitter.advanced(replace(self.fit, penalties=penalties), growths, budget, doing))

    def afresh(self, order: np.ndarray, budget: Budget, doing: str) -> "_Run":
        start = self._replace(fit=Fit.independent(self.fitter.rows, order, START))
        return start.advanced(START, _FIRST_STEPS, budget, doing)

    def redrawn(self, rng: np.random.Generator, budget: Budget) -> "_Run":
        parts = [part for part in (self.train, self.valid) if part and part.is_gap.any()]
        if not parts or budget.expired():
            return self
        conditionals = self.conditionals()
        for part in parts:
            part.redraw(conditionals, rng, budget)
        return _Run.of(self.train, self.valid, self.fitter.closeness, self.fit)

    def loss(self, budget: Budget) -> float:
        if self.fit.unfinished:
            return math.inf
        return self.held_out.loss(self.fit, budget) if self.held_out else 0.0


class _Search:
    def __init__(self, fold: Fold, order: np.ndarray | None, rng: np.random.Generator, budget: Budget) -> None:
        self._rng = rng
        train, valid = self._filled(fold)
        self._closeness = pair_scores(_few_rows(train), budget.part(0.4))
        self._origin = "order from hubs first" if order is None else "order as given"
        if order is None:
            order = np.argsort(-self._closeness.clip(0).sum(axis=0), kind="stable")
        start = _Run.of(train, valid, self._closeness, Fit.independent(train.rows(), order, START))
        self.runs = [start.advanced(START, _FIRST_STEPS, budget, "selecting terms")]
        self._first_work = budget.spent
        self.unfinished = self.runs[0].fit.unfinished
        """Of the first fit. Every later stage only improves on a model that is whole."""
        self._has_gaps = any(part.is_gap.any() for part in (train, valid) if part)

    def settle_gaps(self, budget: Budget) -> None:
        self.runs = [self._settled(run, budget.part(untimed_steps=_FILLING_WORK)) for run in self.runs]

    def try_annealed_order(self, budget: Budget) -> None:
        """It finds a sparse network's order, where hubs first suits a few hidden causes. The evidence decides."""
        if budget.expired():
            return
        (run,), searching = self.runs, budget.part(0.5)
        rows = _few_rows(run.train)
        pairs = pair_scores(rows, searching) if self._has_gaps else self._closeness
        order = annealed_order(families_of(rows, pairs, searching.part(0.7)), rows.reads, self._rng, searching)
        if budget.expired() or (order == run.fit.order).all():
            return
        # Where the gaps were drawn anew, the first fit has had more steps than its rival will.
        own = run.afresh(run.fit.order, budget, "searching the order") if self._has_gaps else run
        rival = run.afresh(order, budget, "searching the order")
        if rival.fit.objective + rival.loss(budget) < own.fit.objective + own.loss(budget):
            self.runs, self._origin, self.unfinished = [rival], "order annealed", 0
            self.settle_gaps(budget)

    def add_folds(self, folds: Sequence[Fold], budget: Budget) -> None:
        first = self.runs[0].fit
        for fold in folds:
            run = _Run.of(*self._filled(fold), self._closeness, first).afresh(first.order, budget, "fitting more folds")
            if run.fit.unfinished:
                return
            self.runs.append(self._settled(run, budget.part(untimed_steps=_FILLING_WORK / len(folds))))

    def try_all_pairs(self, budget: Budget) -> None:
        if self.runs[0].fitter.work_of_all_pairs() * len(self.runs) < _ALL_PAIRS_SECONDS:
            self._try(START, (Growth.ALL_PAIRS, Growth.NONE), self._loss(budget), budget)

    def tune(self, budget: Budget) -> None:
        if self.runs[0].held_out is None:
            return
        loss = self._loss(budget)

        def is_better(penalties: Penalties) -> bool:
            nonlocal loss
            before, loss = loss, self._try(penalties, _TRIAL_STEPS, loss, budget)
            return loss < before

        work = np.clip(_TUNING_EFFORT * self._first_work, _LEAST_TUNING_WORK, _MOST_TUNING_WORK)
        tune(START, is_better, budget.part(untimed_steps=work))

    def fitted_to_all(self, rest: Sequence[Data], budget: Budget) -> tuple[Fit, bool]:
        """And whether every conditional saw all the reads."""
        first, has_seen_all = self.runs[0], False
        if budget.expired():
            return first.fit, False
        more = [Filled.of(part, self._rng, may_copy=False) for part in rest]
        if any(part.is_gap.any() for part in more):
            conditionals = first.conditionals()
            for part in more * _BURN_IN:
                part.redraw(conditionals, self._rng, budget)
        if budget.expired():
            return first.fit, False
        run = _Run.of(
            Filled.pooled([*filter(None, (first.train, first.valid)), *more]), None, self._closeness, first.fit
        )
        for growth in _LAST_STEPS:
            run = run.redrawn(self._rng, budget.part(0.3))
            run = run.advanced(run.fit.penalties, [growth], budget, "fitting all reads")
            if run.fit.unfinished:
                break
            has_seen_all = True
        else:
            self.unfinished = 0
        return run.fit, has_seen_all

    def describe(self) -> str:
        penalties = self.runs[0].fit.penalties
        singles = f"single variables over {penalties.linear:g} nats, scale {penalties.linear_scale:g}"
        products = f"products over {penalties.product:g} nats, scale {penalties.product_scale:g}"
        return f"{self._origin}; {singles}; {products if penalties.product < math.inf else 'no products'}"

    def _filled(self, fold: Fold) -> tuple[Filled, Filled | None]:
        return Filled.of(fold.train, self._rng), Filled.of(fold.valid, self._rng) if fold.valid else None

    def _settled(self, run: _Run, budget: Budget) -> _Run:
        """Stochastic EM: draw the gaps from the model, and fit it to the rows so filled."""
        rounds = _LEAST_ROUNDS + int(_ROUNDS_A_SHARE * run.train.is_gap.mean()) if self._has_gaps else 0
        for done in range(_CHEAP_ROUNDS * rounds):
            if budget.exhausted() or (done >= rounds and budget.spent > _CHEAP_WORK):
                break
            run = run.redrawn(self._rng, budget).advanced(START, [Growth.PRODUCTS], budget, "filling the gaps")
        return run

    def _loss(self, budget: Budget) -> float:
        return sum(run.loss(budget) for run in self.runs)

    def _try(self, penalties: Penalties, growths: Sequence[Growth], loss: float, budget: Budget) -> float:
        """Keep the trial if it beats `loss`, and return the loss of whichever is kept."""
        trials = [run.advanced(penalties, growths, budget, "choosing penalties") for run in self.runs]
        trial_loss = sum(trial.loss(budget) for trial in trials)
        doublings = max(0.0, math.log2(sum(run.fit.size for run in trials) / sum(run.fit.size for run in self.runs)))
        # With no validation rows, the evidence of each split is all that there is to go by.
        least_gain = _LEAST_GAIN + _PRICE_OF_SIZE * doublings * loss if trials[0].held_out else -_LEAST_GAIN
        if not trial_loss < loss - least_gain:
            return loss
        self.runs = trials
        return trial_loss


def _few_rows(filled: Filled) -> Rows:
    """Evenly spread, and so few that all pairs of variables can be scored."""
    step = math.ceil(len(filled.counts) / max(_PAIR_WORK / len(filled.codes) ** 2, _LEAST_PAIR_ROWS))
    return Rows.of(filled.codes[:, ::step], filled.counts[::step], filled.cardinalities)
