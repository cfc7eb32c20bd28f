"""Rival orders, and a table size counted without orderopt. Graphs are networkx's, with a `cardinality` on each node."""

import math
import random
import time
from collections.abc import Hashable, Iterable
from itertools import combinations

import networkx as nx

from evaluation.harness import Row
from orderopt.files.objects.carried import carried_by


def table_size(graph: nx.Graph, elimination_order: Iterable[Hashable]) -> int:
    """By the maximal cliques that networkx finds in the filled graph."""
    filled, left = nx.Graph(graph.edges), set(graph)
    filled.add_nodes_from(graph)
    for node in elimination_order:
        left.remove(node)
        filled.add_edges_from(combinations(left.intersection(filled[node]), 2))
    return sum(math.prod(graph.nodes[node]["cardinality"] for node in clique) for clique in nx.find_cliques(filled))


def pyagrum_order(graph: nx.Graph, is_bayesian: bool) -> Row:
    """The default triangulation, which its exact inference uses.

    Only a Bayesian network brings it cardinalities, so each factor of another model gets a child, which adds no fill.
    """
    import pyagrum

    numbered, network = nx.convert_node_labels_to_integers(graph), pyagrum.BayesNet()
    numbers = {
        label: network.add(pyagrum.RangeVariable(f"v{number}", "", 0, values - 1))
        for number, (label, values) in enumerate(graph.nodes(data="cardinality"))
    }
    for number, scope in enumerate([factor.scope for factor in carried_by(graph).factors or ()] or graph.edges):
        parents = [numbers[label] for label in scope]
        child = parents.pop() if is_bayesian else network.add(pyagrum.RangeVariable(f"f{number}", "", 0, 1))
        for parent in parents:
            network.addArc(parent, child)
    started = time.perf_counter()
    order = pyagrum.JunctionTreeGenerator().eliminationOrder(network)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "table_size": table_size(numbered, [node for node in order if node in numbered])}


def weighted_min_fill(graph: nx.Graph, seconds: float, seed: int) -> list[Row]:
    """The best size after each restart, with ties broken at random. Counting the size is not timed."""
    rng, rows, spent, best = random.Random(seed), [], 0.0, math.inf
    while spent < seconds:
        started = time.perf_counter()
        order = _eliminate_by_weighted_fill(graph, rng)
        spent += time.perf_counter() - started
        best = min(best, table_size(graph, order))
        rows.append({"seconds": spent, "table_size": best})
    return rows


def _eliminate_by_weighted_fill(graph: nx.Graph, rng: random.Random) -> list[Hashable]:
    """A fill edge weighs the product of its ends' cardinalities."""
    values = dict(graph.nodes(data="cardinality"))
    neighbours = {node: set(graph[node]) for node in graph}
    luck = {node: rng.random() for node in graph}

    def missing(node: Hashable) -> list[tuple[Hashable, Hashable]]:
        return [(u, v) for u, v in combinations(neighbours[node], 2) if v not in neighbours[u]]

    def score(node: Hashable) -> tuple[int, float]:
        return sum(values[u] * values[v] for u, v in missing(node)), luck[node]

    scores, order = {node: score(node) for node in graph}, []
    while scores:
        order.append(node := min(scores, key=scores.__getitem__))
        changed = set(neighbours[node])
        for u, v in missing(node):
            changed |= neighbours[u] & neighbours[v]
            neighbours[u].add(v)
            neighbours[v].add(u)
        for other in neighbours[node]:
            neighbours[other].remove(node)
        del scores[node]
        scores.update({other: score(other) for other in changed - {node}})
    return order
