"""Contraction trees in the race. A trial is a tree from a fresh order, which is annealed and, if need be, sliced."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from orderopt.core.graph import Graph
from orderopt.solvers.paths import orders
from orderopt.solvers.paths.crown import Crown
from orderopt.solvers.paths.pieces import STEPS_PER_CONTRACTION, annealed, sliced_tree
from orderopt.solvers.racing.contest import LogRange, Settings, Space
from orderopt.solvers.racing.race import advance_together
from orderopt.solvers.side_orders import narrow_order, small_table_order
from orderopt.solvers.trees.networks.annealing import TreeCooling
from orderopt.solvers.trees.networks.network import ContractionTree, TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored
from orderopt.solvers.trees.networks.slicing import Squeeze
from orderopt.support.budget import Budget

_GENTLE = 0.1
_TEMPERATURES = LogRange(0.05, 0.6)
"""Of the generated networks, circuits did best near 0.1 and lost their shape at 0.4, where random networks did best."""
_NARROWING_TEMPERATURES = LogRange(0.4, 4.0)
"""For a tree that is too wide and may not be sliced. The last bit or two often need its top to be rebuilt."""
_CROWN_NODES, _CROWN_TEMPERATURES, _MARGINS = LogRange(60, 500), LogRange(0.1, 2.0), (0.0, 0.0, 4.0, 8.0)
"""Instances of the Einsum Benchmark differed in what suited them, over about these ranges."""
_SQUEEZES = {"temperature": LogRange(0.25, 0.7), "penalty": LogRange(0.05, 0.6)}

_LEG_PER_TENSOR, _SLICED_LEG_PER_TENSOR = 3000, 10_000
"""The steps that a first leg needs, unless that is most of the race. On generated networks, the best of twelve such
squeezes beat the best of two that were twelve times as long."""

# The constants from here on are judgements, not tuned.
_LEG_GROWTH = 1 / 3
"""In a long race a leg is this times the geometric mean of that need and the race: more trials, and longer ones."""
_ORDER_SHARE = 0.4
"""Of the steps for a fresh tree, those that go to its order."""
_UNSLICED_SHARE = 0.25
"""Of a first leg that slices, the steps for the fresh tree."""
_FRESH_CROWN_SHARE, _CROWN_SHARE, _CROWN_STEPS_PER_TENSOR = 0.3, 0.8, 10_000
"""The most of a leg that goes to crowns, before its gentle cooling and after, and the least for each cooling of one."""
_MAX_CARDINALITY = 2**31
"""A larger size counts as this in the search for an order, which holds them in arrays."""
_LEVEL_PER_EXCESS_BIT = 1000

Finish = Callable[[ContractionTree], ContractionTree]


@dataclass(frozen=True, eq=False)
class Task:
    network: TensorNetwork
    max_size: int | None
    slicing: bool
    finish: Finish | None
    """What the caller will do to a tree that fits. Trees are ranked by the outcome."""

    @cached_property
    def graph(self) -> Graph | None:
        return orders.index_graph(self.network) if self.network.sizes else None

    def rank(self, tree: ContractionTree) -> tuple[int, ...]:
        if self.finish and not tree.excess(self.max_size):
            return self.finish(tree).rank(None)
        return tree.rank(self.max_size)


@dataclass(eq=False)
class TreeRun:
    task: Task
    settings: Settings
    rng: np.random.Generator
    tree: ContractionTree
    """Before the first leg, one to fall back on."""
    rank: tuple[int, ...] = ()
    """Empty before the first leg."""

    def advance(self, budget: Budget) -> None:
        task = self.task
        tree = self.tree if self.rank else self._fresh_tree(budget)
        if task.slicing and task.max_size and (tree.sliced or tree.excess(task.max_size)):
            squeeze = Squeeze(self.settings["temperature"], self.settings["penalty"])
            tree = sliced_tree(task.network, tree, squeeze, budget.steps_left(), self.rng, budget, task.max_size)
        else:
            hot = _TEMPERATURES.draw(self.rng) if self.rank or task.slicing else self.settings["temperature"]
            tree = self._crown_annealed(tree, budget.part(_CROWN_SHARE))
            if tree.excess(task.max_size):
                hot = _NARROWING_TEMPERATURES.draw(self.rng)
            tree = self._annealed(tree, hot, budget.steps_left(), task.max_size, budget)
        if (rank := task.rank(tree)) <= (self.rank or rank):
            self.tree, self.rank = tree, rank

    def level(self) -> float:
        """The log₂ flops, and far more for a tree that does not fit."""
        excess, flops, largest = self.rank
        excess_bits = 1 + math.log2(largest) - math.log2(largest - excess) if excess else 0
        return math.log2(max(flops, 1)) + _LEVEL_PER_EXCESS_BIT * excess_bits

    def facts(self) -> dict[str, float]:
        return {"log2_largest": math.log2(self.tree.largest), "sliced": len(self.tree.sliced)}

    def _fresh_tree(self, budget: Budget) -> ContractionTree:
        task, network, tree = self.task, self.task.network, self.tree
        steps = budget.steps * (_UNSLICED_SHARE if tree.sliced else 1)
        if not budget.expired() and (graph := task.graph) is not None:
            seed, part = int(self.rng.integers(2**31)), budget.part(_ORDER_SHARE, _ORDER_SHARE * steps)
            if self.settings["start"] == "small_tables" and len(set(network.sizes)) > 1:
                cardinalities = np.array([min(size, _MAX_CARDINALITY) for size in network.sizes])
                order = small_table_order(graph, cardinalities, seed, part)
            else:
                order = narrow_order(graph, seed, part)
            if not budget.expired():
                budget.charge(STEPS_PER_CONTRACTION * network.n)
                tree = orders.tree_of_order(network, orders.elimination_order(network, graph, order), budget) or tree
        if tree.sliced:
            return tree
        tree = self._crown_annealed(tree, budget.part(_FRESH_CROWN_SHARE))
        max_size = None if task.slicing else task.max_size
        return self._annealed(tree, _GENTLE, (1 - _ORDER_SHARE) * steps / 2, max_size, budget)

    def _crown_annealed(self, tree: ContractionTree, budget: Budget) -> ContractionTree:
        """Crowns of several sizes in turn, while they hold most of the flops or the tree is too wide."""
        network, limit, rng = self.task.network, self.task.max_size, self.rng
        while not (self.task.slicing or budget.exhausted()):
            count = int(_CROWN_NODES.draw(rng))
            if network.n < 3 * count and not tree.excess(limit):
                break
            crown = Crown(network, tree, count)
            budget.charge(STEPS_PER_CONTRACTION * network.n)
            if tree.excess(limit):
                cooling = TreeCooling(_NARROWING_TEMPERATURES.draw(rng), 0.0, rng.choice(_MARGINS))
            elif 2 * crown.tree.flops > tree.flops:
                cooling = TreeCooling(_CROWN_TEMPERATURES.draw(rng), 0.0)
            else:
                break
            steps = min(budget.steps_left(), max(_CROWN_STEPS_PER_TENSOR * crown.network.n, budget.steps / 4))
            found = annealed(crown.network, crown.tree, cooling, steps, rng, budget, limit)
            if found is not crown.tree:
                tree = min(tree, crown.whole_tree(found), key=self.task.rank)
        return tree

    def _annealed(
        self, tree: ContractionTree, hot: float, steps: float, max_size: int | None, budget: Budget
    ) -> ContractionTree:
        return annealed(self.task.network, tree, TreeCooling(hot, 0.0), max(steps, 1), self.rng, budget, max_size)


class TreeContest:
    stored_as = "best_tree"
    fewest_legs = 0

    def __init__(self, task: Task, first: ContractionTree, rng: np.random.Generator) -> None:
        self._task, self._rng = task, rng
        self.space: Space = {"start": ["narrow", "small_tables"], "temperature": _TEMPERATURES}
        if task.slicing:
            self.space = {**self.space, **_SQUEEZES}
        self.best = TreeRun(task, vars(Squeeze()), rng, first, task.rank(first))

    def identity(self) -> bytes:
        task, network = self._task, self._task.network
        numbers = [network.n, *network.sizes, task.max_size or 0, task.slicing, bool(task.finish)]
        arrays = np.concatenate([*network.incidences, network.output]).astype("<i8")
        return " ".join(["path", *map(hex, numbers), str(len(network.output))]).encode() + arrays.tobytes()

    def leg_steps(self, total: float) -> float:
        need = self._task.network.n * (_SLICED_LEG_PER_TENSOR if self.best.tree.sliced else _LEG_PER_TENSOR)
        return max(_LEG_GROWTH * math.sqrt(need * total), min(need, total / 2))

    def enter(self, settings: Settings, rng: np.random.Generator) -> TreeRun:
        return TreeRun(self._task, settings, rng, self.best.tree)

    def take(self, run: TreeRun, budget: Budget) -> None:
        if run.rank <= self.best.rank:
            self.best = replace(run)
        _, flops, largest = self.best.rank
        budget.report(f"log₂ flops {math.log2(max(flops, 1)):.2f}, log₂ largest {math.log2(largest):.2f}")

    def improve(self, lanes: int, budget: Budget) -> None:
        runs = [replace(self.best, rng=rng) for rng in self._rng.spawn(lanes)]
        advance_together(runs, budget.steps / lanes, budget)
        for run in runs:
            self.take(run, budget)

    def is_decided(self) -> bool:
        return False

    def trade(self, stored: Any) -> dict[str, list] | None:
        if (tree := self._tree_of(stored)) and (rank := self._task.rank(tree)) <= self.best.rank:
            self.best = replace(self.best, tree=tree, rank=rank)
            return None
        return {"pairs": [*map(list, self.best.tree.pairs)], "sliced": [*self.best.tree.sliced]}

    def _tree_of(self, stored: Any) -> ContractionTree | None:
        """None unless it uses each node once, after the node is made."""
        network = self._task.network
        try:
            pairs, sliced = [(int(left), int(right)) for left, right in stored["pairs"]], {*map(int, stored["sliced"])}
        except (KeyError, TypeError, ValueError):
            return None
        is_tree = sorted(chain(*pairs)) == list(range(2 * network.n - 2))
        is_tree &= all(max(pair) < node for node, pair in enumerate(pairs, network.n))
        may_be_sliced = range(len(network.sizes) if self._task.slicing else 0)
        return scored(network, pairs, sliced) if is_tree and sliced.issubset(may_be_sliced) else None
