"""A networkx graph as the indexed graph and the `Model` that it stands for, and back."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import networkx as nx
import numpy as np

from orderopt.core.factors import Ban, FactorModel, Table
from orderopt.core.graph import Graph, check_size
from orderopt.core.ising import NO_HIGHER_TERMS, IsingModel, higher_terms
from orderopt.core.labels import sorted_labels
from orderopt.core.model import Model
from orderopt.core.variables import Variables
from orderopt.core.words import Polynomial
from orderopt.files.objects.carried import Carried, Clause, Factor, IncompleteModelError, SpinTerm, carried_by, carry
from orderopt.files.objects.packed import PackedGraph, graph_of_pairs, unpacked
from orderopt.files.objects.terms import DOUBT_KEY, joined
from orderopt.files.objects.values import values_of
from orderopt.support.errors import InputError, require

_MAX_VALUES = 2**24
"""Of all the variables together. A stated limit: each is listed with its name and its probability."""
_MAX_TERM_SLOTS = 2**25
"""A stated limit on the number of terms times the spins of the longest, as each is padded to that: 128 MB."""


def index_graph(graph: nx.Graph) -> tuple[Graph, tuple[Hashable, ...]]:
    """The integer graph, and the label of each index. Direction, loops and repeats are ignored."""
    require(len(graph), "the graph has no nodes")
    check_size(len(graph), graph.number_of_edges())
    labels = sorted_labels(graph.pairs.labels if isinstance(graph, PackedGraph) else graph)
    index = {label: position for position, label in enumerate(labels)}
    if isinstance(graph, PackedGraph):
        ends = np.fromiter(map(index.get, graph.pairs.labels), np.int64)[graph.pairs.ends]
    else:
        ends = np.fromiter((index[end] for edge in graph.edges() for end in edge), np.int64)
    return Graph.from_edges(len(labels), ends), labels


def has_couplings(graph: nx.Graph) -> bool:
    if isinstance(graph, PackedGraph):
        return not np.isnan(graph.pairs.couplings).all()
    return any(coupling is not None for *_, coupling in graph.edges(data="coupling"))


def has_weights(graph: nx.Graph) -> bool:
    return any(weight is not None for *_, weight in graph.edges(data="weight"))


def model_of(graph: nx.Graph, structure: Graph, labels: tuple[Hashable, ...]) -> Model:
    """`structure` and `labels` are what `index_graph` gives."""
    if doubt := graph.graph.get(DOUBT_KEY):
        raise IncompleteModelError(doubt)
    carried, values = carried_by(graph), values_of(graph, labels)
    cardinalities = list(map(len, values))
    require(sum(cardinalities) <= _MAX_VALUES, f"the variables have over {_MAX_VALUES:,} values in all")
    values = list(map(tuple, values))
    if carried.factors is not None:
        factors = _factors(graph, labels, cardinalities, carried.factors)
        return Model(Variables.of(labels, values), factors=factors, constant=carried.constant)
    is_coupled = has_couplings(graph)
    states_values = any(count is not None for _, count in graph.nodes(data="cardinality"))
    require(
        set(cardinalities) == {2} and (is_coupled or not states_values),
        "the graph gives its variables' numbers of values, but has no factors, and couplings are for ±1 spins; "
        "build it with factor_graph, or read a UAI, BIF or CNF file",
    )
    require(
        is_coupled or not structure.edge_count,
        "the graph has no couplings: give its edges a `coupling` or a `weight`, "
        "or choose --couplings ferromagnet, glass or uniform-glass",
    )
    variables = replace(Variables.of_spins(labels), values=values)
    return Model(variables, _spins(graph, structure, labels, carried.terms), constant=carried.constant)


def ising_of(graph: nx.Graph) -> IsingModel:
    """Its spins are in sorted label order."""
    return _spins(graph, *index_graph(graph), carried_by(graph).terms)


def _spins(graph: nx.Graph, structure: Graph, labels: tuple[Hashable, ...], terms: Sequence[SpinTerm]) -> IsingModel:
    """An absent field is 0, and an absent coupling is refused."""
    for u, v, coupling in graph.edges(data="coupling"):
        if coupling is None and u != v:
            raise IncompleteModelError(f"the edge {u!r}–{v!r} has no coupling; give it one, even 0, or remove it")
    simple = joined(graph) if graph.is_directed() or graph.is_multigraph() else graph
    edges = structure.edges()
    # Plain dictionaries, since a look-up through the graph's views takes several times as long.
    neighbours = dict(simple.adjacency())
    ends = zip(edges[:, 0].tolist(), edges[:, 1].tolist(), strict=True)
    couplings = np.array([neighbours[labels[u]][labels[v]]["coupling"] for u, v in ends], float)
    fields = np.array([graph.nodes[label].get("field", 0) for label in labels], float)
    higher = _higher_terms(terms, labels, other_terms=len(edges) + len(labels))
    is_finite = all(np.isfinite(values).all() for values in (couplings, fields, higher.coefficients))
    require(is_finite, "a coupling or field is not finite")
    return IsingModel(fields, edges, couplings, higher)


def _higher_terms(terms: Sequence[SpinTerm], labels: tuple[Hashable, ...], other_terms: int) -> Polynomial:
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
    return higher_terms(merged)


def _factors(
    graph: nx.Graph, labels: tuple[Hashable, ...], cardinalities: list[int], factors: Sequence[Factor | Clause]
) -> FactorModel:
    has_fields = any(field for _, field in graph.nodes(data="field"))
    require(
        not (has_couplings(graph) or has_weights(graph) or has_fields),
        "the graph has factors, and also couplings, weights or fields; give the whole model in one of these ways",
    )
    for label, about in graph.nodes(data=True):
        if "cardinality" not in about and "values" not in about:
            raise InputError(f"the graph has factors, but its node {label!r} has no values; name them in factor_graph")
    index = {label: node for node, label in enumerate(labels)}
    tables, bans = [], []
    with np.errstate(divide="ignore"):
        for factor in factors:
            scope = tuple(index[label] for label in factor.scope)
            shape = factor.table.shape if isinstance(factor, Factor) else (2,) * len(scope)
            if shape != tuple(cardinalities[node] for node in scope):
                raise InputError(f"the factor over {factor.scope!r} no longer fits the cardinalities of its variables")
            if isinstance(factor, Clause):
                bans.append(Ban(scope, factor.forbidden))
            else:
                tables.append(Table(scope, np.asarray(np.log(factor.table))))
    return FactorModel(cardinalities, tables, bans)


def graph_of_ising(ising: IsingModel, labels: Sequence[Hashable]) -> nx.Graph:
    graph = unpacked(graph_of_pairs(labels, ising.edges, ising.couplings, ising.fields))
    if ising.has_higher_terms:
        scopes = [tuple(labels[spin] for spin in scope) for scope in ising.higher.scopes()]
        carry(graph, Carried(terms=list(map(SpinTerm, scopes, ising.higher.coefficients.tolist()))))
    return graph
