"""The shared penalties, by a pattern search on the validation loss."""

import math
from collections.abc import Callable, Mapping

from orderopt.fitting.learning.softmax.prior import Penalties
from orderopt.support.budget import Budget

_LADDERS = {
    "linear": (-20.0, -3.0, 0.0, 4.0),
    "linear_scale": (0.001, 0.006, 0.03, 0.15, 0.7, 3.0),
    "product": (0.0, 0.5, 1.5, 3.0, 6.0, 12.0, math.inf),
    "product_scale": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0),
    "product_firmness": (0.3, 2.0, 30.0),
    "widening": (0.05, 0.15, 0.3, 0.6),
}
"""The values that each of the penalties may take. `START` is among them. A judgement: each rung costs a trial fit."""
_MOVES: tuple[Mapping[str, int], ...] = (
    {"linear": -1},
    {"linear_scale": 1},
    {"widening": 1},
    {"product": -1, "product_scale": 1},
    {"product": -1, "product_scale": -1, "product_firmness": 1},
    {"product": -1},
    {"product_scale": 1},
    {"product_firmness": -1},
)
"""Rungs up the ladders. A lower charge lets in noise, unless a wide prior asks more of a split or a narrow one
shrinks it, so two moves change both."""


def tune(start: Penalties, is_better: Callable[[Penalties], bool], budget: Budget) -> None:
    """Follow each move, or else its opposite, for as long as it gains, until none does.

    `is_better` makes a trial, and keeps it if it beats the best so far.
    """
    best, tried = start, {start}

    def followed(penalties: Penalties, move: Mapping[str, int], sign: int) -> Penalties:
        while (trial := _moved(penalties, move, sign)) not in tried and not budget.exhausted():
            tried.add(trial)
            if not is_better(trial):
                break
            penalties = trial
        return penalties

    while True:
        before = best
        for move in _MOVES:
            forwards = followed(best, move, sign=1)
            best = followed(best, move, sign=-1) if forwards == best else forwards
        if best == before:
            return


def _moved(penalties: Penalties, move: Mapping[str, int], sign: int) -> Penalties:
    moved = penalties._asdict()
    for name, rungs in move.items():
        ladder = _LADDERS[name]
        moved[name] = ladder[min(max(ladder.index(moved[name]) + sign * rungs, 0), len(ladder) - 1)]
    return Penalties(**moved)
