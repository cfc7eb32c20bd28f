"""Greedy least squares over ±1 columns that are packed in words.

A state's weight is a power of two, the same within a word, so the inner product of two columns is a popcount.
"""

import numpy as np

from orderopt.learning.newton import dot
from orderopt.models.words import multiply
from orderopt.support import bits, lanes
from orderopt.support.compiling import float_kernel, helper, kernel

_TILE = 64
_GROUP = 8


@kernel
def fill_columns(words: np.ndarray, members: np.ndarray, columns: np.ndarray) -> None:
    for term in range(len(members)):
        multiply(words, members[term], 0, columns[term])


@kernel
def correlate(columns: np.ndarray, left: np.ndarray, right: np.ndarray, residual: np.ndarray, sums: np.ndarray) -> None:
    """Add up `residual` over the states where the product of two columns is −1, for each pair."""
    for start in range(0, columns.shape[1], _TILE):
        tile = residual[64 * start :]
        for pair in range(len(left)):
            one, other = columns[left[pair], start : start + _TILE], columns[right[pair], start : start + _TILE]
            found = lanes.repeat(np.float32(0))
            for word in range(len(one)):
                found = lanes.add_where(found, one[word] ^ other[word], lanes.load(tile, 64 * word))
            sums[pair] += lanes.total(found)


@helper
def _disagreement(one: np.ndarray, other: np.ndarray, shifts: np.ndarray) -> int:
    weight = 0
    for word in range(len(one)):
        weight += bits.popcount(one[word] ^ other[word]) << (shifts[word] & 63)
    return weight


@float_kernel
def extend(
    chosen: np.ndarray,
    factor: np.ndarray,
    explained: np.ndarray,
    count: int,
    listed: np.ndarray,
    rows: np.ndarray,
    correlations: np.ndarray,
    norms: np.ndarray,
    shifts: np.ndarray,
    scale: float,
    least_gain: float,
    picks: np.ndarray,
) -> int:
    """Move the best of the `listed` columns to the `count` chosen ones, one at a time. Returns how many were picked.

    `factor` is the Cholesky factor of the chosen columns' Gram matrix, and `explained` the target's coordinates in
    that orthonormal basis. `rows` get the listed columns' coordinates, and `norms` their squared length outside it.
    """
    for first in range(0, len(listed), _GROUP):
        for slot in range(count):
            for item in range(first, min(first + _GROUP, len(listed))):
                inner = 1 - scale * _disagreement(chosen[slot], listed[item], shifts)
                rows[item, slot] = (inner - dot(rows[item], factor[slot], slot)) / factor[slot, slot]
                norms[item] -= rows[item, slot] ** 2
    for picked in range(len(picks)):
        best, gain = -1, least_gain
        for item in range(len(listed)):
            if norms[item] > 0 and correlations[item] ** 2 > gain * norms[item]:
                best, gain = item, correlations[item] ** 2 / norms[item]
        if best < 0:
            return picked
        slot, picks[picked] = count + picked, best
        for column in range(slot):
            factor[slot, column] = rows[best, column]
        factor[slot, slot] = np.sqrt(norms[best])
        explained[slot], norms[best] = correlations[best] / factor[slot, slot], 0.0
        bits.assign(chosen[slot], listed[best])
        for item in range(len(listed)):
            if norms[item] > 0:
                inner = 1 - scale * _disagreement(chosen[slot], listed[item], shifts)
                rows[item, slot] = (inner - dot(rows[item], factor[slot], slot)) / factor[slot, slot]
                norms[item] -= rows[item, slot] ** 2
                correlations[item] -= rows[item, slot] * explained[slot]
    return len(picks)


@float_kernel
def back_substitute(factor: np.ndarray, vector: np.ndarray) -> None:
    for row in range(len(vector) - 1, -1, -1):
        vector[row] /= factor[row, row]
        solved = vector[row]
        for column in range(row):
            vector[column] -= solved * factor[row, column]
