"""CP-SAT on a graph of any size: it reorders a few nodes round a costly bag, with all other bags fixed.

A window is a connected piece of the elimination tree. The parents of its top stay before it, and the branches below
it stay after it, so only its own nodes change their parents. It proves nothing about the whole graph.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.ordering.elimination import EliminationTree, eliminate, path_sums
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.solvers import costs
from orderopt.solvers.problem import Solution
from orderopt.solvers.proof.cpsat_encoding import Answer, Encoding, Flag
from orderopt.support.budget import STEPS_PER_SECOND, Budget

# The constants here are judgements, checked on grid:20 and pigs. The true objective decides what is kept.
_FEWEST_FREE, _FIRST_FREE, _MOST_FREE = 10, 12, 40
"""A window gains a node after one that was solved, and loses one after one that was not."""
_WINDOW_STEPS = STEPS_PER_SECOND // 30
_PATIENCE = 40
"""The windows in a row that may gain nothing."""
_PASSES = 4
"""Over the whole graph, to cut a window out and to score the result."""
_COST_UNITS = 10**4
"""To the window's costliest bag, since CP-SAT takes whole numbers."""
_SIZES_BELOW, _SIZES_ABOVE = 12, 2
"""The parent-set sizes that are told apart, on either side of the window's largest."""
_LOG_UNITS = 256
"""To a factor of e in a table."""
_TABLE_LOGS = np.arange(-6, 0.8, 0.25)
"""The steps of a table's price, as logarithms over the window's largest."""


class _Window(NamedTuple):
    free: np.ndarray
    """In their present order."""
    held: np.ndarray
    is_below: np.ndarray
    adjacent: np.ndarray
    """(free, free + held), once the nodes below are eliminated."""

    def splice(self, tree: EliminationTree, order: np.ndarray) -> np.ndarray:
        """The tree's order, with the free nodes in this one."""
        is_below = self.is_below[tree.order]
        is_before = ~is_below & ~np.isin(tree.order, self.free)
        return np.concatenate([tree.order[is_before], self.free[order], tree.order[is_below]])


class WindowSearch:
    def __init__(self, solution: Solution, rng: np.random.Generator) -> None:
        self._solution = solution
        self._rng = rng
        self._free = _FIRST_FREE
        self.tried = 0
        self.improved = 0

    def run(self, budget: Budget) -> None:
        """Until the windows stop gaining, or the budget ends."""
        solution, fruitless = self._solution, 0
        while fruitless < _PATIENCE and not budget.exhausted():
            if not budget.spend(_PASSES * costs.scoring(solution.problem.graph)):
                return
            key = solution.key
            self._reorder_a_window(budget)
            fruitless = 0 if solution.key < key else fruitless + 1
            self.improved += solution.key < key
            budget.report(solution.status())

    def _reorder_a_window(self, budget: Budget) -> None:
        solution, rng = self._solution, self._rng
        graph, objective = solution.problem.graph, solution.problem.objective
        # From another root, the same bags fall into other windows.
        tree = eliminate(graph, solution.tree.rerooted(rng.integers(graph.n, size=1)))
        window = _cut_out(tree, _costly_piece(objective, tree, self._free, rng))
        answer = _solve(objective, window, rng, budget)
        self.tried += 1
        self._free = min(max(self._free + (1 if answer.is_optimal else -1), _FEWEST_FREE), _MOST_FREE)
        solution.offer(window.splice(tree, answer.order))


