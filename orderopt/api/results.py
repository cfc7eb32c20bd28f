"""What scoring and searching return."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.core.ordering import tables
from orderopt.core.ordering.criterion import Width, histogram_of, term_count, width_of
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.support.errors import require

MAX_MASK_NODES = 20_000
"""Its mask takes 400 MB."""


class Proved(NamedTuple):
    """Whether a run proved that no order has a smaller d, and that none with this d has a smaller K."""

    d: bool
    K: bool


class ProvedSize(NamedTuple):
    """What a search for the table size proved. So as not to pass for that proof, d and K are true only beside it."""

    d: bool
    K: bool
    table_size: bool

    def __bool__(self) -> bool:
        return self.table_size


@dataclass(frozen=True, eq=False, repr=False)
class OrderScore:
    """A sampling order and its parent sets. Make one with `score_order` or `find_order`.

    Lists and dictionaries hold labels. Arrays are indexed by a node's place in `labels`. Each access gives a
    new list, dictionary or array, which is the caller's to change; in a loop, fetch it once.

    >>> import orderopt
    >>> score = orderopt.score_order("grid:2", [4, 1, 2, 3])
    >>> score.parents
    {4: (), 1: (4,), 2: (4, 1), 3: (4, 1)}
    >>> score.labels, score.ranks.tolist()
    ((1, 2, 3, 4), [1, 2, 3, 0])
    >>> score.d, score.K, score.histogram, score.terms
    (2, 2, (1, 1, 2), 11)
    >>> score.table_size, score.largest_table
    (16, 8)
    """

    labels: tuple[Hashable, ...]
    """The nodes, sorted."""
    model_order: int
    graph_name: str
    _tree: EliminationTree
    _cardinalities: np.ndarray | None = field(default=None, kw_only=True)
    """None for plain spins, whose reports leave the tables out."""

    @cached_property
    def _order(self) -> tuple[Hashable, ...]:
        return tuple(self.labels[node] for node in self._tree.order.tolist())

    @property
    def order(self) -> list[Hashable]:
        """The labels in sampling order."""
        return list(self._order)

    @property
    def elimination_order(self) -> list[Hashable]:
        """The labels in reverse, as treewidth solvers and dwave-samplers take them."""
        return self.order[::-1]

    @property
    def ranks(self) -> np.ndarray:
        """(nodes,) each node's place in the sampling order, from 0."""
        return self._tree.ranks.copy()

    @property
    def d(self) -> int:
        """The size of the largest parent set."""
        return width_of(self._tree.sizes).d

    @property
    def K(self) -> int:
        """How many parent sets have the size d."""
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
    def table_size(self) -> int:
        """The sum, over the maximal cliques of the filled graph, of the product of their cardinalities."""
        return tables.table_size(self._tree, _values_of(self))

    @cached_property
    def largest_table(self) -> int:
        """The greatest of those products."""
        return tables.largest_table(self._tree, _values_of(self))

    @cached_property
    def log10_table_size(self) -> float:
        """Quick even where `table_size` has thousands of digits."""
        return tables.log_table_size(self._tree, _values_of(self)) / math.log(10)

    @cached_property
    def log10_largest_table(self) -> float:
        return float(tables.log_bag_sizes(self._tree, _values_of(self)).max()) / math.log(10)

    @cached_property
    def _parents(self) -> dict[Hashable, tuple[Hashable, ...]]:
        labels, parents = self.labels, self._tree.parents
        return {labels[node]: tuple(labels[parent] for parent in parents[node].tolist()) for node in self._tree.order}

    @property
    def parents(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """The labels of each label's parents. Both the keys and the parents are in sampling order."""
        return self._parents.copy()

    def mask(self) -> np.ndarray:
        """A (nodes, nodes) Boolean matrix, true at the indices [child, parent], for masked autoregressive networks.

        >>> import orderopt
        >>> orderopt.score_order("grid:1x3", [2, 1, 3]).mask().astype(int).tolist()
        [[0, 1, 0], [0, 0, 0], [0, 1, 0]]
        """
        n = len(self.labels)
        require(n <= MAX_MASK_NODES, f"a dense mask takes at most {MAX_MASK_NODES:,} nodes; use the parent sets")
        mask = np.zeros((n, n), bool)
        for child, parents in enumerate(self._tree.parents):
            mask[child, parents] = True
        return mask

    def dag(self) -> nx.DiGraph:
        """A graph on the labels, whose arcs run from parent to child.

        >>> import orderopt
        >>> list(orderopt.score_order("grid:1x3", [2, 1, 3]).dag().edges)
        [(2, 1), (2, 3)]
        """
        dag: nx.DiGraph = nx.DiGraph()
        dag.add_nodes_from(self.order)
        dag.add_edges_from((parent, child) for child, parents in self.parents.items() for parent in parents)
        return dag

    def __repr__(self) -> str:
        return f"{type(self).__name__}(d={self.d}, K={self.K}, nodes={len(self.labels)})"


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(OrderScore):
    """The order that `find_order` found, with its bounds and the orders that it is compared with.

    >>> import orderopt
    >>> result = orderopt.find_order("grid:3")
    >>> result.lower_bound, result.optimal
    (Width(d=3, K=2), Proved(d=True, K=True))
    >>> result.baselines["sequential"]
    OrderScore(d=3, K=5, nodes=9)
    """

    lower_bound: Width
    """No order has a smaller d, and none with the d found has a smaller K."""
    seconds: float
    """The time of the search, without start-up and compilation."""
    baselines: Mapping[str, OrderScore]
    notes: tuple[str, ...] = ()
    """What a reader of the result should know, such as a step that could not run."""
    graph_was_learned: bool = False
    """Whether a command learned the graph from samples. The result's JSON then keeps the edges."""
    table_size_bound: int | None = None
    """No order has a smaller table size. None unless that was the objective."""

    @property
    def optimal(self) -> Proved | ProvedSize:
        """Whether this run proved d, and K with it. After a search for the table size, whether it proved that too.

        >>> import orderopt
        >>> orderopt.find_order("grid:3", objective="size").optimal.table_size
        True
        """
        proved, bound = (
            Proved(self.lower_bound.d == self.d, self.lower_bound == (self.d, self.K)),
            self.table_size_bound,
        )
        if bound is None:
            return proved
        is_least = self.log10_table_size - math.log10(bound) < tables.LOG_ROUNDING and self.table_size == bound
        return ProvedSize(proved.d and is_least, proved.K and is_least, table_size=is_least)


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C during a search. `result` holds the best order so far.

    >>> import orderopt
    >>> try:
    ...     result = orderopt.find_order("grid:3")
    ... except orderopt.SearchInterrupted as interruption:
    ...     result = interruption.result
    >>> result.d
    3
    """

    def __init__(self, result: SearchResult) -> None:
        super().__init__()
        self.result = result

    def __reduce__(self) -> tuple[type["SearchInterrupted"], tuple[SearchResult]]:
        """A process pool sends exceptions back by pickling them."""
        return type(self), (self.result,)


def _values_of(score: OrderScore) -> np.ndarray:
    return np.full(len(score.labels), 2) if score._cardinalities is None else score._cardinalities


def is_about_tables(score: OrderScore) -> bool:
    """Whether it is of a model with factors, many values or evidence, or of a search for the table size."""
    return score._cardinalities is not None


def tree_of(score: OrderScore) -> EliminationTree:
    """For the package's own use. This is a function so that it stays out of the public attributes."""
    return score._tree
