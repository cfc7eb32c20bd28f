"""Simulated annealing of the table size, over the same rotations.

A rotation changes the bags of its two nodes, and whether each is a maximal clique. No other node's cost changes.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree, bag_sums
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.core.ordering.tables import LOG_UNIT, whole_logs
from orderopt.solvers import costs
from orderopt.solvers.trees import rotation
from orderopt.solvers.trees.annealing import Cooling, Rotator
from orderopt.solvers.trees.rotation import RotatingTree, apply_rotation, propose_set
from orderopt.support import bits
from orderopt.support.compiling import helper, kernel

_HEAT = 0.3
"""Times a recipe's temperatures, which are meant for parent sets, of which a table stands for several. A judgement."""
_QUENCH = 0.02, 1e-4, 1e-9
"""The last stages anneal the true size, at these shares of the coldest temperature, to settle the small tables."""
_LEAST_STRICTNESS, _MOST_STRICTNESS = 0.5, 30.0
"""The objective's size costs in temperatures, as a run begins at the least and as it ends. Not tuned: moving one of
the widest parent sets first adds one, which must be possible for a while."""
_MOST_STRICT_COST = 5
"""The size costs are cut off here for each parent, so that a run may pass through a wider order. Not tuned."""
_GREATEST_EXPONENT = 600.0
"""It keeps the energy of a table far above the largest finite."""


class _Tables(NamedTuple):
    logs: np.ndarray
    """Of each node's cardinality, in whole units."""
    log_bags: np.ndarray
    energies: np.ndarray
    """Of each node's table, or 0 if its bag is not a maximal clique."""
    is_held: np.ndarray
    """Whether no node may be rotated above this one."""


class TableAnnealer(Rotator):
    """It notes its best order only between stages."""

    def __init__(self, objective: Objective, start: EliminationTree, rng: np.random.Generator, held: int = 0) -> None:
        """The first `held` nodes of `start` stay above all others."""
        n = start.graph.n
        self._strictness = _LEAST_STRICTNESS * (_MOST_STRICTNESS / _LEAST_STRICTNESS) ** rng.random()
        super().__init__(start, rng, costs.table_proposal(n))
        logs = whole_logs(objective.values(n))
        self._tables = _Tables(logs, bag_sums(start, logs), energies=np.zeros(n), is_held=start.ranks < held)
        self._size_costs = objective.size_costs(n, d=int(start.sizes.max()), sizes=n + 1)
        self._key = (math.inf, math.inf)
        self._keep_if_best()

    def best_order(self) -> np.ndarray:
        return rotation.order_of(self._best_up)

    def _stages(self, cooling: Cooling, stages: int, proposals: int) -> Iterator[None]:
        """A table's energy is a power of its size over the largest."""
        temperatures = np.geomspace(_HEAT * cooling.hot, _HEAT * cooling.cold, stages - len(_QUENCH))
        temperatures = np.append(temperatures, temperatures[-1] * np.array(_QUENCH))
        strictness = np.geomspace(self._strictness, _MOST_STRICTNESS, stages)
        size_energy = np.cumsum(np.minimum(np.diff(self._size_costs, prepend=0), _MOST_STRICT_COST))
        for stage, temperature in enumerate(temperatures.tolist()):
            # The steepness is for one parent, which is on average this share of the largest table's logarithm.
            power = min(cooling.steepness * self._widest_bag * LOG_UNIT / max(self._log_largest, 1), 1.0)
            _anneal(
                tree=self._tree,
                tables=self._tables,
                size_energy=size_energy * (strictness[stage] * temperature),
                slope=(power if stage < stages - len(_QUENCH) else 1.0) / LOG_UNIT,
                log_largest=self._log_largest,
                temperature=temperature,
                steps=proposals,
                random=self._random,
            )
            self._keep_if_best()
            yield

    def _keep_if_best(self) -> None:
        tree, tables = self._tree, self._tables
        largest = int(tables.log_bags.argmax())
        log_largest = int(tables.log_bags[largest])
        total = _price(tree, tables, 1 / LOG_UNIT, log_largest)
        key = float(self._size_costs[tree.sizes].sum()), log_largest / LOG_UNIT + math.log(total)
        if key <= self._key:
            self._key, self._best_up = key, tree.up.copy()
            self._log_largest, self._widest_bag = log_largest, int(tree.sizes[largest]) + 1


