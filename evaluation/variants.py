"""Solvers and variations of the local search, run at equal time."""

import re
from functools import cache, partial

import numpy as np

from evaluation.instances import load
from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import Width
from orderopt.files.objects.models import index_graph
from orderopt.solvers.local.recipes import LocalTuning
from orderopt.solvers.methods import local
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Solution, Solver
from orderopt.solvers.toolkits.first_orders import offer_first_orders
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

Trace = list[tuple[float, Width]]
"""The best (d, K) after each number of seconds."""


@cache
def _indexed(path: str) -> Graph:
    return index_graph(load(path))[0]


def trace_solver(solver: Solver, path: str, seconds: float, seed: int, jobs: int = 1, enough: int = -1) -> Trace:
    """One search, which stops early if d comes down to `enough`."""
    graph = _indexed(path)
    trace: Trace = []

    def report(status: str) -> None:
        if found := re.match(r"best \((\d+), (\d+)\)", status):
            trace.append((clock() - budget.started, Width(d=int(found[1]), K=int(found[2]))))
            if trace[-1][1].d <= enough:
                budget.stop.set()

    prefix = Prefix(graph, first=np.zeros(0, np.int64))
    budget = Budget.of(seconds, jobs=jobs, progress=report)
    first, rng = Solution(Problem(graph), [np.arange(graph.n)]), np.random.default_rng(seed)
    offer_first_orders(first, prefix, rng, budget)
    solution = solve(solver, Problem(graph, lower=first.lower), prefix, budget, [first.tree], rng)
    return [*trace, (clock() - budget.started, solution.width)]


def run_solver(solver: Solver, path: str, seconds: float, seed: int, jobs: int = 1) -> Width:
    return trace_solver(solver, path, seconds, seed, jobs)[-1][1]


def local_with(tuning: LocalTuning) -> Solver:
    return partial(local, tuning=tuning)
