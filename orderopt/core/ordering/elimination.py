"""The elimination tree and the parent sets of a sampling order.

The parents of a node are its neighbours when nodes are eliminated in reverse sampling order, and
the tree hangs each node under its last parent. Every `order` here is a sampling order.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orderopt.core.graph import Graph
from orderopt.support.compiling import kernel
from orderopt.support.disjoint_sets import root_of
from orderopt.support.errors import TooWideError, require

MAX_PARENT_ENTRIES = 100_000_000
"""A stated limit: the listed parent sets then take 800 MB."""
MAX_MASK_NODES = 20_000
"""Its mask takes 400 MB."""


def ranks_of(order: np.ndarray) -> np.ndarray:
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def path_sums(up: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The sum of `lengths` over each node and its ancestors. A root has −1 or n in `up`."""
    n = len(up)
    # Each round doubles the reach of every jump. Node n stands above the roots, and has no length.
    jump = np.append(up % (n + 1), n)
    total = np.append(lengths, 0)
    while (jump < n).any():
        total, jump = total + total[jump], jump[jump]
    return total[:n]


@dataclass(frozen=True, eq=False)
class EliminationTree:
    graph: Graph
    order: np.ndarray
    ranks: np.ndarray
    up: np.ndarray
    """Each node's last parent, or −1 for a root."""
    sizes: np.ndarray
    """The size of each node's parent set."""
    subtree_sizes: np.ndarray

    @cached_property
    def parents(self) -> list[np.ndarray]:
        """Each node's parent set, in sampling order. Memory follows the filled graph."""
        total = int(self.sizes.sum())
        if total > MAX_PARENT_ENTRIES:
            raise TooWideError(f"the parent sets hold {total:,} entries; the limit is {MAX_PARENT_ENTRIES:,}")
        ends = np.cumsum(self.sizes)
        entries = np.empty(total, np.int64)
        _list_parents(
            indptr=self.graph.indptr,
            indices=self.graph.indices,
            order=self.order,
            up=self.up,
            cursor=ends - self.sizes,
            visited=np.full(self.graph.n, -1),
            entries=entries,
        )
        return np.split(entries, ends[:-1])

    def mask(self) -> np.ndarray:
        """(nodes, nodes), true at [child, parent]."""
        n = self.graph.n
        require(n <= MAX_MASK_NODES, f"a dense mask takes at most {MAX_MASK_NODES:,} nodes; use the parent sets")
        mask = np.zeros((n, n), bool)
        for child, parents in enumerate(self.parents):
            mask[child, parents] = True
        return mask

    def rerooted(self, clique: np.ndarray) -> np.ndarray:
        """An order with no new fill that starts with `clique`, a clique in each component that it meets.

        Read as a tree decomposition, the tree is walked from the bag that holds the clique.
        """
        graph = self.graph
        joins = np.full(graph.n, -1)
        joins[clique] = self.ranks[clique]
        _find_joins(self.order, self.up, self.ranks, joins)
        path = np.flatnonzero(joins == self.ranks)
        # A node of the path is first met in the deepest bag on it whose subtree the node touches.
        met = joins.copy()
        np.maximum.at(met, graph.tails, joins[graph.indices])
        keys = self.ranks.copy()
        keys[path] = -1 - met[path]
        keys[clique] = np.arange(len(clique)) - 2 * graph.n - 1
        return np.argsort(keys, kind="stable")


def eliminate(graph: Graph, order: np.ndarray) -> EliminationTree:
    """The tree and the parent-set sizes, in time nearly linear in the edges, however large the fill."""
    order = np.ascontiguousarray(order, np.int64)
    ranks = ranks_of(order)
    up, shortcut = np.full((2, graph.n), -1)
    _build_tree(graph.indptr, graph.indices, order, ranks, up, shortcut)
    counts, subtree_sizes = _bag_and_subtree_sizes(graph, order, ranks, up, weights=np.ones(graph.n, np.int64))
    # The counts include the node itself.
    return EliminationTree(graph, order=order, ranks=ranks, up=up, sizes=counts - 1, subtree_sizes=subtree_sizes)


def bag_sums(tree: EliminationTree, weights: np.ndarray) -> np.ndarray:
    """The sum of the whole-numbered `weights` over each node and its parents, without listing them."""
    return _bag_and_subtree_sizes(tree.graph, tree.order, tree.ranks, tree.up, weights)[0]


