"""A conditional over many values, as a product of tables. They take a fraction of the room of their product."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from orderopt.core.conditionals.interface import CategoricalConditional
from orderopt.core.factors import FactorModel, Table
from orderopt.support.deferred import special
from orderopt.support.errors import TooWideError, require


@dataclass(frozen=True, eq=False)
class TableProduct(CategoricalConditional):
    """The first axis of every table is the variable's own."""

    node: int
    parents: np.ndarray
    cardinality: int
    own: Sequence[Table] = ()
    """The model's factors in which this variable is the latest."""
    messages: Sequence[Table] = ()
    """What summing out the later variables left."""

    @classmethod
    def certain(cls, node: int) -> Self:
        """Of a variable with one code."""
        return cls(node, np.zeros(0, np.int64), cardinality=1)

    @classmethod
    def of(cls, node: int, cardinality: int, own: Sequence[Table], messages: Sequence[Table] = ()) -> Self:
        parents = sorted({parent for table in [*own, *messages] for parent in table.scope[1:]})
        return cls(node, np.array(parents, np.int64), cardinality, own, messages)

    @property
    def tables(self) -> list[Table]:
        return [*self.own, *self.messages]

    @property
    def model_order(self) -> int:
        return max((len(table.scope) for table in self.tables), default=1)

    @property
    def terms(self) -> dict[tuple[tuple[int, int], ...], np.ndarray]:
        terms: dict[tuple[tuple[int, int], ...], np.ndarray] = {}
        for scope, log_weights in self.tables:
            for codes in np.ndindex(log_weights.shape[1:]):
                product = tuple(sorted(zip(scope[1:], codes, strict=True)))
                terms[product] = terms.get(product, 0) + log_weights[:, *codes]
        return terms

    @property
    def term_count(self) -> int:
        return sum(table.log_weights.size for table in self.tables)

    def log_weights_at(self, codes: np.ndarray) -> np.ndarray:
        total = np.zeros((self.cardinality, codes.shape[1]))
        for scope, log_weights in self.tables:
            columns = np.zeros(codes.shape[1], np.int64)
            for parent, length in zip(scope[1:], log_weights.shape[1:], strict=True):
                columns *= length
                columns += codes[parent]
            total += log_weights.reshape(self.cardinality, -1).take(columns, axis=1)
        return total

    def renumbered(self, new: np.ndarray) -> Self:
        """With variable i called `new[i]`."""
        own, messages = ([table.renumbered(new) for table in tables] for tables in (self.own, self.messages))
        return type(self)(int(new[self.node]), new[self.parents], self.cardinality, own, messages)

    def fits(self, cardinalities: Sequence[int]) -> bool:
        return self.cardinality == cardinalities[self.node] and all(
            log_weights.shape == tuple(cardinalities[variable] for variable in scope)
            for scope, log_weights in self.tables
        )

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The cardinality and the number of own tables, and then each table's count of parents, those, and theirs."""
        integers = [self.cardinality, len(self.own)]
        for scope, log_weights in self.tables:
            integers += [len(scope) - 1, *scope[1:], *log_weights.shape[1:]]
        return np.array(integers), np.concatenate([[], *(table.log_weights.ravel() for table in self.tables)])

    @classmethod
    def from_arrays(cls, node: int, parents: np.ndarray, integers: np.ndarray, reals: np.ndarray) -> Self:
        fault = "a table does not match its parents"
        require(len(integers) >= 2 and integers.min() >= 0, fault)
        numbers = iter(integers.tolist())
        cardinality, own = islice(numbers, 2)
        tables = []
        start = 0
        for count in numbers:
            scope = (node, *islice(numbers, count))
            shape = (cardinality, *islice(numbers, count))
            end = start + math.prod(shape)
            is_known = len({*scope}) == len(shape) == count + 1 and {*scope[1:]} <= {*parents.tolist()}
            require(is_known and end <= len(reals), fault)
            tables.append(Table(scope, reals[start:end].reshape(shape)))
            start = end
        require(start == len(reals) and own <= len(tables), fault)
        return cls(node, parents, cardinality, own=tables[:own], messages=tables[own:])


class Forward(TableProduct):
    """Of a barren variable: its own table, which sums to 1. The model's order may be far too wide for these."""


class Unsummed(TableProduct):
    """Of a model that was solved slice by slice, and whose messages are not kept. `exact/slices.py` draws from it.

    It stands for its own factors alone, so only the product of all of them is a probability. The last variable of the
    cutset has one message, the weight of each slice, and divides by their sum.
    """

    @property
    def terms(self) -> dict[tuple[tuple[int, int], ...], np.ndarray]:
        raise TooWideError("this model's tables do not fit in memory together, so its terms cannot be listed")

    def log_weights_at(self, codes: np.ndarray) -> np.ndarray:
        log_z = sum(special.logsumexp(weights) for _, weights in self.messages)
        return TableProduct(self.node, self.parents, self.cardinality, self.own).log_weights_at(codes) - log_z

    def log_probabilities_given(self, parent_codes: np.ndarray) -> np.ndarray:
        return self.log_weights_given(parent_codes)


def factors_of(conditionals: Sequence[TableProduct]) -> FactorModel:
    """The product of tables that they were derived from."""
    cardinalities = [each.cardinality for each in sorted(conditionals, key=lambda each: each.node)]
    return FactorModel(cardinalities, [table for each in conditionals for table in each.own])
