"""One valley, described by independent spins with its means, and weighted draws that start from those."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from orderopt.core.conditionals.interface import down_probabilities
from orderopt.core.softplus import log_two_cosh
from orderopt.core.words import Polynomial, to_columns, to_words
from orderopt.deriving.metropolis import Landscape
from orderopt.deriving.valleys.tuning import VALLEYS
from orderopt.support import bits

SWEEPS_PER_VALLEY = VALLEYS.spreading_sweeps + VALLEYS.counted_sweeps
_LEAST_CHANCE = 1e-12
"""Of a spin's unlikely value. Derived: no number of draws would show it, and 1 less it is still not 1."""


@dataclass(frozen=True, eq=False)
class Valley:
    fields: np.ndarray
    """Of the independent spins, with β in them."""
    states: np.ndarray
    """One word of states from inside it."""
    depths: np.ndarray
    """Their β · exponent."""

    @classmethod
    def around(cls, state: np.ndarray, landscape: Landscape, rng: np.random.Generator) -> "Valley":
        """The valley that copies of a state, given as bits, spread over."""
        words = np.where(state, ~bits.ZERO, bits.ZERO)[:, None]
        downs = np.zeros(len(state))
        for sweep in range(SWEEPS_PER_VALLEY):
            landscape.checkpoint()
            landscape.metropolis.sweep_within_valleys(words, landscape.beta, 1, rng)
            if sweep >= VALLEYS.spreading_sweeps:
                downs += np.bitwise_count(words[:, 0])
        seen = 64 * VALLEYS.counted_sweeps
        counted = downs / seen
        # A spin's chance given all the others has the same mean as the spin. It is steadier where the others act as a
        # mean field, and it knows of flips too rare to be counted. Each estimate is weighted by its precision.
        chances = down_probabilities(_fields_at(landscape, words))
        noise_of_chances = chances.var(axis=1) / 64
        noise_of_counts = VALLEYS.sweeps_apart * (counted * (1 - counted) + 1 / seen) / seen
        trust = noise_of_counts / (noise_of_counts + noise_of_chances)
        shares = np.clip(counted + trust * (chances.mean(axis=1) - counted), _LEAST_CHANCE, 1 - _LEAST_CHANCE)
        return cls(np.log(1 / shares - 1) / 2, words, landscape.depths_at(words))

    @cached_property
    def _linear(self) -> Polynomial:
        """log q of the independent spins. Its last term is the constant."""
        members = np.append(np.arange(len(self.fields)), -1)[:, None]
        return Polynomial(members, np.append(self.fields, -log_two_cosh(self.fields).sum()))

    def log_probabilities_at(self, words: np.ndarray) -> np.ndarray:
        return self._linear.values_at(words)

    @cached_property
    def _own_log_weights(self) -> np.ndarray:
        return self.depths - self.log_probabilities_at(self.states)

    @property
    def ceiling(self) -> float:
        """Above the valley's log Z by KL(valley ‖ independent spins), up to noise."""
        return float(self._own_log_weights.mean())

    def holds(self, words: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """For each state, whether the independent spins give it about as much as they should, or more."""
        reach = self.ceiling + VALLEYS.reach_deviations * self._own_log_weights.std() + VALLEYS.reach_margin
        return depths - self.log_probabilities_at(words) <= reach

    def independent_draws(self, width: int, rng: np.random.Generator) -> np.ndarray:
        down = down_probabilities(self.fields)[:, None]
        return np.concatenate([to_words(rng.random((len(down), 64)) < down) for _ in range(width)], axis=1)

    def draw(
        self, landscape: Landscape, *, width: int, steps: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """`width` words of states and their log-weights, by annealed importance sampling.

        The path leads from the independent spins to the model, and keeps the valley's means all the way, so it meets
        no transition. The mean weight estimates the Z of all that the sweeps can reach from there.
        """
        words = self.independent_draws(width, rng)
        log_weights = np.zeros(64 * width)
        reached = 0.0
        for step in range(1, steps + 1):
            landscape.checkpoint()
            # The steps shorten towards the end, where a valley near its limit of stability widens fast.
            share = math.sin(math.pi / 2 * step / steps)
            log_weights += (share - reached) * (landscape.depths_at(words) - self.log_probabilities_at(words))
            reached = share
            beta = share * landscape.beta
            batches = [batch.copy() for batch in np.array_split(words, min(width, VALLEYS.batches), axis=1)]
            for batch in batches:
                landscape.metropolis.sweep_within_valleys(batch, beta, 1, rng, (1 - share) / beta * self.fields)
            words = np.concatenate(batches, axis=1)
        return words, log_weights


def _fields_at(landscape: Landscape, words: np.ndarray) -> np.ndarray:
    """(spins, draws) fields that the other spins exert, with β in them."""
    ising = landscape.ising
    spins = 1.0 - 2.0 * to_columns(words)
    fields = ising.matrix @ spins + ising.fields[:, None]
    members = ising.higher.members
    # The padding, −1, finds the added row of spins +1.
    products = np.bitwise_xor.reduce(np.vstack([words, np.zeros_like(words[:1])])[members], axis=1)
    terms, places = np.nonzero(members >= 0)
    incidence = sparse.csr_array(
        (ising.higher.coefficients[terms], (members[terms, places], terms)), shape=(ising.n, len(members))
    )
    return landscape.beta * (fields + spins * (incidence @ (1 - 2 * to_columns(products).view(np.int8))))
