"""The plan of a model of spins. An Ising model is exactly an autoregressive model in any order."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from orderopt.core.conditionals import Conditional, TableConditional
from orderopt.core.factors import Table
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree, ranks_of
from orderopt.core.patterns import projection, subset_sums
from orderopt.exact.plan import Plan
from orderopt.exact.sweeps import sum_up
from orderopt.support.budget import Checkpoint, carry_on
from orderopt.support.errors import TooWideError

MAX_SAMPLED_WIDTH = 24
"""A stated limit: the widest conditional then takes 128 MB."""
_MAX_TABLE_ENTRIES = 2**26
"""A stated limit: 512 MB of conditionals."""
_BYTES_PER_ENTRY = 18
_BYTES_PER_WIDEST_ENTRY = 56
"""Measured: the peak of the conditionals and their exact averages, on a complete graph and on a long lattice."""
_NEIGHBOURS_IN_A_TABLE = 6
"""Not tuned: each table costs some Python calls, and this keeps its entries from costing more."""


def table_entries(tree: EliminationTree) -> float:
    """Of all the exact conditionals. It may be infinite."""
    with np.errstate(over="ignore"):
        return float(np.exp2(tree.sizes).sum())


def tables_fit(tree: EliminationTree, megabytes: float = math.inf) -> bool:
    """Whether they are within the stated limits, and within a caller's own on the memory."""
    d, entries = int(tree.sizes.max(initial=0)), table_entries(tree)
    if d > MAX_SAMPLED_WIDTH or entries > _MAX_TABLE_ENTRIES:
        return False
    return _BYTES_PER_ENTRY * entries + _BYTES_PER_WIDEST_ENTRY * 2**d <= megabytes * 2**20


def spin_plan(ising: IsingModel, order: np.ndarray, checkpoint: Checkpoint) -> Plan:
    return Plan([2] * ising.n, spin_tables(ising, ranks_of(order).tolist()), order, checkpoint, is_packed=True)


def exact_conditionals(
    model: IsingModel, tree: EliminationTree, checkpoint: Checkpoint = carry_on
) -> tuple[list[TableConditional], float]:
    """The model's conditionals over the tree's parent sets, and log Z. The tree's graph must hold the model's."""
    if not tables_fit(tree):
        raise TooWideError(
            f"too wide for exact tables: d = {tree.sizes.max()}, "
            f"and the limits are d = {MAX_SAMPLED_WIDTH} and 2^26 entries in all"
        )
    summed = sum_up(spin_plan(model, tree.order, checkpoint), 1.0, checkpoint)
    return [
        each if len(each.parents) == tree.sizes[each.node] else tabulated_over(tree.parents[each.node], each)
        for each in summed.conditionals()
    ], summed.log_z


def tabulated_over(parents: np.ndarray, conditional: Conditional) -> TableConditional:
    """`parents` hold its own."""
    return TableConditional(conditional.node, parents, conditional.table()[projection(parents, conditional.parents)])


@cache
def _products_with_first(count: int) -> np.ndarray:
    """(patterns, spins) the first spin, and then its product with each of the others. The last runs fastest."""
    spins = np.array(list(product([1.0, -1.0], repeat=count)))
    spins[:, 1:] *= spins[:, :1]
    return spins


def spin_tables(ising: IsingModel, ranks: list[int]) -> Iterator[Table]:
    """Each spin's field with its couplings to earlier spins, and each longer term. Code 0 is +1."""
    couplings_to_earlier: list[list[tuple[int, int, float]]] = [[] for _ in ranks]
    for (u, v), coupling in zip(ising.edges.tolist(), ising.couplings.tolist(), strict=True):
        if coupling:
            earlier, later = (u, v) if ranks[u] < ranks[v] else (v, u)
            couplings_to_earlier[later].append((ranks[earlier], earlier, coupling))
    for spin, field in enumerate(ising.fields.tolist()):
        coupled = sorted(couplings_to_earlier[spin], reverse=True)
        for start in range(0, max(1, len(coupled)), _NEIGHBOURS_IN_A_TABLE):
            own = 0, spin, 0.0 if start else field
            _, scope, terms = zip(own, *coupled[start : start + _NEIGHBOURS_IN_A_TABLE], strict=True)
            yield Table(scope, _products_with_first(len(scope)).dot(terms).reshape((2,) * len(scope)))
    for spins, coupling in zip(ising.higher.scopes(), ising.higher.coefficients.tolist(), strict=True):
        if coupling:
            signs = 1 - 2 * (subset_sums(np.ones(len(spins))) % 2)
            scope = tuple(sorted(spins, key=ranks.__getitem__, reverse=True))
            yield Table(scope, coupling * signs.reshape((2,) * len(scope)))
