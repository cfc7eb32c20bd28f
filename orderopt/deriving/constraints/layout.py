"""Which constraints are drawn as one-hot groups and which are followed by their running sums, and in what order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree, eliminate, ranks_of
from orderopt.core.words import linear
from orderopt.deriving.constraints.finding import Constraint, other_couplings, weight_matrix
from orderopt.deriving.constraints.tuning import CONSTRAINTS
from orderopt.solvers.side_orders import narrow_order
from orderopt.support.budget import Budget

_HARD_NATS = 18.0
"""The penalty on a second member. Derived: e⁻¹⁸ is a thirtieth of the least error of a log Z."""


class Group(NamedTuple):
    """Spins of which at most one is on, in most states."""

    spins: np.ndarray
    strength: float
    on: float
    is_filled: bool
    """Whether it all but always has one on."""


class ConstraintLayout(NamedTuple):
    tree: EliminationTree
    blocks: Sequence[Group]
    """No two share a spin, and the order draws each without a break."""
    crossing: Sequence[Group]
    """The other groups, such as the columns of an assignment."""
    summed: Sequence[tuple[Constraint, float]]
    """The other constraints, each with its target."""
    rest: IsingModel
    """Without the penalties of those."""


def layout_of(
    ising: IsingModel,
    constraints: Sequence[Constraint],
    beta: float,
    states: np.ndarray,
    rng: np.random.Generator,
    budget: Budget,
) -> ConstraintLayout:
    """An objective's fields hide what a sum is held to, so that is read from packed `states` of the model."""
    totals = [linear(each.spins, each.weights).values_at(states) for each in constraints]
    groups = _groups(constraints, totals, beta, ising.n)
    summed = [(each, float(totals[number].mean())) for number, each in enumerate(constraints) if number not in groups]
    # Any target is right, since the fields make up for it. This one puts the tables where the sums are.
    fields = ising.fields.copy()
    for constraint, target in summed:
        fields[constraint.spins] -= constraint.strength * target * constraint.weights
    pairs = sparse.triu(other_couplings(ising, [each for each, _ in summed]) if summed else ising.matrix, format="coo")
    rest = IsingModel(fields, np.column_stack([pairs.row, pairs.col]), pairs.data)

    objective = other_couplings(ising, constraints)
    blocks, crossing = _split(sorted(groups.values(), key=lambda group: not group.is_filled))
    turned, turned_crossing = _split([*crossing, *blocks])
    is_rival = len(turned) == len(blocks) and all(group.is_filled for group in turned)
    # A tour is a ring of its stops, and a clique of its cities.
    if is_rival and _between(turned, objective)[1].edge_count < _between(blocks, objective)[1].edge_count:
        blocks, crossing = turned, turned_crossing
    order = _order(blocks, constraints, objective, int(rng.integers(2**31)), budget.part(CONSTRAINTS.search_share))
    return ConstraintLayout(eliminate(ising.graph, order), blocks, crossing, summed, rest)


def _groups(constraints: Sequence[Constraint], totals: Sequence[np.ndarray], beta: float, n: int) -> dict[int, Group]:
    """By their places among the constraints. Tables leave nothing to fit of a lone constraint, so that is no group."""
    groups, soft = {}, set()
    for number, (constraint, total) in enumerate(zip(constraints, totals, strict=True)):
        size = len(constraint.spins)
        on = -1.0 if total.mean() > 0 else 1.0
        counts = (on * total + size) / 2
        is_one_hot = constraint.is_count and (counts > 1).mean() < CONSTRAINTS.seldom
        if is_one_hot and len(constraints) > 1 and size <= CONSTRAINTS.largest_group:
            is_filled = bool((counts == 0).mean() < CONSTRAINTS.never)
            groups[number] = Group(constraint.spins, constraint.strength, on, is_filled)
            if counts.max() > 1 or 2 * beta * constraint.strength < _HARD_NATS:
                soft.add(number)
    # A table counts on one member of a group at most, and would all but forbid a sum that only two can meet.
    is_summed = np.zeros(n, bool)
    leaving = set(range(len(constraints))) - set(groups)
    while leaving:
        for number in leaving:
            is_summed[constraints[number].spins] = True
        leaving = {number for number in soft if is_summed[constraints[number].spins].any()}
        soft -= leaving
        groups = {number: group for number, group in groups.items() if number not in leaving}
    return groups


def _split(groups: Sequence[Group]) -> tuple[list[Group], list[Group]]:
    """Those that meet no earlier one of their own list, and the others."""
    blocks, crossing = [], []
    taken: set[int] = set()
    for group in groups:
        if taken.isdisjoint(group.spins.tolist()):
            blocks.append(group)
            taken.update(group.spins.tolist())
        else:
            crossing.append(group)
    return blocks, crossing


def _between(blocks: Sequence[Group], couplings: sparse.csr_array) -> tuple[np.ndarray, Graph]:
    """Each spin's unit, which is its block or itself, and the graph of the units."""
    units = np.arange(couplings.shape[0])
    for block in blocks:
        units[block.spins] = block.spins[0]
    units = np.unique(units, return_inverse=True)[1]
    return units, Graph.from_edges(units.max() + 1, units[np.column_stack(couplings.nonzero())])


def _order(
    blocks: Sequence[Group], constraints: Sequence[Constraint], objective: sparse.csr_array, seed: int, budget: Budget
) -> np.ndarray:
    """Narrow for the objective. Free spins of little weight, such as slack bits, come last, to meet a sum exactly."""
    units, graph = _between(blocks, objective)
    ranks = ranks_of(narrow_order(graph, seed, budget)) if graph.edge_count else np.zeros(graph.n)
    weights = abs(weight_matrix(constraints, len(units)))
    memberships, heaviest = np.zeros(graph.n), np.zeros(graph.n)
    np.maximum.at(memberships, units, np.bincount(weights.indices, minlength=len(units)))
    np.maximum.at(heaviest, units[weights.indices], weights.data)
    keys = np.stack([np.arange(graph.n), -heaviest, -memberships, np.where(graph.degrees, ranks, graph.n)])
    return np.lexsort(keys[:, units])
