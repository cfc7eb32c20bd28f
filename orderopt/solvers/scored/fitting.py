"""Searches that look at data: annealing over rotations, on a sum of local scores."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, cycle

import numpy as np

from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers.budget import Budget
from orderopt.solvers.local import rotation
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.scored.local_scores import CorrelationLoad, LocalScore
from orderopt.solvers.seeds.seeders import SEEDERS

MAX_FIT_WIDTH = 18
MAX_SCORED_NODES = 4096
_STEPS_PER_PROPOSAL = 120
_DRAWS = 64
_TIE_BREAK_SWEEPS = 300
_MAX_TIE_BREAK_PROPOSALS = 50_000
_SEED_SHARE = 0.1
_SEED_TRIES = 60
_HEATS = ((8, 0.25), (3, 0.3), (1, 1.0))
"""How many orders are still in the race, and the share of the remaining budget that they anneal for."""
_SCALE_SAMPLE = 60
_HOT, _COOLED_TO = 2.5, 0.08
_MOMENTUM = 0.7

Scored = tuple[float, EliminationTree]


class ScoreSearch:
    """Minimises a local score over the orders that keep the prefix in front and d within `max_d`."""

    def __init__(self, score: LocalScore, prefix: Prefix, max_d: int, rng: np.random.Generator) -> None:
        self._score, self._prefix, self._max_d, self._rng = score, prefix, max_d, rng
        self._fixed = set(prefix.first.tolist())

    def run(self, starts: list[EliminationTree], budget: Budget) -> np.ndarray:
        """Score the starts and some fresh seeds, then race the best of them. The first start must be allowed."""
        field = self._scored(starts, budget)
        field += self._scored(self._seeds(starts, seeding := budget.part(_SEED_SHARE)), seeding)
        for entrants, share in _HEATS:
            field = _best_distinct(field, entrants)
            heat = budget.part(share)
            for place, (cost, tree) in enumerate(field):
                if not budget.exhausted():
                    annealed = self.anneal(tree, heat.part(1 / (len(field) - place)))
                    field[place] = annealed if annealed[0] < cost else (cost, tree)
        return _best_distinct(field, 1)[0][1].order if field else starts[0].order

    def _seeds(self, starts: list[EliminationTree], budget: Budget) -> Iterator[EliminationTree]:
        graph, kinds = starts[0].graph, cycle(SEEDERS.values())
        orders = chain(
            (start.order[::-1] for start in starts),
            (next(kinds)(starts[0], self._rng, budget) for _ in range(_SEED_TRIES)),
        )
        while not budget.exhausted() and (order := next(orders, None)) is not None:
            yield eliminate(graph, self._prefix.constrain(order))

    def _scored(self, trees: Iterable[EliminationTree], budget: Budget) -> list[Scored]:
        allowed = (tree for tree in trees if tree.sizes.max() <= self._max_d)
        return [(sum(costs), tree) for tree in allowed if (costs := self._costs(tree, budget))]

    def _costs(self, tree: EliminationTree, budget: Budget) -> list[float] | None:
        """Each node's cost, or None if the time ran out. It makes `tree` the score's current tree."""
        if budget.expired():
            return None
        self._score.reset(tree, budget)
        costs = []
        for node, parents in enumerate(tree.parents):
            if budget.expired():
                return None
            costs += self._score.costs([np.append(np.sort(parents), node)], None, math.inf, budget)
        budget.charge(_STEPS_PER_PROPOSAL * len(costs))
        return costs

    def _propose(self, tree: rotation.Tree, node: int, same_sizes: bool) -> list[np.ndarray] | None:
        """The two bags that rotating `node` would make, if that is allowed."""
        above = int(tree.up[node])
        if above == len(tree.up) or above in self._fixed:
            return None
        raised, lowered = np.empty(self._max_d + 2, np.int64), np.empty(self._max_d + 2, np.int64)
        size = rotation.propose(tree, node, raised, lowered)
        if size > self._max_d or (same_sizes and size != tree.sizes[node]):
            return None
        return [raised[: tree.sizes[above] + 1], lowered[: size + 1]]

    def _typical_change(self, tree: rotation.Tree, costs: list[float], same_sizes: bool, budget: Budget) -> float:
        """The median change in cost over a sample of rotations, which is the unit of temperature."""
        changes = []
        for node in self._rng.permutation(len(costs))[:_SCALE_SAMPLE].tolist():
            if not budget.expired() and (bags := self._propose(tree, node, same_sizes)):
                above = int(tree.up[node])
                new = self._score.costs(bags, (node, above), math.inf, budget)
                changes.append(abs(sum(new) - costs[node] - costs[above]))
        return float(np.median(changes)) if changes else 0.0

    def _draws(self, n: int, hot: float, budget: Budget) -> Iterator[tuple[int, float, bool]]:
        """Until the budget ends: a node, the rise in cost to accept, and whether to carry the node on."""
        rng = self._rng
        while not budget.exhausted():
            budget.charge(_DRAWS * _STEPS_PER_PROPOSAL)
            budget.report("searching on the data")
            allowances = rng.exponential(hot * _COOLED_TO ** budget.progress(), _DRAWS)
            carry_on = rng.random(_DRAWS) < _MOMENTUM
            for draw in zip(rng.integers(n, size=_DRAWS).tolist(), allowances.tolist(), carry_on.tolist(), strict=True):
                if not budget.expired():
                    yield draw

    def anneal(self, start: EliminationTree, budget: Budget, same_sizes: bool = False) -> Scored:
        """Cool over the whole budget, and return the best tree met. `same_sizes` keeps the histogram."""
        costs, n = self._costs(start, budget), start.graph.n
        if costs is None:
            return math.inf, start
        tree = rotation.rotating_tree(start)
        hot = _HOT * self._typical_change(tree, costs, same_sizes, budget)
        total = least = sum(costs)
        best, carried = tree.up.copy(), None
        for pick, allowance, carries_on in self._draws(n, hot, budget):
            node, carried = pick if carried is None else carried, None
            if (bags := self._propose(tree, node, same_sizes)) is None:
                continue
            above = int(tree.up[node])
            old = costs[node] + costs[above]
            ceiling = old + allowance
            new = self._score.costs(bags, (node, above), ceiling, budget)
            if sum(new) > ceiling:
                continue
            self._score.rotated(bags, (node, above), budget)
            rotation.rotate(tree, node, len(bags[1]) - 1)
            (costs[node], costs[above]), total = new, total + sum(new) - old
            carried = node if carries_on else None
            if total < least - 1e-12:
                least, best = total, tree.up.copy()
        return least, eliminate(start.graph, self._prefix.constrain(rotation.order_of(best)))


def _best_distinct(field: list[Scored], count: int) -> list[Scored]:
    by_cost = {round(cost, 9): (cost, tree) for cost, tree in field}
    return [by_cost[cost] for cost in sorted(by_cost)[:count]]


def break_ties(
    tree: EliminationTree, strengths: np.ndarray, prefix: Prefix, rng: np.random.Generator, budget: Budget
) -> np.ndarray:
    """An order with the same histogram, whose strongly correlated variables meet in small conditionals."""
    search = ScoreSearch(CorrelationLoad(strengths), prefix, int(tree.sizes.max()), rng)
    proposals = min(_TIE_BREAK_SWEEPS * tree.graph.n, _MAX_TIE_BREAK_PROPOSALS)
    return search.anneal(tree, budget.part(steps=proposals * _STEPS_PER_PROPOSAL), same_sizes=True)[1].order
