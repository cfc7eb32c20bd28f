"""Sums over rows, for columns of bits that are packed 32 rows to a word.

With W words a column, bit b of word w is row b·W + w, so that a loop over words reads consecutive rows and vectorises.

Sums over *pairs* of columns are the costly part of a fit. `Grading` puts rows of nearly equal value into the same
word, and a pair then costs one popcount for 32 rows. That is good to a few percent, which is enough to steer by.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, overload

from orderopt.core.data import Data
from orderopt.support.compiling import float_kernel, helper, kernel

WORD = 32
_VECTOR_WORDS = 32
"""Columns are a multiple of this long, so that the vectorised loops have no remainder. Derived: two 512-bit vectors."""
_OCTAVES = 20
"""Values this many halvings below the largest share one grade. A judgement: a millionth of it steers nothing."""


@dataclass(frozen=True, eq=False)
class BitColumns:
    """Samples by column. The rows that pad them have a count of 0."""

    bits: np.ndarray
    """(spins, words), set where the spin is −1."""
    counts: np.ndarray
    """(32 · words,) in reads, as float32."""
    reads: int
    is_constant: np.ndarray
    """(spins,) whether a spin is the same in every row."""

    @classmethod
    def of(cls, samples: Data) -> "BitColumns":
        rows, words = len(samples.counts), _padded(-(-len(samples.counts) // WORD))
        bits, counts = np.empty((samples.n, words), np.uint32), np.zeros(WORD * words, np.float32)
        counts[:rows] = samples.frequencies * samples.reads
        for first in range(0, samples.n, WORD):
            # Four planes make a word of 32 spins for each row, and transposing gives words of 32 rows for each spin.
            planes, block = samples.planes[first // 8 :][:4], np.zeros(WORD * words, np.uint32)
            for place, plane in enumerate(planes):
                block[:rows] |= plane.astype(np.uint32) << np.uint32(8 * place)
            _transpose(block.reshape(WORD, words))
            bits[first : first + WORD] = block.reshape(WORD, words)[: samples.n - first]
        down = np.bitwise_count(bits).sum(axis=1)
        return cls(bits, counts, reads=samples.reads, is_constant=(down == 0) | (down == rows))

    def signs(self, spin: int) -> np.ndarray:
        """The spin in each row, as float32."""
        return 1 + combine(self.bits[spin : spin + 1], np.array([-2.0]))


def _padded(words: int) -> int:
    return -(-words // _VECTOR_WORDS) * _VECTOR_WORDS


def combine(bits: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """For each row, the sum of the coefficients of the columns whose bit is set."""
    values = np.zeros(WORD * bits.shape[1], np.float32)
    _combine(bits, coefficients.astype(np.float32), values.reshape(WORD, -1))
    return values


def sums(bits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each column, the sum of the float32 values of the rows whose bit is set."""
    totals = np.zeros(len(bits))
    _sums(bits, values.reshape(WORD, -1), totals)
    return totals


