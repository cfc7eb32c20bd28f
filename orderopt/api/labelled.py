"""A caller's graph, indexed once for everything that a job does with it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np

from orderopt.api.inputs import GraphLike, SamplesLike, as_graph, as_samples
from orderopt.api.results import OrderScore, tree_of
from orderopt.core.data import Data
from orderopt.core.graph import Graph, index_graph, index_order
from orderopt.core.ising import IsingModel, has_couplings
from orderopt.core.ordering.baselines import baseline_orders
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.files.objects.factors import has_tables
from orderopt.files.objects.terms import joined_notes, with_weights_as_couplings
from orderopt.files.objects.values import cardinalities_of, index_evidence
from orderopt.support.errors import require, warn_of_input

Order = str | OrderScore | Iterable[Hashable]
"""A baseline's name, an earlier result, or labels in sampling order."""


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """Labels go in, and indices come out. Index i stands for `labels[i]`."""

    source: nx.Graph
    graph: Graph
    labels: tuple[Hashable, ...]

    @classmethod
    def of(cls, graph: "GraphLike | LabelledGraph") -> "LabelledGraph":
        """From whatever the public functions take as a graph. One that is already indexed passes through.

        It warns of what changes here. The notes that a graph brings along were warned of by `read_graph`.
        """
        if isinstance(graph, LabelledGraph):
            return graph
        source = as_graph(graph)
        labelled = cls(source, *index_graph(source))
        warn_of_input(joined_notes(source) if source is graph else labelled.notes)
        return labelled

    @classmethod
    def of_model(cls, graph: "GraphLike | LabelledGraph") -> "LabelledGraph":
        """For a job that needs a model. If a networkx graph has no other, its weights are one."""
        if isinstance(graph, nx.Graph) and not (has_couplings(graph) or has_tables(graph)):
            loops = [node for node, _, weight in nx.selfloop_edges(graph, data="weight") if weight is not None]
            warn_of_input([f"the weight of a loop, as at {node!r}, is read as a field" for node in loops[:1]])
            has_weights = any(weight is not None for *_, weight in graph.edges(data="weight"))
            return cls.of(with_weights_as_couplings(graph) if has_weights else graph)
        if isinstance(graph, nx.Graph) and any(coupling for *_, coupling in nx.selfloop_edges(graph, data="coupling")):
            warn_of_input(["the couplings of loops are ignored; a node's field is its attribute 'field'"])
        return cls.of(graph)

    @property
    def name(self) -> str:
        return str(self.source.name)

    @property
    def notes(self) -> list[str]:
        """What reading the graph changed about its meaning."""
        stored = self.source.graph.get("notes")  # a caller's graph may use the key for something else
        notes = [str(note) for note in stored] if isinstance(stored, list) else []
        return list(dict.fromkeys([*notes, *joined_notes(self.source)]))

    @cached_property
    def baselines(self) -> dict[str, np.ndarray]:
        return baseline_orders(self.source, self.graph, self.labels)

    @cached_property
    def cardinalities(self) -> np.ndarray:
        """How many values each variable has."""
        return cardinalities_of(self.source, self.labels)

    def evidence(self, given: Mapping[Hashable, Hashable] | None) -> dict[int, int]:
        """From the index of each observed variable to the place of its value."""
        return {} if given is None else index_evidence(self.source, self.labels, given)

    @cached_property
    def has_couplings(self) -> bool:
        return has_couplings(self.source)

    @cached_property
    def ising(self) -> IsingModel:
        require(not has_tables(self.source), "this needs couplings between spins, and the model has tables or clauses")
        return IsingModel.from_networkx(self.source, (self.graph, self.labels))

    def matched(self, samples: SamplesLike) -> Data:
        """The distinct rows of `samples`, with a column for each index."""
        return as_samples(samples, spins=len(self.labels)).matched(self.labels).distinct()

    def indices_of(self, order: Order) -> np.ndarray:
        if isinstance(order, str):
            require(
                order.lower() in self.baselines,
                f"no order named {order!r} applies to this graph; these do: {', '.join(self.baselines)}",
            )
            return self.baselines[order.lower()]
        return index_order(order.order if isinstance(order, OrderScore) else order, self.labels)

    def tree(self, order: Order) -> EliminationTree:
        """A result that was scored on this very graph already holds its tree."""
        if isinstance(order, OrderScore) and tree_of(order).graph is self.graph:
            return tree_of(order)
        return eliminate(self.graph, self.indices_of(order))
