"""Ising models: p(x) ∝ exp(Σ fields·x + Σ couplings·x·x + terms of three or more spins)."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import networkx as nx
import numpy as np
from scipy import sparse

from orderopt.core.data import Data
from orderopt.core.graph import Graph, index_graph
from orderopt.core.words import Polynomial, linear, sum_of, to_words
from orderopt.files.objects.factors import SpinTerm, add_cliques, spin_terms_of
from orderopt.files.objects.terms import joined
from orderopt.support.errors import InputError, require

FAMILIES = ("ferromagnet", "glass", "uniform-glass")
NO_HIGHER_TERMS = Polynomial(np.zeros((0, 0), np.int32), np.zeros(0))
_MAX_TERM_SLOTS = 2**25
"""A stated limit on the number of terms times the spins of the longest, as each is padded to that: 128 MB."""


@dataclass(frozen=True, eq=False)
class IsingModel:
    """`edges`, `couplings` and `matrix` hold the pairs alone. `exponent`, `graph` and `strength` cover every term."""

    fields: np.ndarray
    edges: np.ndarray
    """(edges, 2) indices, each pair once."""
    couplings: np.ndarray
    higher: Polynomial = NO_HIGHER_TERMS
    """The terms of three or more spins, each set of spins once."""

    @classmethod
    def from_networkx(cls, graph: nx.Graph, indexed: tuple[Graph, tuple[Hashable, ...]] | None = None) -> "IsingModel":
        """From the edges' `coupling`, the nodes' `field` and the graph's terms, in sorted label order.

        An absent field is 0, and an absent coupling is refused.
        `indexed` is what `index_graph` gives, if the caller has it already.
        """
        if edge := uncoupled_edge(graph):
            advice = "give it one, even 0, or remove it"
            raise InputError(f"the edge {edge[0]!r}–{edge[1]!r} has no coupling; {advice}")
        structure, labels = indexed or index_graph(graph)
        simple = joined(graph) if graph.is_directed() or graph.is_multigraph() else graph
        edges = structure.edges()
        # Plain dictionaries, since a look-up through the graph's views takes several times as long.
        neighbours = dict(simple.adjacency())
        ends = zip(edges[:, 0].tolist(), edges[:, 1].tolist(), strict=True)
        couplings = np.array([neighbours[labels[u]][labels[v]].get("coupling", 0) for u, v in ends], float)
        fields = np.array([graph.nodes[label].get("field", 0) for label in labels], float)
        higher = _higher_terms(spin_terms_of(graph), labels, other_terms=len(edges) + len(labels))
        is_finite = all(np.isfinite(values).all() for values in (couplings, fields, higher.coefficients))
        require(is_finite, "a coupling or field is not finite")
        return cls(fields, edges, couplings, higher)

    def to_networkx(self, labels: tuple[Hashable, ...]) -> nx.Graph:
        graph: nx.Graph = nx.Graph()
        graph.add_nodes_from(
            (label, {"field": field}) for label, field in zip(labels, self.fields.tolist(), strict=True)
        )
        if self.has_higher_terms:
            scopes = [tuple(labels[spin] for spin in scope) for scope in self.higher.scopes()]
            graph.graph["terms"] = list(map(SpinTerm, scopes, self.higher.coefficients.tolist()))
            add_cliques(graph, scopes)
            nx.set_edge_attributes(graph, 0.0, "coupling")
        terms = zip(self.edges[:, 0].tolist(), self.edges[:, 1].tolist(), self.couplings.tolist(), strict=True)
        graph.add_edges_from((labels[u], labels[v], {"coupling": coupling}) for u, v, coupling in terms)
        return graph

    @property
    def n(self) -> int:
        return len(self.fields)

    @property
    def has_higher_terms(self) -> bool:
        return len(self.higher.coefficients) > 0

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether flipping all spins keeps every state's weight, which is so if no term has an odd number of them."""
        return not (self.fields.any() or self.higher.coefficients[self.higher.degrees % 2 == 1].any())

    def scaled(self, beta: float) -> "IsingModel":
        return IsingModel(beta * self.fields, self.edges, beta * self.couplings, self.higher.scaled(beta))

    def without_zeros(self) -> "IsingModel":
        coupled = self.couplings != 0
        higher = self.higher.take(self.higher.coefficients != 0).trimmed()
        return IsingModel(self.fields, self.edges[coupled], self.couplings[coupled], higher)

    @cached_property
    def strength(self) -> float:
        """Σ |J| + Σ |h|, which no state's exponent exceeds."""
        return float(np.abs(self.couplings).sum() + np.abs(self.fields).sum() + np.abs(self.higher.coefficients).sum())

    @cached_property
    def graph(self) -> Graph:
        """Each term is a clique of it."""
        within_terms = [pair for scope in self.higher.scopes() for pair in combinations(scope, 2)]
        return Graph.from_edges(self.n, np.concatenate([self.edges, np.reshape(within_terms, (-1, 2))]))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The couplings of pairs as a symmetric matrix."""
        upper = sparse.csr_array((self.couplings, tuple(self.edges.T)), shape=(self.n, self.n))
        return upper + upper.T

    @cached_property
    def exponent(self) -> Polynomial:
        """Σ J x x + Σ h x, and then the higher terms."""
        spins = np.flatnonzero(self.fields)
        return sum_of(
            [Polynomial(self.edges.reshape(-1, 2), self.couplings), linear(spins, self.fields[spins]), self.higher]
        )


def _higher_terms(terms: list[SpinTerm], labels: tuple[Hashable, ...], other_terms: int) -> Polynomial:
    """Terms over the same spins add up."""
    if not terms:
        return NO_HIGHER_TERMS
    index = {label: spin for spin, label in enumerate(labels)}
    merged: dict[tuple[int, ...], float] = defaultdict(float)
    for scope, coupling in terms:
        merged[tuple(sorted(index[label] for label in scope))] += coupling
    degree = max(map(len, merged))
    require(
        (len(merged) + other_terms) * degree <= _MAX_TERM_SLOTS,
        f"a term has {degree:,} spins; that times the number of terms and edges must be at most {_MAX_TERM_SLOTS:,}",
    )
    members = np.array([spins + (-1,) * (degree - len(spins)) for spins in merged], np.int32)
    return Polynomial(members, np.array(list(merged.values())))


def has_couplings(graph: nx.Graph) -> bool:
    return any(coupling is not None for *_, coupling in graph.edges(data="coupling")) or bool(spin_terms_of(graph))


def uncoupled_edge(graph: nx.Graph) -> tuple[Hashable, Hashable] | None:
    """An edge within a term of three or more spins needs no coupling of its own."""
    within_terms = {frozenset(pair) for term in spin_terms_of(graph) for pair in combinations(term.scope, 2)}
    bare = ((u, v) for u, v, coupling in graph.edges(data="coupling") if coupling is None and u != v)
    return next((edge for edge in bare if frozenset(edge) not in within_terms), None)


def paper_model(graph: Graph, family: str, rng: np.random.Generator, field: float = 0.0) -> IsingModel:
    """Couplings of 1, of ±1, or uniform on [−1, 1]. Fields are drawn in the same way and scaled by `field`."""
    require(family in FAMILIES, f"unknown model {family!r}; choose from {', '.join(FAMILIES)}")

    def draw(count: int) -> np.ndarray:
        if family == "ferromagnet":
            return np.ones(count)
        return rng.choice([-1.0, 1.0], count) if family == "glass" else rng.uniform(-1, 1, count)

    couplings = draw(graph.edge_count)
    return IsingModel(field * draw(graph.n), graph.edges(), couplings)


def exponents_of_rows(ising: IsingModel, samples: Data) -> np.ndarray:
    """The exponent of each row."""
    return np.concatenate(
        [ising.exponent.values_at(to_words(columns))[: columns.shape[1]] for columns, _ in samples.blocks()]
    )
