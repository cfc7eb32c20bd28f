"""The exact search for the least table size. `tables` shows why it holds."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.tables import table_size
from orderopt.solvers import costs
from orderopt.solvers.problem import Solution
from orderopt.solvers.proof.atoms import as_integers, heavy_clique, split_into_atoms
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget

_LIMIT_GROWTH = 4
"""From one size that is refuted to the next. Not tuned: more repeats less work, but raises the bound later."""
_BYTES_PER_BLOCK = 300
"""A rough estimate: an entry of a dictionary, with its tuple and three long numbers."""


class _Known(NamedTuple):
    """About a block: a connected set of nodes that is ordered after its neighbours."""

    size: int
    """The least size of its tables, or a lower bound on it."""
    first: int | None = None
    """The node that an order of that size begins with. None if it is only a bound."""


class _Part(NamedTuple):
    block: int
    border: int


class _PausedError(Exception):
    """The turn is over. What is known stays, so the next turn soon gets back to the same place."""


class TableSearch:
    """Branch and bound over blocks, which refutes ever larger sizes until it meets the best order's.

    Sets are Python's whole numbers, and so are sizes, which are therefore exact however large they are.
    """

    def __init__(self, solution: Solution, held: int = 0, growth: float = _LIMIT_GROWTH) -> None:
        """Only orders that begin with the same `held` nodes as the solution's count."""
        self._growth = Fraction(growth)
        self._solution = solution
        self._cardinalities = solution.problem.values
        self._held = held
        self._values = self._cardinalities.tolist()
        self._known: dict[int, _Known] = {}
        self._most_known = solution.problem.memory_mb * 10**6 // _BYTES_PER_BLOCK
        self._adjacent: list[int] = []
        self._tiers: list[int] = []
        """A block begins with a node of the first of these sets that it meets."""
        self._limit = 0
        self.gave_up = False

    @property
    def finished(self) -> bool:
        """A minor starts from the whole graph's bound, so its size may also fall below that."""
        return self.gave_up or self._solution.key[0] <= (self._solution.least_size or 0)

    def run(self, budget: Budget) -> None:
        try:
            while not (self.finished or budget.exhausted()):
                self._try_next_limit(budget)
        except _PausedError:
            if len(self._known) >= self._most_known:
                self._known, self.gave_up = {}, True
                self._solution.note_memory_cap()

    def _try_next_limit(self, budget: Budget) -> None:
        solution, tree = self._solution, self._solution.tree
        if not self._adjacent:
            self._adjacent = as_integers(tree.graph.bit_rows)
            self._tiers = [_set_of(nodes) for nodes in self._drawing_tiers(tree)]
            budget.charge(costs.minimal_triangulation(tree.graph) + costs.atom(tree.graph.n))
        held = tree.order[: self._held]
        fixed = table_size(tree, self._cardinalities, held)
        least, best = solution.least_size or 0, table_size(tree, self._cardinalities)
        if self._limit <= least:
            self._limit = fixed + math.ceil(self._growth * max(least - fixed, 1))
        limit = min(self._limit, best) - fixed
        parts = self._split(_set_of(tree.order[self._held :]))
        size = self._least_of_parts(parts, limit, budget)
        if size < limit:
            solution.offer(np.array([*held, *self._order_of(parts)], np.int64))
        solution.raise_least_size(fixed + size)

    def _drawing_tiers(self, tree: EliminationTree) -> list[np.ndarray]:
        """Without variables of one value, some best order begins with any given clique, and goes atom by atom."""
        if self._held or self._cardinalities.min() == 1:
            return [tree.order]
        graph, tiers = tree.graph, []
        minimal = eliminate(graph, minimal_triangulation(graph, tree.order)[0])
        # The largest atom has the most blocks, so it gains the most from the clique.
        largest = max(split_into_atoms(minimal), key=lambda atom: atom.graph.n)
        clique = largest.nodes[heavy_clique(largest.graph, self._cardinalities[largest.nodes])]
        tiers += clique.reshape(-1, 1).tolist()
        tiers += [atom.nodes[atom.shared :] for atom in split_into_atoms(eliminate(graph, minimal.rerooted(clique)))]
        return [np.asarray(tier) for tier in tiers]

    def _least_of_parts(self, parts: list[_Part], limit: int, budget: Budget) -> int:
        """The least size of separate blocks together if it is below `limit`, and otherwise a bound that is not."""
        bounds = [self._bound(part) for part in parts]
        total = sum(bounds)
        for part, bound in zip(parts, bounds, strict=True):
            if total >= limit:
                break
            total += self._least(part, limit - (total - bound), budget) - bound
        return total

    def _bound(self, part: _Part) -> int:
        if part.block not in self._known:
            # Some table holds the whole border, and a node of the block.
            fewest = min(self._values[node] for node in _members(part.block))
            self._known[part.block] = _Known(fewest * self._entries(part.border))
        return self._known[part.block].size

    def _least(self, part: _Part, limit: int, budget: Budget) -> int:
        """The same for one block, whose bound is known."""
        block, border = part
        known = self._known[block]
        if known.first is not None or known.size >= limit:
            return known.size
        if budget.exhausted() or len(self._known) >= self._most_known:
            raise _PausedError
        entries = self._entries(border)
        candidates = next(tier & block for tier in self._tiers if tier & block)
        budget.charge(costs.table_block(block.bit_count(), candidates.bit_count()))
        sizes: dict[int, int] = {}
        for node in _members(candidates):
            size = table = entries * self._values[node]
            ceiling = min([limit, *sizes.values()])
            if table < ceiling:
                parts = self._split(block ^ 1 << node)
                own = 0 if any(other.border == border | 1 << node for other in parts) else table
                size = own + self._least_of_parts(parts[::-1], ceiling - own, budget)
            sizes[node] = size
        # Of equal sizes the first was worked out in full, and the others may be only bounds.
        first = min(sizes, key=sizes.__getitem__)
        self._known[block] = _Known(sizes[first], first if sizes[first] < limit else None)
        return sizes[first]

    def _entries(self, nodes: int) -> int:
        return math.prod(self._values[node] for node in _members(nodes))

    def _split(self, nodes: int) -> list[_Part]:
        """The components of `nodes`, largest first."""
        adjacent, parts = self._adjacent, []
        while nodes:
            block = frontier = nodes & -nodes
            reached = 0
            while frontier:
                while frontier:
                    last = frontier.bit_length() - 1
                    reached |= adjacent[last]
                    frontier ^= 1 << last
                frontier = reached & nodes & ~block
                block |= frontier
            parts.append(_Part(block, reached & ~block))
            nodes ^= block
        return sorted(parts, key=lambda part: -part.block.bit_count())

    def _order_of(self, parts: list[_Part]) -> list[int]:
        order, blocks = [], [part.block for part in parts]
        for block in blocks:  # The list grows as it is read.
            first = self._known[block].first
            assert first is not None
            order.append(first)
            blocks += [part.block for part in self._split(block ^ 1 << first)]
        return order


def _set_of(nodes: np.ndarray) -> int:
    return sum(1 << node for node in nodes.tolist())


def _members(nodes: int) -> list[int]:
    members = []
    while nodes:
        members.append(nodes.bit_length() - 1)
        nodes ^= 1 << members[-1]
    return members
