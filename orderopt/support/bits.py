"""Bit sets, hashing and random numbers for the kernels. A set of nodes is a row of 64-bit words."""

import numpy as np

from orderopt.support.compiling import helper

ZERO = np.uint64(0)
ONE = np.uint64(1)
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ over the golden ratio: the increment of SplitMix64."""


def word_count(nodes: int) -> int:
    return (nodes + 63) // 64


def empty_sets(count: int, nodes: int) -> np.ndarray:
    """`count` empty sets over `nodes` nodes. Pages that are never written cost no memory."""
    return np.zeros((count, word_count(nodes)), np.uint64)


def empty_set(nodes: int) -> np.ndarray:
    return np.zeros(word_count(nodes), np.uint64)


def singletons(nodes: int) -> np.ndarray:
    """Row v is the set of v alone."""
    sets = empty_sets(nodes, nodes)
    members = np.arange(nodes)
    sets[members, members >> 6] = ONE << (members & 63).astype(np.uint64)
    return sets


def unpacked(sets: np.ndarray, nodes: int) -> np.ndarray:
    """A row of 0s and 1s for each set."""
    return np.unpackbits(sets.view(np.uint8), axis=1, count=nodes, bitorder="little")


def random_state(rng: np.random.Generator) -> np.ndarray:
    """The state that `next_random` advances."""
    return rng.integers(0, 2**64, 1, np.uint64)


@helper
def popcount(word: np.uint64) -> int:
    # LLVM recognises this sequence and emits the hardware instruction.
    word = word - ((word >> ONE) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@helper
def lowest(word: np.uint64) -> int:
    """The place of the lowest bit that is set."""
    return popcount(~word & (word - ONE))


@helper
def has(bit_set: np.ndarray, node: int) -> bool:
    return (bit_set[node >> 6] >> np.uint64(node & 63)) & ONE != ZERO


@helper
def add(bit_set: np.ndarray, node: int) -> None:
    bit_set[node >> 6] |= ONE << np.uint64(node & 63)


@helper
def discard(bit_set: np.ndarray, node: int) -> None:
    bit_set[node >> 6] &= ~(ONE << np.uint64(node & 63))


@helper
def clear(target: np.ndarray) -> None:
    for word in range(len(target)):
        target[word] = 0


@helper
def assign(target: np.ndarray, source: np.ndarray) -> None:
    for word in range(len(target)):
        target[word] = source[word]


@helper
def unite(target: np.ndarray, source: np.ndarray) -> None:
    for word in range(len(target)):
        target[word] |= source[word]


@helper
def size_of(bit_set: np.ndarray) -> int:
    size = 0
    for word in range(len(bit_set)):
        size += popcount(bit_set[word])
    return size


@helper
def overlap(left: np.ndarray, right: np.ndarray) -> int:
    size = 0
    for word in range(len(left)):
        size += popcount(left[word] & right[word])
    return size


@helper
def is_subset(part: np.ndarray, whole: np.ndarray) -> bool:
    outside = ZERO
    for word in range(len(part)):
        outside |= part[word] & ~whole[word]
    return outside == ZERO


@helper
def list_members(bit_set: np.ndarray, nodes: np.ndarray) -> int:
    """Write the members to the front of `nodes`, and return how many there are."""
    count = 0
    for word in range(len(bit_set)):
        rest = bit_set[word]
        while rest:
            nodes[count] = 64 * word + lowest(rest)
            count += 1
            rest &= rest - ONE
    return count


@helper
def split(adjacency: np.ndarray, removed: np.ndarray, parts: np.ndarray, borders: np.ndarray) -> int:
    """Write the components of the graph less `removed`, and their neighbourhoods. Returns their number.

    `parts` and `borders` need one more row than the graph has nodes: the last is scratch space, and ends empty.
    """
    nodes, words = adjacency.shape
    unseen, frontier = parts[nodes], borders[nodes]
    for word in range(words):
        unseen[word] = ~removed[word]
        frontier[word] = ZERO
    if nodes & 63:
        unseen[words - 1] &= (ONE << np.uint64(nodes & 63)) - ONE
    count = 0
    for start in range(words):
        while unseen[start]:
            # Spread breadth-first from the lowest unseen node. The words before `start` have none left.
            part, reached = parts[count], borders[count]
            clear(part)
            clear(reached)
            frontier[start] = unseen[start] & ~(unseen[start] - ONE)
            growing = frontier[start]
            while growing:
                for word in range(start, words):
                    rest = frontier[word]
                    part[word] |= rest
                    unseen[word] &= ~rest
                    while rest:
                        unite(reached, adjacency[64 * word + lowest(rest)])
                        rest &= rest - ONE
                growing = ZERO
                for word in range(start, words):
                    frontier[word] = reached[word] & unseen[word]
                    growing |= frontier[word]
            for word in range(words):
                reached[word] &= removed[word]
            count += 1
    return count


@helper
def mix(value: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@helper
def next_random(state: np.ndarray) -> np.uint64:
    state[0] += GOLDEN
    return mix(state[0])


@helper
def random_below(state: np.ndarray, limit: int) -> int:
    """Scales 32 random bits, so `limit` must be below 2³²."""
    return int(np.int64(((next_random(state) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)))


@helper
def random_unit(state: np.ndarray) -> float:
    """Uniform on (0, 1], from the 53 bits that a float holds."""
    return float(np.int64(next_random(state) >> np.uint64(11)) + 1) * 2.0**-53
