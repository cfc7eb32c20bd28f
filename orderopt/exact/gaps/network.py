"""Any model's conditionals, as black boxes. In this package a variable is known by its rank in the sampling order."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals.categorical import normalised
from orderopt.core.conditionals.interface import AnyConditional, CategoricalConditional, Conditional
from orderopt.core.ordering.elimination import ranks_of
from orderopt.core.softplus import surprises
from orderopt.core.variables import GAP
from orderopt.core.words import to_words

_CELLS_AT_ONCE = 2**18
"""Derived: 1 MB of codes, or 2 MB of logits, stays in the second-level cache."""

RowSolver = Callable[[Mapping[int, int], bool], tuple[float, list[np.ndarray]]]
"""From the known codes of one row, by index, to its exact log-probability and, if asked for and if the row is
possible, each variable's marginal."""


class Scopes(NamedTuple):
    """The network as kernels read it."""

    members: np.ndarray
    """Each variable and then its parents, end to end."""
    starts: np.ndarray
    """Of each variable's run in `members`, and the end of the last."""
    cardinalities: np.ndarray
    first_values: np.ndarray
    """Where each variable starts in a list of all the values of all, and the length of that list."""


class Network:
    def __init__(
        self,
        conditionals: Sequence[AnyConditional],
        pinned: Mapping[int, int] | None = None,
        row_solver: RowSolver | None = None,
    ) -> None:
        """The conditionals are in sampling order. `pinned` has the bits of the spins that never take the other.

        A model with a `row_solver` is never estimated.
        """
        self.row_solver = row_solver
        self.conditionals = conditionals
        self.categorical = [each for each in conditionals if isinstance(each, CategoricalConditional)]
        """All of them, or for spins none."""
        self.n = len(conditionals)
        self.order = np.array([conditional.node for conditional in conditionals])
        self.ranks = ranks_of(self.order)
        self.parents = [self.ranks[conditional.parents] for conditional in conditionals]
        self.cardinalities = np.array([getattr(conditional, "cardinality", 2) for conditional in conditionals])
        self.first_values = np.append(0, self.cardinalities.cumsum())
        self.pinned = pinned or {}
        self._local: dict[int, Conditional] = {}

    @cached_property
    def scopes(self) -> Scopes:
        members = np.concatenate([[rank, *parents] for rank, parents in enumerate(self.parents)], dtype=np.int64)
        starts = np.cumsum([0, *(1 + len(parents) for parents in self.parents)])
        return Scopes(members, starts, self.cardinalities, self.first_values)

    def rows_of(self, codes: np.ndarray) -> np.ndarray:
        """(rows, ranks), from (variables, rows) codes. A variable with one value is never unknown."""
        rows = np.ascontiguousarray(codes[self.order].T, np.int32)
        rows[:, self.cardinalities == 1] = 0
        return rows

    def values_of(self, rank: int) -> slice:
        return slice(self.first_values[rank], self.first_values[rank + 1])

    def with_ancestors(self, marked: np.ndarray) -> np.ndarray:
        """For (rows, ranks) marks. The conditionals of all other variables sum to 1, so those cost nothing."""
        by_rank = marked.T.copy()
        for rank in reversed(range(self.n)):
            by_rank[self.parents[rank]] |= by_rank[rank]
        return np.ascontiguousarray(by_rank.T)

    def log_indicators(self, rows: np.ndarray) -> np.ndarray:
        """(rows, all values): −inf for each value that a row rules out, and otherwise 0."""
        owners = np.repeat(np.arange(self.n), self.cardinalities)
        cells = rows[:, owners]
        return np.where((cells == GAP) | (cells == np.arange(len(owners)) - self.first_values[owners]), 0.0, -np.inf)

    def chunks(self, rank: int, count: int) -> list[slice]:
        """Of that many states, for `log_probabilities`."""
        step = 1 + _CELLS_AT_ONCE // max(len(self.parents[rank]), int(self.cardinalities[rank]))
        return [slice(start, start + step) for start in range(0, count, step)]

    def log_probabilities(self, rank: int, states: np.ndarray) -> np.ndarray:
        """(states, values) of one variable, from (states, its parents) codes."""
        conditional = self.conditionals[rank]
        result = np.empty((len(states), self.cardinalities[rank]))
        for chunk in self.chunks(rank, len(states)):
            if isinstance(conditional, CategoricalConditional):
                result[chunk] = normalised(conditional.log_weights_given(states[chunk].T)).T
            elif conditional.node in self.pinned:
                result[chunk] = np.where(np.arange(2) == self.pinned[conditional.node], 0.0, -np.inf)
            else:
                fields = self._of_parents_alone(rank).fields_at(to_words(states[chunk].T > 0))[: len(states[chunk])]
                result[chunk, 0] = -surprises(fields)
                result[chunk, 1] = -surprises(-fields)
        return result

    def _of_parents_alone(self, rank: int) -> Conditional:
        """A spin's conditional, with each parent known by its place among the parents."""
        if rank not in self._local:
            conditional = self.conditionals[rank]
            assert isinstance(conditional, Conditional)
            places = np.zeros(self.n, np.int64)
            places[conditional.parents] = np.arange(len(conditional.parents))
            self._local[rank] = conditional.renumbered(places)
        return self._local[rank]
