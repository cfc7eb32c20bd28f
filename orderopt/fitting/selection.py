"""From reads to selected terms: a first fit, then the order and the penalties, then a fit to all reads.

The shares of time in this file are judgements. They leave each later stage, and above all the last, some of a limit.
"""

import math
from dataclasses import replace

import numpy as np

from orderopt.core.data import Data, pooled
from orderopt.fitting.learning.interface import Fold, Growth, OrderFit, OrderLimits
from orderopt.fitting.learning.selected.fitter import LogisticFit
from orderopt.fitting.learning.softmax.fitter import SoftmaxFit
from orderopt.fitting.learning.tuning import LEAST_GAIN, better_of, moved, tuned
from orderopt.fitting.task import unfinished_variables
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_MORE_FOLDS = 4
"""Derived: with a fifth of the reads held out, each read is then held out once."""
_ALL_PAIRS_SECONDS = 2.0
"""Every pair of parents is tried only where that takes less."""
_GROWING_WORK = 4 * STEPS_PER_SECOND
"""What a refit may spend with no time limit, once it has taken its least steps."""
_LOOSER_STEPS = [Growth.PRODUCTS] * 3
"""Looser penalties let in many terms, and take longer to settle than a usual trial."""
_NEGLIGIBLE = 2e-5
"""Nats a variable a read."""
_HELD_OUT, _FEWEST_HELD_OUT = 0.15, 5
"""The share of the reads that judge an order alone, if that makes at least so many."""


class Selection:
    """Holds a usable `fit` from the start, so that it can be stopped at any time."""

    def __init__(self, reads: Fold, limits: OrderLimits, seed: int, budget: Budget) -> None:
        kind: type[OrderFit] = LogisticFit if reads.train.is_packed else SoftmaxFit
        self._reads, self._seed, self._schedule = reads, seed, kind.schedule
        train, self._unseen_train = _thinned(reads.train, kind.schedule.search_rows, seed)
        valid, self._unseen_valid = _thinned(reads.valid, kind.schedule.valid_rows, seed) if reads.valid else (None, [])
        self.fit = kind.of(Fold(train, valid), limits, seed, budget.part(0.5)).fresh(budget, "selecting terms")
        self.seen_reads = train.reads
        """The training reads that `fit` rests on."""
        self._unfinished = self.fit.unfinished
        """Of the first fit. Every later stage only improves on a model that is whole."""

    def improve(self, budget: Budget) -> None:
        """Where the first fit was cut short, nothing else is worth the time until it is whole."""
        if self._unfinished and not budget.expired():
            self.fit = self.fit.advanced(self._schedule.first_steps, budget, "finishing the first fit")
            self._unfinished = self.fit.unfinished
        self.fit = self.fit.settled(budget.part(0.25))
        self.search_order(budget.part(0.3))
        self._tune(budget)
        self._see_all_training_reads(budget.part(0.6))

    def search_order(self, budget: Budget) -> None:
        if not budget.exhausted():
            self.fit = self.fit.reordered(budget)

    def refit(self, budget: Budget, *, valid_too: bool = True) -> bool:
        """Go on with all the reads, and say whether every conditional saw them. The terms that they support come in."""
        more = self._unseen_train + self._unseen_valid * valid_too
        self.fit = self.fit.widened(more, budget, valid_too=valid_too)
        self._unseen_train, has_seen_all = [], False
        budget, doing = budget.part(untimed_steps=_GROWING_WORK), "all reads" if valid_too else "all training reads"
        for done, growth in enumerate(self._schedule.last_steps):
            if done >= self._schedule.least_last_steps and budget.exhausted():
                break
            redrawn = self.fit.redrawn(budget.part(0.3))
            self.fit = redrawn.advanced([growth], budget, f"fitting {doing}, pass {done + 1}")
            if self.fit.unfinished:
                break
            has_seen_all, self.seen_reads = True, self._reads.train.reads
        return has_seen_all

    def shortfalls(self) -> tuple[str, ...]:
        """What the time did not suffice for."""
        train = self._reads.train
        unfinished = unfinished_variables(self._unfinished, train.n)
        if self.seen_reads < train.reads:
            return *unfinished, f"it rests on {self.seen_reads:,} of the {train.reads:,} training reads"
        return unfinished

    def _tune(self, budget: Budget) -> None:
        schedule, has_valid = self._schedule, self._reads.valid is not None
        fits = [self.fit, *self._more_fits(budget.part(0.2))]
        if self.fit.work_of_all_pairs() * len(fits) < _ALL_PAIRS_SECONDS:
            # With no validation reads, the evidence for each term is all that there is to go by.
            steps, gain = (Growth.ALL_PAIRS, Growth.NONE), LEAST_GAIN if has_valid else -LEAST_GAIN
            fits = better_of(fits, schedule.start, steps, budget.part(0.15), "trying all pairs", gain)
        if has_valid:
            # The last fit takes as long as a few trials do, on however many more rows.
            share = 0.55 * math.sqrt(self.seen_reads / self._reads.train.reads)
            tuning = budget.part(share, untimed_steps=schedule.tuning_work)
            most, few = schedule.tuning_variables
            if len(self.fit.order) <= most:
                self.fit = tuned(fits, schedule.moves, tuning, "choosing penalties")[0]
                return
            focus = self.fit.order[np.linspace(1, len(self.fit.order) - 1, few).astype(int)].tolist()
            focused = [replace(fit, focus=focus) for fit in fits]
            best = tuned(focused, schedule.moves, tuning.part(0.6), "choosing penalties")
            self.fit = better_of(fits, best[0].penalties, schedule.trial_steps, tuning, "trying those penalties")[0]
        else:
            self.fit = fits[0].advanced(schedule.last_steps, budget, "fitting all reads")

    def _more_fits(self, budget: Budget) -> list[OrderFit]:
        """On further folds, where the validation reads are few."""
        folds = [] if self._unseen_train else _more_folds(self._reads, self._schedule.ample_valid_reads, self._seed)
        fits = []
        for number, fold in enumerate(folds, 2):
            fit = self.fit.on(fold).fresh(budget, f"fitting fold {number}")
            if fit.unfinished:
                break
            fits.append(fit.settled(budget, share=1 / len(folds)))
        return fits

    def _see_all_training_reads(self, budget: Budget) -> None:
        """Where the searches saw only some. So many reads may afford lower thresholds, which bias the moments less."""
        loosening, valid = self._schedule.loosening, self._reads.valid
        if not (loosening and valid and self._unseen_train) or budget.expired():
            return
        if self.refit(budget.part(0.5), valid_too=False):
            looser, gain = moved(self.fit, loosening), -_NEGLIGIBLE * valid.reads * valid.n
            (self.fit,) = better_of([self.fit], looser, _LOOSER_STEPS, budget, "trying lower thresholds", gain)


