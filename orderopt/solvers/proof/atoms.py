"""Splits a graph at the clique separators that an order shows. The (d, K) of the pieces add up."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import Width
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers.proof.contraction import MAX_MINOR_NODES
from orderopt.solvers.trees.rotation import rotating_tree
from orderopt.support import bits


@dataclass(eq=False)
class Atom:
    nodes: np.ndarray
    """It starts with the clique that it shares with the atoms before it."""
    shared: int
    """The size of that clique."""
    graph: Graph
    lower: Width
    rung: int = 0
    """The size of the greedy minor that is tried next."""

    def tree_in(self, whole: EliminationTree) -> EliminationTree:
        return eliminate(self.graph, np.argsort(whole.ranks[self.nodes]))


def split_into_atoms(tree: EliminationTree) -> Iterator[Atom]:
    """The atoms from the top of the tree down. A graph that is too large for bit sets gives only its components."""
    graph = tree.graph
    if graph.n > MAX_MINOR_NODES:
        own_nodes = _grouped(graph.components, tree.order)
        cliques = [np.zeros(0, np.int64)] * len(own_nodes)
    else:
        parents = rotating_tree(tree).parents
        own_nodes = _grouped(_atom_numbers(tree, parents), tree.order)
        tops = [own[0] for own in own_nodes]
        cliques = [np.flatnonzero(members) for members in bits.unpacked(parents[tops], graph.n)]
    for clique, own in zip(cliques, own_nodes, strict=True):
        nodes = np.concatenate([clique, own])
        yield Atom(nodes, shared=len(clique), graph=graph.subgraph(nodes), lower=Width(len(clique), 1))


def _atom_numbers(tree: EliminationTree, parent_sets: np.ndarray) -> np.ndarray:
    """A node starts an atom where its parents are a clique that separates it from another node."""
    up = tree.up.tolist()
    sizes = tree.sizes.tolist()
    adjacent = as_integers(tree.graph.bit_rows)
    parents = as_integers(parent_sets)
    numbers = tree.ranks.tolist()
    for node in tree.order.tolist():
        above = up[node]
        if above >= 0 and not (sizes[node] <= sizes[above] and _is_clique(parents[node], adjacent)):
            numbers[node] = numbers[above]
    return np.array(numbers)


def heavy_clique(graph: Graph, cardinalities: np.ndarray) -> np.ndarray:
    """The heaviest of the cliques that grow greedily from each node. Of equals, the best connected node joins.

    Ties go to the heavier neighbourhood, since a search that begins there has fewer blocks left.
    """
    adjacent, logs, cliques = graph.matrix.toarray().astype(bool), np.log(cardinalities), []
    loads = adjacent @ logs
    for start in range(graph.n):
        clique, candidates = [start], np.flatnonzero(adjacent[start])
        while len(candidates):
            degrees = adjacent[np.ix_(candidates, candidates)].sum(axis=0)
            clique.append(int(candidates[np.lexsort((loads[candidates], degrees, logs[candidates]))[-1]]))
            candidates = candidates[adjacent[clique[-1], candidates]]
        cliques.append(clique)
    return np.array(max(cliques, key=lambda clique: (round(logs[clique].sum(), 9), loads[clique].sum())))


def as_integers(sets: np.ndarray) -> list[int]:
    return [int.from_bytes(bytes(row), "little") for row in sets]


def _is_clique(nodes: int, adjacent: list[int]) -> bool:
    while nodes:
        last = nodes.bit_length() - 1
        nodes ^= 1 << last
        if nodes & ~adjacent[last]:
            return False
    return True


def _grouped(numbers: np.ndarray, order: np.ndarray) -> list[np.ndarray]:
    """The nodes of each number, in sampling order."""
    nodes = order[np.argsort(numbers[order], kind="stable")]
    return np.split(nodes, np.flatnonzero(np.diff(numbers[nodes])) + 1)
