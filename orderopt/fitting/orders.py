"""Orders that are searched on the data: ties in (d, K) broken by the fit, and the `fit` objective."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from orderopt.core.data import Data
from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.objectives import OBJECTIVES
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.fitting.learning.grise import check_fittable, default_l1
from orderopt.fitting.scored.fresh import FreshOrders
from orderopt.fitting.scored.loss import HeldOutLoss
from orderopt.fitting.scored.races import FitSearch
from orderopt.fitting.scored.sources import SampleSource, TableSource
from orderopt.fitting.selection import best_order
from orderopt.solvers.phases import GraphSearch
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.errors import TooWideError, require
from orderopt.support.settings.learning import FitOptions
from orderopt.support.settings.search import SearchOptions

MAX_FIT_WIDTH = 18
"""A stated limit. Derived: the table that a rotation needs then has a million entries."""
MAX_SCORED_NODES = 4096
"""A stated limit, that of all work on samples."""
TIES_UNBROKEN = "ties in (d, K) were not broken on the fit"
_TIE_BREAK_SHARE, _DEFAULT_TIE_BREAK_STEPS = 0.25, 2 * STEPS_PER_SECOND
"""Of a budget, and with none. A judgement; `python -m evaluation.tie_break` measures what it gains."""
_FEWEST_SCORINGS, _ADVISED_SCORINGS = 2, 8
"""A tie-break needs the time to fit whole orders this often, and a note asks for this much. A judgement."""
_FIT_STEPS_PER_NODE, _MAX_DEFAULT_FIT_STEPS = STEPS_PER_SECOND // 4, 60 * STEPS_PER_SECOND
"""What the fit objective spends with no budget. A judgement of how long a user will wait."""


def order_for_polynomials(
    graph: Graph, baselines: Mapping[str, np.ndarray], samples: Data, options: FitOptions, budget: Budget
) -> EliminationTree:
    """What `search` finds by default: the least (d, K), with ties broken on the samples."""
    settings = SearchOptions(model_order=options.model_order, l1=options.l1, seed=options.seed, jobs=budget.jobs)
    on_graph = GraphSearch(graph, settings)
    starts = [eliminate(graph, order) for order in baselines.values()]
    budget = replace(budget.part(), until_stalled=not budget.timed)
    if graph.n > MAX_SCORED_NODES:
        return on_graph.narrowest(starts, budget)
    return DataSearch(OBJECTIVES["dk"](options.model_order), on_graph, budget).run(starts, SampleSource(samples))


class DataSearch:
    """Goes on from a search on the graph, whose options, prefix, generator and notes it shares."""

    def __init__(self, objective: Objective, on_graph: GraphSearch, budget: Budget) -> None:
        self.objective, self.budget, self._on_graph = objective, budget, on_graph
        self.options, self.prefix = on_graph.options, on_graph.prefix
        self.notes, self._rng = on_graph.notes, on_graph.rng
        self.narrowest: EliminationTree | None = None
        """The best order by (d, K), where the search went on from it to the best fit."""

    def run(self, starts: list[EliminationTree], data: TableSource) -> EliminationTree:
        """The best order found. Each of `starts` begins with the prefix."""
        if self.objective.width_first:
            return self._break_ties(starts, data)
        if self.options.conditionals == "derived":
            return self._for_derived(starts)
        self.narrowest = narrowest = self._on_graph.opening(starts, self.budget)
        return narrowest if self.budget.stop.is_set() else self._best_fit([narrowest, *starts], data)

    def _for_derived(self, starts: list[EliminationTree]) -> EliminationTree:
        self.notes.append(
            "derived conditionals fit equally well in every order whose tables fit in memory, "
            "so the search was for the least (d, K), which keeps the tables small"
        )
        tree = self._on_graph.narrowest(starts, self.budget)
        if not self.budget.stop.is_set():
            self._check_max_d(tree)
        return tree

    def _check_max_d(self, narrowest: EliminationTree) -> None:
        d, max_d = int(narrowest.sizes.max()), self.options.max_d
        require(max_d is None or max_d >= d, f"--max-d is {max_d}, but the best order found has d = {d}")

    def _break_ties(self, starts: list[EliminationTree], data: TableSource) -> EliminationTree:
        whole = self.budget
        tree = self._on_graph.narrowest(starts, whole.part(1 - _TIE_BREAK_SHARE))
        width = width_of(tree.sizes)
        budget = whole.part(steps=_DEFAULT_TIE_BREAK_STEPS if whole.until_stalled else math.inf)
        if whole.stop.is_set() or not width.d:
            return tree
        obstacle, loss = self._too_wide(tree, width.d, data), self._loss(data, budget)
        if not obstacle and _FEWEST_SCORINGS * loss.steps(tree) > budget.steps_in_reach():
            seconds = math.ceil(_ADVISED_SCORINGS * loss.steps(tree) / _TIE_BREAK_SHARE / STEPS_PER_SECOND)
            obstacle = f"too little of the budget was left; give it --time-limit {seconds} or more"
        if not obstacle:
            return self._on_loss([tree, *starts], loss, width, budget)
        self.notes.append(f"{TIES_UNBROKEN}: {obstacle}")
        has_more_to_do = self._on_graph.lower < width and not (whole.until_stalled or whole.exhausted())
        return self._on_graph.narrowest([tree], whole) if has_more_to_do else tree

    def _best_fit(self, starts: list[EliminationTree], data: TableSource) -> EliminationTree:
        """The first start is the narrowest."""
        self._check_max_d(starts[0])
        n = starts[0].graph.n
        max_d = min(self.options.max_d or int(starts[0].sizes.max()), n - 1)
        if self.options.conditionals in ("selected", "auto"):
            return self._on_selected_terms(starts, data, self.budget)
        if obstacle := self._too_wide(starts[0], max_d, data):
            self.notes.append(
                f"the order is for --conditionals selected, as it is too wide to score full polynomials: {obstacle}"
            )
            return self._on_selected_terms(starts, data, self.budget)
        default_steps = min(_FIT_STEPS_PER_NODE * n, _MAX_DEFAULT_FIT_STEPS)
        budget = self.budget.part(steps=default_steps if self.budget.until_stalled else math.inf)
        return self._on_loss(starts, self._loss(data, budget), Width(d=max_d, K=n), budget)

    def _on_selected_terms(self, starts: list[EliminationTree], data: TableSource, budget: Budget) -> EliminationTree:
        graph, max_d, seed = starts[0].graph, self.options.max_d, self.options.seed
        samples = data.samples(starts[0], seed, self._rng, budget)
        if samples is None:
            self.notes.append("there was no time to draw samples of the couplings, so the order has not seen them")
            return starts[0]

        def admissible(order: np.ndarray) -> np.ndarray:
            order = self.prefix.constrain(order)
            return order if max_d is None or eliminate(graph, order).sizes.max() <= max_d else starts[0].order

        rivals = {f"start {place}": tree.order for place, tree in enumerate(starts)}
        # Rearranging stretches of an order could make it wider.
        is_capped = max_d is not None
        order = best_order(samples, budget, seed=seed, rivals=rivals, constrain=admissible, whole_orders_only=is_capped)
        return eliminate(graph, order)

    def _too_wide(self, tree: EliminationTree, d: int, data: TableSource) -> str | None:
        """Why the conditionals of orders like `tree`, with up to `d` parents, cannot be fitted to tables."""
        if d > MAX_FIT_WIDTH:
            return f"d = {d}, and its tables take d up to {MAX_FIT_WIDTH}"
        if obstacle := data.obstacle(tree):
            return obstacle
        try:
            check_fittable(tree, self.options.model_order, rows=0)
        except TooWideError as error:
            return str(error)
        return None

    def _loss(self, data: TableSource, budget: Budget) -> HeldOutLoss:
        options, tables = self.options, data.tables(budget)
        return HeldOutLoss(tables, options.model_order, default_l1(tables.reads) if options.l1 is None else options.l1)

    def _on_loss(
        self, starts: list[EliminationTree], loss: HeldOutLoss, ceiling: Width, budget: Budget
    ) -> EliminationTree:
        fresh = FreshOrders(starts[0], self.prefix, ceiling, self._rng, with_sweeps=not self.objective.width_first)
        return FitSearch(self.objective, loss, self.prefix, ceiling, self._rng).run(starts, fresh.draw, budget)
