"""A state that satisfies every term, by Gaussian elimination over GF(2). Annealing seldom finds one for longer terms.

A term asks that an even number of its spins be −1, or an odd number if its coefficient is negative. An equation is a
Python integer: bit 0 is that parity, and each spin has a higher bit.
"""

import numpy as np

from orderopt.core.ordering.elimination import ranks_of
from orderopt.core.words import Polynomial
from orderopt.support.budget import Budget

_MAX_SPINS = 2**15
"""A stated limit: the equations then take about 70 MB."""
_STEPS_PER_TERM = 40
_STEPS_PER_ADDITION = 2
_SPINS_PER_STEP = 1000
"""What the work is charged, from timings on random three-spin models."""


def satisfying_state(exponent: Polynomial, n: int, budget: Budget) -> np.ndarray | None:
    """Its bits. None if the terms contradict each other, or if the budget or the limit on spins is too small."""
    if n > _MAX_SPINS:
        return None
    members = exponent.members
    # The highest bit is eliminated first. Giving it to the spin in the fewest terms keeps the equations short.
    places = (1 + ranks_of(np.argsort(-np.bincount(members[members >= 0], minlength=n), kind="stable"))).tolist()
    by_length: dict[int, int] = {}
    for spins, coefficient in zip(members, exponent.coefficients, strict=True):
        if budget.exhausted():
            return None
        if not coefficient or spins[0] < 0:
            continue
        equation = sum(1 << places[spin] for spin in spins.tolist() if spin >= 0) | int(coefficient < 0)
        additions = 0
        while earlier := by_length.get(equation.bit_length()):
            equation ^= earlier
            additions += 1
        budget.charge(_STEPS_PER_TERM + additions * (_STEPS_PER_ADDITION + n / _SPINS_PER_STEP))
        if equation == 1:
            return None
        if equation:
            by_length[equation.bit_length()] = equation
    # Each equation settles its highest spin from the lower ones. Bit 0 is set, so that the parity counts too.
    solution = 1
    for length, equation in sorted(by_length.items()):
        solution |= ((equation & solution).bit_count() % 2) << (length - 1)
    return np.array([solution >> place & 1 for place in places], np.uint8)
