"""Any model's conditionals, as black boxes. In this package a variable is known by its rank in the sampling order."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from orderopt.core.conditionals import AnyConditional, Unsummed
from orderopt.core.conditionals.smooth import SmoothConditional
from orderopt.core.conditionals.table_product import factors_of
from orderopt.core.factors import FactorModel
from orderopt.core.ordering.elimination import ranks_of
from orderopt.core.variables import GAP
from orderopt.exact.again import Solved, solved_again
from orderopt.exact.gaps.shared import SharedPlan

_CELLS_AT_ONCE = 2**18
"""Derived: 1 MB of codes, or 2 MB of logits, stays in the second-level cache."""
_KNOTS = 16
"""Ranges of a number between which a look ahead is interpolated. Not tuned."""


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
    def __init__(self, conditionals: Sequence[AnyConditional], pinned: Mapping[int, int] | None = None) -> None:
        """The conditionals are in sampling order. `pinned` has the bits of the spins that never take the other."""
        self.conditionals: Sequence[Any] = conditionals
        self.is_packed = conditionals[0].is_packed
        self.n = len(conditionals)
        self.order = np.array([conditional.node for conditional in conditionals])
        self.ranks = ranks_of(self.order)
        self.cardinalities = np.array([conditional.cardinality for conditional in conditionals])
        self.first_values = np.append(0, self.cardinalities.cumsum())
        self.pinned = pinned or {}

    @cached_property
    def parents(self) -> list[np.ndarray]:
        return [self.ranks[conditional.parents] for conditional in self.conditionals]

    @cached_property
    def strides(self) -> np.ndarray:
        """How many neighbouring codes of each variable are much alike."""
        is_ordered = [isinstance(each, SmoothConditional) and each.scores.any() for each in self.conditionals]
        return 1 + is_ordered * (self.cardinalities // _KNOTS)

    @cached_property
    def factors(self) -> FactorModel | None:
        """The product of tables that the model was derived from, by index. Such a model is never estimated."""
        return None if self.conditionals[0].own is None else factors_of(self.conditionals)

    @cached_property
    def is_sliced(self) -> bool:
        """If so, only the product of all its `Unsummed` conditionals has a meaning."""
        return any(isinstance(each, Unsummed) for each in self.conditionals)

    def factors_given(self, given: Mapping[int, int], asked: Collection[int] = ()) -> Solved:
        """The `factors` eliminated again. Only the marginals of the `asked` indices are sure to be there."""
        assert self.factors is not None
        return solved_again(self.conditionals, self.factors, given, asked)

    @cached_property
    def log_z(self) -> float:
        """Of the `factors`."""
        return self.factors_given({}).summed.log_z

    @cached_property
    def shared(self) -> SharedPlan | None:
        return None if self.is_sliced else SharedPlan.of(self)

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

    def given_in(self, row: np.ndarray) -> dict[int, int]:
        """By index."""
        return dict(zip(self.order[row != GAP].tolist(), row[row != GAP].tolist(), strict=True))

    def values_of(self, rank: int) -> slice:
        return slice(self.first_values[rank], self.first_values[rank + 1])

    def with_ancestors(self, marked: np.ndarray) -> np.ndarray:
        """For (rows, ranks) marks. The conditionals of all other variables sum to 1, so those cost nothing."""
        by_rank = marked.T.copy()
        if self.is_sliced:
            by_rank[[isinstance(each, Unsummed) for each in self.conditionals]] = True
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
        if conditional.node in self.pinned:
            result[:] = np.where(np.arange(2) == self.pinned[conditional.node], 0.0, -np.inf)
            return result
        for chunk in self.chunks(rank, len(states)):
            result[chunk] = conditional.log_probabilities_given(states[chunk].T).T
        return result
