"""The memory and time of exact inference."""

import hashlib
import math
from dataclasses import dataclass, field, replace

import numpy as np

from orderopt.core.ordering.criterion import ranking_key
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.ordering.objectives.interface import Key, LogSizes, Objective
from orderopt.core.ordering.tables import log_bag_sizes, log_table_size, log_tables, table_size

MAX_EXACTLY_RANKED_NODES = 1000
"""Larger graphs are ranked by the logarithm, to about ten digits. Not tuned: it is beyond the reach of proofs."""
_FLOAT_BITS = 52
_GREATEST_EXPONENT = 600
"""It keeps the cost of a table far above the best, and any sum of such costs, finite."""


@dataclass(frozen=True, eq=False)
class SmallestTables(Objective):
    """The least table size, and then the least (d, K)."""

    cardinalities: np.ndarray = field(kw_only=True)

    goal = "the table size"
    has_tables = True

    @classmethod
    def of(cls, model_order: int, cardinalities: np.ndarray) -> "SmallestTables":
        return cls(model_order, cardinalities=cardinalities)

    def on(self, nodes: np.ndarray) -> "SmallestTables":
        return replace(self, cardinalities=self.cardinalities[nodes])

    def size_costs(self, n: int, d: int, sizes: int) -> np.ndarray:
        return np.zeros(sizes)

    def values(self, n: int) -> np.ndarray:
        return self.cardinalities

    def bag_costs(self, log_sizes: LogSizes, best: EliminationTree) -> np.ndarray:
        """The tables of `best` add up to a half."""
        unit = log_table_size(best, self.cardinalities) + math.log(2)
        return np.exp(np.minimum(log_sizes(self.cardinalities) - unit, _GREATEST_EXPONENT))

    def widths(self, tree: EliminationTree) -> np.ndarray:
        return np.maximum(log_bag_sizes(tree, self.cardinalities) / math.log(2) - 1, 0)

    def costly_node(self, tree: EliminationTree, rng: np.random.Generator) -> np.ndarray:
        """Each table is as likely as its share of the size."""
        return np.argmax(log_tables(tree, self.cardinalities) + rng.gumbel(size=tree.graph.n), keepdims=True)

    def rank(self, tree: EliminationTree) -> Key:
        return self._size(tree), *ranking_key(tree.sizes)

    def _size(self, tree: EliminationTree) -> int:
        if tree.graph.n <= MAX_EXACTLY_RANKED_NODES:
            return table_size(tree, self.cardinalities)
        bits = log_table_size(tree, self.cardinalities) / math.log(2)
        shift = max(int(bits) - _FLOAT_BITS, 0)
        return round(2 ** (bits - shift)) << shift

    @property
    def tag(self) -> str:
        return f"size {hashlib.sha256(self.cardinalities.tobytes()).hexdigest()}"


@dataclass(frozen=True, eq=False)
class NarrowTables(SmallestTables):
    """The least table size among the orders that keep within the width `d`, and have the least K there."""

    d: int = field(kw_only=True)

    def size_costs(self, n: int, d: int, sizes: int) -> np.ndarray:
        # One parent set above d outweighs all n of that size.
        excess = np.arange(sizes) - self.d
        return (excess == 0) + (n + 1.0) * np.maximum(excess, 0)

    def rank(self, tree: EliminationTree) -> Key:
        costs = self.size_costs(tree.graph.n, self.d, int(tree.sizes.max()) + 1)
        return float(costs[tree.sizes].sum()), *super().rank(tree)
