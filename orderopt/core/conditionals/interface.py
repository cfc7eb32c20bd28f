"""What every kind of conditional answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from orderopt.core.factors import Table
from orderopt.core.patterns import masks_of, walsh_transform
from orderopt.core.softplus import log_two_cosh, surprises
from orderopt.core.words import Polynomial, to_words

_LOWEST = np.finfo(np.float64).min


class AnyConditional(ABC):
    """The distribution of one variable, given its parents. `node` and `parents` are indices."""

    node: int
    parents: np.ndarray
    cardinality: int
    """How many codes its variable has."""
    is_packed: ClassVar[bool]
    """Whether it works on packed bits, 64 draws to a word, and not on an array of codes."""
    own: Sequence[Table] | None = None
    """If it comes from eliminating a product of tables, those in which its variable is the latest."""

    @abstractmethod
    def log_probabilities_given(self, parent_codes: np.ndarray) -> np.ndarray:
        """(cardinality, rows), from (parents, rows) codes."""

    @property
    @abstractmethod
    def model_order(self) -> int:
        """No term has more than `model_order` − 1 parents."""

    @property
    @abstractmethod
    def term_count(self) -> int:
        """How many weights it has."""

    @abstractmethod
    def fits(self, cardinalities: Sequence[int]) -> bool:
        """Whether it is made for variables with these numbers of codes."""

    @abstractmethod
    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The integers and the reals that a file holds beside the parents."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, node: int, parents: np.ndarray, integers: np.ndarray, reals: np.ndarray) -> Self:
        """The reverse of `to_arrays`. The kernels check no index, so this must refuse any that is damaged."""


class CategoricalConditional(AnyConditional):
    """A softmax over the codes 0 to `cardinality` − 1 of a variable with any number of values."""

    is_packed = False

    @property
    @abstractmethod
    def terms(self) -> Mapping[tuple[tuple[int, int], ...], np.ndarray]:
        """From pairs of a variable and its code to what is added to each value's logit where all of them hold."""

    @property
    def term_count(self) -> int:
        return len(self.terms) * self.cardinality

    @abstractmethod
    def log_weights_at(self, codes: np.ndarray) -> np.ndarray:
        """A new array of (cardinality, rows) logits, from (variables, rows) codes. −inf is a probability of 0."""

    def log_weights_given(self, parent_codes: np.ndarray) -> np.ndarray:
        """The same, from (parents, rows) codes."""
        codes = np.empty((self.parents.max(initial=0) + 1, parent_codes.shape[1]), np.int32)
        codes[self.parents] = parent_codes
        return self.log_weights_at(codes)

    def log_probabilities_given(self, parent_codes: np.ndarray) -> np.ndarray:
        return normalised(self.log_weights_given(parent_codes))


class Conditional(AnyConditional):
    """p(x | parents) ∝ exp(x·h) for one ±1 variable, on packed draws."""

    is_packed = True
    cardinality = 2
    needs_double = False
    """Whether `weigh` takes small differences of large numbers, whatever the messages are."""
    is_deferred = False
    """Whether it has no message, so that a weight is divided by its probability once the draw is whole."""

    @property
    @abstractmethod
    def terms(self) -> Polynomial:
        """The terms of h that are not 0."""

    @abstractmethod
    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        """h for each draw of (spins, words) packed spins, at least as precise as `dtype`."""

    @abstractmethod
    def renumbered(self, new: np.ndarray) -> Self:
        """With variable i called `new[i]`."""

    @property
    def term_count(self) -> int:
        return len(self.terms.coefficients)

    def log_probabilities_given(self, parent_codes: np.ndarray) -> np.ndarray:
        fields = self._of_parents_alone.fields_at(to_words(parent_codes > 0))[: parent_codes.shape[1]]
        return -surprises(np.array([fields, -fields]))

    def fits(self, cardinalities: Sequence[int]) -> bool:
        """A pinned spin may stand for a variable with one code."""
        return cardinalities[self.node] <= 2

    @cached_property
    def _of_parents_alone(self) -> Self:
        """With each parent known by its place among the parents."""
        places = np.zeros(self.parents.max(initial=self.node) + 1, np.int64)
        places[self.parents] = np.arange(len(self.parents))
        return self.renumbered(places)

    def weigh(self, words: np.ndarray, dtype: type[np.floating]) -> tuple[np.ndarray, np.ndarray]:
        """h, and the logarithm of what summing the spin out leaves for its message to stand for."""
        fields = self.fields_at(words, dtype)
        return fields, log_two_cosh(fields)

    def down_at(self, words: np.ndarray) -> np.ndarray:
        """The probability of −1 for each draw."""
        return down_probabilities(self.fields_at(words))

    def table(self) -> np.ndarray:
        """h for each pattern of the parents. Bit k of a pattern is set when `parents[k]` is −1."""
        table = np.zeros(1 << len(self.parents))
        np.add.at(table, masks_of(self.places()), self.terms.coefficients)
        walsh_transform(table)
        return table

    def places(self) -> np.ndarray:
        """The members of `terms` as places in `parents`."""
        members = self.terms.members
        by_index = np.argsort(self.parents)
        places = np.full(members.shape, -1)
        places[members >= 0] = by_index[np.searchsorted(self.parents[by_index], members[members >= 0])]
        return places


def normalised(log_weights: np.ndarray) -> np.ndarray:
    """(values, rows) log-probabilities, from logits, which may be overwritten."""
    log_weights = relative(log_weights)
    # The sum is below 1 only after parents that are impossible themselves.
    log_weights -= np.log(np.maximum(np.exp(log_weights).sum(axis=0), 1))
    return log_weights


def relative(log_weights: np.ndarray) -> np.ndarray:
    """The likeliest value of each row has 0. The rows lie side by side, since NumPy is slow along a short axis."""
    log_weights = np.ascontiguousarray(log_weights)
    log_weights -= np.maximum(log_weights.max(axis=0), _LOWEST)
    return log_weights


def down_probabilities(fields: np.ndarray) -> np.ndarray:
    """The probability of −1 under each field."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(2 * fields))
