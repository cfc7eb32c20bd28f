"""The shared penalties, by a pattern search on the validation loss. Each trial starts from the best fit so far."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from orderopt.fitting.learning.selected.fitter import Fit, Fitter
from orderopt.fitting.learning.selected.penalties import Penalties
from orderopt.support.budget import Budget

_LADDERS = {
    "linear": (0.0, 0.35, 0.7, 1.2, 2.0, 3.0),
    "linear_ridge": (0.03, 0.2, 1.0, 4.0, 15.0, 35.0, 70.0, 150.0, 500.0),
    "product": (0.4, 0.7, 1.1, 1.6, 2.2, 2.8, 3.5, 4.5, math.inf),
    "product_ridge": (0.1, 0.5, 2.0, 6.0, 20.0, 60.0, 200.0, 600.0, 2000.0),
}
"""The values that each of the penalties may take. `START` is among them. A judgement: each rung costs a trial fit."""
SPARSE = Penalties(linear=3.0, linear_ridge=1.0, product=4.5, product_ridge=2.0)
"""The highest finite thresholds, with weak ridges."""
_STEPS = 2
"""Newton steps for a trial. A judgement: it starts from a fit at the next rung."""
_LEAST_GAIN = 1.0
"""Nats over all validation reads. A judgement: less is no evidence."""


class Move(NamedTuple):
    """Rungs up each ladder."""

    linear: int = 0
    linear_ridge: int = 0
    product: int = 0
    product_ridge: int = 0


# A lower threshold goes well with a stronger ridge, so some moves change both.
LINEAR_MOVES = (Move(linear=-1, linear_ridge=1), Move(linear_ridge=1), Move(linear=-1))
ALL_MOVES = (Move(product=-1, product_ridge=1), Move(product=-1), Move(product_ridge=1), *LINEAR_MOVES)


def tuned(fitter: Fitter, fit: Fit, moves: Sequence[Move], budget: Budget) -> Fit:
    """Follow each move, or else its opposite, for as long as it gains, until none does."""
    if fitter.valid is None:
        return fit
    tried = {fit.penalties}

    def followed(fit: Fit, move: Move, sign: int) -> Fit:
        while not budget.exhausted():
            penalties = _moved(fit.penalties, move, sign)
            if penalties in tried:
                break
            tried.add(penalties)
            trial = fitter.advanced(replace(fit, penalties=penalties), _STEPS, budget, "choosing penalties")
            if trial.valid_loss > fit.valid_loss - _LEAST_GAIN:
                break
            fit = trial
        return fit

    while True:
        before = fit
        for move in moves:
            forwards = followed(fit, move, sign=1)
            fit = followed(fit, move, sign=-1) if forwards is fit else forwards
        if fit is before:
            return fit


def loosened(penalties: Penalties) -> Penalties:
    """With every single spin let in, and the products' threshold one rung lower."""
    return _moved(penalties, Move(product=-1), sign=1)._replace(linear=0.0)


def _moved(penalties: Penalties, move: Move, sign: int) -> Penalties:
    moved = {}
    for name, ladder in _LADDERS.items():
        rung = ladder.index(getattr(penalties, name)) + sign * getattr(move, name)
        moved[name] = ladder[min(max(rung, 0), len(ladder) - 1)]
    return Penalties(**moved)
