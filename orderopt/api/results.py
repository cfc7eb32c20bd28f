"""What scoring and searching return."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.ordering.criterion import Width, histogram_of, term_count, width_of
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.errors import require

MAX_MASK_NODES = 20_000


class Proved(NamedTuple):
    d: bool
    K: bool


@dataclass(frozen=True, eq=False, repr=False)
class OrderScore:
    """A sampling order and its parent sets. Arrays follow `labels`, the nodes in sorted order."""

    labels: tuple[Hashable, ...]
    model_order: int
    graph_name: str
    _tree: EliminationTree

    @cached_property
    def order(self) -> list[Hashable]:
        """The sampling order."""
        return [self.labels[node] for node in self._tree.order.tolist()]

    @property
    def elimination_order(self) -> list[Hashable]:
        return self.order[::-1]

    @property
    def ranks(self) -> np.ndarray:
        """Each node's place in the sampling order, from 0."""
        return self._tree.ranks.copy()

    @property
    def d(self) -> int:
        return width_of(self._tree.sizes).d

    @property
    def K(self) -> int:
        return width_of(self._tree.sizes).K

    @property
    def histogram(self) -> tuple[int, ...]:
        """How many parent sets have each size, from 0 to d."""
        return histogram_of(self._tree.sizes)

    @property
    def terms(self) -> int:
        """The number of parameters at `model_order`."""
        return term_count(self.histogram, self.model_order)

    @cached_property
    def parents(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """Each node's parents. Both the nodes and their parents are in sampling order."""
        labels, parents = self.labels, self._tree.parents
        return {labels[node]: tuple(labels[parent] for parent in parents[node].tolist()) for node in self._tree.order}

    def mask(self) -> np.ndarray:
        """A Boolean matrix, true at [child, parent], for masked autoregressive networks."""
        n = len(self.labels)
        require(n <= MAX_MASK_NODES, f"a dense mask takes at most {MAX_MASK_NODES:,} nodes; use the parent sets")
        mask = np.zeros((n, n), bool)
        for child, parents in enumerate(self._tree.parents):
            mask[child, parents] = True
        return mask

    def dag(self) -> nx.DiGraph:
        """Arcs run from parent to child."""
        dag: nx.DiGraph = nx.DiGraph()
        dag.add_nodes_from(self.order)
        dag.add_edges_from((parent, child) for child, parents in self.parents.items() for parent in parents)
        return dag

    def __repr__(self) -> str:
        return f"{type(self).__name__}(d={self.d}, K={self.K}, nodes={len(self.labels)})"


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(OrderScore):
    lower_bound: Width
    """No order has a smaller d, and none with the d found has a smaller K."""
    seconds: float
    baselines: Mapping[str, OrderScore]
    notes: tuple[str, ...] = ()

    @property
    def optimal(self) -> Proved:
        """Whether this run proved d, and K with it."""
        return Proved(self.lower_bound.d == self.d, self.lower_bound == (self.d, self.K))


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C during a search. `result` holds the best order so far."""

    def __init__(self, result: SearchResult) -> None:
        super().__init__()
        self.result = result


def tree_of(score: OrderScore) -> EliminationTree:
    """For the package's own use. This is a function so that it stays out of the public attributes."""
    return score._tree
