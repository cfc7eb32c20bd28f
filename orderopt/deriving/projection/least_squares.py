"""Greedy least squares over ±1 columns that are packed in words.

A state's weight is a power of two, the same within a word, so the inner product of two columns is a popcount.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.words import multiply
from orderopt.support import bits, lanes
from orderopt.support.compiling import float_kernel, helper, kernel
from orderopt.support.vectors import dot

_TILE = 64
"""Words that every pair is summed over in turn. Derived: their 4,096 residuals stay in a first-level cache."""
_GROUP = 8
"""Candidates that meet a chosen column while it is in the cache. Not tuned."""


class Basis(NamedTuple):
    """The chosen columns, with room for more."""

    columns: np.ndarray
    factor: np.ndarray
    """The Cholesky factor of their Gram matrix, which makes an orthonormal basis of them."""
    explained: np.ndarray
    """The target's coordinates in it."""


class Shortlist(NamedTuple):
    columns: np.ndarray
    coordinates: np.ndarray
    """In the basis. `extend` fills them."""
    correlations: np.ndarray
    """With the residual."""
    norms: np.ndarray
    """The squared length outside the basis. A column with 0 is never picked."""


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
    basis: Basis,
    count: int,
    candidates: Shortlist,
    shifts: np.ndarray,
    scale: float,
    least_gain: float,
    picks: np.ndarray,
) -> int:
    """Move the best candidates to the `count` chosen columns, one at a time. Returns how many were picked.

    `scale` is 2 over the states' total weight.
    """
    chosen, factor, explained = basis
    listed, rows, correlations, norms = candidates
    for first in range(0, len(listed), _GROUP):
        for slot in range(count):
            for item in range(first, min(first + _GROUP, len(listed))):
                inner = 1 - scale * _disagreement(chosen[slot], listed[item], shifts)
                rows[item, slot] = (inner - dot(rows[item], factor[slot], slot)) / factor[slot, slot]
                norms[item] -= rows[item, slot] ** 2
    for picked in range(len(picks)):
        best = -1
        gain = least_gain
        for item in range(len(listed)):
            if norms[item] > 0 and correlations[item] ** 2 > gain * norms[item]:
                best = item
                gain = correlations[item] ** 2 / norms[item]
        if best < 0:
            return picked
        slot = count + picked
        picks[picked] = best
        for column in range(slot):
            factor[slot, column] = rows[best, column]
        factor[slot, slot] = np.sqrt(norms[best])
        explained[slot] = correlations[best] / factor[slot, slot]
        norms[best] = 0.0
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
