"""Draws that vary over the lowest states found, where no tables make them even."""

from collections.abc import Iterator, Sequence

import numpy as np

from orderopt.core.blocks import Pool
from orderopt.core.ising import IsingModel
from orderopt.core.population import population_size
from orderopt.core.words import to_words
from orderopt.deriving.corrected import SWEEPS
from orderopt.deriving.lowest.states import LowState, state_of
from orderopt.deriving.metropolis import Metropolis

_ROUNDING = 1e-14
"""Of the model's strength. Derived: energies that differ by less may do so by rounding alone."""
_COLD = 1e5
"""β times the typical field. Derived: the thresholds stay above the rounding of a free flip in single precision."""


def lowest_bits(ising: IsingModel, states: Sequence[LowState]) -> list[np.ndarray]:
    """Of those that tie with the first."""
    return [each.bits for each in states if each.energy <= states[0].energy + _ROUNDING * ising.strength]


def tied_pools(
    ising: IsingModel, ties: Sequence[np.ndarray], metropolis: Metropolis, count: int, rng: np.random.Generator
) -> Iterator[Pool]:
    """Each draw is one of the `ties`, or its mirror image where that ties too, after some moves that cost nothing."""
    size, energy = population_size(ising.n), state_of(ising.exponent, ties[0]).energy
    for done in range(0, count, size):
        families = rng.integers(len(ties), size=min(size, count - done))
        words = np.zeros((ising.n, -(-len(families) // 64)), np.uint64)
        for number, bits in enumerate(ties):
            words[bits > 0] |= to_words(families == number)
        if ising.is_symmetric:
            words ^= rng.bit_generator.random_raw(words.shape[1])
        moved = words.copy()
        metropolis.sweep(moved, _COLD / metropolis.typical_field, SWEEPS, rng)
        is_tied = np.abs(ising.exponent.values_at(moved) + energy) <= _ROUNDING * ising.strength
        yield Pool(words ^ (words ^ moved) & to_words(is_tied), families, len(families))
