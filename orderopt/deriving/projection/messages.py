"""Fits one message, log 2cosh h, with a short list of terms.

The message expands in even products of h's terms. Each round lists products of two of those, or of two chosen terms,
screens them by their correlation with the residual, and picks from the best by what each would really add.
"""

from functools import lru_cache

import numpy as np

from orderopt.deriving.projection import least_squares
from orderopt.deriving.projection.states import States
from orderopt.deriving.projection.terms import MAX_DEGREE, NO_TERMS, Terms, multiply_members
from orderopt.models.population import log_two_cosh
from orderopt.models.words import Polynomial, aligned_empty

_SMALLEST_ROUND = 16
_PAIRS_PER_PICK = 4
_KEPT_PER_PICK = 2
_FIELD_TERMS_PER_TERM = 4
_LAST_ROUND_BELOW = 0.15
"""A round that adds less than this share of the terms is the last."""
_RIDGE_STATES = 8.0
"""Two terms that differ on few states get wild coefficients, which grow from message to message without a ridge."""
_SIGNIFICANCE = 16.0
"""A term must gain this many times what a random one would."""


def fit_message(field: Terms, earlier: Terms, states: States, max_terms: int, least_gain: float) -> tuple[Terms, float]:
    """The terms, without the constant, and the mean square of the misfit. The `earlier` ones are tried first."""
    if len(field.keys) < 2 or not max_terms:
        return NO_TERMS, 0.0
    fit = _Fit(field, earlier, states, max_terms)
    picks = max(_SMALLEST_ROUND, len(earlier.keys))
    while True:
        is_first = fit.count == 1
        picked = fit.grow(min(picks, max_terms), least_gain)
        if (
            not picked
            or fit.is_full
            or fit.error < least_gain
            or (picked < _LAST_ROUND_BELOW * fit.count and not is_first)
        ):
            return fit.terms(), fit.error
        picks = max(_SMALLEST_ROUND, fit.count)


