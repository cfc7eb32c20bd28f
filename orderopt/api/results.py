"""What scoring and searching return."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import networkx as nx
import numpy as np

from orderopt.api.reports import orders as report
from orderopt.api.reports.layout import Reported, Section
from orderopt.api.reports.verdict import proof_sentence, reason, verdict
from orderopt.core.ordering import tables
from orderopt.core.ordering.criterion import Width, histogram_of, term_count, width_of
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.files.cells import label_to_json
from orderopt.files.stored.orders import RESULT_FORMAT
from orderopt.support.interrupts import Interrupted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from orderopt.api.comparison import Comparison
    from orderopt.api.labelled import LabelledGraph
    from orderopt.files.plots.costs import Panel

_JSON_DIGITS = 300
"""Many readers of JSON hold a number as a float, which ends at 10³⁰⁸. A larger count has only its logarithm."""


class Proved(NamedTuple):
    """Whether a run proved that no order has a smaller d, and that none with this d has a smaller K.

    `table_size` is None unless that was the objective. Then, so as not to pass for its proof, d and K are true only
    beside it.
    """

    d: bool
    K: bool
    table_size: bool | None = None

    def __bool__(self) -> bool:
        return self.K if self.table_size is None else self.table_size


@dataclass(frozen=True, eq=False, repr=False)
class OrderScore(Reported):
    """A sampling order and its parent sets. Make one with `score_order` or `find_order`. It prints as a report.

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
    _values: np.ndarray
    """How many each node counts as having."""
    _: KW_ONLY
    heading: str
    """The first line of the report, which says how the graph was understood."""
    is_about_tables: bool
    """Whether it is of a model with factors, many values or evidence, or of a search for the table size."""
    name: str = "given"
    notes: tuple[str, ...] = ()
    """What a reader of the result should know, such as a step that could not run."""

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
        return tables.table_size(self._tree, self._values)

    @cached_property
    def largest_table(self) -> int:
        """The greatest of those products."""
        return tables.largest_table(self._tree, self._values)

    @cached_property
    def log10_table_size(self) -> float:
        """Quick even where `table_size` has thousands of digits."""
        return tables.log_table_size(self._tree, self._values) / math.log(10)

    @cached_property
    def log10_largest_table(self) -> float:
        return float(tables.log_bag_sizes(self._tree, self._values).max()) / math.log(10)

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
        return self._tree.mask()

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

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return {
            "format": RESULT_FORMAT,
            "graph": {"name": self.graph_name, "nodes": len(self.labels), "edges": self._tree.graph.edge_count},
            "order": [label_to_json(label) for label in self._order],
            **self._figures(),
            "histogram": list(self.histogram),
            "model_order": self.model_order,
            "notes": list(self.notes),
        }

    def plot(self) -> "Figure":
        """The order on its graph, beside the sizes of its parent sets and of any baselines', and any evaluation."""
        from orderopt.files.plots.orders import order_figure

        trees = {name: score._tree for name, score in self._scores().items()}
        return order_figure(trees, self.labels, self.graph_name or "order", self._loss_panel())

    def _loss_panel(self) -> "Panel | None":
        return None

    def _figures(self) -> dict[str, float]:
        figures = {"d": self.d, "K": self.K, "terms": self.terms, "log10_table_size": round(self.log10_table_size, 6)}
        # The logarithms are asked first, since the numbers themselves may have thousands of digits.
        for key in "table_size", "largest_table":
            if getattr(self, f"log10_{key}") < _JSON_DIGITS + 1 and getattr(self, key) < 10**_JSON_DIGITS:
                figures[key] = getattr(self, key)
        return figures

    def _scores(self) -> dict[str, "OrderScore"]:
        return {self.name: self}

    def _sections(self) -> list[Section]:
        return report.order_sections(self._scores())

    def __repr__(self) -> str:
        return f"{type(self).__name__}(d={self.d}, K={self.K}, nodes={len(self.labels)})"


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(OrderScore):
    """The order that `find_order` found, with its bounds and the orders that it is compared with.

    >>> import orderopt
    >>> result = orderopt.find_order("grid:3")
    >>> result.lower_bound, result.optimal
    (Width(d=3, K=2), Proved(d=True, K=True, table_size=None))
    >>> result.baselines["sequential"]
    OrderScore(d=3, K=5, nodes=9)
    """

    lower_bound: Width
    """No order has a smaller d, and none with the d found has a smaller K."""
    seconds: float
    """The time of the search, without start-up and compilation."""
    baselines: Mapping[str, OrderScore]
    objective: str
    """The one that chose the order, so never "auto"."""
    divergence_ratio: float | None = None
    """Where "auto" preferred this order to the baseline "dk": its estimated KL divergence over that one's.

    It is None for a wide order that was scored on its nearest parents, which is too rough for a figure.
    """
    comparison: "Comparison | None" = None
    """Of the found order and the baselines, after `evaluate=True`."""
    graph_was_learned: bool = False
    """The result's JSON then keeps the edges."""
    table_size_bound: int | None = None
    """No order has a smaller table size. None unless that was the objective."""

    @property
    def optimal(self) -> Proved:
        """Whether this run proved d, and K with it. After a search for the table size, whether it proved that too.

        >>> import orderopt
        >>> orderopt.find_order("grid:3", objective="size").optimal.table_size
        True
        """
        proved = Proved(self.lower_bound.d == self.d, self.lower_bound == (self.d, self.K))
        if (bound := self.table_size_bound) is None:
            return proved
        is_least = self.log10_table_size - math.log10(bound) < tables.LOG_ROUNDING and self.table_size == bound
        return Proved(proved.d and is_least, proved.K and is_least, table_size=is_least)

    def to_json(self) -> dict[str, Any]:
        lower: dict[str, float] = self.lower_bound._asdict()
        if bound := self.table_size_bound:
            lower["log10_table_size"] = round(math.log10(bound), 6)
            lower |= {"table_size": bound} if bound < 10**_JSON_DIGITS else {}
        content = super().to_json() | {
            "objective": self.objective,
            "lower_bound": lower,
            "optimal": {key: proved for key, proved in self.optimal._asdict().items() if proved is not None},
            "seconds": round(self.seconds, 4),
            "baselines": {name: other._figures() for name, other in self.baselines.items()},
        }
        if self.divergence_ratio is not None:
            content["divergence_ratio"] = self.divergence_ratio
        if self.graph_was_learned:
            names = [label_to_json(label) for label in self.labels]
            content["learned_edges"] = [[names[u], names[v]] for u, v in self._tree.graph.edges().tolist()]
        return content | ({"evaluation": self.comparison.to_json()} if self.comparison else {})

    def _loss_panel(self) -> "Panel | None":
        return self.comparison._loss_panel() if self.comparison else None

    def _scores(self) -> dict[str, OrderScore]:
        return {self.name: self, **self.baselines}

    def _sections(self) -> list[Section]:
        # The conclusion comes last, where a terminal leaves it in view.
        sections = report.order_sections(self._scores(), self.comparison, self.objective in ("terms", "fit"))
        return [*sections, [proof_sentence(self), *reason(self), verdict(self)]]


class SearchInterrupted(Interrupted[SearchResult]):
    """Ctrl-C during a search or its evaluation. `result` holds the best order so far."""


def score_of(
    graph: "LabelledGraph", tree: EliminationTree, model_order: int, values: np.ndarray, for_size: bool = False
) -> OrderScore:
    is_about_tables = for_size or graph.has_tables or bool((values != 2).any())
    return OrderScore(
        graph.labels, model_order, graph.name, tree, values, heading=graph.heading, is_about_tables=is_about_tables
    )


def tree_of(score: OrderScore) -> EliminationTree:
    """For the package's own use. This is a function so that it stays out of the public attributes."""
    return score._tree
