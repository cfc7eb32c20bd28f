"""A graph as integer arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.support import bits
from orderopt.support.deferred import csgraph
from orderopt.support.errors import require

MAX_NODES = 1_000_000
MAX_EDGES = 10_000_000
"""The stated limits. Round numbers, not tuned: a networkx graph of this size takes gigabytes."""


def check_size(nodes: int = 0, edges: int = 0) -> None:
    require(nodes <= MAX_NODES, f"the graph has {nodes:,} nodes; the limit is {MAX_NODES:,}")
    require(edges <= MAX_EDGES, f"the graph has {edges:,} edges; the limit is {MAX_EDGES:,}")


class Borders(NamedTuple):
    """How a graph falls apart around some nodes that are kept."""

    rest: np.ndarray
    """The other nodes."""
    component: np.ndarray
    """The component of each, among themselves."""
    touched: sparse.csr_array
    """(components, kept) whether a component has an edge to a kept node."""


@dataclass(frozen=True, eq=False)
class Graph:
    """A simple undirected graph on 0 … n − 1, in compressed rows with sorted neighbours."""

    indptr: np.ndarray
    indices: np.ndarray

    @classmethod
    def from_matrix(cls, matrix: sparse.sparray) -> "Graph":
        """From a symmetric matrix. The diagonal is ignored."""
        rows = sparse.csr_array(matrix)
        rows.sum_duplicates()
        tails = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        keep = tails != rows.indices
        degrees = np.bincount(tails[keep], minlength=rows.shape[0])
        return cls(np.concatenate([[0], np.cumsum(degrees)]), rows.indices[keep].astype(np.int64))

    @classmethod
    def from_edges(cls, n: int, edges: np.ndarray | Sequence[Sequence[int]]) -> "Graph":
        """From (edges, 2) pairs. Loops and repeats are dropped."""
        tails, heads = np.asarray(edges, np.int64).reshape(-1, 2).T
        matrix = sparse.csr_array((np.ones(len(tails), bool), (tails, heads)), shape=(n, n))
        return cls.from_matrix(matrix + matrix.T)

    @property
    def n(self) -> int:
        return len(self.indptr) - 1

    @property
    def edge_count(self) -> int:
        return len(self.indices) // 2

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.indptr)

    @cached_property
    def tails(self) -> np.ndarray:
        """The node that each entry of `indices` is a neighbour of."""
        return np.repeat(np.arange(self.n), self.degrees)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        entries = (np.ones(len(self.indices), bool), self.indices, self.indptr)
        return sparse.csr_array(entries, shape=(self.n, self.n))

    @cached_property
    def bit_rows(self) -> np.ndarray:
        """Neighbourhoods as bit sets. This takes n² / 8 bytes, so callers bound n."""
        rows = bits.empty_sets(self.n, self.n)
        masks = bits.ONE << (self.indices & 63).astype(np.uint64)
        np.add.at(rows.ravel(), self.tails * rows.shape[1] + (self.indices >> 6), masks)
        return rows

    def edges(self) -> np.ndarray:
        return np.column_stack([self.tails, self.indices])[self.tails < self.indices]

    def neighbours(self, node: int) -> np.ndarray:
        return self.indices[self.indptr[node] : self.indptr[node + 1]]

    def subgraph(self, nodes: np.ndarray) -> "Graph":
        """The graph on `nodes`, numbered in the order given."""
        return Graph.from_matrix(self.matrix[nodes][:, nodes])

    @cached_property
    def components(self) -> np.ndarray:
        """The number of each node's component."""
        return csgraph.connected_components(self.matrix, directed=False)[1].astype(np.int64)

    def borders(self, kept: np.ndarray) -> Borders:
        rest = np.setdiff1d(np.arange(self.n), kept, assume_unique=True)
        component = self.subgraph(rest).components if len(rest) else rest
        contacts = self.matrix[rest][:, kept].tocoo()
        entries = (contacts.data, (component[contacts.row], contacts.col))
        touched = sparse.csr_array(entries, shape=(component.max(initial=-1) + 1, len(kept)))
        return Borders(rest, component, touched)

    def torso(self, kept: np.ndarray) -> "Graph":
        """The graph that is left on `kept` when every other node has been eliminated."""
        touched = self.borders(kept).touched
        return Graph.from_matrix(self.matrix[kept][:, kept] + touched.T @ touched)
