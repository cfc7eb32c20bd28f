"""Couplings and fields, one term at a time, as a graph that notes whatever changed their meaning."""

import math
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from orderopt.core.graph import sorted_labels
from orderopt.files.objects.long_lists import Coded, add_first_listings
from orderopt.support.errors import InputError

REPEATS = {"same": "counted once", "sum": "added", "mean": "averaged"}
"""What may be done with the weights of a pair that is listed more than once."""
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


def _pair_name(u: Hashable, v: Hashable) -> str:
    return "–".join(map(str, sorted_labels((u, v))))


def repeats_note(count: int, example: tuple[Hashable, Hashable]) -> str:
    pair = _pair_name(*example)
    if count == 1:
        return f"the pair {pair} is repeated, and was merged"
    return f"{count:,} repeated pairs, such as {pair}, were merged"


class TermCollector:
    """The rows of an edge list. A loop declares a node, and its weight is the field."""

    def __init__(self, repeats: str | None = None, zero_is_edge: bool = False) -> None:
        self._graph: nx.Graph = nx.Graph()
        self._repeats, self._zero_is_edge = repeats or "same", zero_is_edge
        self._listings: dict[frozenset[Hashable], int] = {}
        self._first_repeat: tuple[Hashable, Hashable] | None = None
        self._weights_repeat = False
        self._zeros = 0
        self._has_weights = False
        self._unweighted = 0

    def add(self, u: Hashable, v: Hashable, weight: float | None = None) -> None:
        graph = self._graph
        if weight is not None and not math.isfinite(weight):
            raise InputError(f"the edge {u!r}–{v!r} has the weight {weight}")
        if u == v:
            graph.add_node(u)
            if weight is not None:
                self._set(graph.nodes[u], "field", u, v, weight, is_repeat="field" in graph.nodes[u])
        elif weight == 0 and not self._zero_is_edge:
            graph.add_nodes_from([u, v])
            self._zeros += 1
        elif graph.has_edge(u, v):
            self._set(graph.edges[u, v], "coupling", u, v, weight, is_repeat=True)
        elif weight is None:
            graph.add_edge(u, v)
            self._unweighted += 1
        else:
            self._has_weights = True
            graph.add_edge(u, v, coupling=weight)

    def add_all(self, ends: Coded, weights: Sequence[float | None], lines: np.ndarray | None = None) -> None:
        """The same as `add` for each row, into an empty collector. A message gives the row's line, if there are any."""
        others = add_first_listings(self._graph, ends, weights).tolist()
        self._unweighted = weights.count(None) - sum(weights[row] is None for row in others)
        self._has_weights = len(weights) - len(others) > self._unweighted
        for row, (u, v) in zip(others, ends.labels[ends.codes[others]].tolist(), strict=True):
            try:
                self.add(u, v, weights[row])
            except InputError as error:
                raise InputError(str(error) if lines is None else f"line {lines[row]}: {error}") from error

    def _set(self, term: dict, key: str, u: Hashable, v: Hashable, weight: float | None, is_repeat: bool) -> None:
        if is_repeat:
            pair = frozenset((u, v))
            listings = self._listings[pair] = self._listings.get(pair, 1) + 1
            self._first_repeat = self._first_repeat or (u, v)
            if weight is not None and key in term:
                self._weights_repeat, earlier = True, term[key]
                if self._repeats == "same" and earlier != weight:
                    raise InputError(
                        f"{f'the node {u}' if u == v else f'the edge {_pair_name(u, v)}'} is listed with two weights, "
                        f"{earlier:g} and {weight:g}; to join them, say --repeats sum or mean",
                    )
                weight = earlier + (weight if self._repeats == "sum" else (weight - earlier) / listings)
        if weight is not None:
            term[key] = weight

    def graph(self) -> nx.Graph:
        notes = []
        if self._first_repeat:
            note = repeats_note(len(self._listings), self._first_repeat)
            if self._weights_repeat:
                advice = " (--repeats sum adds them)" if self._repeats == "same" else ""
                note += f", with the weights {REPEATS[self._repeats]}{advice}"
            notes.append(note)
        if self._zeros:
            notes.append(f"a weight of 0 makes no edge, and {self._zeros:,} of the rows have it")
        if self._has_weights and self._unweighted:
            notes.append(
                f"{self._unweighted:,} of the edges have no weight, so the graph can be ordered, but is no model"
            )
        return add_notes(self._graph, *notes)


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


def from_energies(model: "Any") -> nx.Graph:
    from orderopt.files.objects.energies import graph_of_bqm

    return graph_of_bqm(model)


def with_weights_as_couplings(graph: nx.Graph) -> nx.Graph:
    """A copy in which each edge's `weight` is its coupling, and a loop's adds to the field, as in a file."""
    model = graph.copy()
    for u, v, about in model.edges(data=True):
        if (weight := about.get("weight")) is None:
            continue
        if not isinstance(weight, Real):
            raise InputError(f"the weight of the edge {_pair_name(u, v)} is {weight!r}, which is not a number")
        if u == v:
            model.nodes[u]["field"] = model.nodes[u].get("field", 0) + weight
        else:
            about["coupling"] = weight
    return model
