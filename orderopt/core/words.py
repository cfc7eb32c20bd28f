"""Spins packed across draws, as (spins, words) of 64 draws each. A set bit is −1, so a product of spins is an XOR."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orderopt.support import bits, lanes
from orderopt.support.compiling import helper, kernel

_TILE = 64
"""Words that every term is added to in turn. Derived: their 4,096 values stay in a first-level cache of 32 kB."""
_CACHE_LINE = 64
"""Bytes, on x86 and most ARM processors."""
_BIT_MASKS = (1 << np.arange(8)).astype(np.uint8)


def whole_words(draws: float) -> int:
    """The number of draws, rounded down to fill whole words, and at least one."""
    return 64 * max(1, int(draws // 64))


def constant_word(bit: int) -> np.uint64:
    """A spin that has this bit in all 64 draws."""
    return ~bits.ZERO if bit else bits.ZERO


def to_words(columns: np.ndarray) -> np.ndarray:
    """From (…, rows) bits. The last word is padded with spins +1."""
    packed = np.packbits(columns, axis=-1, bitorder="little")
    spare = -packed.shape[-1] % 8
    if spare:
        packed = np.concatenate([packed, np.zeros((*packed.shape[:-1], spare), np.uint8)], axis=-1)
    return np.ascontiguousarray(packed).view(np.uint64)


def to_columns(words: np.ndarray, rows: int | None = None) -> np.ndarray:
    """(…, rows) bits."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=rows, bitorder="little")


def state_at(words: np.ndarray, draw: int) -> np.ndarray:
    """One draw's bits."""
    word, lane = divmod(draw, 64)
    return (words[:, word] >> np.uint64(lane) & bits.ONE).astype(np.uint8)


