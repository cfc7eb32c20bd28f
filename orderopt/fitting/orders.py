"""The search for orders on data: which score suits them, and the best that it finds within a width."""

import math

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.fitting.learning.grise import check_fittable, default_l1
from orderopt.fitting.learning.interface import OrderLimits
from orderopt.fitting.scored.loss import HeldOutLoss
from orderopt.fitting.scored.near import WINDOW, NearLoss
from orderopt.fitting.scored.races import FitSearch
from orderopt.fitting.scored.sources import TableSource
from orderopt.fitting.scored.tables import SampleTables, counting_steps, rows_worth_counting
from orderopt.fitting.scored.walk import LossAnnealer
from orderopt.fitting.selection import best_order
from orderopt.solvers.phases import GraphSearch
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.errors import TooWideError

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
TIE_BREAK_SHARE = 0.25
"""Of a budget. A judgement, not tuned."""
_FEWEST_SCORINGS, _ADVISED_SCORINGS = 2, 8
"""A tie-break needs the time to fit whole orders this often, and a note asks for this much. A judgement."""


class DataSearch:
    """Goes on from a search on the graph, whose options, prefix, generator and notes it shares."""

    def __init__(self, on_graph: GraphSearch, data: TableSource, budget: Budget) -> None:
        self.on_graph, self.budget, self._data = on_graph, budget, data
        self.options, self._prefix, self._rng = on_graph.options, on_graph.prefix, on_graph.rng
        self._held_out: HeldOutLoss | None = None
        self._losses: dict[EliminationTree, float] = {}
        self._entropies: dict[EliminationTree, float] = {}
        """Each takes a fit of a whole order, and `divergences` is asked about the same few again and again."""

    def can_score(self, tree: EliminationTree, budget: Budget) -> bool:
        """Whether orders as wide as `tree` can be searched on the fit in that budget. If not, a note says why."""
        if budget.stop.is_set() or not (d := int(tree.sizes.max())):
            return False
        obstacle = self.too_wide(tree, d)
        if _is_wide_and_sparse(tree.graph, d):
            # Making that loss may draw samples, which would be wasted if the answer is no.
            steps = tree.graph.n * counting_steps(self._near_rows(tree.graph.n), WINDOW)
        else:
            steps = 0 if obstacle else self._loss(tree, d, budget).steps(tree)
        if _FEWEST_SCORINGS * steps > budget.steps_in_reach():
            seconds = math.ceil(_ADVISED_SCORINGS * steps / TIE_BREAK_SHARE / STEPS_PER_SECOND)
            obstacle = f"too little of the budget was left; give it --time-limit {seconds} or more"
        if obstacle:
            self.on_graph.notes.append(f"{TIES_UNBROKEN}: {obstacle}")
        return not obstacle

    def narrower(self, tree: EliminationTree, budget: Budget) -> EliminationTree:
        """Give what is left of a limited budget to (d, K), unless that is proved."""
        has_more_to_do = self.on_graph.lower < width_of(tree.sizes) and not (budget.until_stalled or budget.exhausted())
        return self.on_graph.narrowest([tree], budget) if has_more_to_do else tree

    def improve(self, starts: list[EliminationTree], ceiling: Width, budget: Budget) -> EliminationTree:
        """The order of least loss that is found within `ceiling`, where the first start must lie."""
        loss = self._loss(starts[0], ceiling.d, budget)
        best = FitSearch(loss, starts[0], self._prefix, ceiling, self._rng).run(starts, budget)
        if loss.unguarded() is loss:
            self._losses.setdefault(best.tree, best.loss)
        return best.tree

    @property
    def sees_all_parents(self) -> bool:
        """If not, `divergences` leaves out what the far ones add, and serves only to choose."""
        return not isinstance(self._held_out, NearLoss)

    def divergences(self, trees: list[EliminationTree]) -> list[float]:
        """The estimated KL divergence of the model that would be fitted along each. The last is the narrowest."""
        loss = self._loss(trees[-1], int(trees[-1].sizes.max()), self.budget)
        self._losses |= {tree: self._total(loss.unguarded(), tree) for tree in trees if tree not in self._losses}
        if isinstance(loss, NearLoss):
            # A misfit is known only to a share of itself, so the least one gives the best zero.
            zero = min(trees, key=self._losses.__getitem__)
            if zero not in self._entropies:
                self._entropies[zero] = self._losses[zero] - max(0, self._total(loss.misfit(), zero))
        elif (zero := next(iter(self._entropies), trees[-1])) not in self._entropies:
            self._entropies[zero] = loss.entropy(zero, Budget())
        return [self._losses[tree] - self._entropies[zero] for tree in trees]

    def _total(self, loss: HeldOutLoss, tree: EliminationTree) -> float:
        annealer = LossAnnealer(loss, tree.graph, self._prefix, width_of(tree.sizes), np.random.default_rng(0))
        return annealer.score(tree, Budget())

    def on_selected_terms(self, starts: list[EliminationTree]) -> EliminationTree:
        graph, max_d, seed, budget = starts[0].graph, self.options.max_d, self.options.seed, self.budget
        samples = self._data.samples(min(self._data.reads, _MOST_SELECTED_ROWS), self._rng, budget.part(_DRAWING_SHARE))

        def admissible(order: np.ndarray) -> np.ndarray:
            order = self._prefix.constrain(order)
            return order if max_d is None or eliminate(graph, order).sizes.max() <= max_d else starts[0].order

        rivals = {f"start {place}": tree.order for place, tree in enumerate(starts)}
        # Rearranging stretches of an order could make it wider.
        limits = OrderLimits(rivals=rivals, constrain=admissible, whole_orders_only=max_d is not None)
        return eliminate(graph, best_order(samples, limits, seed, budget))

    def too_wide(self, tree: EliminationTree, d: int) -> str | None:
        """Why the conditionals of orders like `tree`, with up to `d` parents, cannot be fitted to tables."""
        if _is_wide_and_sparse(tree.graph, d):
            return None
        if d > MAX_FIT_WIDTH:
            return f"d = {d}, and its tables take d up to {MAX_FIT_WIDTH}"
        if obstacle := self._data.obstacle(tree):
            return obstacle
        try:
            check_fittable(tree, self.options.model_order, rows=0)
        except TooWideError as error:
            return str(error)
        return None

    def _loss(self, tree: EliminationTree, d: int, budget: Budget) -> HeldOutLoss:
        """The first call settles it, so that all orders of a search are scored alike."""
        if self._held_out is None:
            data, model_order, l1 = self._data, self.options.model_order, self.options.l1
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
