"""The states that messages are fitted on. They decide the quality of the model more than anything else.

A message must be right where the model goes, and also where it would go after a wrong choice, since a conditional
compares the two. So half of the states are the last model's draws with some choices forced wrong, and the rest of
each draw carried on from there. The other half is from the annealed population, which keeps the valleys that the
model has lost, and from the states that the annealing has lost.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.weighted import draw_spin
from orderopt.core.words import take_draws
from orderopt.deriving.annealing import ANNEALING, FITTING_GROUPS
from orderopt.deriving.projection.tuning import PROJECTION
from orderopt.deriving.route import AnnealedProblem, Handover
from orderopt.support.budget import Budget

_EIGHTHS = (3, 2, 3)
_SHIFTS = (2, 1, 0)
"""Three bands of states: their numbers, and their weights as powers of two. Chosen on the TwoBo glasses.

The cold states fill the first, the model's draws the second and most of the third, and warm states the rest.
"""


@dataclass(frozen=True, eq=False)
class States:
    words: np.ndarray
    """(ranks, words) packed spins."""
    shifts: np.ndarray
    """The states in a word have the weight 2 to this power."""

    @cached_property
    def total_weight(self) -> float:
        return 64.0 * float((1 << self.shifts).sum())

    @cached_property
    def weights(self) -> np.ndarray:
        return np.repeat((1 << self.shifts) / self.total_weight, 64).astype(np.float32)


@dataclass(frozen=True, eq=False)
class StateSource:
    problem: AnnealedProblem
    handover: Handover

    def states(self, count: int, order: np.ndarray, last: Sequence[Conditional], budget: Budget) -> States:
        """About `count` states. `last` is the last model in this order. With none, warm states take its place."""
        problem = self.problem
        eighth = math.ceil(count / (8 * 64))
        cold_words = _EIGHTHS[0] * eighth
        explored_words = 4 * eighth if last else 0
        warm_words = 8 * eighth - cold_words - explored_words
        cold = self._fresh(problem.annealed.cold, cold_words, problem.beta, budget)
        warm_beta = problem.metropolis.along(problem.beta, ANNEALING.warm)
        warm = self._fresh(problem.annealed.warm, warm_words, warm_beta, budget)
        warm ^= np.bitwise_and.reduce(problem.rng.bit_generator.random_raw((PROJECTION.flip_bits, *warm.shape)))
        parts = [cold, self._explore(last, explored_words, budget), warm] if last else [cold, warm]
        return States(np.concatenate(parts, axis=1)[order], shifts=np.repeat(_SHIFTS, np.array(_EIGHTHS) * eighth))

    def _fresh(self, groups: list[np.ndarray], width: int, beta: float, budget: Budget) -> np.ndarray:
        budget.checkpoint()
        words = shuffled_draws(self._pool(groups), width, self.problem.rng)
        self.problem.metropolis.sweep(words, beta, PROJECTION.freshening_sweeps, self.problem.rng)
        return words

    def _pool(self, groups: list[np.ndarray]) -> np.ndarray:
        """Lost states get half of the pool, or all if the annealed ones are light beside them."""
        annealed = np.concatenate(groups[:FITTING_GROUPS], axis=1)
        if not self.handover.lost:
            return annealed
        lost = np.concatenate(self.handover.lost, axis=1)
        if self.handover.is_annealing_light:
            return lost
        copies = annealed.shape[1] / lost.shape[1]
        return np.concatenate([np.tile(annealed, math.ceil(1 / copies)), np.tile(lost, math.ceil(copies))], axis=1)

    def _explore(self, conditionals: Sequence[Conditional], width: int, budget: Budget) -> np.ndarray:
        """`width` words of the model's draws, with the fields capped so that some choices go wrong."""
        caps = np.array([-math.log(slip) / 2 for slip in PROJECTION.slips], np.float32)
        caps = caps.repeat(64 * width // len(caps))
        words = np.zeros((len(conditionals), width), np.uint64)
        for conditional in conditionals:
            budget.checkpoint()
            fields = conditional.fields_at(words, np.float32)
            words[conditional.node] = draw_spin(np.maximum(np.minimum(fields, caps), -caps), self.problem.rng)
        return words


def shuffled_draws(pool: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """`width` words of the pool's states, none of which comes again before all have come."""
    return take_draws(pool, np.resize(rng.permutation(64 * pool.shape[1]), 64 * width))
