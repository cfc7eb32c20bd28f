"""Bayesian and Markov networks in memory: pgmpy's, which are known by their attributes, and bare directed graphs."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from orderopt.files.graphs.factor_tables import sums_to_one
from orderopt.files.objects.carried import Factor, carry, parts_of
from orderopt.files.objects.factors import factor_graph
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError, require


def is_network(source: object) -> bool:
    return isinstance(source, nx.Graph) and (hasattr(source, "cpds") or bool(getattr(source, "factors", None)))


def graph_of_network(network: Any) -> nx.Graph:
    """The product of its tables. A Bayesian network that has none yet gives its moral graph."""
    is_bayesian = hasattr(network, "cpds")
    tables = network.cpds if is_bayesian else network.factors
    if not tables:
        moral = nx.moral_graph(nx.DiGraph(network.edges()))
        moral.add_nodes_from(network)
        return add_notes(moral, "the network has no tables, so it gives its moral graph and no model")
    values: dict[Hashable, list[Hashable]] = {}
    for table in tables:
        if not hasattr(table, "state_names"):
            raise InputError(f"a {type(table).__name__} is no table; for the structure, give networkx.moral_graph")
        for label in table.variables:
            names = list(table.state_names[label])
            if values.setdefault(label, names) != names:
                raise InputError(f"the network's tables give {label!r} different values, {values[label]} and {names}")
        child, *parents = table.variables
        if is_bayesian and set(parents) != set(network.predecessors(child)):
            raise InputError(f"the table of {child!r} is not conditioned on its parents in the network")
    # A factor graph has its factors among its nodes.
    labels = [node for node in network if not hasattr(node, "state_names")]
    covered = {table.variables[0] for table in tables} if is_bayesian else values
    for label in labels:
        require(label in covered, f"the network has no table for {label!r}")
    # pgmpy puts the child first.
    factors = [Factor(tuple(table.variables[::-1]), np.transpose(table.values)) for table in tables]
    graph = factor_graph(factors, {label: values[label] for label in labels})
    if is_bayesian and all(sums_to_one(table) for _, table in factors):
        carry(graph, replace(parts_of(graph)[0], is_bayesian=True))
    graph.name = network.name
    return graph


def refuse_unmarried_parents(graph: nx.DiGraph) -> None:
    """Without a cycle it may be a Bayesian network, whose width is not that of its edges alone."""
    if not nx.is_directed_acyclic_graph(graph):
        return
    rank = {node: place for place, node in enumerate(nx.topological_sort(graph))}
    for child, parents in graph.pred.items():
        # If every node's last parent has the others for parents too, then all are married.
        last = max(parents, key=rank.__getitem__, default=None)
        for other in (parent for parent in parents if parent != last and not graph.has_edge(parent, last)):
            raise InputError(
                f"the graph is directed and has no cycle, and {other!r} and {last!r}, the parents of {child!r}, share "
                "no edge; for a Bayesian network give networkx.moral_graph(graph), and otherwise graph.to_undirected()"
            )
