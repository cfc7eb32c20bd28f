"""The best mix of two orders, in nearly linear time. Unlike the pool, it needs no bit sets, so any size will do."""

import numpy as np

from orderopt.ordering.elimination import EliminationTree, eliminate, path_sums
from orderopt.support.compiling import kernel


def crossover(
    left: EliminationTree, right: EliminationTree, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """An order whose sum of `weights[size]` is no greater than that of either.

    Seen from one root, the subtrees that hold the same nodes in both cut the graph into regions. How one region
    is ordered changes no parent set in another, so each takes the cheaper of its two orders.
    """
    graph = left.graph
    root, marks = rng.integers(graph.n, size=1), rng.integers(2**63, size=graph.n).astype(np.uint64)
    trees = [eliminate(graph, tree.rerooted(root)) for tree in (left, right)]
    sums = [marks.copy(), marks.copy()]
    for tree, total in zip(trees, sums, strict=True):
        _sum_subtrees(tree.order, tree.up, total)
    first, second = trees
    is_top = np.isin(sums[0], sums[1], assume_unique=True)
    region = path_sums(np.where(is_top, -1, first.up), is_top * np.arange(graph.n))
    saving = np.bincount(region, weights[first.sizes] - weights[second.sizes])
    return np.lexsort((np.where(saving[region] >= 0, second.ranks, first.ranks), first.ranks[region]))


@kernel
def _sum_subtrees(order: np.ndarray, up: np.ndarray, sums: np.ndarray) -> None:
    for position in range(len(order) - 1, -1, -1):
        if up[order[position]] >= 0:
            sums[up[order[position]]] += sums[order[position]]
