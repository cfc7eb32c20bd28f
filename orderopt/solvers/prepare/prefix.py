"""Turns "these variables come first" into a problem with no constraint.

Once the prefix is drawn, each component of the rest is ordered on its own, after a clique made of
its neighbours in the prefix. Any order can be rerooted at a clique with no new fill, so it is enough
to order the disjoint union of those pieces freely.
"""

import numpy as np
from scipy import sparse

from orderopt.graphs.indexed import Graph, check_size
from orderopt.ordering.criterion import NO_WIDTH, width_of
from orderopt.ordering.elimination import eliminate, ranks_of


class Prefix:
    def __init__(self, graph: Graph, first: np.ndarray) -> None:
        self.first = first
        self.pieces = graph
        """The graph to order freely: the copies of prefix nodes, and then the other nodes."""
        self.settled = NO_WIDTH
        """The (d, K) of the prefix itself."""
        if not len(first):
            return
        self._rest, component, touched = graph.borders(first)
        self.settled = width_of(eliminate(graph, np.concatenate([first, self._rest])).sizes[first])
        # Each piece has its own copy of every prefix node that it touches.
        copies = np.diff(touched.indptr).astype(np.int64)
        check_size(0, int((copies**2).sum()) // 2)
        piece_of_copy = np.repeat(np.arange(len(copies)), copies)
        keys = np.sort(piece_of_copy * len(first) + touched.indices)
        contacts = graph.matrix[self._rest][:, first].tocoo()
        contact_copies = np.searchsorted(keys, component[contacts.row] * len(first) + contacts.col)
        membership = sparse.csr_array(
            (np.ones(len(keys), bool), np.arange(len(keys)), touched.indptr), (len(copies), len(keys))
        )
        edges = [
            np.column_stack((membership.T @ membership).nonzero()),
            np.column_stack([contact_copies, contacts.row + len(keys)]),
            graph.subgraph(self._rest).edges() + len(keys),
        ]
        self._copies = np.arange(len(keys))
        self.pieces = Graph.from_edges(len(keys) + len(self._rest), np.concatenate(edges))

    def constrain(self, order: np.ndarray) -> np.ndarray:
        """`order` with the prefix moved to its front."""
        return np.concatenate([self.first, order[~np.isin(order, self.first)]])

    def restrict(self, order: np.ndarray) -> np.ndarray:
        """From an order of the graph to one of the pieces."""
        if not len(self.first):
            return order
        return np.concatenate([self._copies, len(self._copies) + np.argsort(ranks_of(order)[self._rest])])

    def lift(self, order: np.ndarray) -> np.ndarray:
        """From an order of the pieces to one of the graph, which starts with the prefix and has no more fill."""
        if not len(self.first):
            return order
        rooted = eliminate(self.pieces, order).rerooted(self._copies)
        return np.concatenate([self.first, self._rest[rooted[len(self._copies) :] - len(self._copies)]])
