"""A conditional as a short list of terms of any order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from orderopt.core.conditionals.interface import Conditional
from orderopt.core.words import Polynomial
from orderopt.support.errors import require


@dataclass(frozen=True, eq=False)
class TermConditional(Conditional):
    node: int
    members: np.ndarray
    """(terms, degree) indices of each term's distinct variables, padded with −1. A row of −1 is the constant."""
    coefficients: np.ndarray

    @classmethod
    def ready(cls, node: int, terms: Polynomial, parents: np.ndarray) -> Self:
        """From what `terms` and `parents` would work out, which takes too long for tens of thousands of spins."""
        conditional = cls(node, terms.members, terms.coefficients)
        vars(conditional).update(terms=terms, parents=parents)
        return conditional

    @cached_property
    def terms(self) -> Polynomial:
        used = self.coefficients != 0
        members = -np.sort(-self.members[used].astype(np.int32), axis=1)
        return Polynomial(members, self.coefficients[used].astype(float)).trimmed()

    @cached_property
    def parents(self) -> np.ndarray:  # type: ignore[override]
        return np.unique(self.terms.members[self.terms.members >= 0]).astype(np.int64)

    @property
    def model_order(self) -> int:
        return self.terms.members.shape[1] + 1

    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        return self.terms.values_at(words, dtype)

    def compacted(self) -> Self:
        """Without the zeros and the spare padding."""
        return self.ready(self.node, self.terms, self.parents)

    def renumbered(self, new: np.ndarray) -> Self:
        terms = self.terms.renumbered(new)
        return type(self)(int(new[self.node]), terms.members, terms.coefficients).compacted()

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.terms.members.ravel(), self.terms.coefficients

    @classmethod
    def from_arrays(cls, node: int, parents: np.ndarray, integers: np.ndarray, reals: np.ndarray) -> Self:
        is_known = set(integers.tolist()) <= {-1, *parents.tolist()}
        require(is_known, "a list of terms does not match its parents")
        return cls(node, members_from(integers, len(reals)), reals)


def members_from(integers: np.ndarray, terms: int) -> np.ndarray:
    """(terms, degree) members from a file's flat list."""
    degree, spare = divmod(len(integers), max(1, terms))
    require(not spare, "a list of terms does not match its parents")
    return integers.reshape(terms, degree)
