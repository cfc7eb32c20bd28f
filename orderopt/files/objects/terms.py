"""The notes of a networkx graph, and its couplings where its edges are directed, repeated or only weighted."""

from collections.abc import Hashable
from numbers import Real

import networkx as nx

from orderopt.support.errors import InputError

DOUBT_KEY = "doubt_of_model"
"""A graph's key for why its file is no one model. It still has a structure to search."""
MAX_CUT_KEY = "is_max_cut"
DIRECTION_NOTE = (
    "the graph is directed, and direction is ignored; for a Bayesian network, give its moral graph, "
    "from networkx.moral_graph, or its BIF file"
)


def notes_of(graph: nx.Graph) -> list[str]:
    stored = graph.graph.get("notes")  # a caller's graph may use the key for something else
    return [str(note) for note in stored] if isinstance(stored, list) else []


def add_notes(graph: nx.Graph, *notes: str) -> nx.Graph:
    """Copies of a graph share their list of notes, so it is replaced and not extended."""
    if notes:
        graph.graph["notes"] = [*notes_of(graph), *notes]
    return graph


def in_doubt(graph: nx.Graph, doubt: str | None) -> nx.Graph:
    """With a `doubt`, which gives the cause and the way out, the graph is refused as a model."""
    if doubt:
        graph.graph[DOUBT_KEY] = doubt
    return graph


def joined(graph: nx.Graph) -> nx.Graph:
    """The edges of a directed graph or a multigraph, each pair once, with a note on how couplings were joined.

    Parallel edges are terms of one energy, and add up. Opposite edges are mirrored entries, and are averaged.
    """
    totals: dict[tuple[Hashable, Hashable], float] = {}
    parallel = 0
    for u, v, coupling in graph.edges(data="coupling"):
        if coupling is not None and u != v:
            parallel += (u, v) in totals
            totals[u, v] = totals.get((u, v), 0) + coupling
    simple: nx.Graph = nx.Graph(graph.edges())
    for (u, v), total in totals.items():
        simple.edges[u, v]["coupling"] = (total + totals.get((v, u), total)) / 2
    if parallel:
        add_notes(simple, "the couplings of parallel edges were added")
    if any(totals.get((v, u), total) != total for (u, v), total in totals.items()):
        add_notes(simple, "the couplings of opposite edges differ, and were averaged")
    return simple


def joined_notes(graph: nx.Graph) -> list[str]:
    """What changes when the graph is taken as a simple one."""
    notes = joined(graph).graph.get("notes", []) if graph.is_directed() or graph.is_multigraph() else []
    return [DIRECTION_NOTE, *notes] if graph.is_directed() else notes


def with_weights_as_couplings(graph: nx.Graph) -> nx.Graph:
    """A copy in which each edge's `weight` is its coupling, and a loop's adds to the field, as in a file."""
    model = graph.copy()
    for u, v, about in model.edges(data=True):
        if (weight := about.get("weight")) is None:
            continue
        if not isinstance(weight, Real):
            raise InputError(f"the weight of the edge {u}–{v} is {weight!r}, which is not a number")
        if u == v:
            model.nodes[u]["field"] = model.nodes[u].get("field", 0) + weight
        else:
            about["coupling"] = weight
    return model
