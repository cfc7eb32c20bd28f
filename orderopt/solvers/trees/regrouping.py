"""Annealing an order as a tensor network, with cliques that cover the graph as its tensors.

Every binary tree over such cliques is a tree decomposition. A rotation moves one node across a separator, where a move
in that tree takes a whole branch across.
"""

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.solvers import costs
from orderopt.solvers.trees.networks.annealing import TreeAnnealer, TreeCooling
from orderopt.solvers.trees.networks.network import Incidences, Pair, TensorNetwork
from orderopt.solvers.trees.networks.scoring import summing_pairs
from orderopt.support import bits
from orderopt.support.budget import Budget
from orderopt.support.compiling import kernel


def regrouped(
    start: EliminationTree,
    cardinalities: np.ndarray,
    heat: float,
    steps: float,
    rng: np.random.Generator,
    budget: Budget,
) -> np.ndarray:
    """The order of the tree with the least sum of tables that annealing met. It may be wider than `start`."""
    graph = start.graph
    cliques, members = covering_cliques(graph, rng)
    # A node of only one clique is simplicial, so it is eliminated first, and the network leaves it out.
    is_shared = np.bincount(members, minlength=graph.n) > 1
    if not is_shared.any():
        return start.order
    count, is_kept = int(cliques[-1]) + 1, is_shared[members]
    incidences = Incidences(cliques[is_kept], (np.cumsum(is_shared) - 1)[members[is_kept]])
    network = TensorNetwork(count, incidences, output=[], sizes=cardinalities[is_shared].tolist())
    annealer = TreeAnnealer(network, _pairs_of(start, cliques, members), rng)
    budget.charge(costs.regrouping(graph, count))
    annealer.cool(TreeCooling(hot=heat, cold=0.0), steps, budget)
    eliminated_at = np.full(graph.n, -1)
    eliminated_at[is_shared] = summing_pairs(network, annealer.best_pairs())
    return np.argsort(-eliminated_at, kind="stable")


def covering_cliques(graph: Graph, rng: np.random.Generator) -> Incidences:
    """Few cliques that hold every edge. Listing all maximal ones could take exponential time."""
    cliques, members = np.zeros((2, 2 * graph.edge_count), np.int64)
    entries = _cover(
        adjacency=graph.bit_rows,
        uncovered=graph.bit_rows.copy(),
        nodes=rng.permutation(graph.n),
        common=bits.empty_set(graph.n),
        gains=np.zeros(graph.n, np.int64),
        listed=np.zeros(graph.n, np.int64),
        cliques=cliques,
        members=members,
    )
    return Incidences(cliques[:entries], members[:entries])


def _pairs_of(tree: EliminationTree, cliques: np.ndarray, members: np.ndarray) -> list[Pair]:
    """Each node joins the cliques that it is the last of, and then what its children have joined."""
    count, n = int(cliques[-1]) + 1, tree.graph.n
    last_ranks = np.zeros(count, np.int64)
    np.maximum.at(last_ranks, cliques, tree.ranks[members])
    # The last bucket, which −1 picks, stands above the roots.
    buckets: list[list[int]] = [[] for _ in range(n + 1)]
    for clique, node in enumerate(tree.order[last_ranks].tolist()):
        buckets[node].append(clique)
    pairs: list[Pair] = []
    up = [*tree.up.tolist(), n]
    for node in [*tree.order[::-1].tolist(), n]:
        if buckets[node]:
            joined, *others = buckets[node]
            for other in others:
                pairs.append((joined, other))
                joined = count + len(pairs) - 1
            buckets[up[node]].append(joined)
    return pairs


@kernel
def _cover(
    adjacency: np.ndarray,
    uncovered: np.ndarray,
    nodes: np.ndarray,
    common: np.ndarray,
    gains: np.ndarray,
    listed: np.ndarray,
    cliques: np.ndarray,
    members: np.ndarray,
) -> int:
    """Grow each clique by the node that covers the most new edges, while one does. Returns the entries written."""
    entries = clique = 0
    for first in nodes:
        while bits.size_of(uncovered[first]):
            bits.assign(common, adjacency[first])
            candidates = bits.list_members(common, listed)
            for place in range(candidates):
                gains[listed[place]] = 0
            start, node = entries, first
            while node >= 0:
                for entry in range(start, entries):
                    bits.discard(uncovered[node], members[entry])
                    bits.discard(uncovered[members[entry]], node)
                cliques[entries], members[entries] = clique, node
                entries += 1
                added, node, most, kept = node, -1, 0, 0
                for place in range(candidates):
                    other = listed[place]
                    if bits.has(adjacency[added], other):
                        listed[kept] = other
                        kept += 1
                        gains[other] += bits.has(uncovered[added], other)
                        if gains[other] > most:
                            node, most = other, gains[other]
                candidates = kept
            clique += 1
    return entries
