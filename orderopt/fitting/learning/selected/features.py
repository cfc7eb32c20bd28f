"""The features that a conditional is fitted on, and the ±1 terms that they expand into.

A feature is 0 or 1 in each row. A *conjunction* is 1 where all its literals hold, which suits sparse and one-hot
data. A *parity* is 1 where the product of its spins is −1, which suits spin systems. Literal 2s says that spin s is
−1, and literal 2s + 1 that it is +1. A lone literal is always written as 2s, and counts as both kinds.

A list of features is a (features, MAX_DEGREE + 1) array: literals in falling order, padded with −1, and then a 1
for a parity. The empty conjunction is the constant.
"""

import numpy as np

from orderopt.core.words import Polynomial
from orderopt.support.compiling import kernel

MAX_DEGREE = 5
"""A stated limit. A conjunction of k spins expands into 2ᵏ terms."""
CONSTANT = np.array([[-1] * MAX_DEGREE + [0]], np.int32)
_HASH = np.random.default_rng(0).integers(1, 2**63, MAX_DEGREE + 1)
"""Random multipliers, which make a row one number, so that repeats are found by a plain sort."""
_SUBSETS = (np.arange(1 << MAX_DEGREE)[:, None] >> np.arange(MAX_DEGREE) & 1).astype(bool)
"""Row s says which places of a feature are in subset s."""


def degrees(features: np.ndarray) -> np.ndarray:
    return (features[:, :-1] >= 0).sum(axis=1)


def spins_of(features: np.ndarray) -> np.ndarray:
    """(features, MAX_DEGREE) spins, padded with −1."""
    return features[:, :-1] >> 1


def linear(spins: np.ndarray) -> np.ndarray:
    features = CONSTANT.repeat(len(spins), axis=0)
    features[:, 0] = 2 * spins
    return features


def extended(features: np.ndarray, literals: np.ndarray, parity: np.ndarray | bool) -> np.ndarray:
    """Each feature with one more literal, for which it must have room."""
    longer = features.copy()
    longer[:, -2], longer[:, -1] = literals, parity
    longer[:, :-1] = -np.sort(-longer[:, :-1], axis=1)
    return longer


def first_of_each(features: np.ndarray) -> np.ndarray:
    """The rising indices of the features that repeat no earlier one."""
    return np.sort(np.unique(features @ _HASH, return_index=True)[1])


def evaluate(features: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(features, words) bits, from those of the spins."""
    bits = np.empty((len(features), columns.shape[1]), np.uint32)
    _evaluate(features, columns, bits)
    return bits


def as_terms(features: np.ndarray, weights: np.ndarray) -> Polynomial:
    """The field h, for log-odds of −1 that are the weighted sum of the features.

    A parity is (1 − product) / 2. A conjunction is the product of (1 ∓ spin) / 2, which has a term for each subset.
    """
    if features[:, 1].max() < 0 and features[0, 0] < 0 and (features[1:, 0] & 1 == 0).all():
        return _linear_terms(features, weights)
    sizes, is_parity = degrees(features), features[:, -1] == 1
    degree, subsets, whole = sizes.max(), np.arange(1 << sizes.max()), (1 << sizes[:, None]) - 1
    has_term = np.where(is_parity[:, None], (subsets == 0) | (subsets == whole), subsets <= whole)
    feature, subset = np.nonzero(has_term)
    literals, chosen = features[feature, :degree], _SUBSETS[subset, :degree]

    of_conjunction = np.where(chosen, 2 * (literals & 1) - 1, 1).prod(axis=1) / 2.0 ** sizes[feature]
    of_parity = np.where(subset == 0, 0.5, -0.5)
    shares = weights[feature] * np.where(is_parity[feature], of_parity, of_conjunction)

    members = -np.sort(-np.where(chosen, literals >> 1, -1), axis=1)
    _, first, place = np.unique(members @ _HASH[:degree], return_index=True, return_inverse=True)
    return Polynomial(members[first], -np.bincount(place, shares) / 2)


def _linear_terms(features: np.ndarray, weights: np.ndarray) -> Polynomial:
    """For the constant and then lone literals. A fit of thousands of spins that must stop at once has little else."""
    coefficients = weights / 4
    coefficients[0] = -weights[0] / 2 - coefficients[1:].sum()
    return Polynomial(features[:, :1] >> 1, coefficients)


@kernel
def _evaluate(features: np.ndarray, columns: np.ndarray, bits: np.ndarray) -> None:
    ones = np.uint32(0xFFFFFFFF)
    for index in range(len(features)):
        words, is_parity = bits[index], features[index, MAX_DEGREE]
        for word in range(len(words)):
            words[word] = np.uint32(0) if is_parity else ones
        for place in range(MAX_DEGREE):
            literal = features[index, place]
            if literal < 0:
                break
            column, flip = columns[literal >> 1], ones if literal & 1 else np.uint32(0)
            for word in range(len(words)):
                words[word] = words[word] ^ column[word] if is_parity else words[word] & (column[word] ^ flip)
