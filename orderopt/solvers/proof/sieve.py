"""Finds the outer blocks that an inner block can be joined to, thousands at a time.

The blocks are stored twice: as rows, and in tiles of columns that hold one bit a block. A query runs
a three-bit counter for each block, sliced across words, over the nodes of the inner separator.
Numba's cache does not notice edits here from `blocks.py`: after one, delete `__pycache__`.
"""

from typing import NamedTuple

import numpy as np

from orderopt.support import bits
from orderopt.support.compiling import kernel

TILE = 4096
_COUNTER_LIMIT = 7
_SAMPLED_NODES = 4


class Sieve(NamedTuple):
    blocks: np.ndarray
    borders: np.ndarray
    tiles: np.ndarray
    """For n nodes: n columns for "not in the block", n for "in its border", 3 counter bits, and "no limit"."""
    counter: np.ndarray
    """Scratch space: 3 counter bits, the overflow, and "does not hold the inner block"."""
    used: np.ndarray


def new_sieve(capacity: int, n: int) -> Sieve:
    tiles = np.zeros((capacity // TILE + 1, 2 * n + 4, TILE // 64), np.uint64)
    rows = bits.empty_sets(capacity, n), bits.empty_sets(capacity, n)
    return Sieve(*rows, tiles, bits.empty_sets(5, TILE), np.zeros(1, np.int64))


@kernel
def insert(sieve: Sieve, block: np.ndarray, border: np.ndarray, margin: int, listed: np.ndarray) -> None:
    """Store a block whose border may grow by `margin` nodes."""
    number, n = sieve.used[0], len(listed)
    sieve.used[0] += 1
    tile, slot = sieve.tiles[number // TILE], number % TILE
    # Outer blocks are large, so the nodes outside them are the fewer to mark.
    for word in range(len(block)):
        sieve.blocks[number, word], sieve.borders[number, word] = block[word], border[word]
        outside = ~block[word]
        while outside and 64 * word + bits.lowest(outside) < n:
            bits.add(tile[64 * word + bits.lowest(outside)], slot)
            outside &= outside - bits.ONE
    for index in range(bits.list_members(border, listed)):
        bits.add(tile[n + listed[index]], slot)
    if margin > _COUNTER_LIMIT:
        bits.add(tile[2 * n + 3], slot)
    for digit in range(3):
        if (_COUNTER_LIMIT - margin) >> digit & 1:
            bits.add(tile[2 * n + digit], slot)


@kernel
def select(
    sieve: Sieve,
    start: int,
    end: int,
    inner: np.ndarray,
    border: np.ndarray,
    listed: np.ndarray,
    hits: np.ndarray,
) -> int:
    """List every block from `start` to `end`, in one tile, that holds `inner` and has room for its border.

    A few others may be listed too. Returns the length of the list.
    """
    tile, n, base = sieve.tiles[start // TILE], len(listed), start - start % TILE
    words = (end - base + 63) // 64
    ones, twos, fours = sieve.counter[0], sieve.counter[1], sieve.counter[2]
    overflow, apart = sieve.counter[3], sieve.counter[4]
    for word in range(words):
        ones[word], twos[word], fours[word] = tile[2 * n, word], tile[2 * n + 1, word], tile[2 * n + 2, word]
        overflow[word] = apart[word] = bits.ZERO
    size = bits.list_members(inner, listed)
    for index in range(0, size, 1 + size // _SAMPLED_NODES):
        bits.unite(apart, tile[listed[index]])
    for index in range(bits.list_members(border, listed)):
        shared = tile[n + listed[index]]
        for word in range(words):
            into_twos = ones[word] & ~shared[word]
            into_fours = twos[word] & into_twos
            overflow[word] |= fours[word] & into_fours
            ones[word] ^= ~shared[word]
            twos[word] ^= into_twos
            fours[word] ^= into_fours
    count = 0
    for word in range(words):
        alive = ~apart[word] & (~overflow[word] | tile[2 * n + 3, word])
        while alive:
            number = base + 64 * word + bits.lowest(alive)
            alive &= alive - bits.ONE
            if start <= number < end:
                hits[count] = number
                count += 1
    return count
