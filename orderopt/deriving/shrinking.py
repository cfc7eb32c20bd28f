"""What makes a product of tables narrower before it is planned: chains for its gates, and no barren variables."""

import math
from collections import Counter
from itertools import filterfalse

import numpy as np

from orderopt.core.barren import without_barren
from orderopt.core.chains import LINK_VARIABLES, chained
from orderopt.core.factors import Ban, FactorModel, Table
from orderopt.core.ordering.elimination import eliminate, ranks_of
from orderopt.exact.factor_plans import is_trifling, table_entries
from orderopt.exact.sweeps import seconds_needed
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.support.budget import Budget

_MOST_UNCHAINED = LINK_VARIABLES + 1
"""Derived: a chain of so few variables is no narrower than their table."""
_MOST_WHOLE_LITERALS = 12
_MOST_CLAUSE_ENTRIES = 2**22
"""Of one clause that is a table, and of all of them. Derived: a longer table takes more time than its chain."""
_GREEDY_SHARE = 0.05
"""Of the time, for each of a few quick orders. Not tuned."""


def with_chains(model: FactorModel, order: np.ndarray | None, budget: Budget) -> tuple[FactorModel, np.ndarray | None]:
    """The quicker model, with chains for the longest clauses or for every gate, and any given order extended to it."""
    lengths = Counter(len(ban.scope) for ban in model.bans)
    entries = np.cumsum([lengths[length] << length for length in range(_MOST_WHOLE_LITERALS + 1)])
    most_literals = max(_MOST_UNCHAINED, int((entries <= _MOST_CLAUSE_ENTRIES).sum()) - 1)

    def linked(most_literals: int, most_axes: float) -> tuple[FactorModel, np.ndarray | None]:
        def is_long(factor: Table | Ban) -> bool:
            return len(factor.scope) > (most_literals if isinstance(factor, Ban) else most_axes)

        ranks = np.arange(model.n) if order is None else ranks_of(order)
        if order is None and (any(map(is_long, model.tables)) or any(map(is_long, model.bans))):
            tables, bans = list(filterfalse(is_long, model.tables)), list(filterfalse(is_long, model.bans))
            ranks = _depth_first_ranks(FactorModel(model.cardinalities, tables, bans), budget)
        result = chained(model, is_long, ranks.tolist(), budget.checkpoint)
        return result, None if order is None else _with_hidden(order, result)

    def seconds(each: tuple[FactorModel, np.ndarray | None]) -> float:
        tables, given = each
        return seconds_needed(table_entries(tables, _quick_order(tables, budget) if given is None else given), tables.n)

    plain = linked(most_literals, math.inf)
    lengths.update(len(table.scope) for table in model.tables)
    links = sum((length - LINK_VARIABLES) * count for length, count in lengths.items() if length > _MOST_UNCHAINED)
    if not links or seconds(plain) <= seconds_needed(0, model.n + links):
        return plain
    return min(plain, linked(_MOST_UNCHAINED, _MOST_UNCHAINED), key=seconds)


def _depth_first_ranks(model: FactorModel, budget: Budget) -> np.ndarray:
    """Down an elimination tree, so that a chain crosses each of its edges only twice."""
    tree = eliminate(model.graph, _quick_order(model, budget))
    # The roots find the spare entry at the end.
    ranks, next_free = np.zeros((2, model.n + 1), np.int64)
    for node in tree.order.tolist():
        ranks[node], next_free[node] = next_free[tree.up[node]] + np.arange(2)
        next_free[tree.up[node]] += tree.subtree_sizes[node]
    return ranks


def _with_hidden(order: np.ndarray, model: FactorModel) -> np.ndarray:
    """Each hidden variable follows the last of the variables that fix it."""
    ranks = ranks_of(order).tolist()
    for scope, _ in model.tables:
        if scope and scope[-1] == len(ranks):
            ranks.append(max(ranks[member] for member in scope[:-1]))
    return np.argsort(ranks, kind="stable")


def _quick_order(model: FactorModel, budget: Budget) -> np.ndarray:
    rng = np.random.default_rng(0)
    return greedy_order(model.graph, FILL, 0, rng, budget.part(_GREEDY_SHARE), np.array(model.cardinalities))


def with_few_barren(model: FactorModel, megabytes: int, budget: Budget) -> tuple[FactorModel, list[Table]]:
    """As `without_barren`, but the first of them stay where that costs next to nothing."""
    least = without_barren(model)
    spare = least[1]
    while spare := spare[: len(spare) // 2]:
        budget.checkpoint()
        larger = without_barren(model, {table.scope[0] for table in spare})
        if is_trifling(larger[0], _quick_order(larger[0], budget), megabytes):
            return larger
    return least