def _bag_and_subtree_sizes(
    graph: Graph, order: np.ndarray, ranks: np.ndarray, up: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    last_first, last_leaf = np.full((2, graph.n), -1)
    counts, first, postorder, cursor = np.zeros((4, graph.n), np.int64)
    _postorder(order, up, first, postorder, cursor, counts)
    counts = counts * weights
    sets = np.arange(graph.n)
    _count_parents(
        graph.indptr, graph.indices, ranks, up, first, postorder, last_first, last_leaf, sets, weights, counts
    )
    return counts, ranks_of(postorder) - first + 1


@kernel
def _build_tree(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    up: np.ndarray,
    shortcut: np.ndarray,
) -> None:
    """Liu's algorithm: `shortcut` leads from a node towards the root of its subtree so far."""
    for position in range(len(order) - 1, -1, -1):
        node = order[position]
        for entry in range(indptr[node], indptr[node + 1]):
            walker = indices[entry]
            while walker >= 0 and ranks[walker] > position:
                above = shortcut[walker]
                shortcut[walker] = node
                if above < 0:
                    up[walker] = node
                walker = above


@kernel
def _postorder(
    order: np.ndarray,
    up: np.ndarray,
    first: np.ndarray,
    postorder: np.ndarray,
    cursor: np.ndarray,
    is_leaf: np.ndarray,
) -> None:
    """`first` gets the place in `postorder` at which each subtree starts."""
    for position in range(len(order) - 1, -1, -1):
        node = order[position]
        cursor[node] += 1
        if up[node] >= 0:
            cursor[up[node]] += cursor[node]
    placed = 0
    for node in order:
        # Until a node is reached here, its cursor holds the size of its subtree.
        subtree = cursor[node]
        if up[node] < 0:
            first[node] = placed
            placed += subtree
        else:
            first[node] = cursor[up[node]]
            cursor[up[node]] += subtree
        cursor[node] = first[node]
        postorder[first[node] + subtree - 1] = node
        is_leaf[node] = subtree == 1


@kernel
def _count_parents(
    indptr: np.ndarray,
    indices: np.ndarray,
    ranks: np.ndarray,
    up: np.ndarray,
    first: np.ndarray,
    postorder: np.ndarray,
    last_first: np.ndarray,
    last_leaf: np.ndarray,
    sets: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Gilbert, Ng and Peyton's column counts.

    The nodes that have a given parent form a subtree. Adding its weight at the leaves, and taking it off where they
    meet and above the top, makes the sum over a node's descendants count that parent once. `counts` comes in as
    the weights of the tree's leaves, `sets` is a union-find forest, and the `last` arrays hold each parent's latest
    leaf.
    """
    for node in postorder:
        for entry in range(indptr[node], indptr[node + 1]):
            parent = indices[entry]
            if ranks[parent] < ranks[node] and first[node] > last_first[parent]:
                last_first[parent] = first[node]
                counts[node] += weights[parent]
                if last_leaf[parent] >= 0:
                    counts[root_of(sets, last_leaf[parent])] -= weights[parent]
                last_leaf[parent] = node
        if up[node] >= 0:
            counts[up[node]] -= weights[node]
            sets[node] = up[node]
    for node in postorder:
        if up[node] >= 0:
            counts[up[node]] += counts[node]


@kernel
def _list_parents(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    up: np.ndarray,
    cursor: np.ndarray,
    visited: np.ndarray,
    entries: np.ndarray,
) -> None:
    """A node is a parent of all on the tree paths from its later neighbours up to itself."""
    for parent in order:
        visited[parent] = len(order)
        for entry in range(indptr[parent], indptr[parent + 1]):
            node = indices[entry]
            while visited[node] != parent and visited[node] != len(order):
                visited[node] = parent
                entries[cursor[node]] = parent
                cursor[node] += 1
                node = up[node]


@kernel
def _find_joins(order: np.ndarray, up: np.ndarray, ranks: np.ndarray, joins: np.ndarray) -> None:
    """Extend the marked nodes to paths to their roots, and give each node the rank at which it joins one."""
    for position in range(len(order) - 1, -1, -1):
        node = order[position]
        if joins[node] >= 0 and up[node] >= 0:
            joins[up[node]] = ranks[up[node]]
    for node in order:
        if joins[node] < 0 and up[node] >= 0:
            joins[node] = joins[up[node]]