def _thinned(data: Data, rows: float, seed: int) -> tuple[Data, list[Data]]:
    """About that many rows, and the rest if there is any."""
    if len(data.counts) <= rows:
        return data, []
    kept, rest = data.split(1 - rows / max(data.reads, len(data.counts)), seed)
    return kept, [rest] if rest else []


def _more_folds(first: Fold, ample_reads: int, seed: int) -> list[Fold]:
    """Until that many reads are held out in all. No two folds hold out the same one."""
    if first.valid is None or first.valid.reads >= ample_reads:
        return []
    train, folds, held_out = first.train.in_reads(), [], first.valid.reads
    # A weight of several reads stands for that many draws.
    draws = np.rint(train.counts).astype(np.int64).clip(1)
    share = min((train.reads + held_out) / train.reads / (_MORE_FOLDS + 1), 1 / _MORE_FOLDS)
    for hand in np.random.default_rng(seed).multinomial(draws, [share] * _MORE_FOLDS + [0]).T[:-1]:
        if held_out < ample_reads and 0 < hand.sum() < draws.sum():
            held, kept = (
                train.recounted((train.counts / draws * each).astype(train.counts.dtype))
                for each in (hand, draws - hand)
            )
            folds.append(Fold(pooled(kept, first.valid).distinct(), held))
            held_out += held.reads
    return folds


def best_order(samples: Data, limits: OrderLimits, seed: int, budget: Budget) -> np.ndarray:
    """The sampling order in which selected terms fit best, at any width."""
    has_enough = samples.reads * _HELD_OUT >= _FEWEST_HELD_OUT
    train, valid = samples.split(_HELD_OUT, seed) if has_enough else (samples, None)
    selection = Selection(Fold(train.distinct(), valid), limits, seed, budget.part(0.4))
    selection.search_order(budget)
    return selection.fit.order
