"""Joining low states, region by region.

A region is a connected set of spins that each of the states either flips whole from the first, or leaves whole. With a
spin for each region, the model is a much smaller one that holds all the states and all their mixtures. It is minimised
exactly over narrow subsets. The regions are those of Houdayer and Martin's genetic renormalisation.
"""

from collections.abc import Sequence

import numpy as np

from orderopt.core.words import Polynomial
from orderopt.deriving.lowest.elimination import minimised, narrow_subset
from orderopt.deriving.lowest.states import LowState, lowest_of, sign_of, state_of
from orderopt.support.bits import ONE, ZERO, mix
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel
from orderopt.support.disjoint_sets import root_of

_WIDTH = 10
_SUBSETS = 3
"""Measured on Chimera, square, cubic and 3-regular glasses: a width of 8, or 2 or 4 subsets, do about as well."""
_AT_ONCE = 5
"""States in a join. Measured on Chimera and cubic glasses: from 4 to 6 gain about as much for their time."""
_STEPS_PER_JOIN = 4000
_STEPS_PER_MEMBER = 2
"""For counting work in steps. A rough fit to timings on lattices."""


def joined_in_rounds(
    exponent: Polynomial, states: Sequence[LowState], rng: np.random.Generator, budget: Budget
) -> LowState:
    """One state from many, which come lowest first. In a round, each of the lower half is joined with higher ones."""
    while len(states) > 1:
        winners: list[LowState] = []
        for first in range(len(states) // 2):
            if budget.expired():
                return lowest_of([*winners, states[0]], 1)[0]
            others = first + 1 + rng.permutation(len(states) - first - 1)[: _AT_ONCE - 1]
            winners.append(joined(exponent, [states[place] for place in (first, *others)], rng))
            budget.charge(_STEPS_PER_JOIN + _STEPS_PER_MEMBER * exponent.members.size)
        states = lowest_of(winners, len(winners))
    return states[0]


def joined(exponent: Polynomial, states: Sequence[LowState], rng: np.random.Generator) -> LowState:
    """A mixture of at most 64 states that is no higher than the first."""
    first = states[0].bits
    patterns = np.zeros(len(first), np.uint64)
    for state in states[1:]:
        patterns = (patterns << ONE) | (state.bits ^ first)
    regions = np.arange(len(first))
    count = _find_regions(exponent.members, patterns, regions)
    flips = _low_state(_over_regions(exponent, first, regions, count), count, rng)
    return min(state_of(exponent, first ^ flips[regions]), states[0], key=lambda state: state.energy)


def _low_state(exponent: Polynomial, spins: int, rng: np.random.Generator) -> np.ndarray:
    """From all spins +1, by exact minimisation over narrow subsets in turn."""
    bits = np.zeros(spins, np.uint8)
    for _ in range(_SUBSETS):
        free = narrow_subset(exponent, spins, _WIDTH, rng)
        lowest = minimised(exponent, bits, free, _WIDTH)
        assert lowest is not None
        bits = lowest
        if len(free) == spins:
            break
    return bits


def _over_regions(exponent: Polynomial, bits: np.ndarray, regions: np.ndarray, count: int) -> Polynomial:
    """The exponent less a constant, where a region's spin is −1 if it is flipped from `bits`."""
    terms, degree = exponent.members.shape
    most = min(terms, (count + 1) ** degree)
    slots = np.full(1 << (2 * most).bit_length(), -1, np.int32)
    keys = np.empty(most, np.uint64)
    members, coefficients = np.empty((most + 1, degree), np.int32), np.zeros(most)
    merged = _merge_terms(exponent.members, exponent.coefficients, bits, regions, slots, keys, members, coefficients)
    # Couplings of equal size often cancel, which narrows the graph.
    kept = np.flatnonzero(coefficients[:merged])
    return Polynomial(members[kept], coefficients[kept])


@kernel
def _find_regions(members: np.ndarray, patterns: np.ndarray, regions: np.ndarray) -> int:
    """Number each spin's region, and return how many there are. Until then `regions` points to earlier spins."""
    for term in range(len(members)):
        for place in range(1, members.shape[1]):
            spin = members[term, place]
            if spin < 0:
                break
            for other in members[term, :place]:
                if patterns[spin] == patterns[other]:
                    left, right = root_of(regions, spin), root_of(regions, other)
                    regions[max(left, right)] = min(left, right)
    count = 0
    for spin in range(len(regions)):
        if regions[spin] == spin:
            regions[spin] = count
            count += 1
        else:
            regions[spin] = regions[regions[spin]]
    return count


@helper
def _odd_regions(spins: np.ndarray, regions: np.ndarray, odd: np.ndarray) -> int:
    """Write the regions that hold an odd number of a term's spins, padded with −1, and return their number."""
    count = 0
    for place in range(len(odd)):
        odd[place] = -1
    for spin in spins:
        if spin >= 0:
            place = 0
            while place < count and odd[place] != regions[spin]:
                place += 1
            if place == count:
                odd[count] = regions[spin]
                count += 1
            else:
                count -= 1
                odd[place] = odd[count]
                odd[count] = -1
    return count


@kernel
def _merge_terms(
    members: np.ndarray,
    coefficients: np.ndarray,
    bits: np.ndarray,
    regions: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    merged_members: np.ndarray,
    merged_coefficients: np.ndarray,
) -> int:
    """Terms over the same regions meet in a hash table. A clash of keys could only cost a gain: `joined` checks."""
    merged = 0
    for term in range(len(members)):
        odd = merged_members[merged]
        count = _odd_regions(members[term], regions, odd)
        if count:
            key = ZERO
            for region in odd[:count]:
                key ^= mix(np.uint64(region + 1))
            slot = np.int64(key >> ONE) & (len(slots) - 1)
            while slots[slot] >= 0 and keys[slots[slot]] != key:
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot], keys[merged] = merged, key
                merged += 1
            merged_coefficients[slots[slot]] += coefficients[term] * sign_of(members, term, bits)
    return merged
