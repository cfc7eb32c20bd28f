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
"""Blocks in a tile. A guess, not tuned: a column is 512 bytes, so those of one query stay in the nearest cache."""
_ONES, _TWOS, _FOURS, _UNLIMITED, _COUNTER_COLUMNS = range(5)
"""The last columns of a tile, counted from 2n."""
_COUNTER_LIMIT = 7
"""Derived: the most that three binary digits hold."""
_SAMPLED_NODES = 4
"""The nodes of the inner block that are looked for. A guess, not tuned: a few rule out most outer blocks."""


def tile_count(capacity: int) -> int:
    """Tile 0 is scratch space, and the last may be partly used."""
    return capacity // TILE + 2


def new_tiles(capacity: int, n: int) -> np.ndarray:
    return untouched_zeros((tile_count(capacity), 2 * n + _COUNTER_COLUMNS, bits.word_count(TILE)), np.uint64)


@helper
def insert(tiles: np.ndarray, number: int, block: np.ndarray, border: np.ndarray, margin: int) -> None:
    """Store a block whose border may grow by `margin` nodes."""
    tile = tiles[1 + number // TILE]
    n = (len(tile) - _COUNTER_COLUMNS) // 2
    slot = number % TILE
    word = slot >> 6
    bit = bits.ONE << np.uint64(slot & 63)
    for node in range(n):
        # Outer blocks are large, so the nodes outside them are the fewer to mark.
        if not bits.has(block, node):
            tile[node, word] |= bit
            if bits.has(border, node):
                tile[n + node, word] |= bit
    digits = 1 << _UNLIMITED if margin > _COUNTER_LIMIT else _COUNTER_LIMIT - margin
    for digit in range(_COUNTER_COLUMNS):
        if (digits >> digit) & 1:
            tile[2 * n + digit, word] |= bit


@helper
def select(tiles: np.ndarray, start: int, end: int, inner: np.ndarray, border: np.ndarray, listed: np.ndarray) -> int:
    """List every block of the tile from `start` to `end` that holds `inner` and has room for its border.

    A few others may be listed too. Returns the length of the list.
    """
    tile = tiles[1 + start // TILE]
    n = (len(tile) - _COUNTER_COLUMNS) // 2
    words = (end - start + 63) >> 6
    ones, twos, fours = tiles[0, 0], tiles[0, 1], tiles[0, 2]
    overflow, apart = tiles[0, 3], tiles[0, 4]
    for word in range(words):
        ones[word] = tile[2 * n + _ONES, word]
        twos[word] = tile[2 * n + _TWOS, word]
        fours[word] = tile[2 * n + _FOURS, word]
        overflow[word] = apart[word] = bits.ZERO
    size = bits.list_members(inner, listed)
    for sample in range(_SAMPLED_NODES):
        bits.unite(apart, tile[listed[sample * size // _SAMPLED_NODES]])
    for index in range(bits.list_members(border, listed)):
        # Add one to the counter of each block whose border lacks this node.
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
        alive = ~apart[word] & (~overflow[word] | tile[2 * n + _UNLIMITED, word])
        while alive:
            listed[count] = start + 64 * word + bits.lowest(alive)
            count += listed[count] < end
            alive &= alive - bits.ONE
    return count
