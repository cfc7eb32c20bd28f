"""Rows of spins, packed eight spins to a byte. Plane b holds spins 8b to 8b + 7 of every row."""

import numpy as np

from orderopt.support.compiling import kernel

_CHUNK = 2048
"""Rows whose patterns are built together. Derived: they and their weights, 24 kB, fit a first-level cache."""
_BLOCK_WORDS = 2**16
_MOST_WORDS_PER_SPIN = 128
"""Guesses, not tuned: a block unpacks to at most about 4 MB, and 8,192 rows."""


def block_length(spins: int) -> int:
    """How many samples to unpack at a time. Columns a power of two apart would fight for cache lines."""
    words = min(_BLOCK_WORDS // spins, _MOST_WORDS_PER_SPIN)
    return 64 * (words | 1)


def pack(columns: np.ndarray) -> np.ndarray:
    """(spins, rows) bits as planes."""
    planes = np.zeros((-(-len(columns) // 8), columns.shape[1]), np.uint8)
    for bit in range(8):
        rows = columns[bit::8].view(np.uint8)
        planes[: len(rows)] |= rows * np.uint8(1 << bit)
    return planes


def unpack(planes: np.ndarray, spins: int) -> np.ndarray:
    """The reverse of `pack`."""
    shifts = np.arange(8, dtype=np.uint8)[:, None]
    return ((planes[:, None, :] >> shifts) & np.uint8(1)).reshape(-1, planes.shape[1])[:spins]


def encode(columns: np.ndarray, coding: str) -> np.ndarray:
    """(spins, rows) bits as (rows, spins) values."""
    rows = np.empty(columns.shape[::-1], np.int8)
    _transpose(columns, rows)
    # A set bit becomes −1 or 0, and a clear one 1.
    rows *= -2 if coding == "spin" else -1
    rows += 1
    return rows.view(bool) if coding == "bool" else rows


def pattern_table(planes: np.ndarray, frequencies: np.ndarray, spins: np.ndarray) -> np.ndarray:
    table = np.zeros(1 << len(spins))
    _count_patterns(planes, frequencies, spins, np.empty(_CHUNK, np.uint32), table)
    return table


@kernel
def _transpose(columns: np.ndarray, rows: np.ndarray) -> None:
    for start in range(0, len(rows), 64):
        tile = rows[start : start + 64]
        for spin in range(len(columns)):
            column = columns[spin, start : start + 64]
            for row in range(len(tile)):
                tile[row, spin] = column[row]


@kernel
def _count_patterns(
    planes: np.ndarray, frequencies: np.ndarray, spins: np.ndarray, patterns: np.ndarray, table: np.ndarray
) -> None:
    """Patterns are built a spin at a time over a chunk of rows, which vectorises."""
    for start in range(0, len(frequencies), _CHUNK):
        weights = frequencies[start : start + _CHUNK]
        for row in range(len(weights)):
            patterns[row] = 0
        for place in range(len(spins)):
            plane = planes[spins[place] >> 3][start : start + _CHUNK]
            mask = np.uint8(1 << (spins[place] & 7))
            value = np.uint32(1 << place)
            for row in range(len(weights)):
                patterns[row] |= value if plane[row] & mask else np.uint32(0)
        # Sorted neighbours often share a cell, and would each wait for the last addition: take four runs in turn.
        quarter = len(weights) // 4
        for row in range(quarter):
            for run in range(4):
                table[patterns[np.uint64(run * quarter + row)]] += weights[np.uint64(run * quarter + row)]
        for row in range(4 * quarter, len(weights)):
            table[patterns[row]] += weights[row]
