"""How each objective is searched for, in one or two phases."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from orderopt.learning.grise import check_fittable, default_l1
from orderopt.models.ising import IsingModel
from orderopt.models.samples import Samples
from orderopt.ordering.criterion import NO_WIDTH, Width
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.ordering.objectives.interface import Objective
from orderopt.solvers.budget import STEPS_PER_SECOND, Budget
from orderopt.solvers.methods import METHODS
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem
from orderopt.solvers.scored.fitting import MAX_FIT_WIDTH, ScoreSearch, break_ties
from orderopt.solvers.scored.local_scores import HeldOutLoss, ModelTables, SampleTables, correlation_strengths
from orderopt.support.errors import TooWideError, require

_WIDTH_SHARE = 0.2
_TIE_BREAK_SHARE = 0.05
_FIT_STEPS_PER_NODE = STEPS_PER_SECOND // 4
_MAX_DEFAULT_FIT_STEPS = 60 * STEPS_PER_SECOND


@dataclass
class Phases:
    """The phases of one search, which share a budget and pool their bounds."""

    problem: Problem
    prefix: Prefix
    method: str
    budget: Budget
    rng: np.random.Generator
    lower: Width = NO_WIDTH
    notes: list[str] = field(default_factory=list)

    def _solve(
        self, method: str, problem: Problem, starts: Iterable[EliminationTree], budget: Budget
    ) -> EliminationTree:
        solution = solve(METHODS[method], problem, self.prefix, budget, [tree.order for tree in starts], self.rng)
        self.lower = max(self.lower, solution.lower)
        self.notes += solution.notes
        return solution.tree

    def on_width(self, starts: Iterable[EliminationTree], data: Samples | IsingModel | None) -> EliminationTree:
        """The best (d, K), and if there is data, the paper's tie-break among orders that share it."""
        if data is None:
            return self._solve(self.method, self.problem, starts, self.budget)
        tree = self._solve(self.method, self.problem, starts, self.budget.part(1 - _TIE_BREAK_SHARE))
        if self.budget.exhausted():
            return tree
        return eliminate(tree.graph, break_ties(tree, correlation_strengths(data), self.prefix, self.rng, self.budget))

    def narrowest(self, starts: Iterable[EliminationTree]) -> EliminationTree:
        """A short search on (d, K), which gives the other objectives a start and the bounds."""
        budget = replace(self.budget.part(_WIDTH_SHARE), until_stalled=True)
        return self._solve(self.method, self.problem, starts, budget)

    def on_sizes(self, starts: list[EliminationTree], objective: Objective) -> EliminationTree:
        method = self.method if self.method in ("greedy", "optuna") else "local"
        study = replace(self.problem.study, name=self.problem.study.name and f"{self.problem.study.name}-terms")
        return self._solve(method, replace(self.problem, objective=objective, study=study), starts, self.budget)

    def on_fit(
        self,
        starts: list[EliminationTree],
        data: Samples | IsingModel,
        model_order: int,
        l1: float | None,
        max_d: int | None,
        train_count: int,
    ) -> EliminationTree:
        narrowest, graph = starts[0], self.problem.graph
        d = int(narrowest.sizes.max())
        if self.budget.stop.is_set():
            return narrowest
        require(max_d is None or max_d >= d, f"--max-d is {max_d}, but the best order found has d = {d}")
        if max(d, max_d or 0) > MAX_FIT_WIDTH:
            advice = (
                "lower --max-d"
                if d <= MAX_FIT_WIDTH
                else "use a sparser graph (a higher --threshold), or --objective dk"
            )
            raise TooWideError(
                f"too wide for the fit objective, which takes d up to {MAX_FIT_WIDTH}, not {max_d or d}; {advice}"
            )
        check_fittable(narrowest, model_order, 0)
        tables = SampleTables(data) if isinstance(data, Samples) else ModelTables(data, train_count)
        score = HeldOutLoss(tables, model_order, float(default_l1(tables.reads) if l1 is None else l1))
        default_steps = min(_FIT_STEPS_PER_NODE * graph.n, _MAX_DEFAULT_FIT_STEPS)
        budget = self.budget.part(steps=default_steps if self.budget.until_stalled else math.inf)
        return eliminate(graph, ScoreSearch(score, self.prefix, max_d or d, self.rng).run(starts, budget))
