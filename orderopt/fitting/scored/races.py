"""The search on data: orders race each other in annealing runs on the estimated held-out loss."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from orderopt.fitting.scored.loss import HeldOutLoss
from orderopt.fitting.scored.walk import Annealer, Scored
from orderopt.ordering.criterion import Width, width_of
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.ordering.objectives.interface import Key, Objective
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.support.budget import Budget

_FIRST_ROUND = 30
"""The length of the first round, in fits of a whole order."""
_GROWTH = 4
_FITS_PER_ENTRANT = 10
_MAX_ENTRANTS = 27
_FEW_NEW_FITS = 1.1
_FRESH_SHARE = 0.15
_HOT, _COLD = 2.0, 0.15
"""In units of the median change that a rotation makes."""

Fresh = Callable[[Budget], EliminationTree]
"""Makes an order without looking at the data, or at the orders so far."""


class FitSearch:
    """Minimises the objective over the orders that keep the prefix in front and (d, K) within `ceiling`."""

    def __init__(
        self, objective: Objective, loss: HeldOutLoss, prefix: Prefix, ceiling: Width, rng: np.random.Generator
    ) -> None:
        self._objective, self._loss, self._prefix, self._ceiling, self._rng = objective, loss, prefix, ceiling, rng

    def run(self, starts: list[EliminationTree], fresh: Fresh, budget: Budget) -> EliminationTree:
        """Ever longer races, until the budget ends, or one gains nothing and meets few new parent sets.

        The first start must be allowed.
        """
        self._annealer = annealer = Annealer(self._loss, starts[0].graph.n, self._prefix, self._ceiling, self._rng)
        field = self._scored(starts, budget)
        if not field:
            return starts[0]
        unit = self._loss.steps(field[0].tree)
        self._scale = annealer.typical_change(field[0].tree, budget.part(0.2))
        length = _FIRST_ROUND * unit
        while not budget.exhausted():
            left = budget.steps_in_reach()
            share = length / left if left > _GROWTH * length else 1.0
            best, fits = field[0].loss, annealer.fit_count
            entrants = int(np.clip(share * left / unit / _FITS_PER_ENTRANT, 1, _MAX_ENTRANTS))
            field = self._race(field, entrants, fresh, part := budget.part(share))
            is_impatient = budget.until_stalled and length > _FIRST_ROUND * unit
            # A race that the clock cut short says nothing about what is left to find.
            is_explored = part.spent > length / 2 and annealer.fit_count < _FEW_NEW_FITS * fits
            if field[0].loss > best - 1e-7 and (is_impatient or is_explored):
                break
            length *= _GROWTH
        return field[0].tree

    def _race(self, field: list[Scored], entrants: int, fresh: Fresh, budget: Budget) -> list[Scored]:
        """Each heat has an equal share of the budget, and its best third go on to the next."""
        seeding = budget.part(_FRESH_SHARE)
        newcomers = self._scored(self._newcomers(field[0].tree, fresh, seeding), seeding)
        field = self._ranked(field[: 1 + entrants // 3] + newcomers)
        trees = [entry.tree for entry in field[: 1 + entrants // 2]]
        trees += [self._rerooted(trees[place % len(trees)]) for place in range(entrants - len(trees))]
        heats = 1 + int(math.log(entrants, 3) + 0.5)
        for heat in range(heats):
            part, results = budget.part(1 / (heats - heat)), []
            for place, tree in enumerate(trees):
                if not part.exhausted():
                    hot = _HOT * self._scale * 2 ** self._rng.uniform(-1, 1)
                    run = part.part(1 / (len(trees) - place))
                    results.append(self._annealer.anneal(tree, hot, _COLD * self._scale, run))
            field = self._ranked(field + results)
            trees = [entry.tree for entry in field[: max(1, round(len(trees) / 3))]]
        return field

    def _newcomers(self, best: EliminationTree, fresh: Fresh, budget: Budget) -> Iterator[EliminationTree]:
        while not budget.exhausted():
            yield fresh(budget)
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

        def key(entry: Scored) -> Key:
            return self._objective.rank(entry.tree, entry.loss)

        return sorted({round(entry.loss, 9): entry for entry in field if entry.loss < math.inf}.values(), key=key)