@helper
def _energy(log_bag: int, slope: float, log_largest: int) -> float:
    return math.exp(min(slope * (log_bag - log_largest), _GREATEST_EXPONENT))


@kernel
def _price(tree: RotatingTree, tables: _Tables, slope: float, log_largest: int) -> float:
    """Work out every table's energy afresh, and return their sum."""
    total = 0.0
    for node in range(len(tree.up)):
        child = tree.first_child[node]
        while child >= 0 and tree.sizes[child] <= tree.sizes[node]:
            child = tree.next_sibling[child]
        tables.energies[node] = _energy(tables.log_bags[node], slope, log_largest) if child < 0 else 0.0
        total += tables.energies[node]
    return total


@helper
def _log_of_dropped(tree: RotatingTree, tables: _Tables, above: int) -> int:
    """Of the parents that `above` has now, and would lose by the proposal."""
    log = 0
    for word in range(len(tree.proposal)):
        dropped = tree.parents[above, word] & ~tree.proposal[word]
        while dropped:
            log += tables.logs[64 * word + bits.lowest(dropped)]
            dropped &= dropped - bits.ONE
    return log


@helper
def _would_be_maximal(tree: RotatingTree, node: int, size: int) -> tuple[bool, bool]:
    """For the bags of `node` and of the node above it, after a rotation that leaves that one `size` parents."""
    above = tree.up[node]
    widest_under_node, widest_under_above = size, 0
    child = tree.first_child[above]
    while child >= 0:
        if child != node:
            widest_under_above = max(widest_under_above, tree.sizes[child])
        child = tree.next_sibling[child]
    child = tree.first_child[node]
    while child >= 0:
        if bits.has(tree.parents[child], above):
            widest_under_above = max(widest_under_above, tree.sizes[child])
        else:
            widest_under_node = max(widest_under_node, tree.sizes[child])
        child = tree.next_sibling[child]
    return widest_under_node <= tree.sizes[above], widest_under_above <= size


@kernel
def _anneal(
    tree: RotatingTree,
    tables: _Tables,
    size_energy: np.ndarray,
    slope: float,
    log_largest: int,
    temperature: float,
    steps: int,
    random: np.ndarray,
) -> None:
    """Make `steps` Metropolis proposals on the sum of the tables' energies and of `size_energy[size]`."""
    logs, log_bags, energies, is_held = tables
    _price(tree, tables, slope, log_largest)
    n = len(tree.up)
    while steps > 0:
        steps -= 1
        node = bits.random_below(random, n)
        above = tree.up[node]
        if above == n or is_held[above]:
            continue
        size, children = propose_set(tree, node)
        steps -= children // rotation.CHILDREN_PER_STEP
        log_node = log_bags[above] + logs[node] - logs[above]
        log_above = log_bags[above] + logs[node] - _log_of_dropped(tree, tables, above)
        node_has_table, above_has_table = _would_be_maximal(tree, node, size)
        node_energy = _energy(log_node, slope, log_largest) if node_has_table else 0.0
        above_energy = 0.0
        if above_has_table:
            # Within one clique the two nodes only hand its table over, which is the commonest rotation.
            is_handed_over = log_above == log_bags[node] and energies[node] > 0
            above_energy = energies[node] if is_handed_over else _energy(log_above, slope, log_largest)
        rise = node_energy + above_energy - (energies[node] + energies[above])
        rise += size_energy[size] - size_energy[tree.sizes[node]]
        if rotation.is_refused(rise, temperature, random):
            continue
        apply_rotation(tree, node, size)
        log_bags[node], log_bags[above] = log_node, log_above
        energies[node], energies[above] = node_energy, above_energy