def _costly_piece(objective: Objective, tree: EliminationTree, size: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `size` nodes that are connected in the tree: a costly one, some above it, and then the widest below."""
    prices, widths = objective.pricing(tree, tree)(tree), objective.widths(tree)
    piece = [int(rng.choice(tree.graph.n, p=prices / prices.sum()))]
    for _ in range(rng.integers(size // 4, size - size // 4)):
        if tree.up[piece[-1]] >= 0:
            piece.append(int(tree.up[piece[-1]]))
    appeal = widths + rng.gumbel(size=tree.graph.n)
    fringe = np.setdiff1d(np.flatnonzero(np.isin(tree.up, piece)), piece)
    while len(piece) < size and len(fringe):
        piece.append(int(fringe[np.argmax(appeal[fringe])]))
        fringe = np.append(fringe[fringe != piece[-1]], np.flatnonzero(tree.up == piece[-1]))
    return tree.order[np.sort(tree.ranks[piece])]


def _cut_out(tree: EliminationTree, free: np.ndarray) -> _Window:
    n, matrix = tree.graph.n, tree.graph.matrix
    tops = np.setdiff1d(np.flatnonzero(np.isin(tree.up, free)), free)
    numbers = np.zeros(n, np.int64)
    numbers[tops] = 1 + np.arange(len(tops))
    branches = path_sums(tree.up, numbers)
    below = np.flatnonzero(branches)
    # Eliminating a branch makes a clique of its neighbours.
    members = sparse.csr_array((np.ones(len(below), bool), (branches[below] - 1, below)), shape=(len(tops), n))
    touched = members @ matrix
    rows = matrix[free] + touched[:, free].T @ touched
    held = np.setdiff1d(rows.nonzero()[1], np.append(below, free))
    adjacent = rows[:, np.append(free, held)].toarray().astype(bool)
    np.fill_diagonal(adjacent, False)
    return _Window(free, held, is_below=branches > 0, adjacent=adjacent)


def _solve(objective: Objective, window: _Window, rng: np.random.Generator, budget: Budget) -> Answer:
    count, nodes = len(window.free), np.append(window.free, window.held)
    has_tables = objective.has_tables
    shares = _LOG_UNITS * np.log(objective.on(nodes).values(len(nodes))) if has_tables else np.ones(len(nodes))
    # Held nodes with the same neighbours are parents together. As one node, they keep the model small at any d.
    kinds, kind_of = np.unique(window.adjacent[:, count:], axis=1, return_inverse=True)
    weights = np.rint(np.append(shares[:count], np.bincount(kind_of.ravel(), shares[count:]))).astype(np.int64)
    encoding, present = Encoding(np.hstack([window.adjacent[:, :count], kinds])), np.arange(count)
    if not encoding.build(budget):
        return Answer(present)
    parents = encoding.parents_in(present)
    loads = parents @ weights + weights[:count]
    corners, prices = _table_stairs(loads) if has_tables else _size_stairs(objective, loads)
    rises = np.diff(np.rint(_COST_UNITS * prices).astype(np.int64))
    budget.charge(costs.encoding(count, len(weights) * has_tables + len(corners)))
    model, total = encoding.model, []
    for node in encoding.free:
        load = encoding.new_variable(int(corners[-1]), hint=loads[node])
        model.add(load == encoding.load(node, weights.tolist()) + int(weights[node]))
        is_inside = (parents[:, node] & (parents >= parents[node]).all(axis=1)) & has_tables
        is_paid = encoding.new_variable(1, hint=not is_inside.any())
        hosts = [child for child in encoding.free if has_tables and child != node]
        model.add_bool_or(is_paid, *(_lies_inside(encoding, node, child, hint=is_inside[child]) for child in hosts))
        for corner, rise in zip(corners[:-1].tolist(), rises.tolist(), strict=True):
            if rise:
                is_above = encoding.new_variable(1, hint=loads[node] > corner and not is_inside.any())
                model.add(load <= corner).only_enforce_if(is_paid, ~is_above)
                total.append(rise * is_above)
    model.minimize(sum(total))
    return encoding.solve(present, rng, budget.part(steps=_WINDOW_STEPS))


def _size_stairs(objective: Objective, loads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rising loads, and the price of a bag that is no heavier than each. The heaviest at present costs 1."""
    d = int(loads.max()) - 1
    sizes = np.arange(max(d - _SIZES_BELOW, 0), d + 1 + (0 if objective.width_first else _SIZES_ABOVE))
    by_size = objective.size_costs(len(loads), d, int(sizes[-1]) + 1)
    return sizes + 1, np.minimum(by_size[sizes] / by_size[d], len(loads) + 1)


def _table_stairs(loads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for tables. The present ones are priced exactly and others too high, so that a gain is a true one."""
    corners = np.union1d(loads, loads.max() + np.rint(_LOG_UNITS * _TABLE_LOGS).astype(np.int64))
    return corners, np.exp((corners - loads.max()) / _LOG_UNITS)


def _lies_inside(encoding: Encoding, node: int, child: int, hint: bool) -> Flag:
    """True only if the node's whole bag is among the child's parents, so that it needs no table."""
    inside, is_parent = encoding.new_variable(1, hint), encoding.is_parent
    encoding.model.add_implication(inside, is_parent[node, child])
    for other in set(encoding.others(node)) - {child}:
        encoding.model.add_bool_or(~inside, ~is_parent[other, node], is_parent[other, child])
    return inside
