"""Good orders for a job whose time goes mainly to something else."""

import math
from dataclasses import replace

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives.dk import LeastWidth
from orderopt.core.ordering.objectives.size import SmallestTables
from orderopt.solvers.phases import GraphSearch
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.settings.search import SearchOptions

_NARROW_STEPS = STEPS_PER_SECOND
_NARROW_STEPS_PER_NODE = 10_000
"""The most with no deadline. Not tuned: about a second, and a few runs on a large graph."""


def _side_budget(graph: Graph, budget: Budget, worth: float = math.inf) -> Budget:
    steps = _NARROW_STEPS + min(_NARROW_STEPS_PER_NODE * graph.n, worth)
    return replace(budget.part(untimed_steps=steps), until_stalled=True)


def narrow_order(graph: Graph, seed: int, budget: Budget) -> np.ndarray:
    """A sampling order with a low (d, K)."""
    search = GraphSearch(graph, SearchOptions(method="local", seed=seed))
    starts = search.seeded(LeastWidth(), [eliminate(graph, np.arange(graph.n))], budget)
    # A better order can save no more than the work on the tables of this one.
    entries = np.exp2(np.minimum(starts[0].sizes, 64)).sum()
    return search.narrowest(starts, _side_budget(graph, budget, worth=entries)).order


def small_table_order(graph: Graph, cardinalities: np.ndarray, seed: int, budget: Budget) -> np.ndarray:
    """The same for a low table size, given each node's number of values."""
    if not graph.n:
        return np.zeros(0, np.int64)
    search = GraphSearch(graph, SearchOptions(method="local", seed=seed))
    objective = SmallestTables(cardinalities=np.asarray(cardinalities, np.int64))
    return search.run(objective, [eliminate(graph, np.arange(graph.n))], _side_budget(graph, budget)).order
