"""Fits one message, log 2cosh h, with a short list of terms.

The message expands in even products of h's terms. Each round lists products of two of those, or of two chosen terms,
screens them by their correlation with the residual, and picks from the best by what each would really add.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from orderopt.core.softplus import log_two_cosh
from orderopt.core.words import Polynomial, aligned_empty, padded
from orderopt.deriving.projection import least_squares
from orderopt.deriving.projection.least_squares import Basis, Shortlist
from orderopt.deriving.projection.states import States
from orderopt.deriving.projection.terms import NO_TERMS, Terms, multiply_members
from orderopt.deriving.projection.tuning import PROJECTION
from orderopt.support.budget import Budget


class Size(NamedTuple):
    max_terms: int
    """In one message."""
    least_gain: float
    """What a term must take off the mean square of its message's misfit."""


def fit_message(
    field: Terms, earlier: Terms, states: States, size: Size, budget: Budget, target: np.ndarray | None = None
) -> tuple[Terms, float]:
    """The terms, without the constant, and the mean square of the misfit. The `earlier` ones are tried first.

    `target` is a value for each state to fit in place of log 2cosh h, with products of the same terms.
    """
    if len(field.keys) < 2 or not size.max_terms:
        return NO_TERMS, 0.0
    if target is None:
        target = log_two_cosh(field.polynomial().values_at(states.words, np.float32))
    else:
        target = (target - np.median(target)).astype(np.float32)
    fit = _MessageFit(field, target, earlier, states, size.max_terms)
    most = max(PROJECTION.smallest_round, len(earlier.keys))
    while True:
        is_first = fit.count == 1
        picked = fit.grow(min(most, size.max_terms), size.least_gain)
        has_slowed = not picked or (picked < PROJECTION.last_round_below * fit.count and not is_first)
        if has_slowed or fit.is_full or fit.error < size.least_gain:
            return fit.terms(), fit.error
        budget.checkpoint()
        most = max(PROJECTION.smallest_round, fit.count)


class _MessageFit:
    """Every candidate is a product of two pooled terms: those of h, the earlier ones, the constant, the chosen ones."""

    def __init__(self, field: Terms, target: np.ndarray, earlier: Terms, states: States, max_terms: int) -> None:
        self._states = states
        self._target = target - np.float32((target * states.weights).sum(dtype=float))
        multiplied = PROJECTION.field_terms_per_term * max_terms + PROJECTION.spare_field_terms
        field = field.take(_largest(np.abs(field.coefficients), multiplied))
        even_products = 1 << (len(field.keys) - 1)
        room = min(1 + max_terms, even_products)
        self._field = field.coefficients
        self._constant = len(field.keys) + len(earlier.keys)
        """Its place in the pool. The chosen terms follow it."""
        self._max_degree = field.members.shape[1]
        unchosen = np.full((room, self._max_degree), -1, np.int32)
        self._members = np.concatenate([field.members, padded(earlier.members, self._max_degree), unchosen])
        self._keys = np.concatenate([field.keys, earlier.keys, np.zeros(room, np.uint64)])
        self._columns = self._empty_columns(len(self._keys))
        least_squares.fill_columns(states.words, self._members[: self._constant + 1], self._columns)
        self._basis = Basis(self._columns[self._constant :], factor=np.empty((room, room)), explained=np.zeros(room))
        self._basis.factor[0, 0] = 1.0
        self._coefficients = np.zeros(1)
        self._residual = aligned_empty(len(self._target), np.float32)
        np.multiply(self._target, states.weights, out=self._residual)
        # An earlier term becomes a candidate as its product with the constant.
        self._kept = np.stack([np.arange(len(field.keys), self._constant), np.full(len(earlier.keys), self._constant)])
        self.count = 1
        """Of the chosen terms, with the constant."""
        self.error = 0.0

    @property
    def is_full(self) -> bool:
        return self.count == len(self._basis.factor)

    def terms(self) -> Terms:
        chosen = slice(self._constant + 1, self._constant + self.count)
        return Terms(self._members[chosen].copy(), self._keys[chosen].copy(), self._coefficients[1:])

    def grow(self, most: int, least_gain: float) -> int:
        """Add at most `most` terms, and return how many."""
        pairs = self._candidates(PROJECTION.pairs_per_pick * most)
        sums = np.zeros(pairs.shape[1])
        least_squares.correlate(self._columns, pairs[0], pairs[1], self._residual, sums)
        scores = np.abs(sums)
        to_list = most + PROJECTION.smallest_round
        if self.count == 1:
            # The earlier terms, which alone are paired with the constant, go to the head of a longer list.
            scores[pairs[1] == self._constant] = np.inf
            to_list += self._kept.shape[1] // 2
        listed = _largest(scores, to_list)
        self._kept = pairs.take(_largest(scores, PROJECTION.kept_per_pick * most), axis=1)
        least_gain = max(least_gain, PROJECTION.significance * self.error / len(self._target))
        # The residual adds up to 0, so its sum where a product is −1 gives its correlation with the product.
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
        left, right = pairs
        listed = len(left)
        products = np.empty((listed, self._max_degree), np.int32)
        degrees = np.empty(listed, np.int64)
        multiply_members(self._members, left, right, products, degrees)
        columns = self._empty_columns(listed)
        least_squares.fill_columns(self._columns, pairs.T.astype(np.int32, order="C"), columns)
        picks = np.empty(min(len(self._basis.factor) - self.count, most), np.int64)
        candidates = Shortlist(
            columns,
            coordinates=np.empty((listed, self.count + len(picks))),
            correlations=correlations,
            norms=(degrees <= self._max_degree) * (1 + PROJECTION.ridge_states / len(self._target)),
        )
        scale = 2 / self._states.total_weight
        picked = least_squares.extend(
            self._basis, self.count, candidates, self._states.shifts, scale, least_gain, picks
        )
        picks = picks[:picked]
        new = slice(self._constant + self.count, self._constant + self.count + picked)
        self._members[new] = products[picks]
        self._keys[new] = self._keys[left[picks]] ^ self._keys[right[picks]]
        self.count += picked
        return picked

    def _solve(self) -> None:
        self._coefficients = self._basis.explained[: self.count].copy()
        least_squares.back_substitute(self._basis.factor, self._coefficients)
        fitted = Polynomial(np.arange(self.count, dtype=np.int32)[:, None], self._coefficients)
        misfit = self._target - fitted.values_at(self._basis.columns, np.float32)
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
    firsts = np.arange(size)
    bound = 4
    while True:
        partners = (np.minimum(bound // (firsts + 1), size) - firsts - 1).clip(0)
        if partners.sum() >= count or bound >= size**2:
            break
        bound += bound // 4
    left = np.repeat(firsts, partners)
    place_among_partners = np.arange(len(left)) - np.repeat(np.cumsum(partners) - partners, partners)
    return np.stack([left, left + 1 + place_among_partners])


def _strong_pairs(coefficients: np.ndarray, count: int) -> np.ndarray:
    """(2, at most `count`) pairs of terms whose coefficients have the largest products."""
    sizes = np.abs(coefficients)
    # Rounding up to powers of two lets the cache serve.
    places = _leading_pairs(2 << count.bit_length(), 1 << len(sizes).bit_length())
    pairs = np.argsort(-sizes)[places.compress(places[1] < len(sizes), axis=1)]
    return pairs.take(_largest(sizes[pairs[0]] * sizes[pairs[1]], count), axis=1)
