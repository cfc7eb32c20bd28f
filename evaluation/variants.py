"""Variations of the local search, run at equal time. The ablation and the tuning study share them."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from evaluation.instances import load
from orderopt.graphs.indexed import Graph, index_graph
from orderopt.ordering.criterion import Width
from orderopt.solvers.budget import Budget
from orderopt.solvers.local.recipes import Tuning
from orderopt.solvers.methods import local
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Solver
from orderopt.support.compiling import clock

TUNING_SET = ("ex019", "ex035", "ex079", "ex129", "ex159", "ex171", "he039", "he110", "grid:32", "pegasus:3")
HELD_OUT_SET = ("ex027", "ex031", "ex121", "ex151", "ex161", "ex193", "he084", "he106", "grid:24", "pegasus:5-broken")
"""Instances on which short searches still differ. The defaults never see the second set."""
RANGES = {
    "fresh_share": (0.1, 0.8),
    "window_share": (0.2, 1.0),
    "sweeps": (30, 3000),
    "window": (3, 30),
    "gentlest": (1, 12),
    "steepest": (0.5, 4),
    "hot": (0.2, 3),
    "cold": (0.02, 0.5),
}
"""What the tuning study may choose, on a logarithmic scale."""


@cache
def _indexed(path: str) -> Graph:
    return index_graph(load(path))[0]


def run_solver(solver: Solver, path: str, seconds: float, seed: int, jobs: int = 1) -> Width:
    graph = _indexed(path)
    prefix, budget = Prefix(graph, np.zeros(0, np.int64)), Budget(clock() + seconds, jobs=jobs)
    return solve(solver, Problem(graph), prefix, budget, [np.arange(graph.n)], np.random.default_rng(seed)).width


def local_with(**changes: Any) -> Solver:
    return partial(local, tuning=replace(Tuning(), **changes))
