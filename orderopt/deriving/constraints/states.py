"""The states that a penalty model's messages are fitted on.

A forced flip would break a constraint, and the fit would be spent on states that never count. So the wrong choices
that a message must know of come from warm exchanges.
"""

import math
from collections.abc import Sequence

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.weighted import draw_spin
from orderopt.core.words import take_draws
from orderopt.deriving.projection.states import FITTING_GROUPS, States, StateSource

_WARMTH = 0.5
_WARMING_SWEEPS = 2


def feasible_states(
    source: StateSource, count: int, order: np.ndarray, last: Sequence[Conditional], rng: np.random.Generator
) -> States:
    """About `count`, in quarters: annealed states, draws of the `last` model, and then both warmed, at half weight."""
    quarter = math.ceil(count / (4 * 64))
    pool = np.concatenate(source.annealed.cold[:FITTING_GROUPS], axis=1)
    words = take_draws(pool, np.resize(rng.permutation(64 * pool.shape[1]), 64 * 4 * quarter))
    source.annealer.metropolis.sweep(words, source.beta, 2, rng)
    if last:
        drawn = np.zeros((len(words), 2 * quarter), np.uint64)
        for conditional in last:
            source.cutoff.check()
            drawn[conditional.node] = draw_spin(conditional.fields_at(drawn), rng)
        words[:, quarter : 3 * quarter] = drawn
    cold, warm = (half.copy() for half in np.hsplit(words, 2))
    source.annealer.metropolis.exchange(warm, _WARMTH * source.beta, _WARMING_SWEEPS, rng)
    return States(np.hstack([cold, warm])[order], shifts=np.repeat([1, 0], 2 * quarter))
