"""A caller's graph, indexed once for everything that a job does with it."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from orderopt.api.data_input import SamplesLike, as_samples
from orderopt.api.results import OrderScore, tree_of
from orderopt.core.data import Data
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.labels import index_nodes, index_order
from orderopt.core.model import Model
from orderopt.core.ordering.baselines import ORDER_NAMES, baseline_orders
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.variables import place_of
from orderopt.files.access import PathLike
from orderopt.files.graphs.changes import with_couplings
from orderopt.files.graphs.evidence import read_evidence
from orderopt.files.graphs.named import closed_form_order
from orderopt.files.graphs.sources import GraphLike, as_graph
from orderopt.files.objects.carried import IncompleteModelError, has_tables, parts_of
from orderopt.files.objects.models import has_couplings, has_weights, index_graph, model_of
from orderopt.files.objects.networks import is_network
from orderopt.files.objects.terms import MAX_CUT_KEY, joined_notes, notes_of, with_weights_as_couplings
from orderopt.files.objects.values import values_of
from orderopt.files.stored.orders import order_in
from orderopt.support.errors import printable, require, warn_of_input

Order = PathLike | OrderScore | Iterable[Hashable]
"""A baseline's name, the path of a file, an earlier result, or labels in sampling order."""
Given = Mapping[Hashable, Any] | PathLike | None
"""Observed values by label, or the path of an evidence file."""


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """Labels go in, and indices come out. Index i stands for `labels[i]`. Only what is asked for is worked out."""

    source: nx.Graph
    graph: Graph
    labels: tuple[Hashable, ...]
    origins: tuple[os.stat_result, ...] = ()
    """Of its file, as in `Variables`."""

    @classmethod
    def of(cls, graph: "GraphLike | LabelledGraph", couplings: str | None = None, seed: int = 0) -> "LabelledGraph":
        """From whatever the public functions take as a graph. `couplings` names a model in place of its own.

        It warns of what changes here. The notes that a graph brings along were warned of when it was made.
        """
        if isinstance(graph, LabelledGraph) and couplings is None:
            return graph
        given = graph.source if isinstance(graph, LabelledGraph) else graph
        source = as_graph(given)
        known = notes_of(source) if source is given else []
        source = source if couplings is None else with_couplings(source, couplings, seed)
        is_file = isinstance(given, str | os.PathLike) and os.path.isfile(given)
        labelled = cls(source, *index_graph(source), (os.stat(str(given)),) if is_file else ())
        warn_of_input(note for note in labelled.notes if note not in known)
        return labelled

    @classmethod
    def of_model(
        cls, graph: "GraphLike | LabelledGraph", couplings: str | None = None, seed: int = 0
    ) -> "LabelledGraph":
        """For a job that needs a model. If a networkx graph has no other, its weights are one."""
        if couplings is not None or not isinstance(graph, nx.Graph) or is_network(graph):
            return cls.of(graph, couplings, seed)
        if not (has_couplings(graph) or has_tables(graph)):
            loops = [node for node, _, weight in nx.selfloop_edges(graph, data="weight") if weight is not None]
            warn_of_input([f"the weight of a loop, as at {node!r}, is read as a field" for node in loops[:1]])
            return cls.of(with_weights_as_couplings(graph) if has_weights(graph) else graph)
        if any(coupling for *_, coupling in nx.selfloop_edges(graph, data="coupling")):
            warn_of_input(["the couplings of loops are ignored; a node's field is its attribute 'field'"])
        return cls.of(graph)

    @property
    def name(self) -> str:
        return str(self.source.name)

    @cached_property
    def notes(self) -> list[str]:
        """What reading the graph changed about its meaning."""
        return list(dict.fromkeys([*notes_of(self.source), *joined_notes(self.source)]))

    @property
    def heading(self) -> str:
        """What was understood: the sizes, the file's format, and the variables and the sign of an energy."""
        read_as = self.source.graph.get("read_as")
        energy = next((part.energy for part in parts_of(self.source)), None)
        nodes, edges = self.graph.n, self.graph.edge_count
        parts = [f"{nodes:,} node{'s' * (nodes != 1)}, {edges:,} edge{'s' * (edges != 1)}", read_as]
        if self.has_tables:
            parts.append("weight = the product of its tables")
        elif self.source.graph.get(MAX_CUT_KEY):
            parts.append("max-cut, with energy = Σ w s s, over ±1")
        elif energy or (read_as and self.has_couplings):
            parts.append(f"energy = {energy or '−(Σ J s s + Σ h s), over ±1'}")
        return printable(f"{self.name or 'The graph'}: {'; '.join(filter(None, parts))}")

    @property
    def family(self) -> str | None:
        """The name of its couplings, if they are one of the paper's models."""
        return self.source.graph.get("family_of_couplings")

    @cached_property
    def baselines(self) -> dict[str, np.ndarray]:
        closed_form = closed_form_order(self.source)
        hardware = {"closed-form": index_order(closed_form, self.labels)} if closed_form else {}
        return baseline_orders(self.graph) | hardware

    @cached_property
    def cardinalities(self) -> np.ndarray:
        """How many values each variable has."""
        return np.fromiter(map(len, values_of(self.source, self.labels)), np.int64)

    @cached_property
    def has_couplings(self) -> bool:
        return has_couplings(self.source)

    @cached_property
    def has_tables(self) -> bool:
        return has_tables(self.source)

    @cached_property
    def model(self) -> Model:
        """A graph that is no whole model is refused."""
        model = model_of(self.source, self.graph, self.labels)
        return replace(model, variables=replace(model.variables, origins=self.origins))

    @property
    def fault(self) -> str | None:
        """Why a graph that seems to have a model has only part of one, if that is so."""
        try:
            _ = self.model
        except IncompleteModelError as error:
            return str(error)
        return None

    @property
    def ising(self) -> IsingModel:
        require(not self.has_tables, "this needs couplings between spins, and the model has tables or clauses")
        assert self.model.spins
        return self.model.spins

    def cut_of(self, state: Mapping[Hashable, Hashable] | None) -> float | None:
        """The weight of the edges between a state's two sides. None unless the graph was read as a max-cut problem."""
        if not (state and self.source.graph.get(MAX_CUT_KEY)):
            return None
        ends = np.array([state[label] for label in self.labels])[self.ising.edges]
        return 0 - float(self.ising.couplings[ends[:, 0] != ends[:, 1]].sum())

    def given(self, given: Given) -> Mapping[Hashable, Hashable]:
        """The observed values by label."""
        if isinstance(given, str | os.PathLike):
            return read_evidence(given, self.source)
        given = {} if given is None else given
        require(isinstance(given, Mapping), f"the given values must be a dictionary from label to value, not {given!r}")
        return given

    def evidence(self, given: Given) -> dict[int, int]:
        """From the index of each observed variable to the place of its value. It needs no model."""
        if not (observed := self.given(given)):
            return {}
        nodes = index_nodes(observed, self.labels, "the list of given values").tolist()
        labels = [self.labels[node] for node in nodes]
        return dict(zip(nodes, map(place_of, observed.values(), values_of(self.source, labels), labels), strict=True))

    def observed(self, given: Given) -> tuple[np.ndarray, np.ndarray]:
        """The observed nodes, and how many values each node has once they are known."""
        observed, values = np.array(list(self.evidence(given or None)), np.int64), self.cardinalities.copy()
        values[observed] = 1
        return observed, values

    def matched(self, samples: SamplesLike) -> Data:
        """The distinct rows of `samples`, with a column for each index."""
        return as_samples(samples, spins=len(self.labels)).matched(self.labels).distinct()

    def indices_of(self, order: Order) -> np.ndarray:
        if isinstance(order, str) and _is_order_name(order):
            require(
                order.lower() in self.baselines,
                f"no order named {order!r} applies to this graph; these do: {', '.join(self.baselines)}",
            )
            return self.baselines[order.lower()]
        if isinstance(order, str | os.PathLike):
            order = order_in(order, self.labels)
        return index_order(order.order if isinstance(order, OrderScore) else order, self.labels)

    def tree(self, order: Order) -> EliminationTree:
        """A result that was scored on this very graph already holds its tree."""
        if isinstance(order, OrderScore) and tree_of(order).graph is self.graph:
            return tree_of(order)
        return eliminate(self.graph, self.indices_of(order))


def _is_order_name(text: str) -> bool:
    """A bare word that is no file is taken for a name, so that the message lists the names."""
    return text in ORDER_NAMES or not (Path(text).exists() or Path(text).suffix)


def check_spins(graph: LabelledGraph, what: str, has_samples: bool) -> None:
    """Fitting an order is for two-valued variables, with samples or couplings. Tables are neither."""
    instead = "--objective size finds the order for exact inference, and derive gives the model's own conditionals"
    for label, count in zip(graph.labels, graph.cardinalities.tolist(), strict=True):
        require(count == 2, f"{what} is for variables with two values, but {label!r} has {count} values; {instead}")
    require(
        has_samples or not graph.has_tables,
        f"{what} needs samples for a model with tables, or --couplings to replace them; {instead}",
    )
