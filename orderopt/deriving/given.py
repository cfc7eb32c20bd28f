"""Exact conditioning on any variables, by eliminating their likelihood towards the front of the order."""

from collections.abc import Mapping, Sequence

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.ordering.elimination import ranks_of
from orderopt.core.patterns import projection
from orderopt.core.softplus import surprises
from orderopt.core.words import constant_word, to_words
from orderopt.deriving.buckets import TableBuckets, spin_table, sum_out_spin
from orderopt.deriving.exact import bag_surprises

MAX_WIDTH = 24
"""A stated limit, that of exact tables."""
_MAX_ENTRIES = 2**25
"""A stated limit: 256 MB of tables beside the model's own."""


def conditioned(conditionals: Sequence[Conditional], fixed: Mapping[int, int]) -> list[Conditional] | None:
    """Conditionals whose draws, with the bits of `fixed` held, follow the model given those. None if too wide."""
    ranks = ranks_of(np.array([conditional.node for conditional in conditionals])).tolist()
    scopes = _scopes(conditionals, fixed, ranks)
    if scopes is None:
        return None
    result = list(conditionals)
    buckets = TableBuckets(ranks, cardinalities=[2] * len(ranks))
    for node, scope in scopes.items():
        fields = _fields_over(conditionals[ranks[node]], scope, fixed)
        if node in fixed:
            log_likelihoods = -surprises(-fields if fixed[node] else fields)
            buckets.add(spin_table(scope.tolist(), log_likelihoods))
        else:
            buckets.add(spin_table([*scope.tolist(), node], -bag_surprises(fields)))
            result[ranks[node]] = sum_out_spin(buckets, node, scope)
    return result


def _scopes(
    conditionals: Sequence[Conditional], fixed: Mapping[int, int], ranks: Sequence[int]
) -> dict[int, np.ndarray] | None:
    """For each variable that the given ones bear on, the latest first: the free earlier variables that matter."""
    reached: dict[int, set[int]] = {node: set() for node in fixed}
    scopes = {}
    entries = 0
    for conditional in reversed(conditionals):
        node = conditional.node
        if node not in reached:
            continue
        free = reached[node].union(conditional.parents.tolist()) - {node, *fixed}
        scope = sorted(free, key=ranks.__getitem__)
        entries += 1 << len(scope)
        if len(scope) > MAX_WIDTH or entries > _MAX_ENTRIES:
            return None
        scopes[node] = np.array(scope, np.int64)
        if scope:
            reached.setdefault(scope[-1], set()).update(scope)
    return scopes


def _fields_over(conditional: Conditional, scope: np.ndarray, fixed: Mapping[int, int]) -> np.ndarray:
    """h for each pattern of `scope`."""
    parents = conditional.parents
    free = [parent for parent in parents.tolist() if parent not in fixed]
    # Each pattern of the free parents is one draw, of a model that has only the parents.
    patterns = np.arange(1 << len(free), dtype=np.uint32)
    words = np.zeros((len(parents), -(-len(patterns) // 64)), np.uint64)
    for row, parent in enumerate(parents.tolist()):
        if parent in fixed:
            words[row] = constant_word(fixed[parent])
        else:
            words[row] = to_words((patterns >> free.index(parent)) & 1)
    rows = np.zeros(max(conditional.node, parents.max(initial=0)) + 1, np.int64)
    rows[parents] = np.arange(len(parents))
    fields = conditional.renumbered(rows).fields_at(words)
    return fields[projection(scope, np.array(free, np.int64))]
