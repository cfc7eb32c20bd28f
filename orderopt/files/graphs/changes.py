"""What may be asked of a graph once it is read: to lose its weak couplings or some nodes, or to get other couplings."""

import math

import networkx as nx
import numpy as np

from orderopt.core.graph import sorted_labels
from orderopt.core.ising import paper_model
from orderopt.files.objects.factors import factors_of, has_tables, set_spin_terms, spin_terms_of, store_model
from orderopt.files.objects.models import graph_of_ising, has_couplings, index_graph
from orderopt.files.objects.terms import add_notes
from orderopt.files.objects.values import cardinalities_of
from orderopt.support.errors import require

_MODEL_KEYS = ("energy", "energy_offset", "factors", "terms", "variables")


def drop_weak_couplings(graph: nx.Graph, threshold: float) -> None:
    """Removes the edges and terms whose coupling does not exceed `threshold` in size."""
    terms = spin_terms_of(graph)
    couplings = graph.edges(data="coupling", default=math.inf)
    graph.remove_edges_from([(u, v) for u, v, coupling in couplings if abs(coupling) <= threshold])
    if terms:
        set_spin_terms(graph, [term for term in terms if abs(term.coupling) > threshold])


def break_nodes(graph: nx.Graph, fraction: float) -> None:
    """Removes `fraction` of the nodes, with their terms and factors. The same graph always loses the same ones."""
    require(0 <= fraction < 1, f"the broken fraction must be from 0 to below 1, not {fraction}")
    labels, terms, factors = sorted_labels(graph), spin_terms_of(graph), factors_of(graph)
    lost = np.random.default_rng(0).permutation(len(labels))[: int(fraction * len(labels))]
    graph.remove_nodes_from(labels[index] for index in lost)
    if terms:
        set_spin_terms(graph, [term for term in terms if all(label in graph for label in term.scope)])
    if has_tables(graph):
        whole = [factor for factor in factors if all(label in graph for label in factor.scope)]
        store_model(graph, "factors", whole)
        if dropped := len(factors) - len(whole):
            add_notes(graph, f"{dropped:,} of the factors had a broken variable, and are left out; other edges stay")
    graph.name = f"{graph.name} ({fraction:.0%} broken)"


def with_couplings(graph: nx.Graph, family: str, seed: int) -> nx.Graph:
    """The same edges, with one of the paper's models in place of any that the graph has."""
    indexed, labels = index_graph(graph)
    for label, count in zip(labels, cardinalities_of(graph, labels).tolist(), strict=True):
        require(count == 2, f"this run needs a model of spins, such as a {family}, but {label!r} has {count} values")
    with_model = graph_of_ising(paper_model(indexed, family, np.random.default_rng(seed)), labels)
    kept = {key: value for key, value in graph.graph.items() if key not in _MODEL_KEYS}
    with_model.graph = {**kept, "family_of_couplings": family}
    if has_tables(graph):
        add_notes(with_model, f"the model's own factors are replaced by a {family} of ±1 spins on its edges")
    elif has_couplings(graph):
        add_notes(with_model, f"the graph's own couplings and fields are replaced by a {family}")
    return with_model