class Grading:
    """The rows, rearranged so that those in one word have values of one sign and nearly one size."""

    def __init__(self, values: np.ndarray, fineness: int = 0) -> None:
        """There are 2^`fineness` grades for each halving of the float32 values. Rows of value 0 are left out."""
        grades = 2 * (_OCTAVES << fineness)
        words = np.empty((_padded(len(values) // WORD + grades), WORD), np.uint32)
        tally, largest = np.zeros(grades + 1, np.int64), np.abs(values).max().view(np.int32)
        used = _grade(values.view(np.int32), largest, fineness, tally, np.empty(len(values), np.uint8), words.ravel())
        self._sources = words[: _padded(max(used, 1))]
        self._sources[used:] = len(values)

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each word, the mean of the values of its rows."""
        means = np.empty(len(self._sources), np.float32)
        _word_means(values, self._sources, means)
        return means

    def arrange(self, bits: np.ndarray) -> np.ndarray:
        words = len(self._sources)
        arranged = np.empty((-(-len(bits) // WORD), WORD, words), np.uint32)
        scratch = np.zeros((WORD + 1, bits.shape[1]), np.uint32)
        _arrange(bits, self._sources, scratch, scratch.ravel(), arranged)
        return arranged.reshape(-1, words)[: len(bits)]


def gram_matrix(bits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each pair of columns, about the sum of the values of the rows where both bits are set."""
    grading, gram = Grading(values), np.empty((len(bits), len(bits)), np.float32)
    _gram(grading.arrange(bits), grading.means(values), gram)
    return gram


def overlaps(left: np.ndarray, right: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(2, left, right) sums of two values for each word, over the rows where both arranged columns are set."""
    totals = np.empty((2, len(left), len(right)))
    _overlaps(left, right, first, second, totals)
    return totals


def _shared_bits(left: np.uint32, right: np.uint32) -> np.float32:
    return np.float32(int(left & right).bit_count())


@intrinsic
def _shared_bits_in_lanes(_: object, left: types.Type, right: types.Type) -> tuple[Signature, Callable[..., ir.Value]]:
    """Numba would widen the words to 64 bits, and so halve the lanes of every vector."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, words: Sequence[ir.Value]) -> ir.Value:
        shared = builder.and_(words[0], words[1])
        return builder.sitofp(builder.ctpop(shared), context.get_value_type(types.float32))

    return types.float32(types.uint32, types.uint32), generate


@overload(_shared_bits, inline="always")
def _compiled_shared_bits(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
    return lambda left, right: _shared_bits_in_lanes(left, right)  # type: ignore[call-arg]


@float_kernel
def _gram(bits: np.ndarray, means: np.ndarray, gram: np.ndarray) -> None:
    for row in range(len(bits)):
        for column in range(row + 1):
            total = np.float32(0)
            for word in range(len(means)):
                total += means[word] * _shared_bits(bits[row, word], bits[column, word])
            gram[row, column] = gram[column, row] = total


@float_kernel
def _overlaps(left: np.ndarray, right: np.ndarray, first: np.ndarray, second: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(left)):
        for column in range(len(right)):
            of_first = of_second = np.float32(0)
            for word in range(len(first)):
                shared = _shared_bits(left[row, word], right[column, word])
                of_first += first[word] * shared
                of_second += second[word] * shared
            totals[0, row, column], totals[1, row, column] = of_first, of_second


@float_kernel
def _combine(bits: np.ndarray, coefficients: np.ndarray, values: np.ndarray) -> None:
    for bit in range(WORD):
        mask, run = np.uint32(1 << bit), values[bit]
        for column in range(len(bits)):
            coefficient, words = coefficients[column], bits[column]
            if coefficient:
                for word in range(len(run)):
                    run[word] += coefficient if np.uint32(words[word] & mask) else np.float32(0)


@float_kernel
def _sums(bits: np.ndarray, values: np.ndarray, totals: np.ndarray) -> None:
    for column in range(len(bits)):
        words = bits[column]
        for bit in range(WORD):
            mask, run, total = np.uint32(1 << bit), values[bit], np.float32(0)
            for word in range(len(run)):
                value = run[word]
                total += value if np.uint32(words[word] & mask) else np.float32(0)
            totals[column] += total


@helper
def _swap(block: np.ndarray, span: int, mask: int) -> None:
    for row in range(WORD):
        if not row & span:
            lows, highs = block[row], block[row + span]
            for word in range(len(lows)):
                low, high = lows[word], highs[word]
                swapped = ((low >> span) ^ high) & mask
                lows[word], highs[word] = low ^ (swapped << span), high ^ swapped


@kernel
def _transpose(block: np.ndarray) -> None:
    """In place, for each word w: bit b of block[a, w] and bit a of block[b, w] change places."""
    _swap(block, 16, 0x0000FFFF)
    _swap(block, 8, 0x00FF00FF)
    _swap(block, 4, 0x0F0F0F0F)
    _swap(block, 2, 0x33333333)
    _swap(block, 1, 0x55555555)


@kernel
def _arrange(
    bits: np.ndarray, sources: np.ndarray, scratch: np.ndarray, rows: np.ndarray, arranged: np.ndarray
) -> None:
    """Transposed, 32 columns have one word a row, which moves whole. `rows` is `scratch`, flat; its end stays 0."""
    for group in range(len(arranged)):
        for column in range(min(WORD, len(bits) - WORD * group)):
            for word in range(bits.shape[1]):
                scratch[column, word] = bits[WORD * group + column, word]
        _transpose(scratch)
        block = arranged[group]
        for word in range(len(sources)):
            for bit in range(WORD):
                block[bit, word] = rows[sources[word, bit]]
        _transpose(block)


@kernel
def _grade(
    floats: np.ndarray, largest: int, fineness: int, tally: np.ndarray, grades: np.ndarray, sources: np.ndarray
) -> int:
    """A counting sort on the floats' leading bits. Each grade starts a word, and an empty place holds the row count."""
    last = len(tally) - 1
    for row in range(len(floats)):
        size = floats[row] & 0x7FFFFFFF  # Without the sign. The exponent lies above the 23 bits of the mantissa.
        grade = 2 * min((largest - size) >> (23 - fineness), last // 2 - 1) + (floats[row] < 0)
        grades[row] = grade if size else last
    for row in range(len(floats)):
        tally[grades[row]] += 1
    end = 0
    for grade in range(last):
        count, tally[grade] = tally[grade], end
        for place in range(end + count, end + (count + WORD - 1) // WORD * WORD):
            sources[place] = len(floats)
        end += (count + WORD - 1) // WORD * WORD
    for row in range(len(floats)):
        if grades[row] != last:
            sources[tally[grades[row]]] = row
            tally[grades[row]] += 1
    return end // WORD


@float_kernel
def _word_means(values: np.ndarray, sources: np.ndarray, means: np.ndarray) -> None:
    for word in range(len(sources)):
        total, rows = 0.0, 0
        for bit in range(WORD):
            if sources[word, bit] < len(values):
                total += values[sources[word, bit]]
                rows += 1
        means[word] = total / max(rows, 1)
