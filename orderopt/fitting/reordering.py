"""A search for the order that is scored by the refitted conditionals themselves, and so works at any width.

Rearranging a stretch of the order changes only the conditionals inside it. So one pass cuts the order into stretches,
sorts each by a rival order, refits, and keeps every stretch that gains. The score is the penalised training loss,
which follows the held-out loss closely and has far less noise.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orderopt.fitting.learning.selected.fitter import Fit, Fitter
from orderopt.fitting.learning.selected.regression import Regression
from orderopt.support.budget import Budget

_STEPS = 4
"""Newton steps for a conditional that has new parents. A judgement: with fewer, the old order has a head start."""
_LEAST_GAIN = 2.0
"""Nats over all training reads. A judgement: less may come from the extra steps alone."""
_LENGTHS = (3, 5, 2, 8, 4)
"""In turn, so that the cuts fall in other places. Longer stretches hardly ever gain; no figure is on record."""


def reordered(fitter: Fitter, fit: Fit, rivals: Sequence[np.ndarray], budget: Budget) -> Fit:
    """Each rival order is tried at each length, as far as the budget goes."""
    if budget.exhausted():
        return fit
    for turn in range(len(rivals)):
        for place, length in enumerate(_LENGTHS):
            if not budget.exhausted():
                fit = _crossed(fitter, fit, rivals[(turn + place) % len(rivals)], length, budget)
    return fitter.scored(fit)


def _crossed(fitter: Fitter, fit: Fit, rival: np.ndarray, length: int, budget: Budget) -> Fit:
    """One pass, over stretches of `length` variables."""
    stretches = np.arange(len(fit.order)) // length
    order = fit.order[np.lexsort([np.argsort(rival)[fit.order], stretches])]
    old_ranks, ranks = np.argsort(fit.order), np.argsort(order)
    # A variable keeps its conditional if the same ones come before it.
    furthest = np.maximum.accumulate(old_ranks[order])
    moved = order[(order != fit.order) | (furthest != np.arange(len(order)))].tolist()
    starts = list(fit.regressions)
    for node in moved:
        options = fit.regressions[node].within(ranks < ranks[node]), Regression.constant(node, fitter.train)
        starts[node] = replace(min(options, key=lambda start: start.loss(fitter.train)), objective=math.inf)
    trial = fitter.advanced(Fit(order, tuple(starts), fit.penalties), _STEPS, budget, "searching the order", only=moved)
    gains = [fit.regressions[node].objective - trial.regressions[node].objective for node in order]
    wins = (np.bincount(stretches, gains) > _LEAST_GAIN)[stretches]
    regressions = tuple((trial if wins[ranks[node]] else fit).regressions[node] for node in range(len(order)))
    return Fit(np.where(wins, order, fit.order), regressions, fit.penalties)
