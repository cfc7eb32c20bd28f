"""The tables of an order: one for each maximal clique of the filled graph, with an entry for each joint value.

A node's bag is the node and its parents. `cardinalities` holds each node's number of values.
"""

import math
from collections import Counter

import numpy as np

from orderopt.ordering.elimination import MAX_PARENT_ENTRIES, EliminationTree, bag_sums

LOG_UNIT = 2**36
"""Logarithms are whole multiples of its inverse, so that sums do not drift. A million of the largest fit in 63 bits."""
_PACKED_BITS = 62
_MOST_PASSES = 8
"""With more, multiplying out the listed parent sets is the quicker way. Not tuned."""


def is_maximal(tree: EliminationTree) -> np.ndarray:
    """Whether each node's bag is a maximal clique. It lies inside a child's that has one parent more."""
    maximal = np.ones(tree.graph.n, bool)
    maximal[tree.up[(tree.up >= 0) & (tree.sizes > tree.sizes[tree.up])]] = False
    return maximal


def whole_logs(cardinalities: np.ndarray) -> np.ndarray:
    """The natural logarithms, times `LOG_UNIT`."""
    return np.rint(np.log(cardinalities) * LOG_UNIT).astype(np.int64)


def log_bag_sizes(tree: EliminationTree, cardinalities: np.ndarray) -> np.ndarray:
    """The natural logarithm of the number of joint values of each node's bag."""
    return bag_sums(tree, whole_logs(cardinalities)) / LOG_UNIT


def table_size(tree: EliminationTree, cardinalities: np.ndarray) -> int:
    """The entries of all the tables, exactly, however many they are."""
    return sum(entries * count for entries, count in table_counts(tree, cardinalities).items())


def largest_table(tree: EliminationTree, cardinalities: np.ndarray) -> int:
    return max(table_counts(tree, cardinalities))


def table_counts(tree: EliminationTree, cardinalities: np.ndarray) -> Counter[int]:
    """How many tables have each number of entries. The time is nearly linear in the edges, however large the fill."""
    cliques = np.flatnonzero(is_maximal(tree))
    kinds, kind_of_node = np.unique(cardinalities, return_inverse=True)
    # One pass counts a bag's nodes of several cardinalities, each in its own field of a word.
    field_bits = (int(tree.sizes.max(initial=0)) + 1).bit_length()
    fields = _PACKED_BITS // field_bits
    passes = math.ceil(len(kinds) / fields)
    if passes > _MOST_PASSES and tree.sizes.sum() <= MAX_PARENT_ENTRIES:
        bags = (np.append(tree.parents[node], node) for node in cliques)
        return Counter(math.prod(cardinalities[bag].tolist()) for bag in bags)

    word, field = np.divmod(kind_of_node, fields)
    # Cliques fall into groups that hold the same cardinalities, so that each long product is formed once.
    group, entries = np.zeros(len(cliques), np.int64), np.ones(1, object)
    for number in range(passes):
        packed = bag_sums(tree, (word == number).astype(np.int64) << field * field_bits)[cliques]
        distinct, place = np.unique(packed, return_inverse=True)
        bases = kinds[number * fields : (number + 1) * fields]
        exponents = (distinct[:, None] >> np.arange(len(bases)) * field_bits) % (1 << field_bits)
        products = (bases.astype(object) ** exponents.astype(object)).prod(axis=1)
        pairs, group = np.unique(group * len(distinct) + place, return_inverse=True)
        entries = entries[pairs // len(distinct)] * products[pairs % len(distinct)]
    counts: Counter[int] = Counter()
    for size, count in zip(entries.tolist(), np.bincount(group).tolist(), strict=False):
        counts[size] += count
    return counts
