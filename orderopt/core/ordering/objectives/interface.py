"""What the solvers ask of an objective."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree
from orderopt.support.settings import DEFAULT_MODEL_ORDER

Key = tuple[float, ...]
LogSizes = Callable[[np.ndarray], np.ndarray]
"""From each node's number of values to the logarithms of some tables' sizes."""


@dataclass(frozen=True)
class Objective(ABC):
    """A sum over the variables, each with its parent set.

    A cost depends on the size of the parent set, and with `has_tables` on its members too.
    """

    model_order: int = DEFAULT_MODEL_ORDER

    goal: ClassVar[str] = "the objective"
    """What is minimised, as a note names it."""
    has_tables: ClassVar[bool] = False
    """Whether the cost is that of the tables, which depends on the `values`."""
    width_first: ClassVar[bool] = False
    """Whether a smaller (d, K) always wins. Only then may a proof end the search, or a wide bag be dropped."""
    needs_loss: ClassVar[bool] = False
    """Whether the objective means nothing without samples or couplings."""

    @classmethod
    def of(cls, model_order: int, cardinalities: np.ndarray) -> "Objective":
        """For a graph whose nodes have so many values."""
        return cls(model_order)

    def on(self, nodes: np.ndarray) -> "Objective":
        """The same objective for a graph whose nodes are these."""
        return self

    def values(self, n: int) -> np.ndarray:
        """How many values each of the graph's `n` nodes counts as having."""
        return np.full(n, 2)

    def bag_costs(self, log_sizes: LogSizes, best: EliminationTree) -> np.ndarray | None:
        """What some maximal cliques cost beside their `size_costs`, on the scale of `best`. None means nothing."""
        return None

    @abstractmethod
    def size_costs(self, n: int, d: int, sizes: int) -> np.ndarray:
        """The cost of a variable for each parent-set size below `sizes`.

        Summed over the `n` variables, with any tables' costs, it ranks orders of width about `d` as `rank` does.
        """

    def widths(self, tree: EliminationTree) -> np.ndarray:
        """For each node, the number of two-valued parents that would cost as much as its own."""
        return tree.sizes

    def costly_node(self, tree: EliminationTree, rng: np.random.Generator) -> np.ndarray:
        """(1,) a node whose parent set is worth working on."""
        return rng.choice(np.flatnonzero(tree.sizes == tree.sizes.max()), 1)

    @abstractmethod
    def rank(self, tree: EliminationTree) -> Key:
        """Of two orders, the one with the smaller key is better."""

    @property
    def tag(self) -> str:
        """Goes into the names of stored Optuna studies, so a released kind must keep its tag."""
        return repr(self)
