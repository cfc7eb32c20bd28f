"""The states that messages are fitted on. They decide the quality of the model more than anything else.

A message must be right where the model goes, and also where it would go after a wrong choice, since a conditional
compares the two. So half of the states are the last model's draws with some choices forced wrong, and the rest of
each draw carried on from there. The other half is from the annealed population, which keeps the valleys that the
model has lost, and from the valleys that the annealing has lost.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.weighted import draw_spin
from orderopt.core.words import take_draws, thinned
from orderopt.deriving.annealing import GROUPS, WARM, Annealed, Annealer
from orderopt.deriving.cutoff import Cutoff
from orderopt.deriving.estimates import pooled
from orderopt.deriving.valleys.search import HEAVY_NATS, Valleys

FITTING_GROUPS = GROUPS // 2
"""The other groups of the annealed population are kept for the check."""
_SLIPS = (0.02, 0.08)
"""The least chance of a spin's unlikely value, in the two sets of the model's draws. Chosen on the TwoBo glasses."""
_FLIP_BITS = 5
"""Warm states have one spin in 2⁵ flipped. Chosen on the TwoBo glasses."""
_FRESHENING_SWEEPS = 4
"""They part the copies among annealed states. Not tuned."""
_COMPARED_WORDS = 8
"""Of each annealed group, that are looked for in the valleys. Derived: a heavy valley should hold two of them."""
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
    annealer: Annealer
    annealed: Annealed
    valleys: Valleys | None
    low: np.ndarray | None
    """Packed states from a search for the lowest, where the annealing froze."""
    beta: float
    cutoff: Cutoff

    @cached_property
    def _lost(self) -> list[np.ndarray]:
        """Words of the states that the annealed groups lack: the low ones, and those of each such heavy valley."""
        lost = [] if self.low is None else [self.low]
        if not self.valleys or not self.valleys.members:
            return lost
        states = np.concatenate([thinned(words, _COMPARED_WORDS) for words in self.annealed.cold[:FITTING_GROUPS]], 1)
        depths = self.beta * self.annealer.ising.exponent.values_at(states)
        is_lost = self.valleys.lacking(states, depths, pooled(self.annealed.log_z).value)
        return lost + [valley.states for valley in compress(self.valleys.members, is_lost & self.valleys.is_heavy)]

    def _pool(self, groups: list[np.ndarray]) -> np.ndarray:
        """Lost states get half of the pool, or all if the annealed ones are light beside the valleys."""
        annealed = np.concatenate(groups[:FITTING_GROUPS], axis=1)
        if not self._lost:
            return annealed
        lost = np.concatenate(self._lost, axis=1)
        heaviest = self.valleys.log_z.max(initial=-math.inf) if self.valleys else -math.inf
        # A frozen glass needs its annealed states however light they are. Measured on the Chimera glasses.
        if self.low is None and pooled(self.annealed.log_z).value < heaviest - HEAVY_NATS:
            return lost
        copies = annealed.shape[1] / lost.shape[1]
        return np.concatenate([np.tile(annealed, math.ceil(1 / copies)), np.tile(lost, math.ceil(copies))], axis=1)

    def states(self, count: int, order: np.ndarray, last: Sequence[Conditional], rng: np.random.Generator) -> States:
        """About `count` states. `last` is the last model in this order. With none, warm states take its place."""
        eighth = math.ceil(count / (8 * 64))
        cold_words = _EIGHTHS[0] * eighth
        explored_words = 4 * eighth if last else 0
        warm_words = 8 * eighth - cold_words - explored_words
        cold = self._fresh(self.annealed.cold, cold_words, self.beta, rng)
        warm = self._fresh(self.annealed.warm, warm_words, self.annealer.along(self.beta, WARM), rng)
        warm ^= np.bitwise_and.reduce(rng.bit_generator.random_raw((_FLIP_BITS, *warm.shape)))
        parts = [cold, self._explore(last, explored_words, rng), warm] if last else [cold, warm]
        return States(np.concatenate(parts, axis=1)[order], shifts=np.repeat(_SHIFTS, np.array(_EIGHTHS) * eighth))

    def _fresh(self, groups: list[np.ndarray], words: int, beta: float, rng: np.random.Generator) -> np.ndarray:
        self.cutoff.check()
        pool = self._pool(groups)
        taken = take_draws(pool, np.resize(rng.permutation(64 * pool.shape[1]), 64 * words))
        self.annealer.metropolis.sweep(taken, beta, _FRESHENING_SWEEPS, rng)
        return taken

    def _explore(self, conditionals: Sequence[Conditional], width: int, rng: np.random.Generator) -> np.ndarray:
        """`width` words of the model's draws, with the fields capped so that some choices go wrong."""
        caps = np.repeat([-math.log(slip) / 2 for slip in _SLIPS], 64 * width // len(_SLIPS)).astype(np.float32)
        words = np.zeros((len(conditionals), width), np.uint64)
        for conditional in conditionals:
            self.cutoff.check()
            fields = conditional.fields_at(words, np.float32)
            words[conditional.node] = draw_spin(np.maximum(np.minimum(fields, caps), -caps), rng)
        return words
