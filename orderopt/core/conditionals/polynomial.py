"""A conditional as the paper has it: every product of up to O − 1 parents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Self

import numpy as np

from orderopt.core.conditionals.interface import Conditional
from orderopt.core.conditionals.table import TableConditional
from orderopt.core.ordering.criterion import terms_of_size
from orderopt.core.patterns import term_masks, term_members, walsh_transform
from orderopt.core.words import Polynomial
from orderopt.support.errors import TooWideError, require

MAX_EXPANDED_TERMS = 2**30
"""A stated limit: 8 GB of coefficients for one variable."""
MAX_TABLE_PARENTS = 16
"""A guess, not tuned: a table of 512 kB still fits in the second-level cache."""
_TABLE_ENTRIES = 2**25
"""A guess, not tuned: about 256 MB for the tables of a whole model."""


@dataclass(frozen=True, eq=False)
class PolynomialConditional(Conditional):
    node: int
    parents: np.ndarray
    coefficients: np.ndarray
    """The constant, then the parents, their pairs, and so on, lexicographically."""
    degree: int
    """O − 1."""
    tabulated: bool = False
    """Whether to spend the memory of a table, which is faster to draw from."""

    @cached_property
    def terms(self) -> Polynomial:
        used = np.flatnonzero(self.coefficients)
        places = term_members(len(self.parents), self.model_order)[used]
        return Polynomial(np.append(self.parents, -1)[places], self.coefficients[used])

    @property
    def model_order(self) -> int:
        return self.degree + 1

    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        return self._as_table.fields_at(words) if self.tabulated else self.terms.values_at(words, dtype)

    def down_at(self, words: np.ndarray) -> np.ndarray:
        return self._as_table.down_at(words) if self.tabulated else super().down_at(words)

    def table(self) -> np.ndarray:
        table = np.zeros(1 << len(self.parents))
        table[term_masks(len(self.parents), self.model_order)] = self.coefficients
        walsh_transform(table)
        return table

    def renumbered(self, new: np.ndarray) -> Self:
        return replace(self, node=int(new[self.node]), parents=new[self.parents])

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([self.degree, self.tabulated]), self.coefficients

    @classmethod
    def from_arrays(cls, node: int, parents: np.ndarray, integers: np.ndarray, reals: np.ndarray) -> Self:
        fault = "its coefficients do not match its terms"
        require(len(integers) == 2 and integers[0] >= 0, fault)
        degree = int(integers[0])
        require(len(reals) == terms_of_size(len(parents), degree + 1), fault)
        return cls(
            node,
            parents,
            coefficients=reals,
            degree=degree,
            tabulated=bool(integers[1]) and len(parents) <= MAX_TABLE_PARENTS,
        )

    @cached_property
    def _as_table(self) -> TableConditional:
        return TableConditional(self.node, self.parents, self.table())


def widest_table(variables: int) -> int:
    """The most parents of a polynomial that is drawn from as a table, in a model with that many variables."""
    return min(MAX_TABLE_PARENTS, (_TABLE_ENTRIES // variables).bit_length())


def full_polynomials(
    order: np.ndarray, parents: Sequence[np.ndarray], coefficients: Sequence[np.ndarray], model_order: int
) -> list[PolynomialConditional]:
    """In sampling order, from `parents` and `coefficients` by variable. The narrow ones are drawn from as tables."""
    return [
        PolynomialConditional(
            node,
            parents[node],
            coefficients[node],
            degree=model_order - 1,
            tabulated=len(parents[node]) <= widest_table(len(order)),
        )
        for node in order.tolist()
    ]


def expanded(conditional: Conditional, model_order: int) -> np.ndarray:
    """The coefficients of any conditional, laid out as those of a full polynomial."""
    count = len(conditional.parents)
    size = terms_of_size(count, model_order)
    if size > MAX_EXPANDED_TERMS:
        raise TooWideError(
            f"a full polynomial of model order {model_order} in {count} parents has over {MAX_EXPANDED_TERMS:,} "
            "coefficients; use the model's `terms`"
        )
    # With the parents counted from the end, a term's distance from the last of its degree is a sum of binomials.
    places = conditional.places()
    degrees = range(min(count, model_order - 1) + 1)
    from_end = -np.sort(-np.where(places < 0, -1, count - 1 - places), axis=1)
    sizes = (places >= 0).sum(axis=1)
    binomials = np.array([[comb(top, degree) for degree in degrees] for top in range(count + 1)])
    last_of_degree = np.cumsum(binomials[count]) - 1
    indices = last_of_degree[sizes]
    for position, tops in enumerate(from_end.T):
        indices -= np.where(tops < 0, 0, binomials[tops, (sizes - position).clip(0)])
    coefficients = np.zeros(size)
    np.add.at(coefficients, indices, conditional.terms.coefficients)
    return coefficients
