"""Numbers bit sets in the order in which they are first seen.

A set is known by a 128-bit fingerprint, so among 10⁹ sets the chance that any two are confused is
about 10⁻²¹. The table is allocated whole and touched only as it grows.
"""

from typing import NamedTuple

import numpy as np

from orderopt.support import bits
from orderopt.support.compiling import helper, kernel

BYTES_PER_SET = 32


class SetIndex(NamedTuple):
    """A chained hash table. Numbers start at 1, and 0 ends a chain."""

    fingerprints: np.ndarray
    chain: np.ndarray
    heads: np.ndarray
    used: np.ndarray
    """The number of sets, and the number of chains."""


def new_index(capacity: int) -> SetIndex:
    chains = 1 << capacity.bit_length()
    fingerprints = np.zeros((capacity + 1, 2), np.uint64)
    used = np.array([0, min(chains, 1024)])
    return SetIndex(fingerprints, np.zeros(capacity + 1, np.int32), np.zeros(chains, np.int32), used)


@helper
def room(index: SetIndex) -> int:
    return len(index.chain) - 1 - index.used[0]


@helper
def _link(index: SetIndex, number: int) -> None:
    slot = index.fingerprints[number, 0] & np.uint64(index.used[1] - 1)
    index.chain[number] = index.heads[slot]
    index.heads[slot] = number


@kernel
def number_of(index: SetIndex, bit_set: np.ndarray) -> int:
    """The number of `bit_set`, which is added if it is new. The caller sees to it that there is room."""
    low, high = bits.GOLDEN, bits.ONE
    for word in bit_set:
        low = bits.mix(low ^ word)
        high = bits.mix(high + word + bits.GOLDEN)
    number = int(index.heads[low & np.uint64(index.used[1] - 1)])
    while number:
        if index.fingerprints[number, 0] == low and index.fingerprints[number, 1] == high:
            return number
        number = int(index.chain[number])
    index.used[0] += 1
    number = index.used[0]
    index.fingerprints[number, 0], index.fingerprints[number, 1] = low, high
    if number > index.used[1]:
        for slot in range(index.used[1]):
            index.heads[slot] = 0
        index.used[1] *= 2
        for earlier in range(1, number):
            _link(index, earlier)
    _link(index, number)
    return number
