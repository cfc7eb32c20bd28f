"""The tables of an order: one for each maximal clique of the filled graph, with an entry for each joint value.

A node's bag is the node and its parents. `cardinalities` holds each node's number of values.
"""

import math

import numpy as np

from orderopt.core.ordering.elimination import MAX_PARENT_ENTRIES, EliminationTree, bag_sums

LOG_UNIT = 2**36
"""Logarithms are whole multiples of its inverse, so that sums do not drift. A million of the largest fit in 63 bits."""
LOG_ROUNDING = 1e-4
"""Derived: more than the error of such a sum over a million nodes."""
_PACKED_BITS = 62
_MOST_PASSES = 8
"""With more, multiplying out the listed parent sets is the quicker way. Not tuned."""
_PLAINLY_SUMMED = 128
"""Products that are formed one by one. Not tuned: it trades calls against the length of the numbers."""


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
    if cardinalities.min() == cardinalities.max():
        return (tree.sizes + 1) * math.log(cardinalities[0])
    return bag_sums(tree, whole_logs(cardinalities)) / LOG_UNIT


def log_tables(tree: EliminationTree, cardinalities: np.ndarray) -> np.ndarray:
    """The same, but −∞ where the bag has no table of its own."""
    return np.where(is_maximal(tree), log_bag_sizes(tree, cardinalities), -np.inf)


def log_table_size(tree: EliminationTree, cardinalities: np.ndarray) -> float:
    """The natural logarithm, which is quick however long the number itself would be."""
    logs = log_tables(tree, cardinalities)
    return float(logs.max() + np.log(np.exp(logs - logs.max()).sum()))


def table_size(tree: EliminationTree, cardinalities: np.ndarray, nodes: np.ndarray | None = None) -> int:
    """The entries of all the tables, or of those at `nodes`. It is exact, and does not list the parent sets."""
    maximal = is_maximal(tree)
    return _entries(tree, cardinalities, np.flatnonzero(maximal) if nodes is None else nodes[maximal[nodes]])


def largest_table(tree: EliminationTree, cardinalities: np.ndarray) -> int:
    logs = log_tables(tree, cardinalities)
    near = np.flatnonzero(logs >= logs.max() - LOG_ROUNDING)
    if _is_better_listed(tree, cardinalities):
        return max(_listed_entries(tree, cardinalities, near))
    bases, exponents, _ = _factorised(tree, cardinalities, near)
    return max(_products(bases, exponents))


def _entries(tree: EliminationTree, cardinalities: np.ndarray, nodes: np.ndarray) -> int:
    """Of the bags of `nodes` together."""
    if not len(nodes):
        return 0
    if _is_better_listed(tree, cardinalities):
        return sum(_listed_entries(tree, cardinalities, nodes))
    bases, exponents, counts = _factorised(tree, cardinalities, nodes)
    by_size = np.argsort(exponents @ np.log(bases))
    return _sum_of_products(bases, exponents[by_size], counts[by_size])


def _field_bits(tree: EliminationTree) -> int:
    """Enough to count the nodes of any bag."""
    return (int(tree.sizes.max()) + 1).bit_length()


def _is_better_listed(tree: EliminationTree, cardinalities: np.ndarray) -> bool:
    most_kinds = _MOST_PASSES * (_PACKED_BITS // _field_bits(tree))
    has_many = cardinalities.max() > most_kinds and len(np.unique(cardinalities)) > most_kinds
    return bool(has_many and tree.sizes.sum() <= MAX_PARENT_ENTRIES)


def _listed_entries(tree: EliminationTree, cardinalities: np.ndarray, nodes: np.ndarray) -> list[int]:
    parents = tree.parents
    return [math.prod(cardinalities[parents[node]].tolist(), start=int(cardinalities[node])) for node in nodes]


def _factorised(
    tree: EliminationTree, cardinalities: np.ndarray, nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct cardinalities; (kinds of bag, cardinalities) how many of each a bag holds; the bags of each kind."""
    bases = np.unique(cardinalities)
    # One pass counts a bag's nodes of several cardinalities, each in its own field of a word.
    field_bits = _field_bits(tree)
    words, fields = np.divmod(np.arange(len(bases)), _PACKED_BITS // field_bits)
    base_of_node = np.searchsorted(bases, cardinalities)
    ones = 1 << fields * field_bits
    packed = np.array([bag_sums(tree, (ones * (words == word))[base_of_node])[nodes] for word in range(words[-1] + 1)])
    packed = packed[:, np.lexsort(packed)]
    firsts = np.flatnonzero(np.diff(packed, prepend=-1).any(axis=0))
    exponents = packed[:, firsts][words].T // ones % (1 << field_bits)
    return bases, exponents, np.diff(firsts, append=len(nodes))


def _products(bases: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    return (bases.astype(object) ** exponents.astype(object)).prod(axis=-1)


def _sum_of_products(bases: np.ndarray, exponents: np.ndarray, counts: np.ndarray) -> int:
    """Rows that are close in size share most of their factors, and taking those out keeps the numbers short."""
    shared = exponents.min(axis=0)
    rest, half = exponents - shared, len(counts) // 2
    if len(counts) <= _PLAINLY_SUMMED:
        total = (_products(bases, rest) * counts.astype(object)).sum()
    else:
        total = sum(_sum_of_products(bases, rest[part], counts[part]) for part in (slice(half), slice(half, None)))
    return int(_products(bases, shared) * total)
