"""Tells when the annealing has frozen, and then finds the low states that it has not reached."""

import numpy as np

from orderopt.core.ising import IsingModel
from orderopt.core.words import thinned, to_words
from orderopt.deriving.annealing import Annealed
from orderopt.deriving.lowest import seek_low_states
from orderopt.deriving.valleys.valley import Target
from orderopt.support.budget import Budget

_COMPARED_WORDS = 2
"""Of each annealed group. Derived: they give its mean to a tenth of its spread, unless they are copies."""
_LEAST_NATS = 1.0
"""Not tuned: groups that differ by less have about the same weight."""


def is_frozen(target: Target, annealed: Annealed) -> bool:
    """As in Gelman and Rubin's test: the energies differ more between the groups than within them."""
    depths = [target.log_weights_at(thinned(words, _COMPARED_WORDS)) for words in annealed.cold]
    between, within = np.mean(depths, axis=1).std(), np.std(depths, axis=1).mean()
    return bool(between > max(within, _LEAST_NATS))


def low_states(ising: IsingModel, rng: np.random.Generator, budget: Budget, megabytes: float) -> np.ndarray:
    """A word of packed states, which repeats the few that a search for the lowest has kept."""
    found = seek_low_states(ising, None, rng, budget, megabytes)
    return to_words(np.resize([low.state < 0 for low in found], (64, ising.n)).T)
