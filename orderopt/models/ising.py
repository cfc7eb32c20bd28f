"""Ising models: p(x) ∝ exp(Σ fields·x + Σ couplings·x·x)."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np
from scipy import sparse

from orderopt.graphs.indexed import Graph, index_graph
from orderopt.graphs.terms import joined
from orderopt.models.samples import Samples
from orderopt.models.words import Polynomial, to_words
from orderopt.support.errors import require

FAMILIES = ("ferromagnet", "glass", "uniform-glass")


@dataclass(frozen=True, eq=False)
class IsingModel:
    fields: np.ndarray
    edges: np.ndarray
    """(edges, 2) indices, each pair once."""
    couplings: np.ndarray

    @classmethod
    def from_networkx(cls, graph: nx.Graph, indexed: tuple[Graph, tuple[Hashable, ...]] | None = None) -> "IsingModel":
        """From the edges' `coupling` and the nodes' `field`, with nodes in sorted label order. Absent means 0.

        `indexed` is what `index_graph` gives, if the caller has it already.
        """
        structure, labels = indexed or index_graph(graph)
        simple = joined(graph) if graph.is_directed() or graph.is_multigraph() else graph
        edges = structure.edges()
        # Plain dictionaries, since a look-up through the graph's views takes several times as long.
        neighbours = dict(simple.adjacency())
        ends = zip(edges[:, 0].tolist(), edges[:, 1].tolist(), strict=True)
        couplings = np.array([neighbours[labels[u]][labels[v]].get("coupling", 0) for u, v in ends], float)
        fields = np.array([graph.nodes[label].get("field", 0) for label in labels], float)
        require(np.isfinite(couplings).all() and np.isfinite(fields).all(), "a coupling or field is not finite")
        return cls(fields, edges, couplings)

    def to_networkx(self, labels: tuple[Hashable, ...]) -> nx.Graph:
        graph: nx.Graph = nx.Graph()
        graph.add_nodes_from(
            (label, {"field": field}) for label, field in zip(labels, self.fields.tolist(), strict=True)
        )
        terms = zip(self.edges[:, 0].tolist(), self.edges[:, 1].tolist(), self.couplings.tolist(), strict=True)
        graph.add_edges_from((labels[u], labels[v], {"coupling": coupling}) for u, v, coupling in terms)
        return graph

    @property
    def n(self) -> int:
        return len(self.fields)

    @cached_property
    def strength(self) -> float:
        """Σ |J| + Σ |h|, which no state's exponent exceeds."""
        return float(np.abs(self.couplings).sum() + np.abs(self.fields).sum())

    @cached_property
    def graph(self) -> Graph:
        return Graph.from_edges(self.n, self.edges)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The couplings as a symmetric matrix."""
        upper = sparse.csr_array((self.couplings, tuple(self.edges.T)), shape=(self.n, self.n))
        return upper + upper.T

    @cached_property
    def exponent(self) -> Polynomial:
        """Σ J x x + Σ h x."""
        spins = np.flatnonzero(self.fields)
        singles = np.column_stack([spins, np.full(len(spins), -1)])
        members = np.concatenate([self.edges.reshape(-1, 2), singles])
        coefficients = np.concatenate([self.couplings, self.fields[spins]])
        return Polynomial(members.astype(np.int32), coefficients.astype(float))


def has_couplings(graph: nx.Graph) -> bool:
    return any(coupling is not None for *_, coupling in graph.edges(data="coupling"))


def paper_model(graph: Graph, family: str, rng: np.random.Generator, field: float = 0.0) -> IsingModel:
    """Couplings of 1, of ±1, or uniform on [−1, 1]. Fields are drawn in the same way and scaled by `field`."""
    require(family in FAMILIES, f"unknown model {family!r}; choose from {', '.join(FAMILIES)}")

    def draw(count: int) -> np.ndarray:
        if family == "ferromagnet":
            return np.ones(count)
        return rng.choice([-1.0, 1.0], count) if family == "glass" else rng.uniform(-1, 1, count)

    couplings = draw(graph.edge_count)
    return IsingModel(field * draw(graph.n), graph.edges(), couplings)


def exponents_of_rows(ising: IsingModel, samples: Samples) -> np.ndarray:
    """Σ J x x + Σ h x for each row."""
    return np.concatenate(
        [ising.exponent.values_at(to_words(columns))[: columns.shape[1]] for columns, _ in samples.blocks()]
    )
