"""Solvers and variations of the local search, run at equal time."""

import re
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from evaluation.instances import load
from orderopt.graphs.indexed import Graph, index_graph
from orderopt.ordering.criterion import Width
from orderopt.solvers.local.recipes import Tuning
from orderopt.solvers.methods import local
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Solver
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

Trace = list[tuple[float, Width]]
"""The best (d, K) after each number of seconds."""


@cache
def _indexed(path: str) -> Graph:
    return index_graph(load(path))[0]


def trace_solver(solver: Solver, path: str, seconds: float, seed: int, jobs: int = 1, enough: int = -1) -> Trace:
    """One search, which stops early if d comes down to `enough`."""
    graph, trace = _indexed(path), []

    def report(status: str) -> None:
        if found := re.match(r"best \((\d+), (\d+)\)", status):
            trace.append((clock() - budget.started, Width(*map(int, found.groups()))))
            if trace[-1][1].d <= enough:
                budget.stop.set()

    prefix, budget = Prefix(graph, np.zeros(0, np.int64)), Budget(clock() + seconds, jobs=jobs, report=report)
    solution = solve(solver, Problem(graph), prefix, budget, [np.arange(graph.n)], np.random.default_rng(seed))
    return [*trace, (clock() - budget.started, solution.width)]


def run_solver(solver: Solver, path: str, seconds: float, seed: int, jobs: int = 1) -> Width:
    return trace_solver(solver, path, seconds, seed, jobs)[-1][1]


def local_with(**changes: Any) -> Solver:
    return partial(local, tuning=replace(Tuning(), **changes))
