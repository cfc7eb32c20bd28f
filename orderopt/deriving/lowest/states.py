"""Single states with their energies. A state has a byte for each spin, which is 1 where the spin is −1."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from orderopt.core.words import Polynomial, to_columns
from orderopt.support.compiling import helper, kernel


class LowState(NamedTuple):
    energy: float
    """Minus the exponent, at β = 1."""
    bits: np.ndarray
    proved: bool = False
    """Whether no state is lower, up to the rounding of sums in double precision."""

    def improved_by(self, found: "LowState") -> "LowState":
        """A proved state is never given up."""
        return found if not self.proved and (found.proved or found.energy < self.energy) else self


NO_STATE = LowState(np.inf, np.zeros(0, np.uint8))
"""Before any is found."""


def state_of(exponent: Polynomial, bits: np.ndarray) -> LowState:
    return LowState(0.0 - _exponent_at(exponent.members, exponent.coefficients, bits), bits)


def lowest_of(states: Iterable[LowState], count: int) -> list[LowState]:
    """At most `count` different states, the lowest first. Of two that tie, the earlier comes first."""
    different = {state.bits.tobytes(): state for state in states}
    return sorted(different.values(), key=lambda state: state.energy)[:count]


def lowest_draws(exponent: Polynomial, words: np.ndarray, count: int) -> list[LowState]:
    """The same, of packed draws."""
    energies = -exponent.values_at(words)
    draws = np.argsort(energies, kind="stable")[:count].tolist()
    columns = {word: to_columns(words[:, word : word + 1].copy()) for word in {draw // 64 for draw in draws}}
    return lowest_of((LowState(energies[draw], columns[draw // 64][:, draw % 64].copy()) for draw in draws), count)


def satisfies_every_term(exponent: Polynomial, bits: np.ndarray) -> bool:
    """Whether each term is at its own best, which proves the state lowest."""
    return _is_unfrustrated(exponent.members, exponent.coefficients, bits)


@helper
def sign_of(members: np.ndarray, term: int, bits: np.ndarray) -> int:
    """The product of a term's spins."""
    parity = 0
    for place in range(members.shape[1]):
        if members[term, place] >= 0:
            parity ^= bits[members[term, place]]
    return 1 - 2 * parity


@kernel
def _exponent_at(members: np.ndarray, coefficients: np.ndarray, bits: np.ndarray) -> float:
    total = 0.0
    for term in range(len(coefficients)):
        total += coefficients[term] * sign_of(members, term, bits)
    return total


@kernel
def _is_unfrustrated(members: np.ndarray, coefficients: np.ndarray, bits: np.ndarray) -> bool:
    for term in range(len(coefficients)):
        if members[term, 0] >= 0 and coefficients[term] * sign_of(members, term, bits) < 0:
            return False
    return True
