"""Tamaki's positive-instance-driven dynamic programme, with K carried as a cost.

A block is a component of the graph less a minimal separator. It is inner unless it is the largest
component that touches the whole separator, which roots every decomposition at its centre. Inner
blocks that can be ordered within width d are settled in order of their least number of parent sets
of size d, as in Dijkstra's algorithm. Outer blocks are what is left beyond unions of settled blocks'
separators. Every potential maximal clique that an optimum needs arises from them.
"""

from enum import IntEnum

import numpy as np

from orderopt.core.graph import Graph
from orderopt.solvers import costs
from orderopt.solvers.proof import block_steps
from orderopt.solvers.proof import block_tables as tables
from orderopt.solvers.trees.set_index import COUNT, capacity_of
from orderopt.solvers.trees.triangulation import order_of_bags
from orderopt.support import bits

ANY_K = 0
"""The `k_limit` of a search that asks only about the width."""
_FIRST_BLOCKS = 512
"""The tables start as if grown from this many. A guess, not tuned: about a megabyte, for the small minors."""
_SMALL_TABLE = 2**19
"""Below this many rows a table grows fourfold, to save copying. Not tuned: it is then at most some tens of MB."""


class Status(IntEnum):
    RUNNING = block_steps.RUNNING
    FOUND = block_steps.FOUND
    REFUTED = block_steps.REFUTED
    OUT_OF_MEMORY = block_steps.FULL
    """The tables have reached their cap. If the system refuses memory before that, `MemoryError` is raised."""


class BlockSearch:
    """Looks for an order of a connected graph with width at most `d`, and a K below `k_limit` if that is given."""

    def __init__(self, graph: Graph, d: int, k_limit: int, memory_mb: float) -> None:
        self._adjacency = graph.bit_rows
        self._most_blocks = tables.most_blocks(graph.n, memory_mb)
        capacity = _next_capacity(_FIRST_BLOCKS, self._most_blocks)
        self._state = tables.new_state(d, k_limit)
        self._inner = tables.new_inner(capacity, graph.n)
        self._outer = tables.new_outer(capacity, graph.n)
        self._candidates = tables.new_candidates(tables.CANDIDATES_PER_BLOCK * capacity, graph.n)
        self._scratch = tables.new_scratch(graph.n)
        # The bag of a leaf is a node with its neighbours.
        self.hint(graph.bit_rows | bits.singletons(graph.n))

    @property
    def k_bound(self) -> int:
        """No order within width d has a smaller K."""
        return int(self._state.level)

    def hint(self, bags: np.ndarray) -> int:
        """Try these bit sets as bags next. Returns how many of them there was room for."""
        free = self._candidates.pending[self._state.pending :][: len(bags)]
        free[:] = bags[: len(free)]
        self._state.pending += len(free)
        return len(free)

    def advance(self, steps: int) -> tuple[Status, int]:
        """Work for about `steps`. Returns how things stand, and the steps taken."""
        self._state.work = 0
        while True:
            status = block_steps.advance(
                adjacency=self._adjacency,
                state=self._state,
                inner=self._inner,
                outer=self._outer,
                candidates=self._candidates,
                scratch=self._scratch,
                work_limit=int(steps) * costs.BLOCK_WORDS_PER_STEP,
            )
            if status != block_steps.FULL or not self._grow():
                return Status(status), int(self._state.work) // costs.BLOCK_WORDS_PER_STEP

    def order(self) -> np.ndarray:
        """The order that was found."""
        inner = self._inner
        chosen = [inner.facts[tables.WHOLE_GRAPH, tables.BEST_CLIQUE]]
        for clique in chosen:  # The list grows as it is read, from the top of the decomposition down.
            count = block_steps.list_support(self._adjacency, inner.cliques[clique], inner.numbers, self._scratch)
            chosen.extend(inner.facts[self._scratch.listed[:count], tables.BEST_CLIQUE])
        return order_of_bags(inner.cliques[chosen], len(self._adjacency))

    def _grow(self) -> bool:
        """Enlarge a table that is full. False if it is at its cap."""
        state, most = self._state, self._most_blocks
        capacity = capacity_of(self._inner.numbers)
        if capacity - max(self._inner.numbers[COUNT], state.clique_count) <= block_steps.SPARE_ROWS:
            if capacity < most:
                self._inner = tables.grown_inner(self._inner, _next_capacity(capacity, most))
            return capacity < most
        capacity = len(self._outer.sets)
        if capacity - state.outer_count <= block_steps.SPARE_ROWS:
            if capacity < most:
                self._outer = tables.grown_outer(self._outer, _next_capacity(capacity, most))
            return capacity < most
        capacity = capacity_of(self._candidates.numbers)
        most *= tables.CANDIDATES_PER_BLOCK
        if capacity < most:
            self._candidates = tables.grown_candidates(self._candidates, _next_capacity(capacity, most))
        return capacity < most


def _next_capacity(capacity: int, most: int) -> int:
    """The least of `most`, its half, its quarter and so on that is about the next size up, or else `most`.

    So the last growth is from at most half of the cap, and a table and its copy hold no more than the cap.
    """
    growth = 4 if capacity < _SMALL_TABLE else 2
    while most // 2 > 0.75 * growth * capacity:
        most //= 2
    return most
