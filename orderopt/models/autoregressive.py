"""A fitted autoregressive model."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from orderopt.graphs.indexed import index_nodes
from orderopt.models.conditionals import (
    Conditional,
    PolynomialConditional,
    TableConditional,
    draw_blocks,
    log_probabilities,
)
from orderopt.models.patterns import polynomial_table
from orderopt.models.sample_input import as_samples
from orderopt.models.samples import encode
from orderopt.support.errors import require

MAX_TABLE_PARENTS = 16
MAX_ARRAY_BYTES = 4 * 2**30
_TABLE_ENTRIES = 2**25


@dataclass(frozen=True, eq=False)
class AutoregressiveModel:
    """One conditional for each variable. Indices, and the columns of samples, follow `labels`."""

    labels: tuple[Hashable, ...]
    order: np.ndarray = field(repr=False)
    """The sampling order, as indices."""
    parents: tuple[np.ndarray, ...] = field(repr=False)
    coefficients: tuple[np.ndarray, ...] = field(repr=False)
    """For each variable: the constant, then the parents, their pairs, and so on, lexicographically."""
    model_order: int
    l1: float
    coding: str = "spin"
    named: bool = True
    """Whether the training data had column names, which a CSV of samples then repeats."""

    @cached_property
    def _conditionals(self) -> list[Conditional]:
        widest_table = min(MAX_TABLE_PARENTS, (_TABLE_ENTRIES // len(self.labels)).bit_length())
        return [self._conditional(node, widest_table) for node in self.order.tolist()]

    def _conditional(self, node: int, widest_table: int) -> Conditional:
        parents, coefficients = self.parents[node], self.coefficients[node]
        if len(parents) > widest_table:
            return PolynomialConditional(node, parents, coefficients, self.model_order)
        return TableConditional(node, parents, polynomial_table(coefficients, len(parents), self.model_order))

    def sample(self, count: int, seed: int | None = None, given: Mapping[Hashable, Any] | None = None) -> np.ndarray:
        """(count, variables) samples in the coding of the training data.

        `given` fixes variables, which must be the first ones of the sampling order.
        """
        blocks = self.sample_blocks(count, seed, given)
        require(count * len(self.labels) <= MAX_ARRAY_BYTES, "that is over 4 GB of samples; use sample_blocks")
        rows, start = np.empty((count, len(self.labels)), bool if self.coding == "bool" else np.int8), 0
        for block in blocks:
            rows[start : start + len(block)] = block
            start += len(block)
        return rows

    def sample_blocks(
        self, count: int, seed: int | None = None, given: Mapping[Hashable, Any] | None = None
    ) -> Iterator[np.ndarray]:
        """The rows of `sample`, a few thousand at a time."""
        require(count >= 0, f"the count must be 0 or more, not {count}")
        blocks = draw_blocks(self._conditionals, count, np.random.default_rng(seed), self._fixed_bits(given or {}))
        return (encode(columns, self.coding) for columns in blocks)

    def log_prob(self, samples: Any) -> np.ndarray:
        """The natural logarithm of each row's probability. Named columns are matched by name."""
        return log_probabilities(self._conditionals, as_samples(samples).matched(self.labels, "the model"))

    def _fixed_bits(self, given: Mapping[Hashable, Any]) -> dict[int, int]:
        nodes = index_nodes(given, self.labels, "the list of given values").tolist()
        leading = self.order[: len(nodes)].tolist()
        require(
            set(nodes) == set(leading),
            f"only leading variables can be given; the order starts with {[self.labels[node] for node in leading]}; "
            f"search with --first {','.join(map(str, given))} and fit again",
        )
        down = -1 if self.coding == "spin" else 0
        for label, value in given.items():
            require(value in (1, down), f"the value given for {label!r} must be {down} or 1, not {value!r}")
        return {node: int(value == down) for node, value in zip(nodes, given.values(), strict=True)}


def conditionals_of(model: AutoregressiveModel) -> list[Conditional]:
    """In sampling order. This is a function so that it stays out of the model's public methods."""
    return model._conditionals


def with_columns(model: AutoregressiveModel, names: Sequence[Hashable] | None) -> AutoregressiveModel:
    """The same model, with its variables in the sequence of the user's columns. None means they had no names."""
    if names is None:
        return replace(model, named=False)
    old = index_nodes(names, model.labels, "the header")
    new = np.argsort(old)
    return replace(
        model,
        labels=tuple(model.labels[node] for node in old),
        order=new[model.order],
        parents=tuple(new[model.parents[node]] for node in old),
        coefficients=tuple(model.coefficients[node] for node in old),
    )
