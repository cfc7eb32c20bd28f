"""Numbers bit sets in the order in which they are first seen.

A set is known by a 128-bit fingerprint, so among 10⁹ sets the chance that any two are confused is
about 10⁻²¹. Kernels cannot allocate, so the caller watches the `room`, and makes the index `enlarged` in time.
"""

from typing import TypeAlias

import numpy as np

from orderopt.support import bits
from orderopt.support.compiling import helper
from orderopt.support.memory import untouched_zeros

SetIndex: TypeAlias = np.ndarray
"""A chained hash table in one array, since every array that a kernel takes adds to its compile time.

Set `number`, from 1, has its entry at `_ENTRY_WORDS * number`. The heads of the chains run backwards from the end.
"""
COUNT, _CHAINS, _CAPACITY = range(3)
"""The header, in the place of entry 0. `index[COUNT]` is the number of sets."""
_LOW, _HIGH, _NEXT, _ENTRY_WORDS = range(4)
"""An entry: the two halves of a fingerprint, and the next number of its chain."""
BYTES_PER_SET = 8 * (_ENTRY_WORDS + 1)
"""Derived: an entry and the head of one chain."""
_FIRST_CHAINS = 1024
"""A guess, not tuned: two pages of heads. They double whenever the sets outnumber them."""


def _most_chains(capacity: int) -> int:
    return 1 << capacity.bit_length()


def _length(capacity: int) -> int:
    return _ENTRY_WORDS * (capacity + 1) + _most_chains(capacity)


def new_index(capacity: int) -> SetIndex:
    index = untouched_zeros((_length(capacity),), np.int64)
    index[_CHAINS] = min(_most_chains(capacity), _FIRST_CHAINS)
    index[_CAPACITY] = capacity
    return index


def capacity_of(index: SetIndex) -> int:
    return int(index[_CAPACITY])


def enlarged(index: SetIndex, capacity: int) -> SetIndex:
    """A copy with a greater capacity, in which every set keeps its number."""
    larger = np.zeros(_length(capacity), np.int64)  # It is about to be filled, so NumPy's large pages pay.
    used = _ENTRY_WORDS * (index[COUNT] + 1)
    chains = index[_CHAINS]
    larger[:used] = index[:used]
    larger[-chains:] = index[-chains:]
    larger[_CAPACITY] = capacity
    return larger


@helper
def room(index: SetIndex) -> int:
    return index[_CAPACITY] - index[COUNT]


@helper
def number_of(index: SetIndex, bit_set: np.ndarray) -> int:
    """The number of `bit_set`, which is added if it is new. The caller sees to it that there is room."""
    first, second = bits.GOLDEN, bits.ONE
    for word in range(len(bit_set)):
        first = bits.mix(first ^ bit_set[word])
        second = bits.mix(second + bit_set[word] + bits.GOLDEN)
    low, high = np.int64(first), np.int64(second)
    end = len(index) - 1
    number = index[end - (low & (index[_CHAINS] - 1))]
    while number:
        entry = _ENTRY_WORDS * number
        if index[entry + _LOW] == low and index[entry + _HIGH] == high:
            return number
        number = index[entry + _NEXT]

    index[COUNT] += 1
    number = index[COUNT]
    index[_ENTRY_WORDS * number + _LOW] = low
    index[_ENTRY_WORDS * number + _HIGH] = high
    first_unlinked = number
    if number > index[_CHAINS]:
        for chain in range(index[_CHAINS]):
            index[end - chain] = 0
        index[_CHAINS] *= 2
        first_unlinked = 1
    for unlinked in range(first_unlinked, number + 1):
        entry = _ENTRY_WORDS * unlinked
        head = end - (index[entry + _LOW] & (index[_CHAINS] - 1))
        index[entry + _NEXT] = index[head]
        index[head] = unlinked
    return number
