"""Finds the outer blocks that an inner block can be joined to, thousands at a time.

The blocks are kept in tiles of columns that hold one bit a block. For n nodes, a tile has n columns for "not in
the block", n for "in its border", three for a counter that overflows when the border has no more room, and one
for "no limit". A query runs these counters, sliced across words, over the nodes of the inner border.
"""

import numpy as np

from orderopt.support import bits
from orderopt.support.compiling import helper
from orderopt.support.memory import untouched_zeros

TILE = 4096
_COUNTER_LIMIT = 7
_SAMPLED_NODES = 4


def new_tiles(capacity: int, n: int) -> np.ndarray:
    """Tile 0 is scratch space."""
    return untouched_zeros((capacity // TILE + 2, 2 * n + 4, TILE // 64), np.uint64)


@helper
def insert(tiles: np.ndarray, number: int, block: np.ndarray, border: np.ndarray, margin: int) -> None:
    """Store a block whose border may grow by `margin` nodes."""
    tile, slot, n = tiles[1 + number // TILE], number % TILE, tiles.shape[1] // 2 - 2
    word, bit = slot >> 6, bits.ONE << np.uint64(slot & 63)
    for node in range(n):
        # Outer blocks are large, so the nodes outside them are the fewer to mark.
        if not bits.has(block, node):
            tile[node, word] |= bit
            if bits.has(border, node):
                tile[n + node, word] |= bit
    digits = 8 if margin > _COUNTER_LIMIT else _COUNTER_LIMIT - margin
    for digit in range(4):
        if digits >> digit & 1:
            tile[2 * n + digit, word] |= bit


@helper
def select(tiles: np.ndarray, start: int, end: int, inner: np.ndarray, border: np.ndarray, listed: np.ndarray) -> int:
    """List every block of the tile from `start` to `end` that holds `inner` and has room for its border.

    A few others may be listed too. Returns the length of the list.
    """
    tile, scratch, n = tiles[1 + start // TILE], tiles[0], tiles.shape[1] // 2 - 2
    words = (end - start + 63) >> 6
    ones, twos, fours, overflow, apart = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for word in range(words):
        ones[word], twos[word], fours[word] = tile[2 * n, word], tile[2 * n + 1, word], tile[2 * n + 2, word]
        overflow[word] = apart[word] = bits.ZERO
    size = bits.list_members(inner, listed)
    for sample in range(_SAMPLED_NODES):
        bits.unite(apart, tile[listed[sample * size // _SAMPLED_NODES]])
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
            listed[count] = start + 64 * word + bits.lowest(alive)
            count += listed[count] < end
            alive &= alive - bits.ONE
    return count
