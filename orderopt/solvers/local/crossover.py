"""The best mix of two orders, in nearly linear time. Unlike the pool, it needs no bit sets, so any size will do."""

import numpy as np

from orderopt.ordering.elimination import EliminationTree, eliminate, path_sums
from orderopt.ordering.objectives.interface import Pricing
from orderopt.support.compiling import kernel


def crossover(left: EliminationTree, right: EliminationTree, pricing: Pricing, rng: np.random.Generator) -> np.ndarray:
    """An order whose sum of costs is no greater than that of either.

    Seen from one root, the subtrees that hold the same nodes in both cut the graph into regions. How one region
    is ordered changes no parent set in another, so each takes the cheaper of its two orders.
    """
    graph = left.graph
    root = rng.integers(graph.n, size=1)
    first = eliminate(graph, left.rerooted(root))
    second = eliminate(graph, right.rerooted(root))
    # Two subtrees hold the same nodes if the sums of their random marks agree.
    marks = rng.integers(2**63, size=graph.n).astype(np.uint64)
    is_top = np.isin(_subtree_sums(first, marks), _subtree_sums(second, marks), assume_unique=True)
    region = path_sums(np.where(is_top, -1, first.up), is_top * np.arange(graph.n))
    saving = np.bincount(region, pricing(first) - pricing(second))
    rank_in_region = np.where(saving[region] >= 0, second.ranks, first.ranks)
    return np.lexsort((rank_in_region, first.ranks[region]))


def _subtree_sums(tree: EliminationTree, values: np.ndarray) -> np.ndarray:
    sums = values.copy()
    _sum_subtrees(tree.order, tree.up, sums)
    return sums


@kernel
def _sum_subtrees(order: np.ndarray, up: np.ndarray, sums: np.ndarray) -> None:
    for position in range(len(order) - 1, -1, -1):
        if up[order[position]] >= 0:
            sums[up[order[position]]] += sums[order[position]]
