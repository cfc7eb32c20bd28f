"""The exchanges that keep a penalty model's constraints, where any single flip breaks one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orderopt.deriving.constraints.finding import Constraint


class Exchanges(NamedTuple):
    """Sets of rows of spins. A move swaps the values of two rows of one set, place by place."""

    spins: np.ndarray
    """Each set's rows, end to end."""
    starts: np.ndarray
    rows: np.ndarray
    lengths: np.ndarray
    """Of each set's rows."""


def exchanges_of(constraints: Sequence[Constraint]) -> Exchanges | None:
    """Spins of equal weight in a constraint, and whole constraints that the same others cross, as in an assignment."""
    sets = _parallel_constraints(constraints)
    if sum(map(len, sets)) < len(constraints):
        for spins, weights, _ in constraints:
            values, counts = np.unique(weights, return_counts=True)
            sets += [spins[weights == value, None] for value in values[counts > 1]]
    if not sets:
        return None
    return Exchanges(
        spins=np.concatenate([each.ravel() for each in sets]).astype(np.int64),
        starts=np.cumsum([0, *(each.size for each in sets[:-1])]),
        rows=np.array([each.shape[0] for each in sets]),
        lengths=np.array([each.shape[1] for each in sets]),
    )


def _parallel_constraints(constraints: Sequence[Constraint]) -> list[np.ndarray]:
    """Each is (constraints, spins), and the spins of a column have the same weights in the same other constraints."""
    roles: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for number, (spins, weights, _) in enumerate(constraints):
        for spin, weight in zip(spins.tolist(), weights.tolist(), strict=True):
            roles[spin].append((number, weight))
    parallel = defaultdict(list)
    for number, constraint in enumerate(constraints):
        by_role = {tuple(role for role in roles[spin] if role[0] != number): spin for spin in constraint.spins.tolist()}
        # With distinct roles, no spin is in two of the rows.
        if len(by_role) == len(constraint.spins):
            crossing = tuple(sorted(by_role))
            parallel[crossing].append([by_role[role] for role in crossing])
    return [np.array(rows) for rows in parallel.values() if len(rows) > 1]
