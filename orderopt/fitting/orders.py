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
from orderopt.fitting.scored.near import WINDOW, NearLoss
from orderopt.fitting.scored.races import FitSearch
from orderopt.fitting.scored.sources import SampleSource, TableSource
from orderopt.fitting.scored.tables import SampleTables, counting_steps, rows_worth_counting
from orderopt.fitting.scored.walk import LossAnnealer
from orderopt.fitting.selection import best_order
from orderopt.solvers.phases import GraphSearch
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.errors import TooWideError, require
from orderopt.support.settings.learning import FitOptions
from orderopt.support.settings.search import SearchOptions

MAX_FIT_WIDTH = 18
"""A stated limit. Derived: the table that a rotation needs then has a million entries."""
_MAX_WHOLE_WIDTH, _MAX_WHOLE_ENTRIES = 10, 2**19
"""A sparse graph past both, in d and in n·2ᵈ, is scored on the nearest parents. Measured: on a 12×12 glass that comes
in 3 s within 6% of the KL that whole tables reach in 15 s, but on 6×6 and 7×7 tori it ends with up to twice theirs."""
_MOST_NEAR_ROWS, _MOST_SELECTED_ROWS = 2**17, 40_000
"""What that score reads, and a search on selected terms. Measured: a quarter of the first adds a tenth to the KL."""
_DRAWING_SHARE, _USUAL_NEAR_STEPS = 0.1, 30 * STEPS_PER_SECOND
"""Of a search that draws its own samples; and about what a large graph's search takes with no budget. Not tuned."""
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
    """The least (d, K), with ties broken on the samples."""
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
        self.objective, self.budget, self.on_graph = objective, budget, on_graph
        self.options, self.prefix = on_graph.options, on_graph.prefix
        self.notes, self._rng = on_graph.notes, on_graph.rng
        self.narrowest: EliminationTree | None = None
        """The best order by (d, K), where the search went on from it to the best fit."""
        self._known: dict[EliminationTree, float] = {}
        self._unguarded: dict[EliminationTree, float] = {}
        self._entropies: dict[EliminationTree, float] = {}
        self._held_out: HeldOutLoss | None = None

    def run(self, starts: list[EliminationTree], data: TableSource) -> EliminationTree:
        """The best order found. Each of `starts` begins with the prefix."""
        if self.objective.width_first:
            return self._break_ties(starts, data)
        if self.options.conditionals == "derived":
            return self._for_derived(starts)
        self.narrowest = narrowest = self.on_graph.opening(starts, self.budget)
        return narrowest if self.budget.stop.is_set() else self._best_fit([narrowest, *starts], data)

    def can_score(self, tree: EliminationTree, data: TableSource, budget: Budget) -> bool:
        """Whether orders as wide as `tree` can be searched on the fit in that budget. If not, a note says why."""
        if budget.stop.is_set() or not (d := int(tree.sizes.max())):
            return False
        obstacle = self._too_wide(tree, d, data)
        if _is_wide_and_sparse(tree.graph, d):
            # Making that loss may draw samples, which would be wasted if the answer is no.
            steps = tree.graph.n * counting_steps(self._near_rows(tree.graph.n), WINDOW)
        else:
            steps = 0 if obstacle else self._loss(tree, d, data, budget).steps(tree)
        if _FEWEST_SCORINGS * steps > budget.steps_in_reach():
            seconds = math.ceil(_ADVISED_SCORINGS * steps / _TIE_BREAK_SHARE / STEPS_PER_SECOND)
            obstacle = f"too little of the budget was left; give it --time-limit {seconds} or more"
        if obstacle:
            self.notes.append(f"{TIES_UNBROKEN}: {obstacle}")
        return not obstacle

    def narrower(self, tree: EliminationTree, budget: Budget) -> EliminationTree:
        """Give what is left of a limited budget to (d, K), unless that is proved."""
        has_more_to_do = self.on_graph.lower < width_of(tree.sizes) and not (budget.until_stalled or budget.exhausted())
        return self.on_graph.narrowest([tree], budget) if has_more_to_do else tree

    def improve(
        self, starts: list[EliminationTree], data: TableSource, ceiling: Width, budget: Budget
    ) -> EliminationTree:
        """The order of least loss that is found within `ceiling`, where the first start must lie."""
        is_free = starts[0].graph.n == ceiling.K
        objective = OBJECTIVES["fit" if is_free else "dk"](self.options.model_order)
        fresh = FreshOrders(starts[0], self.prefix, ceiling, self._rng, with_sweeps=is_free)
        loss = self._loss(starts[0], ceiling.d, data, budget)
        best = FitSearch(objective, loss, self.prefix, ceiling, self._rng).run(starts, fresh.draw, budget)
        self._known.setdefault(best.tree, best.loss)
        return best.tree

    def divergences(self, trees: list[EliminationTree], data: TableSource) -> list[float]:
        """The estimated KL divergence of the model that would be fitted along each. The last is the narrowest."""
        loss = self._loss(trees[-1], int(trees[-1].sizes.max()), data, self.budget)
        judge = loss if isinstance(loss, NearLoss) else loss.unguarded()
        known = self._known if judge is loss else self._unguarded
        known |= {tree: self._total(judge, tree) for tree in trees if tree not in known}
        if isinstance(loss, NearLoss):
            # A misfit is known only to a share of itself, so the least one gives the best zero.
            zero = min(trees, key=self._known.__getitem__)
            if zero not in self._entropies:
                self._entropies[zero] = self._known[zero] - max(0, self._total(loss.misfit(), zero))
        elif (zero := next(iter(self._entropies), trees[-1])) not in self._entropies:
            self._entropies[zero] = loss.entropy(zero, Budget())
        return [known[tree] - self._entropies[zero] for tree in trees]

    def _total(self, loss: HeldOutLoss, tree: EliminationTree) -> float:
        annealer = LossAnnealer(loss, tree.graph, self.prefix, width_of(tree.sizes), np.random.default_rng(0))
        return annealer.score(tree, Budget())

    def _for_derived(self, starts: list[EliminationTree]) -> EliminationTree:
        self.notes.append(
            "derived conditionals fit equally well in every order whose tables fit in memory, "
            "so the search was for the least (d, K), which keeps the tables small"
        )
        tree = self.on_graph.narrowest(starts, self.budget)
        if not self.budget.stop.is_set():
            self._check_max_d(tree)
        return tree

    def _check_max_d(self, narrowest: EliminationTree) -> None:
        d, max_d = int(narrowest.sizes.max()), self.options.max_d
        require(max_d is None or max_d >= d, f"--max-d is {max_d}, but the best order found has d = {d}")

    def _break_ties(self, starts: list[EliminationTree], data: TableSource) -> EliminationTree:
        whole = self.budget
        tree = self.on_graph.narrowest(starts, whole.part(1 - _TIE_BREAK_SHARE))
        budget = whole.part(steps=_DEFAULT_TIE_BREAK_STEPS if whole.until_stalled else math.inf)
        if self.can_score(tree, data, budget):
            return self.improve([tree, *starts], data, width_of(tree.sizes), budget)
        return self.narrower(tree, whole)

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
        return self.improve(starts, data, Width(d=max_d, K=n), budget)

    def _on_selected_terms(self, starts: list[EliminationTree], data: TableSource, budget: Budget) -> EliminationTree:
        graph, max_d, seed = starts[0].graph, self.options.max_d, self.options.seed
        samples = data.samples(min(data.reads, _MOST_SELECTED_ROWS), self._rng, budget.part(_DRAWING_SHARE))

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
        if _is_wide_and_sparse(tree.graph, d):
            return None
        if d > MAX_FIT_WIDTH:
            return f"d = {d}, and its tables take d up to {MAX_FIT_WIDTH}"
        if obstacle := data.obstacle(tree):
            return obstacle
        try:
            check_fittable(tree, self.options.model_order, rows=0)
        except TooWideError as error:
            return str(error)
        return None

    def _loss(self, tree: EliminationTree, d: int, data: TableSource, budget: Budget) -> HeldOutLoss:
        """The first call settles it, so that all orders of a search are scored alike."""
        if self._held_out is None:
            model_order, l1 = self.options.model_order, self.options.l1
            l1 = default_l1(data.reads) if l1 is None else l1
            if data.is_symmetric and model_order > 2:
                model_order -= model_order % 2  # Terms of an odd number of spins would all be 0.
            if _is_wide_and_sparse(tree.graph, d):
                rows = self._near_rows(tree.graph.n)
                drawing = self.budget.part(_DRAWING_SHARE, untimed_steps=_DRAWING_SHARE * _USUAL_NEAR_STEPS)
                tables = SampleTables(data.samples(rows, self._rng, drawing), rows, data.reads)
                self._held_out = NearLoss(tables, model_order, l1)
            else:
                self._held_out = HeldOutLoss(data.tables(budget), model_order, l1)
        return self._held_out

    def _near_rows(self, n: int) -> float:
        steps = _USUAL_NEAR_STEPS if self.budget.until_stalled else self.budget.steps_in_reach()
        return min(_MOST_NEAR_ROWS, rows_worth_counting(steps, n))


def _is_wide_and_sparse(graph: Graph, d: int) -> bool:
    """In a dense graph, the nearest parents would be an arbitrary few of the neighbours."""
    return d > _MAX_WHOLE_WIDTH and graph.n << d > _MAX_WHOLE_ENTRIES and graph.degrees.mean() <= WINDOW
