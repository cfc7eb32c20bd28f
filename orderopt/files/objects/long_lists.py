"""A long list of edges as a graph. Looking each node up again and again would spend the time on cache misses."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import count, islice
from typing import NamedTuple

import networkx as nx
import numpy as np


class Coded(NamedTuple):
    codes: np.ndarray
    """(rows, columns) places in `labels`."""
    labels: np.ndarray
    """The distinct objects, in the sequence in which the rows first have them."""

    @classmethod
    def of(cls, cells: Iterable[Hashable], width: int = 2) -> "Coded":
        """From the cells of one row after another."""
        places: dict[Hashable, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, cells), np.int32)
        return cls(codes.reshape(-1, width), np.fromiter(places, object))

    def cells(self) -> np.ndarray:
        return self.labels[self.codes]


def add_first_listings(graph: nx.Graph, ends: Coded, couplings: Sequence[float | None]) -> np.ndarray:
    """Give an empty graph all the nodes, and each edge as it is first listed. Returns the rows that made no edge.

    Those are the repeats, the loops, and the rows whose coupling is 0 or not finite.
    """
    codes, labels = ends
    values = np.array([1 if coupling is None else coupling for coupling in couplings], float)
    edges = np.flatnonzero((codes[:, 0] != codes[:, 1]) & (values != 0) & np.isfinite(values))
    pairs = np.sort(codes[edges], axis=1) @ np.array([len(labels), 1], np.int64)
    is_first = np.zeros(len(codes), bool)
    is_first[edges[np.unique(pairs, return_index=True)[1]]] = True
    graph.add_nodes_from(labels)
    _add_edges(graph, Coded(codes[is_first], labels), np.array(couplings, object)[is_first])
    return np.flatnonzero(~is_first)


def _add_edges(graph: nx.Graph, ends: Coded, couplings: np.ndarray) -> None:
    """One node's neighbours at a time, in the sequence of the rows. As in networkx, both ends share one dictionary."""
    codes, labels = ends
    attributes = np.fromiter(({} if value is None else {"coupling": value} for value in couplings), object, len(codes))
    by_node = np.argsort(codes, axis=None, kind="stable")
    entries = zip(labels[codes[:, ::-1].ravel()[by_node]], attributes[by_node // 2], strict=True)
    degrees = np.bincount(codes.ravel(), minlength=len(labels)).tolist()
    for (_, neighbours), degree in zip(graph.adjacency(), degrees, strict=True):
        neighbours.update(islice(entries, degree))
