"""Nested dissection by least vertex cuts, which on a mesh are smaller than METIS's."""

import numpy as np

from orderopt.core.graph import Graph
from orderopt.solvers import costs
from orderopt.solvers.seeds import metis
from orderopt.solvers.seeds.linear import distances_from
from orderopt.support.budget import Budget
from orderopt.support.compiling import kernel

LEAF_NODES = 200
"""A part this small is better ordered greedily. Compared with 100, 400 and 2,000 on meshes."""
_PARTS = 40
"""METIS dissects any part below this fraction of the graph, since the cuts above it hold most of the cost."""
_END_SHARES = 0.2, 0.35
"""Of the nodes, those that are kept to each side of a cut. Compared: a narrower band between them loses the gain."""


def dissection_by_cuts(graph: Graph, tries: int, rng: np.random.Generator, budget: Budget) -> np.ndarray | None:
    """A sampling order whose every cut is the best of `tries`, and whose leaves are in no order. None if stopped."""
    ordered, parts = [], [(graph, np.arange(graph.n))]
    while parts:
        part, nodes = parts.pop()
        if budget.expired():
            return None
        if part.components.any():
            cut = np.zeros(0, np.int64)
        elif part.n * _PARTS < graph.n or not len(cut := _best_cut(part, tries, rng, budget)):
            budget.charge(costs.dissection(part))
            if (order := metis.dissect(part, budget)) is None:
                return None
            ordered.append(nodes[order])
            continue
        rest, component, _ = part.borders(cut)
        sizes = np.bincount(component)
        ordered += [nodes[cut], nodes[rest[sizes[component] <= LEAF_NODES]]]
        members = (rest[component == large] for large in np.flatnonzero(sizes > LEAF_NODES))
        parts += [(part.subgraph(inside), nodes[inside]) for inside in members]
    return np.concatenate(ordered)


def _best_cut(graph: Graph, tries: int, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """Of a connected graph, by its size over those of its sides. It is empty if none leaves two sides."""
    best, least, remoteness = np.zeros(0, np.int64), np.inf, None
    for attempt in range(tries):
        if budget.expired():
            break
        budget.charge(costs.least_cut(graph))
        if attempt % 2 == 0 and (sides := metis.bisect(graph, int(rng.integers(2**31)), budget)) is not None:
            seam = np.flatnonzero((graph.matrix @ (sides == 0)) & (graph.matrix @ (sides == 1)))
            position = (distances_from(graph, seam) + 1) * (2 * sides - 1)
        else:
            # Between two far nodes. This finds the diagonal cuts of a lattice, which METIS misses.
            if remoteness is None:
                remoteness = distances_from(graph, rng.integers(graph.n, size=1))
            from_one = distances_from(graph, np.array([remoteness.argmax()]))
            from_other = distances_from(graph, np.array([from_one.argmax()]))
            remoteness, position = np.minimum(from_one, from_other), from_one - from_other
        cut, side = least_cut(graph, np.argsort(position, kind="stable"), int(rng.uniform(*_END_SHARES) * graph.n))
        if (pairs := side * (graph.n - side - len(cut))) and len(cut) / pairs < least:
            best, least = cut, len(cut) / pairs
    return best


def least_cut(graph: Graph, line: np.ndarray, end: int) -> tuple[np.ndarray, int]:
    """The fewest nodes that meet all paths from the first `end` of `line` to its last, and how many lie before them."""
    is_first = np.zeros(graph.n, bool)
    is_first[line[:end]] = True
    is_last = np.zeros(graph.n, bool)
    is_last[line[-end:]] = True
    # Of each end, only the nodes that touch the rest can matter.
    is_inner = (is_first & ~(graph.matrix @ ~is_first)) | (is_last & ~(graph.matrix @ ~is_last))
    nodes = line[~is_inner[line]]
    band, sources, is_sink = graph.subgraph(nodes), np.flatnonzero(is_first[nodes]), is_last[nodes]
    feeders = np.full(band.n, -1)
    path, cursors = np.zeros((2, 2 * band.n), np.int64)
    while _augment(
        band.indptr, band.indices, sources, is_sink, feeders, seen := np.zeros(2 * band.n, bool), path, cursors
    ):
        pass
    return nodes[seen[::2] & ~seen[1::2]], end - len(sources) + int(seen[1::2].sum())


@kernel
def _augment(
    indptr: np.ndarray,
    indices: np.ndarray,
    sources: np.ndarray,
    is_sink: np.ndarray,
    feeders: np.ndarray,
    seen: np.ndarray,
    path: np.ndarray,
    cursors: np.ndarray,
) -> int:
    """Add disjoint paths by one depth-first search, which tries the highest neighbour first. Returns how many.

    State 2v is the way into node v, and 2v + 1 the way out. A node's feeder is the one before it on its path: n at
    the start of a path, and −1 on none.
    """
    n, found = len(feeders), 0
    for source in sources:
        depth, path[0] = -1 if seen[2 * source] else 0, 2 * source
        seen[2 * source] = True
        while depth >= 0 and not (path[depth] % 2 and is_sink[path[depth] // 2]):
            node, following = path[depth] // 2, path[depth]
            if following % 2:
                while cursors[node] > indptr[node] and seen[2 * indices[cursors[node] - 1]]:
                    cursors[node] -= 1
                following = 2 * (indices[cursors[node] - 1] if cursors[node] > indptr[node] else node)
            elif feeders[node] < n:
                following = 2 * (node if feeders[node] < 0 else feeders[node]) + 1
            if seen[following]:
                depth -= 1
            else:
                depth += 1
                path[depth], seen[following] = following, True
                if following % 2:
                    cursors[following // 2] = indptr[following // 2 + 1]
        if depth >= 0:
            found += 1
            feeders[source] = n
            for place in range(2, depth, 2):
                node, before = path[place] // 2, path[place - 1] // 2
                feeders[node] = -1 if before == node else before
    return found
