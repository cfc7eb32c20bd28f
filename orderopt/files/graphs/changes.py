"""What may be asked of a graph once it is read: to lose its weak couplings or some nodes, or to get other couplings."""

import math
from dataclasses import replace

import networkx as nx
import numpy as np

from orderopt.core.ising import paper_model
from orderopt.core.labels import sorted_labels
from orderopt.files.objects.carried import SHOWN_KEY, carried_by, carry, has_tables, parts_of
from orderopt.files.objects.models import graph_of_ising, has_couplings, index_graph
from orderopt.files.objects.terms import DOUBT_KEY, MAX_CUT_KEY, add_notes
from orderopt.files.objects.values import values_of
from orderopt.support.errors import require


def make_max_cut(graph: nx.Graph) -> None:
    """The energy becomes Σ w s s, which is the sum of all weights less twice the cut. No cut holds a loop."""
    require(not parts_of(graph), "maxcut is for the weights of a graph, and this file holds another model")
    is_weighted = has_couplings(graph)
    for *_, about in graph.edges(data=True):
        if "coupling" in about or not is_weighted:
            about["coupling"] = 0 - about.get("coupling", 1.0)
    for _, about in graph.nodes(data=True):
        about.pop("field", None)
    graph.graph[MAX_CUT_KEY] = True


def drop_weak_couplings(graph: nx.Graph, threshold: float) -> None:
    """Removes the edges and terms whose coupling does not exceed `threshold` in size."""
    carried = carried_by(graph)
    _drop_edges(graph, threshold)
    if carried.terms:
        carry(graph, replace(carried, terms=[term for term in carried.terms if abs(term.coupling) > threshold]))


def _drop_edges(graph: nx.Graph, threshold: float) -> None:
    couplings = graph.edges(data="coupling", default=math.inf)
    graph.remove_edges_from([(u, v) for u, v, coupling in couplings if abs(coupling) <= threshold])


def break_nodes(graph: nx.Graph, fraction: float) -> None:
    """Removes `fraction` of the nodes, with their terms and factors. The same graph always loses the same ones."""
    require(0 <= fraction < 1, f"the broken fraction must be from 0 to below 1, not {fraction}")
    labels, carried = sorted_labels(graph), carried_by(graph)
    lost = {labels[at] for at in np.random.default_rng(0).permutation(len(labels))[: int(fraction * len(labels))]}
    graph.remove_nodes_from(lost)
    if carried.terms:
        _drop_edges(graph, 0)  # The terms that are left get their cliques again.
    terms = [term for term in carried.terms if lost.isdisjoint(term.scope)]
    factors = carried.factors and [factor for factor in carried.factors if lost.isdisjoint(factor.scope)]
    if parts_of(graph):
        carry(graph, replace(carried, factors=factors, terms=terms, is_bayesian=False))
    if dropped := len(carried.factors or ()) - len(factors or ()):
        add_notes(graph, f"{dropped:,} of the factors had a broken variable, and are left out; other edges stay")
    graph.name = f"{graph.name} ({fraction:.0%} broken)"


def with_couplings(graph: nx.Graph, family: str, seed: int) -> nx.Graph:
    """The same edges, with one of the paper's models in place of any that the graph has."""
    indexed, labels = index_graph(graph)
    for label, count in zip(labels, map(len, values_of(graph, labels)), strict=True):
        require(count == 2, f"this run needs a model of spins, such as a {family}, but {label!r} has {count} values")
    with_model = graph_of_ising(paper_model(indexed, family, np.random.default_rng(seed)), labels)
    of_old_model = "energy_offset", SHOWN_KEY, DOUBT_KEY, MAX_CUT_KEY
    kept = {key: value for key, value in graph.graph.items() if not str(key).startswith(of_old_model)}
    with_model.graph = {**kept, "family_of_couplings": family}
    if has_tables(graph):
        add_notes(with_model, f"the model's own factors are replaced by a {family} of ±1 spins on its edges")
    elif has_couplings(graph):
        add_notes(with_model, f"the graph's own couplings and fields are replaced by a {family}")
    return with_model
