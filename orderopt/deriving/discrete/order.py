"""An order for exact tables, from a search that takes less time than the tables that it could save."""

import math

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.tables import log_table_size
from orderopt.solvers.phases import small_table_order
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.support.budget import Budget

_STEPS_OF_ROUNDS = (2_000_000, 8_000_000, 32_000_000)
"""Chosen on the UAI models of docs/results.md, where the first round gains nearly all that there is to gain."""
_ENTRIES_PER_STEP = 8
"""A round is run only for a table size of this many times its steps. Derived: a step takes about as long as two
entries, and a longer search seldom saves more than a quarter of them."""
_HOPELESS_SIZE = 2**40
"""After one round, this is too far beyond any memory for more search to help. Not tuned."""


def order_worth_finding(graph: Graph, cardinalities: np.ndarray, seed: int, budget: Budget) -> np.ndarray:
    """A sampling order with a small table size."""

    def log_size(order: np.ndarray) -> float:
        return log_table_size(eliminate(graph, order), cardinalities)

    rng = np.random.default_rng(seed)
    best = greedy_order(graph, FILL, 0, rng, budget.part(0.5), cardinalities)
    for steps in _STEPS_OF_ROUNDS:
        if log_size(best) < math.log(_ENTRIES_PER_STEP * steps) or budget.exhausted():
            break
        found = small_table_order(graph, cardinalities, int(rng.integers(2**32)), budget.part(steps=steps))
        best = min(best, found, key=log_size)
        if log_size(best) > math.log(_HOPELESS_SIZE):
            break
    return best
