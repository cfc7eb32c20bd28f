"""A constraint's share of each message, as a table over its running sum.

The table sums over the later spins as if nothing but the constraint tied them together. For a lone constraint of whole
weights under a linear objective, that is the dynamic programme, and nothing is left to fit.
"""

import math
from collections.abc import Sequence

import numpy as np

from orderopt.core.conditionals.lookahead import Outlook, RunningSum
from orderopt.core.softplus import log_sum_exp
from orderopt.core.words import Polynomial, constants, linear, sum_of
from orderopt.deriving.constraints.finding import Constraint, weight_matrix
from orderopt.deriving.constraints.tuning import CONSTRAINTS
from orderopt.support.deferred import csgraph

Held = tuple[Constraint, float]
"""A constraint and its target."""

_MAX_ENTRIES = 2**21
_FEWEST_ENTRIES = 256
"""A limit on memory: 16 MB of tables in one model. Past it their steps are coarser, down to this many in each."""
_MAX_JOINT_ENTRIES = 2**22
"""The same for joint tables. Past it the constraints have tables of their own."""
_SURE_NATS = 40.0
"""Derived: a choice that loses this much is below the rounding of a double."""


class SumTables:
    """Of exp(−strength·((w·x − target)² − target² − w·w) / 2), whose spins are summed out from the last.

    The spins are known by their ranks, and go a group at a time. A table has about `entries` entries at most.
    """

    def __init__(self, constraint: Constraint, target: float, entries: int) -> None:
        self.ranks, self._weights, strength = constraint
        self._outlook = Outlook(target, 0.0, strength, first=0.0, spacing=1.0, table=np.zeros(1))
        self._constant = strength / 2 * (target**2 + self._weights @ self._weights)
        self._is_whole = bool((self._weights % 1 == 0).all())
        self._entries = entries if self._is_whole else min(entries, CONSTRAINTS.most_real_entries)
        self._widest_odds = 0.0

    def seen_from(self, rank: int, end: int, on: float) -> RunningSum:
        """For a spin whose group ends before `end`."""
        weights = np.zeros(end - rank)
        is_ahead = (self.ranks >= rank) & (self.ranks < end)
        weights[self.ranks[is_ahead] - rank] = self._weights[is_ahead]
        so_far = sum_of([self._before(rank), constants([-on * weights.sum()])])
        return RunningSum(
            so_far, steps=2 * on * weights, after=self._outlook, before=self._outlook._replace(table=np.zeros(1))
        )

    def sum_out(self, rank: int, seen: RunningSum, log_odds: np.ndarray) -> RunningSum:
        """The group that starts at `rank`, from the `log_odds` of its members. Returns `seen` with its `before`."""
        after, idle = seen.after, float(seen.so_far.coefficients[-1])
        steps = idle + np.append(0, seen.steps)
        self._widest_odds = max(self._widest_odds, float(np.abs(log_odds).max()))
        if rank <= self.ranks.min():
            # With no earlier spin to hand it to, the whole weight of the constraint joins that of the draw.
            return seen._replace(before=after._replace(strength=0.0, table=np.array([-self._constant])))
        middle, spread = (steps.max() + steps.min()) / 2, (steps.max() - steps.min()) / 2
        before = self._gridded(after._replace(target=after.target - middle, reach=after.reach + spread), rank)
        sums = before.first + before.spacing * np.arange(len(before.table))
        # Only differences matter here, and the tables stay small if the best option adds nothing.
        options = np.append(0, log_odds) - max(0, log_odds.max())
        table = log_sum_exp(after.at(sums + steps[:, None]) + options[:, None]) + before.penalty_at(sums)
        self._outlook = before._replace(table=table)
        return seen._replace(before=self._outlook.shifted(idle))

    def _before(self, rank: int) -> Polynomial:
        return linear(self.ranks, self._weights).take(self.ranks < rank)

    def _gridded(self, outlook: Outlook, rank: int) -> Outlook:
        """With an empty table over the sums that can occur, up to where the later spins are all forced one way."""
        sizes = np.abs(self._weights)
        extent = float(sizes[self.ranks < rank].sum())
        margin = (_SURE_NATS + self._widest_odds) / (2 * outlook.strength * sizes[self.ranks >= rank].min())
        first, last = np.clip(outlook.target + np.array([-1, 1]) * (outlook.reach + margin), -extent, extent).tolist()
        if self._is_whole:
            first = 2 * math.floor((first + extent) / 2) - extent
            spacing = 2.0 * max(1, math.ceil((last - first) / (2 * self._entries)))
        else:
            spacing = (last - first) / self._entries or 1.0
        return outlook._replace(first=first, spacing=spacing, table=np.empty(1 + math.ceil((last - first) / spacing)))


class JointTables(SumTables):
    """Of several constraints with whole weights, whose sums are the digits of one number.

    Tables of their own would each count on the last spins, which cannot then meet them all.
    """

    def __init__(self, held: Sequence[Held]) -> None:
        weights = np.zeros(1 + max(constraint.spins.max() for constraint, _ in held))
        table, first, constant = np.zeros(1), 0.0, 0.0
        for constraint, target in held:
            extent = int(np.abs(constraint.weights).sum())
            weights[constraint.spins] += len(table) * constraint.weights
            first -= len(table) * extent
            penalties = constraint.strength / 2 * (np.arange(-extent, extent + 1, 2) - target) ** 2
            table = np.add.outer(-penalties, table).ravel()
            constant += constraint.strength / 2 * (target**2 + constraint.weights @ constraint.weights)
        super().__init__(Constraint(np.flatnonzero(weights), weights[weights != 0], 0.0), 0.0, len(table))
        self._outlook = self._outlook._replace(first=first, spacing=2.0, table=table)
        self._constant = constant

    def _gridded(self, outlook: Outlook, rank: int) -> Outlook:
        extent = int(np.abs(self._weights[self.ranks < rank]).sum())
        return outlook._replace(first=-extent, table=np.empty(extent + 1))


def tables_of(held: Sequence[Held]) -> list[SumTables]:
    """Constraints that share spins share tables too, where all of them fit. Their spins are ranks."""
    if not held:
        return []
    constraints = [constraint for constraint, _ in held]
    holds = abs(weight_matrix(constraints, 1 + max(each.spins.max() for each in constraints)))
    count, labels = csgraph.connected_components(holds @ holds.T)
    entries = max(_MAX_ENTRIES // holds.nnz, _FEWEST_ENTRIES)
    tables: list[SumTables] = []
    for label in range(count):
        linked = [held[number] for number in np.flatnonzero(labels == label).tolist()]
        allowed = _MAX_JOINT_ENTRIES * len(linked) / len(held)
        if len(linked) > 1 and _joint_entries([each for each, _ in linked]) <= allowed:
            tables.append(JointTables(linked))
        else:
            tables += [SumTables(constraint, target, entries) for constraint, target in linked]
    return tables


def _joint_entries(constraints: Sequence[Constraint]) -> float:
    """Of all the spins' tables, which are half of the last one's size on average."""
    if any((each.weights % 1).any() for each in constraints):
        return math.inf
    spins = len(np.unique(np.concatenate([each.spins for each in constraints])))
    return spins / 2 * math.prod(float(np.abs(each.weights).sum()) + 1 for each in constraints)
