"""Lists of terms that can be multiplied and merged quickly. Variables are known by their ranks here."""

from typing import NamedTuple

import numpy as np

from orderopt.core.words import Polynomial, constants, padded, sum_of
from orderopt.support.compiling import kernel

MAX_DEGREE = 16
"""Of a message's terms, unless the model's own are long. A stated limit: a term's members then fill one cache line."""

_SATURATING = 2.0
_CONSTANT_LEAD = 4.0
"""Not tuned. They only rank candidates: a penalty's term counts as a strong one, and no more."""


class Terms(NamedTuple):
    members: np.ndarray
    """(terms, most spins) ranks, falling, and padded with −1."""
    keys: np.ndarray
    """The XOR of a random word for each member, so that a product's key is the XOR of its factors' keys."""
    coefficients: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> "Terms":
        return Terms(self.members[chosen], self.keys[chosen], self.coefficients[chosen])

    def polynomial(self) -> Polynomial:
        return Polynomial(self.members, self.coefficients)


NO_TERMS = Terms(np.zeros((0, MAX_DEGREE), np.int32), np.zeros(0, np.uint64), np.zeros(0))


class Buckets:
    """A term waits in the bucket of its latest variable, already divided by that variable."""

    def __init__(self, n: int, exponent: Polynomial) -> None:
        # The last word, 0, is that of the padding.
        self._words = np.append(np.random.default_rng(0).bit_generator.random_raw(n), np.uint64(0))
        self._waiting: dict[int, list[Terms]] = {}
        # There is always room for the product of two of the model's own terms.
        self._max_degree = max(MAX_DEGREE, 2 * exponent.members.shape[1])
        # The model's own terms are only cut up when they are needed: all at once would take long, with no way to stop.
        latest, self._own = self._divided(self._terms_of(exponent))
        self._own_starts = np.searchsorted(latest, np.arange(n + 1)).tolist()

    def _terms_of(self, polynomial: Polynomial) -> Terms:
        members = padded(-np.sort(-polynomial.members, axis=1), self._max_degree)
        return Terms(members, np.bitwise_xor.reduce(self._words[polynomial.members], axis=1), polynomial.coefficients)

    def merged(self, polynomial: Polynomial) -> Terms:
        return _merged([self._terms_of(polynomial)])

    def as_candidates(self, polynomial: Polynomial) -> Terms:
        """A field whose products serve for a message that is not even in it. A large constant puts singles first."""
        sizes = np.minimum(np.abs(polynomial.coefficients), _SATURATING)
        constant = constants([_CONSTANT_LEAD * sizes.max(initial=0)])
        return self.merged(sum_of([Polynomial(polynomial.members, sizes), constant]))

    def _divided(self, terms: Terms) -> tuple[np.ndarray, Terms]:
        """Each term's latest variable, rising, and the terms without it."""
        terms = terms.take(np.argsort(terms.members[:, 0], kind="stable"))
        latest = terms.members[:, 0]
        rest = np.full_like(terms.members, -1)
        rest[:, :-1] = terms.members[:, 1:]
        return latest, Terms(rest, terms.keys ^ self._words[latest], terms.coefficients)

    def put(self, terms: Terms) -> None:
        if not len(terms.keys):
            return
        latest, divided = self._divided(terms)
        starts = [0, *(np.flatnonzero(latest[1:] != latest[:-1]) + 1).tolist()]
        for rank, start, end in zip(latest[starts].tolist(), starts, [*starts[1:], len(latest)], strict=True):
            self._waiting.setdefault(rank, []).append(divided.take(slice(start, end)))

    def pop(self, rank: int) -> Terms:
        """The variable's field, with equal terms merged."""
        own = self._own.take(slice(self._own_starts[rank], self._own_starts[rank + 1]))
        parts = self._waiting.pop(rank, [])
        if len(own.keys) or not parts:
            parts.insert(0, own)
        return parts[0] if len(parts) == 1 else _merged(parts)


def _merged(parts: list[Terms]) -> Terms:
    members = np.concatenate([part.members for part in parts])
    all_keys = np.concatenate([part.keys for part in parts])
    coefficients = np.concatenate([part.coefficients for part in parts])
    keys, first, which = np.unique(all_keys, return_index=True, return_inverse=True)
    return Terms(members[first], keys, np.bincount(which, coefficients))


@kernel
def multiply_members(
    members: np.ndarray, left: np.ndarray, right: np.ndarray, products: np.ndarray, degrees: np.ndarray
) -> None:
    """The members of the product of each pair of terms. Those that find no room are counted and not kept."""
    room = members.shape[1]
    for pair in range(len(left)):
        one, other, product = members[left[pair]], members[right[pair]], products[pair]
        here = there = degree = 0
        while True:
            mine = one[here] if here < room else -1
            theirs = other[there] if there < room else -1
            if mine < 0 and theirs < 0:
                break
            here += mine >= theirs
            there += theirs >= mine
            # A member of both squares to 1.
            if mine != theirs:
                product[min(degree, room - 1)] = max(mine, theirs)
                degree += 1
        for place in range(degree, room):
            product[place] = -1
        degrees[pair] = degree
