"""Strips the needless fill from an order. No objective is worse for it, and bags become comparable."""

import numpy as np

from orderopt.core.graph import Graph
from orderopt.support import bits
from orderopt.support.compiling import kernel


def minimal_triangulation(graph: Graph, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sampling order whose fill is a minimal subset of that of `order`, and its maximal cliques."""
    n = graph.n
    filled = graph.bit_rows.copy()
    listed = np.zeros(n, np.int64)
    _saturate_separators(
        filled=filled,
        order=order,
        star=bits.empty_set(n),
        parts=bits.empty_sets(n + 1, n),
        borders=bits.empty_sets(n + 1, n),
        listed=listed,
    )
    result = np.zeros(n, np.int64)
    bags = bits.empty_sets(n, n)
    count = _maximum_cardinality_search(
        filled=filled, placed=bits.empty_set(n), counts=np.zeros(n, np.int64), listed=listed, order=result, bags=bags
    )
    return result, bags[:count].copy()


@kernel
def _saturate_separators(
    filled: np.ndarray,
    order: np.ndarray,
    star: np.ndarray,
    parts: np.ndarray,
    borders: np.ndarray,
    listed: np.ndarray,
) -> None:
    """Berry's LB-Triang: in elimination order, make a clique of each minimal separator around a node."""
    for position in range(len(order) - 1, -1, -1):
        node = order[position]
        bits.assign(star, filled[node])
        degree = bits.list_members(star, listed)
        simplicial = True
        for index in range(degree):
            simplicial = simplicial and bits.overlap(star, filled[listed[index]]) == degree - 1
        if simplicial:
            continue
        bits.add(star, node)
        for part in range(bits.split(filled, star, parts, borders)):
            for index in range(bits.list_members(borders[part], listed)):
                bits.unite(filled[listed[index]], borders[part])
                bits.discard(filled[listed[index]], listed[index])


@kernel
def _maximum_cardinality_search(
    filled: np.ndarray,
    placed: np.ndarray,
    counts: np.ndarray,
    listed: np.ndarray,
    order: np.ndarray,
    bags: np.ndarray,
) -> int:
    """Order a chordal graph without fill. A clique is maximal when the next one does not extend it."""
    bag, previous = -1, len(order)
    for position in range(len(order)):
        node, most = 0, -1
        for candidate in range(len(order)):
            if counts[candidate] > most:
                node, most = candidate, counts[candidate]
        order[position] = node
        bag += most <= previous
        previous = most
        for word in range(len(placed)):
            bags[bag, word] = filled[node, word] & placed[word]
        bits.add(bags[bag], node)
        bits.add(placed, node)
        counts[node] = -2 * len(order)  # So low that its neighbours cannot bring it back.
        for index in range(bits.list_members(filled[node], listed)):
            counts[listed[index]] += 1
    return bag + 1


def order_of_bags(bags: np.ndarray, n: int) -> np.ndarray:
    """The nodes by first appearance in bags that list a tree decomposition from the top down."""
    holds = bits.unpacked(bags, n)
    return np.argsort(holds.argmax(axis=0), kind="stable")
