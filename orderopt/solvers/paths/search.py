"""The search for a tree: many short runs from fresh orders, and then a race of the best few."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from orderopt.core.graph import Graph
from orderopt.solvers.paths import orders
from orderopt.solvers.paths.exact import MAX_EXACT_TENSORS, cheapest_tree
from orderopt.solvers.paths.peeling import peeled_tree
from orderopt.solvers.paths.pieces import STEPS_PER_CONTRACTION, annealed
from orderopt.solvers.phases import narrow_order, small_table_order
from orderopt.solvers.trees.networks.annealing import TreeCooling
from orderopt.solvers.trees.networks.network import ContractionTree, TensorNetwork
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.compiling import clock

_GENTLE = TreeCooling(hot=0.1, cold=0.0)
_HOT_RANGE = (0.05, 0.6)
"""A run's first temperature is drawn from here. Of the generated networks, circuits did best near 0.1 and lost their
shape at 0.4, which is where random networks did best."""

# The constants from here on are judgements, not tuned.
_FRESH_SHARE = 0.65
"""The share of a race that goes to fresh starts, since annealing seldom leaves the basin of its start."""
_FIELDS = (4, 2, 1)
"""How many trees go on in each later stage."""
_ORDER_SHARE = 0.4
"""The share of a fresh run that goes to its order."""
_FIRST_STEPS_PER_TENSOR = 3000
_RUNS_PER_DOUBLING = 12
"""Fresh runs start short and grow with the work done, so that any budget sees many of them."""
_RUNS_PER_STAGE = 4
"""Also the runs in a repeatable round, and so the most cores that it can use."""
_PASSES_PER_RUN = 7
"""Building, cutting and scoring, in a fresh run on a large tree."""
_FINISHING_PASSES = 2.5
"""What must be done after the deadline, in units of the time that the first tree took."""
_RACE_STEPS_PER_TENSOR = 10_000
_MOST_FIRST_RACE_STEPS = STEPS_PER_SECOND // 2
_MOST_RACES = 5
_IDLE_RACES = 2
_LEAST_GAIN = math.log2(1.05)
"""With no budget, races double in length until two in a row have gained less than this."""
_MAX_CARDINALITY = 2**31
"""A larger size counts as this in the search for an order, which holds them in arrays."""

Run = Callable[[np.random.Generator, Budget], ContractionTree]


def best_tree(network: TensorNetwork, max_size: int | None, seed: int, budget: Budget) -> ContractionTree | None:
    """The best tree found, which may break `max_size`. None means that every tree is proved to break it."""
    if network.n <= MAX_EXACT_TENSORS:
        return cheapest_tree(network, max_size)
    started = clock()
    first = peeled_tree(network)
    budget = replace(budget.part(), deadline=budget.deadline - _FINISHING_PASSES * (clock() - started))
    search = TreeSearch(network, first, max_size, np.random.default_rng(seed))
    if budget.timed or budget.steps < math.inf:
        search.race(budget)
    else:
        search.race_until_stalled(budget)
    return search.best


class TreeSearch:
    def __init__(
        self, network: TensorNetwork, first: ContractionTree, max_size: int | None, rng: np.random.Generator
    ) -> None:
        self._network = network
        self._max_size = max_size
        self._rng = rng
        self._field = [first]
        """The best trees that stem from different starts, best first."""
        self._fresh_runs = 0
        self._fresh_steps = 0.0
        self._steps_per_second: float = STEPS_PER_SECOND
        """Of one lane in the last round, if there is a deadline."""

    @property
    def best(self) -> ContractionTree:
        return self._field[0]

    def race(self, budget: Budget) -> None:
        self._start_afresh(budget.part(_FRESH_SHARE))
        for stage, count in enumerate(_FIELDS):
            self._refine(count, budget.part(1 / (len(_FIELDS) - stage)))

    def race_until_stalled(self, budget: Budget) -> None:
        steps = min(_RACE_STEPS_PER_TENSOR * self._network.n, _MOST_FIRST_RACE_STEPS)
        idle = 0
        for race in range(_MOST_RACES):
            before = self.best
            self.race(budget.part(steps=steps << race))
            has_gained = math.log2(before.flops) - math.log2(self.best.flops) > _LEAST_GAIN
            idle = 0 if has_gained or self.best.excess(self._max_size) else idle + 1
            if idle == _IDLE_RACES:
                return

    def _start_afresh(self, budget: Budget) -> None:
        lanes = self._lanes(budget)
        while not budget.exhausted():
            steps = _FIRST_STEPS_PER_TENSOR * self._network.n + self._fresh_steps / _RUNS_PER_DOUBLING
            steps = min(steps, self._steps_in_reach(lanes, budget))
            runs = [partial(self._fresh_run, self._fresh_runs + lane) for lane in range(lanes)]
            self._field += self._carry_out(runs, steps, budget)
            self._fresh_runs += lanes
            self._fresh_steps += lanes * steps
            self._sort_field(budget)

    def _refine(self, count: int, budget: Budget) -> None:
        """Anneal the best `count` trees again. Each keeps its own place, so that no one start takes over."""
        lanes = self._lanes(budget)
        done = 0
        while not budget.exhausted():
            places = [(done + lane) % min(count, len(self._field)) for lane in range(lanes)]
            rounds_left = max(1, math.ceil((_RUNS_PER_STAGE - done) / lanes))
            steps = self._steps_in_reach(lanes, budget) / rounds_left
            runs = [partial(self._reheat, self._field[place]) for place in places]
            for place, tree in zip(places, self._carry_out(runs, steps, budget), strict=True):
                self._field[place] = min(tree, self._field[place], key=self._rank)
            done += lanes
        self._sort_field(budget)

    def _carry_out(self, runs: Sequence[Run], steps: float, budget: Budget) -> list[ContractionTree]:
        """Each run has its own generator and count, so the cores cannot change what it finds."""
        steps = max(steps, STEPS_PER_CONTRACTION * self._network.n)
        parts = [replace(budget.for_worker(), steps=steps) for _ in runs]
        generators = self._rng.spawn(len(runs))
        started = clock()
        trees = budget.map(lambda lane: runs[lane](generators[lane], parts[lane]), range(len(runs)))
        spent = sum(max(part.spent, 1) for part in parts)
        budget.charge(spent)
        if budget.timed and (seconds := clock() - started):
            self._steps_per_second = spent / len(runs) / seconds
        return trees

    def _fresh_run(self, number: int, rng: np.random.Generator, budget: Budget) -> ContractionTree:
        tree = self._fresh_tree(number, int(rng.integers(2**31)), budget) or self.best
        steps = (1 - _ORDER_SHARE) * budget.steps / 2
        for cooling in _GENTLE, _drawn_cooling(rng):
            tree = annealed(self._network, tree, cooling, steps, rng, budget, self._max_size)
        return tree

    def _fresh_tree(self, number: int, seed: int, budget: Budget) -> ContractionTree | None:
        """Where the sizes differ, every other order weighs them. None if there is no graph, or no time."""
        network = self._network
        if budget.expired() or (graph := self._graph) is None:
            return None
        part = budget.part(_ORDER_SHARE)
        if number % 2 and len(set(network.sizes)) > 1:
            cardinalities = np.array([min(size, _MAX_CARDINALITY) for size in network.sizes])
            order = small_table_order(graph, cardinalities, seed, part)
        else:
            order = narrow_order(graph, seed, part)
        if budget.expired():
            return None
        budget.charge(STEPS_PER_CONTRACTION * network.n)
        return orders.tree_of_order(network, orders.elimination_order(network, graph, order), budget)

    def _reheat(self, tree: ContractionTree, rng: np.random.Generator, budget: Budget) -> ContractionTree:
        return annealed(self._network, tree, _drawn_cooling(rng), budget.steps, rng, budget, self._max_size)

    def _lanes(self, budget: Budget) -> int:
        """The runs in a round. A repeatable round has fewer if its steps would all go to passes over the tree."""
        if budget.timed:
            return budget.jobs
        affordable = budget.steps_left() / (_PASSES_PER_RUN * STEPS_PER_CONTRACTION * self._network.n)
        return max(1, int(min(affordable, _RUNS_PER_STAGE)))

    def _steps_in_reach(self, lanes: int, budget: Budget) -> float:
        """For one lane."""
        return min(budget.steps_left() / lanes, budget.seconds_left() * self._steps_per_second)

    @cached_property
    def _graph(self) -> Graph | None:
        return orders.index_graph(self._network) if self._network.sizes else None

    def _rank(self, tree: ContractionTree) -> tuple[int, ...]:
        return tree.rank(self._max_size)

    def _sort_field(self, budget: Budget) -> None:
        distinct = {self._rank(tree): tree for tree in self._field}
        self._field = [distinct[rank] for rank in sorted(distinct)[: _FIELDS[0]]]
        budget.report(f"log₂ flops {math.log2(self.best.flops):.2f}, log₂ largest {math.log2(self.best.largest):.2f}")


def _drawn_cooling(rng: np.random.Generator) -> TreeCooling:
    return TreeCooling(hot=math.exp(rng.uniform(*np.log(_HOT_RANGE))), cold=0.0)
