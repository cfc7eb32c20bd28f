"""What the block search asks about one set of nodes, given the components of the graph without it.

Every helper takes `parts`, the components, their `borders`, and their `count`, as `bits.split` leaves them.
"""

import numpy as np

from orderopt.support import bits
from orderopt.support.compiling import helper


@helper
def is_larger(left: np.ndarray, right: np.ndarray) -> bool:
    """A total order on sets, by size first."""
    difference = 0
    wins_tie = False
    for word in range(len(left)):
        difference += bits.popcount(left[word]) - bits.popcount(right[word])
        if left[word] != right[word]:
            wins_tie = left[word] > right[word]
    return difference > 0 or (difference == 0 and wins_tie)


@helper
def full_components(parts: np.ndarray, borders: np.ndarray, count: int, size: int) -> tuple[int, int]:
    """How many components touch all of the `size` nodes that were removed, and the largest of them."""
    full = largest = 0
    for part in range(count):
        if bits.size_of(borders[part]) == size:
            if not full or is_larger(parts[part], parts[largest]):
                largest = part
            full += 1
    return full, largest


@helper
def find_crib(
    clique: np.ndarray, parts: np.ndarray, borders: np.ndarray, count: int, border: np.ndarray, crib: np.ndarray
) -> None:
    """The block across `border` that holds the rest of the clique."""
    for word in range(len(crib)):
        crib[word] = clique[word] & ~border[word]
    for part in range(count):
        if not bits.is_subset(borders[part], border):
            bits.unite(crib, parts[part])


@helper
def find_outlet(
    clique: np.ndarray, parts: np.ndarray, borders: np.ndarray, count: int, outlet: np.ndarray, scratch: np.ndarray
) -> None:
    """The outlet is the largest separator of a component that is not inner. Such separators are nested."""
    bits.clear(outlet)
    largest = 0
    for part in range(1, count):
        if is_larger(parts[part], parts[largest]):
            largest = part
    for part in range(count):
        border = borders[part]
        # Another component can outweigh its crib only if the largest lies outside that crib.
        if bits.is_subset(borders[largest], border) and not bits.is_subset(border, outlet):
            find_crib(clique, parts, borders, count, border, scratch)
            if is_larger(parts[part], scratch):
                bits.assign(outlet, border)


@helper
def is_cliquish(adjacency: np.ndarray, nodes: np.ndarray, borders: np.ndarray, count: int, listed: np.ndarray) -> bool:
    """Whether every two of `nodes` are adjacent or border one component."""
    for index in range(bits.list_members(nodes, listed)):
        node = listed[index]
        apart = 0
        for word in range(len(nodes)):
            cover = adjacency[node, word]
            for part in range(count):
                if bits.has(borders[part], node):
                    cover |= borders[part, word]
            if word == node >> 6:
                cover |= bits.ONE << np.uint64(node & 63)
            apart += bits.popcount(nodes[word] & ~cover)
        if apart:
            return False
    return True
