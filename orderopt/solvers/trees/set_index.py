"""Numbers bit sets in the order in which they are first seen.

A set is known by a 128-bit fingerprint, so among 10⁹ sets the chance that any two are confused is
about 10⁻²¹. The table is allocated whole and touched only as it grows.
"""

from typing import TypeAlias

import numpy as np

from orderopt.support import bits
from orderopt.support.compiling import helper
from orderopt.support.memory import untouched_zeros

BYTES_PER_SET = 32

SetIndex: TypeAlias = np.ndarray
"""A chained hash table in one array, since every array that a kernel takes adds to its compile time.

Set `number`, from 1, has its fingerprint and the next number of its chain at `3 * number`. The heads of the
chains run backwards from the end.
"""
COUNT, _CHAINS, _CAPACITY = range(3)
"""The first entries. `index[COUNT]` is the number of sets."""


def new_index(capacity: int) -> SetIndex:
    chains = 1 << capacity.bit_length()
    index = untouched_zeros((3 * (capacity + 1) + chains,), np.int64)
    index[_CHAINS], index[_CAPACITY] = min(chains, 1024), capacity
    return index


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
    low, high, end = np.int64(first), np.int64(second), len(index) - 1
    number = index[end - (low & (index[_CHAINS] - 1))]
    while number:
        if index[3 * number] == low and index[3 * number + 1] == high:
            return number
        number = index[3 * number + 2]
    index[COUNT] += 1
    number = unlinked = index[COUNT]
    index[3 * number], index[3 * number + 1] = low, high
    if number > index[_CHAINS]:
        for chain in range(index[_CHAINS]):
            index[end - chain] = 0
        index[_CHAINS] *= 2
        unlinked = 1
    for entry in range(unlinked, number + 1):
        head = end - (index[3 * entry] & (index[_CHAINS] - 1))
        index[3 * entry + 2], index[head] = index[head], entry
    return number
