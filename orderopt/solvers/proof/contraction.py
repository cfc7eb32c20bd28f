"""Lower bounds from minors. No minor of a graph has a larger least (d, K) than the graph has."""

from dataclasses import dataclass

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import path_sums
from orderopt.support import bits
from orderopt.support.compiling import kernel
from orderopt.support.deferred import csgraph

MAX_MINOR_NODES = 4096
"""The most that a proof holds as bit sets, which then take 2 MB. Not tuned: contraction takes quadratic time."""


@dataclass(frozen=True, eq=False)
class GraphContraction:
    """Merges the node of least degree into the neighbour that shares fewest neighbours, again and again."""

    graph: Graph
    merges: np.ndarray
    """(node, target) pairs in sequence. An isolated node has target −1."""
    bound: int
    """Minor-min-width: the greatest least degree on the way, which d cannot be below."""

    def minor(self, size: int) -> Graph:
        """The graph when `size` nodes are left."""
        n = self.graph.n
        nodes, targets = self.merges[: n - size].T
        up = np.full(n, -1)
        up[nodes] = targets
        # The nodes that are left are the roots of this forest, and hand their numbers down.
        numbers = np.zeros(n, np.int64)
        numbers[self.merges[n - size :, 0]] = np.arange(1, size + 1)
        return quotient(self.graph, path_sums(up, numbers) - 1, size)


def contract(graph: Graph, rng: np.random.Generator) -> GraphContraction:
    """A graph that is too large is first merged into the cells around random centres."""
    if graph.n > MAX_MINOR_NODES:
        graph = merged_around(graph, rng.choice(graph.n, MAX_MINOR_NODES // 2, replace=False))
    merges = np.zeros((graph.n, 2), np.int64)
    bound = _contract(
        adjacency=graph.bit_rows.copy(),
        degrees=graph.degrees.copy(),
        alive=rng.permutation(graph.n),
        merges=merges,
        listed=np.zeros(graph.n, np.int64),
    )
    return GraphContraction(graph, merges, bound)


def merged_around(graph: Graph, centres: np.ndarray) -> Graph:
    """The minor in which each node is merged into the nearest centre. A component with no centre is deleted."""
    centres = np.sort(centres)
    _, _, nearest = csgraph.dijkstra(
        graph.matrix, indices=centres, return_predecessors=True, unweighted=True, min_only=True
    )
    return quotient(graph, np.where(nearest < 0, -1, np.searchsorted(centres, nearest)), len(centres))


def quotient(graph: Graph, groups: np.ndarray, size: int) -> Graph:
    """Each group becomes one node, and group −1 is deleted."""
    tails, heads = groups[graph.tails], groups[graph.indices]
    codes = np.sort((tails * size + heads)[(tails != heads) & (tails >= 0) & (heads >= 0)])
    codes = codes[np.diff(codes, prepend=-1) > 0]
    return Graph(np.searchsorted(codes, np.arange(size + 1) * size), codes % size)


@kernel
def _contract(
    adjacency: np.ndarray, degrees: np.ndarray, alive: np.ndarray, merges: np.ndarray, listed: np.ndarray
) -> int:
    """Fill in `merges`, and return the greatest least degree. `alive[step:]` holds the nodes that are left."""
    n = len(alive)
    bound = 0
    for step in range(n):
        least = step
        degree = n
        for position in range(step, n):
            if degrees[alive[position]] < degree:
                least = position
                degree = degrees[alive[position]]
        node = alive[least]
        alive[least] = alive[step]
        bound = max(bound, degree)

        # The target shares the fewest neighbours with the node, and then has the least degree.
        target = -1
        least_key = n * n
        for index in range(bits.list_members(adjacency[node], listed)):
            other = listed[index]
            bits.discard(adjacency[other], node)
            degrees[other] -= 1
            key = n * bits.overlap(adjacency[node], adjacency[other]) + degrees[other]
            if key < least_key:
                target = other
                least_key = key
        merges[step, 0] = node
        merges[step, 1] = target
        for index in range(degree):
            other = listed[index]
            if other != target and not bits.has(adjacency[target], other):
                bits.add(adjacency[target], other)
                bits.add(adjacency[other], target)
                degrees[target] += 1
                degrees[other] += 1
    return bound
