"""The shared penalties, by a pattern search on the validation loss. Each trial starts from the best fits so far."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from orderopt.fitting.learning.interface import Growth, Move, OrderFit
from orderopt.support.budget import Budget

LEAST_GAIN = 1.0
"""Nats over all validation reads. A judgement: less is no evidence."""

Kind = TypeVar("Kind", bound=OrderFit)


def tuned(fits: list[Kind], moves: Sequence[Move], budget: Budget, doing: str) -> list[Kind]:
    """Follow each move, or else its opposite, for as long as it gains, until none does. Each fold has one fit."""
    tried = {fits[0].penalties}

    def followed(fits: list[Kind], move: Move, sign: int) -> list[Kind]:
        while (penalties := moved(fits[0], move, sign)) not in tried and not budget.exhausted():
            tried.add(penalties)
            steps, line = fits[0].schedule.trial_steps, f"{doing}, trial {len(tried) - 1}"
            if (better := better_of(fits, penalties, steps, budget, line)) is fits:
                break
            fits = better
        return fits

    while True:
        before = fits
        for move in moves:
            forwards = followed(fits, move, sign=1)
            fits = followed(fits, move, sign=-1) if forwards is fits else forwards
        if fits is before:
            return fits


def better_of(
    fits: list[Kind], penalties: Any, steps: Sequence[Growth], budget: Budget, doing: str, gain: float = LEAST_GAIN
) -> list[Kind]:
    """The fits after these steps under these penalties, if that gains enough, and otherwise the same list."""
    trials = [fit.under(penalties).advanced(steps, budget, doing) for fit in fits]
    if any(trial.unfinished for trial in trials):
        return fits
    loss = sum(fit.valid_loss for fit in fits)
    doublings = max(0.0, math.log2(sum(trial.size for trial in trials) / sum(fit.size for fit in fits)))
    gain += fits[0].schedule.price_of_size * doublings * loss
    return trials if sum(trial.valid_loss for trial in trials) < loss - gain else fits


def moved(fit: OrderFit, move: Move, sign: int = 1) -> Any:
    """Its penalties, which stop at the ends of their ladders."""
    changes = {}
    for name, rungs in move.items():
        ladder = fit.schedule.ladders[name]
        rung = ladder.index(getattr(fit.penalties, name)) + sign * rungs
        changes[name] = ladder[min(max(rung, 0), len(ladder) - 1)]
    return fit.penalties._replace(**changes)