class _Fit:
    """Every candidate is a product of two pooled terms: those of h, the earlier ones, the constant, the chosen ones."""

    def __init__(self, field: Terms, earlier: Terms, states: States, max_terms: int) -> None:
        self._states = states
        self._target = log_two_cosh(field.polynomial().values_at(states.words, np.float32))
        self._target -= np.float32((self._target * states.weights).sum(dtype=float))
        field = field.take(_largest(np.abs(field.coefficients), _FIELD_TERMS_PER_TERM * max_terms + 64))
        room = min(1 + max_terms, 1 << min(len(field.keys) - 1, 30))
        self._field, self._constant = field.coefficients, len(field.keys) + len(earlier.keys)
        self._members = np.concatenate([field.members, earlier.members, np.full((room, MAX_DEGREE), -1, np.int32)])
        self._keys = np.concatenate([field.keys, earlier.keys, np.zeros(room, np.uint64)])
        self._columns = self._empty_columns(len(self._keys))
        least_squares.fill_columns(states.words, self._members[: self._constant + 1], self._columns)
        self._factor, self._explained = np.empty((room, room)), np.zeros(room)
        self._factor[0, 0], self._coefficients = 1.0, np.zeros(1)
        self._residual = aligned_empty(len(self._target), np.float32)
        np.multiply(self._target, states.weights, out=self._residual)
        self._kept = np.stack([np.arange(len(field.keys), self._constant), np.full(len(earlier.keys), self._constant)])
        self.count, self.error = 1, 0.0

    @property
    def is_full(self) -> bool:
        return self.count == len(self._factor)

    def terms(self) -> Terms:
        chosen = slice(self._constant + 1, self._constant + self.count)
        return Terms(self._members[chosen].copy(), self._keys[chosen].copy(), self._coefficients[1:])

    def grow(self, most: int, least_gain: float) -> int:
        """Add at most `most` terms, and return how many."""
        pairs = self._candidates(_PAIRS_PER_PICK * most)
        sums = np.zeros(pairs.shape[1])
        least_squares.correlate(self._columns, pairs[0], pairs[1], self._residual, sums)
        # Only the earlier terms are paired with the constant.
        scores = np.abs(sums) if self.count > 1 else np.where(pairs[1] == self._constant, np.inf, np.abs(sums))
        listed = _largest(scores, most + _SMALLEST_ROUND + (self._kept.shape[1] // 2 if self.count == 1 else 0))
        self._kept = pairs.take(_largest(scores, _KEPT_PER_PICK * most), axis=1)
        least_gain = max(least_gain, _SIGNIFICANCE * self.error / len(self._target))
        picked = self._pick(pairs.take(listed, axis=1), -2 * sums[listed], most, least_gain)
        self._solve()
        return picked

    def _candidates(self, count: int) -> np.ndarray:
        """(2, candidates) places in the pool, whose products are distinct and not yet chosen."""
        of_chosen = _strong_pairs(self._coefficients[1:], count) + self._constant + 1
        pairs = np.concatenate([self._kept, _strong_pairs(self._field, 2 * count), of_chosen], axis=1)
        chosen = self._keys[self._constant : self._constant + self.count]
        _, first = np.unique(np.concatenate([chosen, self._keys[pairs[0]] ^ self._keys[pairs[1]]]), return_index=True)
        return pairs.take(np.sort(first[first >= self.count]) - self.count, axis=1)

    def _pick(self, pairs: np.ndarray, correlations: np.ndarray, most: int, least_gain: float) -> int:
        (left, right), listed = pairs, pairs.shape[1]
        products, degrees = np.empty((listed, MAX_DEGREE), np.int32), np.empty(listed, np.int64)
        multiply_members(self._members, left, right, products, degrees)
        columns = self._empty_columns(listed)
        least_squares.fill_columns(self._columns, pairs.T.astype(np.int32, order="C"), columns)
        picks = np.empty(min(len(self._factor) - self.count, most), np.int64)
        picked = least_squares.extend(
            self._columns[self._constant :],
            self._factor,
            self._explained,
            self.count,
            columns,
            np.empty((listed, self.count + len(picks))),
            correlations,
            (degrees <= MAX_DEGREE) * (1 + _RIDGE_STATES / len(self._target)),
            self._states.shifts,
            2 / self._states.total_weight,
            least_gain,
            picks,
        )
        picks, new = picks[:picked], slice(self._constant + self.count, self._constant + self.count + picked)
        self._members[new], self._keys[new] = products[picks], self._keys[left[picks]] ^ self._keys[right[picks]]
        self.count += picked
        return picked

    def _solve(self) -> None:
        self._coefficients = self._explained[: self.count].copy()
        least_squares.back_substitute(self._factor, self._coefficients)
        fitted = Polynomial(np.arange(self.count, dtype=np.int32)[:, None], self._coefficients)
        misfit = self._target - fitted.values_at(self._columns[self._constant :], np.float32)
        np.multiply(misfit, self._states.weights, out=self._residual)
        self.error = float((misfit * self._residual).sum())

    def _empty_columns(self, count: int) -> np.ndarray:
        width = self._states.words.shape[1]
        return aligned_empty(count * width, np.uint64).reshape(count, width)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))


@lru_cache(maxsize=128)
def _leading_pairs(count: int, size: int) -> np.ndarray:
    """(2, about `count`) pairs i < j below `size`: those with the least (i + 1)(j + 1)."""
    firsts, bound = np.arange(size), 4
    while (lengths := (np.minimum(bound // (firsts + 1), size) - firsts - 1).clip(0)).sum() < count and bound < size**2:
        bound += bound // 4
    left = np.repeat(firsts, lengths)
    return np.stack([left, left + 1 + np.arange(len(left)) - np.repeat(np.cumsum(lengths) - lengths, lengths)])


def _strong_pairs(coefficients: np.ndarray, count: int) -> np.ndarray:
    """(2, at most `count`) pairs of terms whose coefficients have the largest products."""
    sizes = np.abs(coefficients)
    # Rounding up to powers of two lets the cache serve.
    places = _leading_pairs(2 << count.bit_length(), 1 << len(sizes).bit_length())
    pairs = np.argsort(-sizes)[places.compress(places[1] < len(sizes), axis=1)]
    return pairs.take(_largest(sizes[pairs[0]] * sizes[pairs[1]], count), axis=1)
