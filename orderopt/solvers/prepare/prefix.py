"""Turns "these variables come first" into a problem with no constraint.

Once the prefix is drawn, each component of the rest is ordered on its own, after a clique made of
its neighbours in the prefix. Any order can be rerooted at a clique with no new fill, so it is enough
to order the disjoint union of those pieces freely.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.graph import Graph, check_size
from orderopt.core.ordering.criterion import NO_WIDTH, Width, width_of
from orderopt.core.ordering.elimination import eliminate, ranks_of

NO_NODES = np.zeros(0, np.int64)


class _Pieces(NamedTuple):
    pieces: Graph
    originals: np.ndarray
    copies: int
    settled: Width


class Prefix:
    def __init__(self, graph: Graph, first: np.ndarray = NO_NODES) -> None:
        self._graph = graph
        self.first = first

    @cached_property
    def _layout(self) -> _Pieces:
        """Made only when needed, since the borders of a long prefix make large cliques."""
        graph, first = self._graph, self.first
        if not len(first):
            return _Pieces(graph, originals=np.arange(graph.n), copies=0, settled=NO_WIDTH)
        rest, component, touched = graph.borders(first)
        # Each piece has its own copy of every prefix node that it touches.
        copies = np.diff(touched.indptr).astype(np.int64)
        check_size(0, int((copies**2).sum()) // 2)
        piece_of_copy = np.repeat(np.arange(len(copies)), copies)
        keys = np.sort(piece_of_copy * len(first) + touched.indices)
        contacts = graph.matrix[rest][:, first].tocoo()
        contact_copies = np.searchsorted(keys, component[contacts.row] * len(first) + contacts.col)
        membership = sparse.csr_array(
            (np.ones(len(keys), bool), np.arange(len(keys)), touched.indptr), (len(copies), len(keys))
        )
        edges = [
            np.column_stack((membership.T @ membership).nonzero()),
            np.column_stack([contact_copies, contacts.row + len(keys)]),
            graph.subgraph(rest).edges() + len(keys),
        ]
        return _Pieces(
            pieces=Graph.from_edges(len(keys) + len(rest), np.concatenate(edges)),
            originals=np.concatenate([first[keys % len(first)], rest]),
            copies=len(keys),
            settled=width_of(eliminate(graph, np.concatenate([first, rest])).sizes[first]),
        )

    @property
    def pieces(self) -> Graph:
        """The graph to order freely: the copies of prefix nodes, and then the other nodes."""
        return self._layout.pieces

    @property
    def originals(self) -> np.ndarray:
        """The node that each node of the pieces is, or is a copy of."""
        return self._layout.originals

    @property
    def settled(self) -> Width:
        """The (d, K) of the prefix itself."""
        return self._layout.settled

    def constrain(self, order: np.ndarray) -> np.ndarray:
        """`order` with the prefix moved to its front."""
        return np.concatenate([self.first, order[~np.isin(order, self.first)]])

    def restrict(self, order: np.ndarray) -> np.ndarray:
        """From an order of the graph to one of the pieces."""
        if not len(self.first):
            return order
        copies = self._layout.copies
        return np.concatenate([np.arange(copies), copies + np.argsort(ranks_of(order)[self.originals[copies:]])])

    def lift(self, order: np.ndarray) -> np.ndarray:
        """From an order of the pieces to one of the graph, which starts with the prefix and has no more fill."""
        if not len(self.first):
            return order
        copies = self._layout.copies
        rooted = eliminate(self.pieces, order).rerooted(np.arange(copies))
        return np.concatenate([self.first, self.originals[rooted[copies:]]])
