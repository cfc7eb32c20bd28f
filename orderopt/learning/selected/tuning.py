"""The shared penalties, by a pattern search on the validation loss. Each trial starts from the best fit so far."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orderopt.learning.selected.fitter import Fit, Fitter
from orderopt.learning.selected.regression import Penalties
from orderopt.support.budget import Budget

_LADDERS = (
    (0.0, 0.35, 0.7, 1.2, 2.0, 3.0),
    (0.03, 0.2, 1.0, 4.0, 15.0, 35.0, 70.0, 150.0, 500.0),
    (0.4, 0.7, 1.1, 1.6, 2.2, 2.8, 3.5, 4.5, math.inf),
    (0.1, 0.5, 2.0, 6.0, 20.0, 60.0, 200.0, 600.0, 2000.0),
)
"""The values that each of the penalties may take. `START` is among them."""
SPARSE = Penalties(3.0, 1.0, 4.5, 2.0)

Move = tuple[int, int, int, int]
"""Rungs up each ladder. A lower threshold goes well with a stronger ridge, so some moves change both."""
LINEAR_MOVES: Sequence[Move] = ((-1, 1, 0, 0), (0, 1, 0, 0), (-1, 0, 0, 0))
ALL_MOVES: Sequence[Move] = ((0, 0, -1, 1), (0, 0, -1, 0), (0, 0, 0, 1), *LINEAR_MOVES)
_STEPS = 2
_LEAST_GAIN = 1.0
"""Nats over all validation reads. Less is no evidence."""


def tuned(fitter: Fitter, fit: Fit, moves: Sequence[Move], budget: Budget) -> Fit:
    """Follow each move, or else its opposite, for as long as it gains, until none does."""
    tried, before = {fit.penalties}, None
    while fitter.valid and fit is not before:
        before = fit
        for move in moves:
            start = fit
            for sign in 1, -1:
                while (penalties := _moved(fit.penalties, move, sign)) not in tried and not budget.exhausted():
                    tried.add(penalties)
                    trial = fitter.advanced(replace(fit, penalties=penalties), _STEPS, budget, "choosing penalties")
                    if trial.valid_loss > fit.valid_loss - _LEAST_GAIN:
                        break
                    fit = trial
                if fit is not start:
                    break
    return fit


def loosened(penalties: Penalties) -> Penalties:
    """With every single spin let in, and the products' threshold one rung lower."""
    return _moved(penalties, (0, 0, -1, 0), 1)._replace(linear=0.0)


def _moved(penalties: Penalties, move: Move, sign: int) -> Penalties:
    rungs = (ladder.index(value) + sign * rise for ladder, value, rise in zip(_LADDERS, penalties, move, strict=True))
    return Penalties(*(ladder[np.clip(rung, 0, len(ladder) - 1)] for ladder, rung in zip(_LADDERS, rungs, strict=True)))
