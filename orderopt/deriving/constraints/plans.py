"""The ways to eliminate a penalty model, each with an order of its own, and the states that they are fitted on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from orderopt.deriving.constraints.choices import ChoiceEliminator, Choices, Group, one_hot_groups
from orderopt.deriving.constraints.finding import Constraint, other_couplings, weight_matrix
from orderopt.deriving.constraints.sums import SplitModel, SumEliminator
from orderopt.deriving.projection.eliminator import Eliminator
from orderopt.deriving.projection.states import FITTING_GROUPS, States, StateSource
from orderopt.graphs.indexed import Graph
from orderopt.models.conditionals import Conditional
from orderopt.models.weighted import draw_spin
from orderopt.models.words import take_draws
from orderopt.ordering.elimination import EliminationTree, eliminate, ranks_of
from orderopt.solvers.phases import narrow_order
from orderopt.support.budget import Budget

_SEARCH_SHARE = 0.02
_WARMTH = 0.5
_WARMING_SWEEPS = 2


@dataclass(frozen=True, eq=False)
class Plan:
    tree: EliminationTree
    source: StateSource
    eliminator_on: Callable[[States], Eliminator]

    def eliminator(self, count: int, last: Sequence[Conditional], rng: np.random.Generator) -> Eliminator:
        """On about `count` states: annealed ones, draws of the `last` model, and both after some warmer exchanges.

        A forced flip would break a constraint, and the fit would be spent on states that never count.
        """
        source, width = self.source, math.ceil(count / (4 * 64))
        pool = np.concatenate(source.annealed.cold[:FITTING_GROUPS], axis=1)
        words = take_draws(pool, np.resize(rng.permutation(64 * pool.shape[1]), 64 * 4 * width))
        source.annealer.metropolis.sweep(words, source.beta, 2, rng)
        drawn = np.zeros((len(words), 2 * width), np.uint64)
        for conditional in last:
            source.cutoff.check()
            drawn[conditional.node] = draw_spin(conditional.fields_at(drawn), rng)
        if last:
            words[:, width : 3 * width] = drawn
        warm = words[:, 2 * width :].copy()
        source.annealer.metropolis.exchange(warm, _WARMTH * source.beta, _WARMING_SWEEPS, rng)
        words[:, 2 * width :] = warm
        return self.eliminator_on(States(words[self.tree.order], shifts=np.repeat([1, 0], 2 * width)))


def plans_for(source: StateSource, rng: np.random.Generator, budget: Budget) -> dict[str, Plan]:
    """The likeliest winner first, and none for a model with no constraints."""
    ising, constraints, beta = source.annealer.ising, source.annealer.metropolis.constraints, source.beta
    if not constraints:
        return {}
    rest = other_couplings(ising, constraints)
    groups = one_hot_groups(constraints, source.annealed.cold[0])
    choices = min(_ways_to_split(groups), key=lambda way: _between(_units(way.blocks, ising.n), rest).edge_count)
    order = _order(choices.blocks, constraints, rest, int(rng.integers(2**31)), budget.part(_SEARCH_SHARE))
    tree = eliminate(ising.graph, order)
    plans = {"running sums": Plan(tree, source, partial(SumEliminator, SplitModel(ising, constraints), beta, tree))}
    if not groups or len(constraints) == 1:
        return plans
    one_hot = {"one-hot groups": Plan(tree, source, partial(ChoiceEliminator, ising, choices, beta, tree))}
    return one_hot | plans if len(groups) == len(constraints) else plans | one_hot


def _ways_to_split(groups: Sequence[Group]) -> list[Choices]:
    """By rows, and by columns if they are as well filled."""
    rows = _split(groups)
    columns = _split([*rows.crossing, *rows.blocks])
    is_rival = len(columns.blocks) == len(rows.blocks) and all(group.is_filled for group in columns.blocks)
    return [rows, columns] if is_rival else [rows]


def _split(groups: Sequence[Group]) -> Choices:
    blocks, crossing = [], []
    taken: set[int] = set()
    for group in groups:
        if taken.isdisjoint(group.spins.tolist()):
            blocks.append(group)
            taken.update(group.spins.tolist())
        else:
            crossing.append(group)
    return Choices(blocks, crossing)


def _units(blocks: Sequence[Group], n: int) -> np.ndarray:
    """A number for each spin, which those of a block share."""
    units = np.arange(n)
    for block in blocks:
        units[block.spins] = block.spins[0]
    return np.unique(units, return_inverse=True)[1]


def _between(units: np.ndarray, couplings: sparse.csr_array) -> Graph:
    return Graph.from_edges(units.max() + 1, units[np.column_stack(couplings.nonzero())])


def _order(
    blocks: Sequence[Group], constraints: Sequence[Constraint], rest: sparse.csr_array, seed: int, budget: Budget
) -> np.ndarray:
    """Narrow for the objective. Free spins in one constraint and of little weight come last, to meet it exactly."""
    n = rest.shape[0]
    units = _units(blocks, n)
    graph = _between(units, rest)
    ranks = ranks_of(narrow_order(graph, seed, budget)) if graph.edge_count else np.zeros(graph.n)
    weights = abs(weight_matrix(constraints, n))
    memberships, heaviest = np.zeros(graph.n), np.zeros(graph.n)
    np.maximum.at(memberships, units, np.bincount(weights.indices, minlength=n))
    np.maximum.at(heaviest, units[weights.indices], weights.data)
    keys = np.stack([np.arange(graph.n), -heaviest, -memberships, np.where(graph.degrees, ranks, graph.n)])
    return np.lexsort(keys[:, units])
