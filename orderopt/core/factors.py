"""Models with any numbers of values: a product of tables and clauses over indexed variables.

A variable's values are known here by their *codes*, 0, 1, 2 and so on.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from orderopt.core.graph import Graph
from orderopt.support.budget import Checkpoint
from orderopt.support.errors import InputError


class Table(NamedTuple):
    scope: tuple[int, ...]
    log_weights: np.ndarray
    """With an axis for each variable of the scope. −inf is a weight of 0."""

    def latest_first(self, ranks: Sequence[int]) -> "Table":
        """The same table, with its axes in reverse sampling order."""
        scope = tuple(sorted(self.scope, key=ranks.__getitem__, reverse=True))
        if scope == self.scope:
            return self
        return Table(scope, self.log_weights.transpose([self.scope.index(variable) for variable in scope]))

    def renumbered(self, new: np.ndarray) -> "Table":
        """With variable i called `new[i]`."""
        return Table(tuple(new[list(self.scope)].tolist()), self.log_weights)

    def scaled(self, beta: float) -> "Table":
        """Each weight to the power β. A weight of 0 stays 0, even at β = 0."""
        if beta == 0:
            return Table(self.scope, np.where(self.log_weights > -np.inf, 0.0, -np.inf))
        return self if beta == 1 else Table(self.scope, beta * self.log_weights)


class Ban(NamedTuple):
    """A clause: one pattern of two-valued variables has the weight 0, and the others 1."""

    scope: tuple[int, ...]
    codes: tuple[int, ...]

    def table(self) -> Table:
        log_weights = np.zeros((2,) * len(self.scope))
        log_weights[self.codes] = -np.inf
        return Table(self.scope, log_weights)


class ImpossibleError(InputError):
    def __init__(self, has_evidence: bool) -> None:
        super().__init__(
            "the evidence has probability 0: every state that agrees with it has a weight of 0"
            if has_evidence
            else "the model is unsatisfiable: every state has a weight of 0"
        )
        self._has_evidence = has_evidence

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return type(self), (self._has_evidence,)


@dataclass(frozen=True, eq=False)
class FactorModel:
    cardinalities: Sequence[int]
    tables: Sequence[Table]
    bans: Sequence[Ban] = ()

    @property
    def n(self) -> int:
        return len(self.cardinalities)

    @cached_property
    def graph(self) -> Graph:
        scopes = {table.scope for table in self.tables} | {ban.scope for ban in self.bans}
        return Graph.from_edges(self.n, sorted({pair for scope in scopes for pair in combinations(scope, 2)}))

    @cached_property
    def strength(self) -> float:
        """No possible state has a log-weight that is larger in size."""
        sizes = (np.abs(table.log_weights) for table in self.tables)
        return math.fsum(np.max(size, initial=0.0, where=size < np.inf) for size in sizes)

    @cached_property
    def has_zeros(self) -> bool:
        return bool(self.bans) or any(table.log_weights.min() == -np.inf for table in self.tables)

    def over(self, variables: np.ndarray) -> "FactorModel":
        """With these variables alone, numbered from 0. No factor may hold any other."""
        new = np.zeros(self.n, np.int64)
        new[variables] = np.arange(len(variables))
        bans = [Ban(tuple(new[list(scope)].tolist()), codes) for scope, codes in self.bans]
        cardinalities = [self.cardinalities[variable] for variable in variables.tolist()]
        return FactorModel(cardinalities, [table.renumbered(new) for table in self.tables], bans)

    def at(self, codes: Mapping[int, int]) -> "FactorModel":
        """Of tables alone, where each of those variables has that one code."""
        tables = [
            Table(
                tuple(each for each in scope if each not in codes),
                weights[*(codes.get(each, slice(None)) for each in scope), ...],
            )
            for scope, weights in self.tables
        ]
        return FactorModel([1 if each in codes else count for each, count in enumerate(self.cardinalities)], tables)

    def log_weights(self, codes: np.ndarray) -> np.ndarray:
        """Of tables alone, at (variables, rows) codes."""
        return sum((weights[tuple(codes[list(scope)])] for scope, weights in self.tables), np.zeros(codes.shape[1]))

    def log_weight(self, codes: Sequence[int]) -> float:
        """Of one state."""
        if any(tuple(codes[variable] for variable in ban.scope) == ban.codes for ban in self.bans):
            return -math.inf
        return math.fsum(weights[tuple(codes[variable] for variable in scope)] for scope, weights in self.tables)


def holders_of(factors: Sequence[Table | Ban], n: int) -> list[list[int]]:
    """For each variable, the places of the factors that hold it."""
    holders: list[list[int]] = [[] for _ in range(n)]
    for number, factor in enumerate(factors):
        for variable in factor.scope:
            holders[variable].append(number)
    return holders


class Narrowed(NamedTuple):
    model: FactorModel
    kept: list[np.ndarray]
    """For each variable, the old code of each of its new codes."""


def narrowed(model: FactorModel, evidence: Mapping[int, int], checkpoint: Checkpoint) -> Narrowed:
    """Without the values that the evidence, or the zeros of any one factor, rule out.

    A table also loses each axis along which it is constant, so a variable with one value left is in no factor.
    """
    kept = [np.arange(count) for count in model.cardinalities]
    for variable, code in evidence.items():
        kept[variable] = np.array([code])
    constraints: list[Table | Ban] = [table for table in model.tables if table.log_weights.min() == -np.inf]
    constraints += model.bans
    holders = holders_of(constraints, model.n)
    waiting = dict.fromkeys(range(len(constraints)))
    while waiting:
        checkpoint()
        constraint = constraints[waiting.popitem()[0]]
        remains = _open_part(constraint, kept) if isinstance(constraint, Ban) else _part(constraint, kept)
        if remains is None or (isinstance(remains, Ban) and len(remains.scope) > 1):
            continue
        scope, log_weights = remains.table() if isinstance(remains, Ban) else remains
        is_possible = log_weights > -np.inf
        if not is_possible.any():
            raise ImpossibleError(bool(evidence))
        for axis, variable in enumerate(scope):
            is_supported = is_possible.any(axis=(*range(axis), *range(axis + 1, len(scope))))
            if not is_supported.all():
                kept[variable] = kept[variable][is_supported]
                waiting.update(dict.fromkeys(holders[variable]))

    tables = []
    for table in model.tables:
        checkpoint()
        tables.append(_without_idle_axes(_part(table, kept)))
    bans = [part for ban in model.bans if (part := _open_part(ban, kept))]
    return Narrowed(FactorModel([len(codes) for codes in kept], tables, bans), kept)


def _part(table: Table, kept: Sequence[np.ndarray]) -> Table:
    log_weights = table.log_weights
    for axis, variable in enumerate(table.scope):
        if len(kept[variable]) < log_weights.shape[axis]:
            log_weights = log_weights.take(kept[variable], axis)
    return Table(table.scope, log_weights)


def _open_part(ban: Ban, kept: Sequence[np.ndarray]) -> Ban | None:
    """Over the variables that still have both values. None if its pattern can no longer occur."""
    pairs = []
    for variable, code in zip(ban.scope, ban.codes, strict=True):
        if len(kept[variable]) == 2:
            pairs.append((variable, code))
        elif kept[variable][0] != code:
            return None
    return Ban(tuple(variable for variable, _ in pairs), tuple(code for _, code in pairs))


def _without_idle_axes(table: Table) -> Table:
    scope = list(table.scope)
    log_weights = table.log_weights
    for axis in reversed(range(len(scope))):
        first = log_weights.take([0], axis)
        if (log_weights == first).all():
            log_weights = first.squeeze(axis)
            del scope[axis]
    return Table(tuple(scope), log_weights)
