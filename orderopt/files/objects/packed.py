"""A networkx graph that stays in arrays until something looks inside it, which a search on its edges never does."""

import math
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

_OUTSIDE = {"name", "is_directed", "is_multigraph", "number_of_edges"}
"""What a graph can answer while it is packed."""


class Pairs(NamedTuple):
    labels: np.ndarray
    ends: np.ndarray
    """(edges, 2) places in `labels`, each pair once."""
    couplings: np.ndarray
    fields: np.ndarray
    """In both, NaN stands for none."""


class PackedGraph(nx.Graph):
    """The first use of any other part of networkx makes it a plain graph, so `pairs` is never out of date."""

    pairs: Pairs

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return nx.Graph  # networkx calls it to make empty graphs.
        if hasattr(nx.Graph, name) and name not in _OUTSIDE and name != "__dict__":
            unpacked(self)
        return object.__getattribute__(self, name)

    def __len__(self) -> int:
        return len(self.pairs.labels)

    def number_of_edges(self, u: Hashable = None, v: Hashable = None) -> int:
        return len(self.pairs.ends) if u is None else int(self.has_edge(u, v))


def graph_of_pairs(labels: Iterable[Hashable], ends: np.ndarray, couplings: np.ndarray, fields: np.ndarray) -> nx.Graph:
    """From the parts of `Pairs`, which are kept."""
    graph = PackedGraph.__new__(PackedGraph)
    graph.__dict__.update(vars(nx.Graph()), pairs=Pairs(np.fromiter(labels, object), ends, couplings, fields))
    return graph


def unpacked(graph: nx.Graph) -> nx.Graph:
    """The same object, as a plain graph.

    It fills in one node's neighbours at a time, since looking each node up again and again would spend the time on
    cache misses. As in networkx, both ends share one dictionary.
    """
    nodes, ends, couplings, fields = vars(graph).pop("pairs")
    graph.__class__ = nx.Graph
    graph.add_nodes_from(nodes)
    for (_, attributes), field in zip(graph.nodes(data=True), fields.tolist(), strict=True):
        if not math.isnan(field):
            attributes["field"] = field
    about = np.fromiter(({} if math.isnan(value) else {"coupling": value} for value in couplings.tolist()), object)
    by_node = np.argsort(ends, axis=None, kind="stable")
    entries = zip(nodes[ends[:, ::-1].ravel()[by_node]], about[by_node // 2], strict=True)
    degrees = np.bincount(ends.ravel(), minlength=len(nodes)).tolist()
    for (_, neighbours), degree in zip(graph.adjacency(), degrees, strict=True):
        neighbours.update(islice(entries, degree))
    return graph
