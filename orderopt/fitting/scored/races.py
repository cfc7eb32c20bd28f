"""The search on data: orders race each other in annealing runs on the estimated held-out loss."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.fitting.scored.fresh import FreshOrders
from orderopt.fitting.scored.loss import HeldOutLoss
from orderopt.fitting.scored.walk import LossAnnealer, Scored
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.support.budget import Budget

# These were chosen on lattices other than those of `python -m evaluation.fit_objective`, which measures the outcome.
_FIRST_ROUND, _GROWTH = 30, 4
"""The length of the first race, in fits of a whole order, and how many times longer each next one is."""
_FITS_PER_ENTRANT, _MAX_ENTRANTS = 10, 27
"""A race has an entrant for each so many fits of a whole order in its length."""
_WIDE_PATIENCE = 10
"""Wide orders get so many times fewer runs, each that much longer, since a short run leaves them far from settled."""
_THINNING = 3
"""One in so many goes on to the next heat."""
_ENTRANTS_PER_HOLDER = 9
"""Few of the best orders so far enter again: a long race is for finding other shapes."""
_FRESH_SHARE, _SCALE_SHARE = 0.15, 0.2
"""Of a race, for making and scoring newcomers; and at most of the whole budget, for finding the unit of temperature."""
_LEAST_HOT, _MOST_HOT, _COLD = 1.0, 11.0, 0.15
"""In units of the median change that a rotation makes. Measured on six 8×8 glasses: no one start from 2 to 12 is best
on all, and 50 is worse. So each run draws its own."""
_FEW_NEW_FITS = 1.1
"""A race that multiplies the number of fits by less has met nearly every parent set within reach."""
_LEAST_GAIN = 1e-7
"""Nats a sample: the finest tolerance of a fit."""


class FitSearch:
    """Minimises the loss over the orders that keep the prefix in front and (d, K) within `ceiling`."""

    def __init__(
        self, loss: HeldOutLoss, narrowest: EliminationTree, prefix: Prefix, ceiling: Width, rng: np.random.Generator
    ) -> None:
        """A ceiling that leaves K free ranks by the loss alone. Under any other, a lower (d, K) comes first."""
        self._loss, self._prefix, self._ceiling, self._rng = loss, prefix, ceiling, rng
        self._is_free = narrowest.graph.n == ceiling.K
        self._fresh = FreshOrders(narrowest, prefix, ceiling, rng, with_sweeps=self._is_free)
        self._annealer = LossAnnealer(loss, narrowest.graph, prefix, ceiling, rng)

    def run(self, starts: list[EliminationTree], budget: Budget) -> Scored:
        """Ever longer races, until the budget ends, or one gains nothing and meets few new parent sets.

        The first start must be allowed.
        """
        annealer = self._annealer
        field = self._scored(starts, budget)
        if not field:
            return Scored(math.inf, starts[0])
        unit = self._loss.steps(field[0].tree) * (_WIDE_PATIENCE if self._loss.window else 1)
        self._scale = annealer.typical_change(field[0].tree, budget.part(_SCALE_SHARE))
        length = _FIRST_ROUND * unit
        while not budget.exhausted():
            left = budget.steps_in_reach()
            share = length / left if left > _GROWTH * length else 1.0
            budget.report(f"searching on the fit: best estimated loss {field[0].loss:.5f} nats a sample")
            best, fits = field[0].loss, annealer.fit_count
            entrants = int(np.clip(share * left / unit / _FITS_PER_ENTRANT, 1, _MAX_ENTRANTS))
            part = budget.part(share)
            field = self._race(field, entrants, part)
            is_impatient = budget.until_stalled and length > _FIRST_ROUND * unit
            # A race that the clock cut short says nothing about what is left to find.
            is_explored = part.spent > length / 2 and annealer.fit_count < _FEW_NEW_FITS * fits
            if field[0].loss > best - _LEAST_GAIN and (is_impatient or is_explored):
                break
            length *= _GROWTH
        return field[0]

    def _race(self, field: list[Scored], entrants: int, budget: Budget) -> list[Scored]:
        """Each heat has an equal share of the budget, and its best runs go on to the next.

        They compete only with each other. Orders that earlier races have polished would crowd out every newcomer.
        """
        seeding = budget.part(_FRESH_SHARE)
        newcomers = self._scored(self._newcomers(field[0].tree, seeding), seeding)
        starters = self._ranked(field[: 1 + entrants // _ENTRANTS_PER_HOLDER] + newcomers[: entrants // 2])
        trees = [entry.tree for entry in starters]
        trees += [self._rerooted(trees[place % len(trees)]) for place in range(entrants - len(trees))]
        field = self._ranked(field + newcomers)
        heats = 1 + round(math.log(entrants, _THINNING))
        for heat in range(heats):
            results = self._heat(trees, budget.part(1 / (heats - heat)))
            field = self._ranked(field + results)
            trees = [entry.tree for entry in results[: max(1, round(len(trees) / _THINNING))]]
        return field

    def _heat(self, trees: list[EliminationTree], budget: Budget) -> list[Scored]:
        """One annealing run from each tree."""
        results = []
        for place, tree in enumerate(trees):
            if not budget.exhausted():
                hot = math.exp(self._rng.uniform(math.log(_LEAST_HOT), math.log(_MOST_HOT)))
                run = budget.part(1 / (len(trees) - place))
                results.append(self._annealer.anneal(tree, hot=hot * self._scale, cold=_COLD * self._scale, budget=run))
        return self._ranked(results)

    def _newcomers(self, best: EliminationTree, budget: Budget) -> Iterator[EliminationTree]:
        while not budget.exhausted():
            yield self._fresh.draw(budget)
            yield self._rerooted(best)

    def _rerooted(self, tree: EliminationTree) -> EliminationTree:
        """The same filled graph, begun elsewhere. Rotations would take long to move the root that far."""
        order = self._prefix.constrain(tree.rerooted(self._rng.integers(tree.graph.n, size=1)))
        moved = eliminate(tree.graph, order)
        return moved if self._allows(moved) else tree

    def _allows(self, tree: EliminationTree) -> bool:
        return width_of(tree.sizes) <= self._ceiling

    def _scored(self, trees: Iterable[EliminationTree], budget: Budget) -> list[Scored]:
        allowed = (tree for tree in trees if self._allows(tree) and not budget.expired())
        return self._ranked([Scored(self._annealer.score(tree, budget), tree) for tree in allowed])

    def _ranked(self, field: list[Scored]) -> list[Scored]:
        """Best first, without repeats and those whose time ran out."""
        distinct = {round(entry.loss, 9): entry for entry in field if entry.loss < math.inf}.values()
        return sorted(distinct, key=lambda entry: (self._is_free or width_of(entry.tree.sizes), entry.loss))
