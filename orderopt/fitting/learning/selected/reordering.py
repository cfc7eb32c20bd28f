"""A search for the order that is scored by the refitted conditionals themselves, and so works at any width.

Rearranging a stretch of the order changes only the conditionals inside it. So one pass cuts the order into stretches,
sorts each by a rival order, refits, and keeps every stretch that gains. The score is the penalised training loss,
which follows the held-out loss closely and has far less noise.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orderopt.fitting.learning.bit_columns import BitColumns
from orderopt.fitting.learning.interface import Growth
from orderopt.fitting.learning.selected.regression import SpinRegression
from orderopt.fitting.learning.tuning import Kind
from orderopt.support.budget import Budget

_STEPS = [Growth.PRODUCTS] * 4
"""Newton steps for a conditional that has new parents. A judgement: with fewer, the old order has a head start."""
_LEAST_GAIN = 2.0
"""Nats over all training reads. A judgement: less may come from the extra steps alone."""
_LENGTHS = (3, 5, 2, 8, 4)
"""In turn, so that the cuts fall in other places. Longer stretches hardly ever gain; no figure is on record."""


def rearranged(fit: Kind, train: BitColumns, rivals: Sequence[np.ndarray], budget: Budget) -> Kind:
    """Each rival order is tried at each length, as far as the budget goes."""
    for done, (turn, place) in enumerate(np.ndindex(len(rivals), len(_LENGTHS))):
        if not budget.exhausted():
            doing = f"rearranging the order, pass {done + 1}"
            fit = _crossed(fit, train, rivals[(turn + place) % len(rivals)], _LENGTHS[place], budget, doing)
    return fit


def _crossed(fit: Kind, train: BitColumns, rival: np.ndarray, length: int, budget: Budget, doing: str) -> Kind:
    """One pass, over stretches of `length` variables."""
    stretches = np.arange(len(fit.order)) // length
    order = fit.order[np.lexsort([np.argsort(rival)[fit.order], stretches])]
    old_ranks, ranks = np.argsort(fit.order), np.argsort(order)
    # A variable keeps its conditional if the same ones come before it.
    furthest = np.maximum.accumulate(old_ranks[order])
    moved = order[(order != fit.order) | (furthest != np.arange(len(order)))].tolist()
    starts = list(fit.regressions)
    for node in moved:
        options = fit.regressions[node].within(ranks < ranks[node]), SpinRegression.constant(node, train)
        starts[node] = replace(min(options, key=lambda start: start.loss(train)), objective=math.inf)
    trial = replace(fit, order=order, regressions=tuple(starts)).advanced(_STEPS, budget, doing, only=moved)
    gains = [fit.regressions[node].objective - trial.regressions[node].objective for node in order]
    wins = (np.bincount(stretches, gains) > _LEAST_GAIN)[stretches]
    regressions = tuple((trial if wins[ranks[node]] else fit).regressions[node] for node in range(len(order)))
    return replace(fit, order=np.where(wins, order, fit.order), regressions=regressions)
