"""Orders that are searched on the data: ties in (d, K) broken by the fit, and the `fit` objective."""

import math
from dataclasses import replace

import numpy as np

from orderopt.deriving.derivation import derive_model
from orderopt.fitting.scored.loss import HeldOutLoss
from orderopt.fitting.scored.races import FitSearch
from orderopt.fitting.scored.tables import ModelTables, SampleTables
from orderopt.fitting.selection import best_order
from orderopt.learning.grise import check_fittable, default_l1
from orderopt.models.conditionals import draw_samples
from orderopt.models.ising import IsingModel
from orderopt.models.samples import Samples
from orderopt.ordering.criterion import Width, width_of
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.ordering.objectives.interface import Objective
from orderopt.solvers.methods import METHODS
from orderopt.solvers.phases import GraphSearch
from orderopt.solvers.pipeline import solve
from orderopt.solvers.problem import Problem
from orderopt.solvers.seeds.seeders import SEEDERS
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.errors import TooWideError, require

MAX_FIT_WIDTH = 18
MAX_SCORED_NODES = 4096
TIES_UNBROKEN = "ties in (d, K) were not broken on the fit"
_MAX_EXACT_ENTRIES = 2**24
_MAX_DRAWN_READS = 40_000
_TIE_BREAK_SHARE = 0.25
_DEFAULT_TIE_BREAK_STEPS = 2 * STEPS_PER_SECOND
_FIT_STEPS_PER_NODE = STEPS_PER_SECOND // 4
_MAX_DEFAULT_FIT_STEPS = 60 * STEPS_PER_SECOND
_FRESH_STEPS_PER_NODE = 10_000

Data = Samples | IsingModel


class DataSearch:
    """Goes on from a search on the graph, whose options, prefix, generator and notes it shares."""

    def __init__(self, objective: Objective, on_graph: GraphSearch, budget: Budget) -> None:
        self.objective, self.budget, self._on_graph = objective, budget, on_graph
        self.options, self.prefix, self.notes, self._rng = (
            on_graph.options,
            on_graph.prefix,
            on_graph.notes,
            on_graph.rng,
        )
        self.narrowest: EliminationTree | None = None
        """The best order by (d, K), where the search went on from it to the best fit."""

    def run(self, starts: list[EliminationTree], data: Data) -> EliminationTree:
        """The best order found. Each of `starts` begins with the prefix."""
        if self.objective.width_first:
            return self._break_ties(starts, data)
        self.narrowest = narrowest = self._on_graph.opening(starts, self.budget)
        return narrowest if self.budget.stop.is_set() else self._best_fit([narrowest, *starts], data)

    def _break_ties(self, starts: list[EliminationTree], data: Data) -> EliminationTree:
        whole = self.budget
        tree = self._on_graph.narrowest(starts, whole.part(1 - _TIE_BREAK_SHARE))
        width = width_of(tree.sizes)
        budget = whole.part(steps=_DEFAULT_TIE_BREAK_STEPS if whole.until_stalled else math.inf)
        if whole.stop.is_set() or not width.d:
            return tree
        obstacle, loss = self._too_wide(tree, width.d, data), self._loss(data, budget)
        if not obstacle and (needed := 2 * loss.steps(tree)) > budget.steps_in_reach():
            seconds = math.ceil(4 * needed / _TIE_BREAK_SHARE / STEPS_PER_SECOND)
            obstacle = f"too little of the budget was left; give it --time-limit {seconds} or more"
        if not obstacle:
            return self._on_loss([tree, *starts], loss, width, budget)
        self.notes.append(f"{TIES_UNBROKEN}: {obstacle}")
        has_more_to_do = self._on_graph.lower < width and not (whole.until_stalled or whole.exhausted())
        return self._on_graph.narrowest([tree], whole) if has_more_to_do else tree

    def _best_fit(self, starts: list[EliminationTree], data: Data) -> EliminationTree:
        n, d, max_d = starts[0].graph.n, int(starts[0].sizes.max()), self.options.max_d
        require(max_d is None or max_d >= d, f"--max-d is {max_d}, but the best order found has d = {d}")
        default_steps = min(_FIT_STEPS_PER_NODE * n, _MAX_DEFAULT_FIT_STEPS)
        budget = self.budget.part(steps=default_steps if self.budget.until_stalled else math.inf)
        max_d = min(max_d or d, n - 1)
        if self.options.conditionals in ("selected", "auto"):
            return self._on_selected_terms(starts, data, self.budget)
        if obstacle := self._too_wide(starts[0], max_d, data):
            self.notes.append(
                f"the order is for --conditionals selected, as it is too wide to score full polynomials: {obstacle}"
            )
            return self._on_selected_terms(starts, data, self.budget)
        return self._on_loss(starts, self._loss(data, budget), Width(max_d, n), budget)

    def _on_selected_terms(self, starts: list[EliminationTree], data: Data, budget: Budget) -> EliminationTree:
        graph, max_d, seed = starts[0].graph, self.options.max_d, self.options.seed
        if isinstance(data, IsingModel):
            sampler = derive_model(data, 1.0, {"found": starts[0]}, None, self._rng, budget.part(0.3)).conditionals
            data = draw_samples(sampler, min(self.options.train_count, _MAX_DRAWN_READS), self._rng)

        def admissible(order: np.ndarray) -> np.ndarray:
            order = self.prefix.constrain(order)
            return order if max_d is None or eliminate(graph, order).sizes.max() <= max_d else starts[0].order

        rivals = {f"start {place}": tree.order for place, tree in enumerate(starts)}
        return eliminate(graph, best_order(data, rivals, admissible, budget, seed, whole_orders_only=max_d is not None))

    def _too_wide(self, tree: EliminationTree, d: int, data: Data) -> str | None:
        """Why the conditionals of orders like `tree`, with up to `d` parents, cannot be fitted to tables."""
        if d > MAX_FIT_WIDTH:
            return f"d = {d}, and its tables take d up to {MAX_FIT_WIDTH}"
        if isinstance(data, IsingModel) and (1 << tree.sizes).sum() > _MAX_EXACT_ENTRIES:
            return "the model's exact tables would have over 2^24 entries"
        try:
            check_fittable(tree, self.options.model_order, 0)
        except TooWideError as error:
            return str(error)
        return None

    def _loss(self, data: Data, budget: Budget) -> HeldOutLoss:
        options = self.options
        tables = (
            SampleTables(data, budget.steps_in_reach())
            if isinstance(data, Samples)
            else ModelTables(data, options.train_count)
        )
        return HeldOutLoss(tables, options.model_order, default_l1(tables.reads) if options.l1 is None else options.l1)

    def _on_loss(
        self, starts: list[EliminationTree], loss: HeldOutLoss, ceiling: Width, budget: Budget
    ) -> EliminationTree:
        graph, rng, seeders = starts[0].graph, self._rng, list(SEEDERS.values())

        def fresh(budget: Budget) -> EliminationTree:
            """A seed. One that is too wide gets a short search, which may end in another triangulation."""
            budget.charge(2000 + 10 * graph.n)
            order = self.prefix.constrain(seeders[rng.integers(len(seeders))](starts[0], rng, budget))
            if width_of(eliminate(graph, order).sizes) > ceiling:
                short = replace(budget.part(steps=_FRESH_STEPS_PER_NODE * graph.n), jobs=1, report=lambda _: None)
                return solve(METHODS["local"], Problem(graph), self.prefix, short, [order], rng).tree
            return eliminate(graph, order)

        return FitSearch(self.objective, loss, self.prefix, ceiling, rng).run(starts, fresh, budget)