def thinned(words: np.ndarray, most: int) -> np.ndarray:
    """At most that many words, evenly spaced."""
    return words[:, :: -(-words.shape[1] // most)]


def is_packed(words: np.ndarray) -> bool:
    """Draws of variables with many values take the place of words as (variables, draws) codes, of a smaller type."""
    return words.dtype == np.uint64


def take_draws(words: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The words, or the codes, of the chosen draws, whose number is a multiple of 64."""
    if not is_packed(words):
        return words.take(draws, axis=1)
    taken = np.empty((len(words), len(draws) // 64), np.uint64)
    # Eight spins share a byte while the draws are moved, so each move does the work of eight.
    plane = np.empty(64 * words.shape[1], np.uint8)
    moved = np.empty(len(draws), np.uint8)
    _take(words, draws.astype(np.uint32), masks=_BIT_MASKS, plane=plane, moved=moved, taken=taken)
    return taken


def aligned_empty(count: int, dtype: type[np.generic]) -> np.ndarray:
    """A vector that starts on a cache line. One that straddles lines halves the speed of wide loads and stores."""
    size = count * np.dtype(dtype).itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % _CACHE_LINE
    return raw[start : start + size].view(dtype)


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A sum of coefficients times products of ±1 spins."""

    members: np.ndarray
    """(terms, degree) indices of each term's spins, padded at the end with −1. A row of −1 is the constant."""
    coefficients: np.ndarray

    @cached_property
    def _members(self) -> np.ndarray:
        return np.ascontiguousarray(self.members, np.int32)

    def values_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        """One value for each bit of a row of `words`. Single precision is twice as fast."""
        values = aligned_empty(64 * words.shape[1], dtype)
        values.fill(self.coefficients.sum())
        steps = (-2 * self.coefficients).astype(dtype)
        _add_terms(words, self._members, steps, np.empty(_TILE, np.uint64), values)
        return values

    def values_of(self, columns: np.ndarray) -> np.ndarray:
        """One value for each row of (spins, rows) bits."""
        return self.values_at(to_words(columns))[: columns.shape[1]]

    def trimmed(self) -> "Polynomial":
        """Without the spare padding."""
        degree = int((self.members >= 0).any(axis=0).sum())
        return Polynomial(np.ascontiguousarray(self.members[:, :degree]), self.coefficients)

    def renumbered(self, new: np.ndarray) -> "Polynomial":
        """With spin i called `new[i]`."""
        return Polynomial(np.where(self.members < 0, -1, new[self.members]).astype(np.int32), self.coefficients)

    @property
    def degrees(self) -> np.ndarray:
        return (self.members >= 0).sum(axis=1)

    def scopes(self) -> list[list[int]]:
        """Each term's spins, without the padding."""
        return [row[:degree] for row, degree in zip(self.members.tolist(), self.degrees.tolist(), strict=True)]

    def scaled(self, factor: float) -> "Polynomial":
        return Polynomial(self.members, factor * self.coefficients)

    def take(self, chosen: np.ndarray) -> "Polynomial":
        return Polynomial(self.members[chosen], self.coefficients[chosen])


def constants(values: Sequence[float] | np.ndarray) -> Polynomial:
    """A term with no spins for each."""
    return Polynomial(np.zeros((len(values), 0), np.int32), np.asarray(values, float))


def linear(spins: np.ndarray, weights: np.ndarray) -> Polynomial:
    return Polynomial(spins[:, None].astype(np.int32), weights)


def sum_of(polynomials: Sequence[Polynomial]) -> Polynomial:
    """Their terms end to end, with none merged."""
    degree = max((each.members.shape[1] for each in polynomials), default=0)
    members = [np.zeros((0, degree), np.int32), *(padded(each.members, degree) for each in polynomials)]
    return Polynomial(np.concatenate(members), np.concatenate([[], *(each.coefficients for each in polynomials)]))


def padded(members: np.ndarray, degree: int) -> np.ndarray:
    """A copy of the members of terms, with room for `degree` in each."""
    wider = np.full((len(members), degree), -1, np.int32)
    wider[:, : members.shape[1]] = members
    return wider


@helper
def multiply(words: np.ndarray, members: np.ndarray, start: int, product: np.ndarray) -> None:
    """The words of one term, from word `start` on."""
    for word in range(len(product)):
        product[word] = 0
    for member in members:
        if member < 0:
            break
        spin = words[member, start : start + len(product)]
        for word in range(len(product)):
            product[word] ^= spin[word]


@kernel
def _add_terms(
    words: np.ndarray, members: np.ndarray, steps: np.ndarray, scratch: np.ndarray, values: np.ndarray
) -> None:
    """`values` start as if every term were +1, and take a term's step in each draw where it is −1."""
    for start in range(0, words.shape[1], _TILE):
        product = scratch[: min(_TILE, words.shape[1] - start)]
        for term in range(len(steps)):
            multiply(words, members[term], start, product)
            step = lanes.repeat(steps[term])
            for word in range(len(product)):
                place = 64 * (start + word)
                lanes.store(values, place, lanes.add_where(lanes.load(values, place), product[word], step))


@kernel
def _take(
    words: np.ndarray, draws: np.ndarray, masks: np.ndarray, plane: np.ndarray, moved: np.ndarray, taken: np.ndarray
) -> None:
    """Eight spins at a time: spread to a byte for each draw in `plane`, gathered into `moved`, and packed again."""
    for first in range(0, len(words), 8):
        spins = min(8, len(words) - first)
        for word in range(words.shape[1]):
            gathered = lanes.repeat(np.uint8(0))
            for spin in range(spins):
                gathered = lanes.add_where(gathered, words[first + spin, word], lanes.repeat(masks[spin]))
            lanes.store(plane, 64 * word, gathered)
        for draw in range(len(draws)):
            moved[draw] = plane[draws[draw]]
        for word in range(taken.shape[1]):
            for spin in range(spins):
                taken[first + spin, word] = lanes.sharing_bits(lanes.load(moved, 64 * word), lanes.repeat(masks[spin]))
