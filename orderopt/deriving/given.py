"""Exact conditioning on any variables, by eliminating their likelihood towards the front of the order."""

from collections.abc import Mapping, Sequence

import numpy as np

from orderopt.models.conditionals import Conditional, TableConditional, surprises
from orderopt.models.patterns import projection
from orderopt.models.words import to_words
from orderopt.support import bits

MAX_WIDTH = 24
_MAX_ENTRIES = 2**25


def conditioned(conditionals: Sequence[Conditional], fixed: Mapping[int, int]) -> list[Conditional] | None:
    """Conditionals whose draws, with the bits of `fixed` held, follow the model given those. None if too wide."""
    scopes = _scopes(conditionals, fixed)
    if scopes is None:
        return None
    result = list(conditionals)
    likelihoods: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
    for position in reversed(range(len(conditionals))):
        node = conditionals[position].node
        if (scope := scopes.get(node)) is None:
            continue
        fields = _fields_over(conditionals[position], scope, fixed)
        if node in fixed:
            likelihood = -surprises(-fields if fixed[node] else fields)
        else:
            log_weights = -surprises(np.concatenate([fields, -fields]))
            for below, table in likelihoods.pop(node):
                log_weights += table[projection(np.append(scope, node), below)]
            up, down = log_weights.reshape(2, -1)
            result[position], likelihood = TableConditional(node, scope, (up - down) / 2), np.logaddexp(up, down)
        if len(scope):
            likelihoods.setdefault(int(scope[-1]), []).append((scope, likelihood))
    return result


def _scopes(conditionals: Sequence[Conditional], fixed: Mapping[int, int]) -> dict[int, np.ndarray] | None:
    """For each variable that the given ones bear on, the free earlier variables that matter, in sampling order."""
    ranks = {conditional.node: rank for rank, conditional in enumerate(conditionals)}
    reached: dict[int, set[int]] = {node: set() for node in fixed}
    scopes, entries = {}, 0
    for conditional in reversed(conditionals):
        if (node := conditional.node) in reached:
            scope = sorted((reached[node] | set(conditional.parents.tolist())) - {node, *fixed}, key=ranks.__getitem__)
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
    free = np.array([parent for parent in parents.tolist() if parent not in fixed], np.int64)
    patterns, places = (
        np.arange(1 << len(free), dtype=np.uint32),
        dict(zip(free.tolist(), range(len(free)), strict=True)),
    )
    words = np.zeros((len(parents), -(-len(patterns) // 64)), np.uint64)
    for row, parent in zip(words, parents.tolist(), strict=True):
        row[:] = ~bits.ZERO * np.uint64(fixed[parent]) if parent in fixed else to_words(patterns >> places[parent] & 1)
    compact = np.zeros(max(conditional.node, parents.max(initial=0)) + 1, np.int64)
    compact[parents] = np.arange(len(parents))
    return conditional.renumbered(compact).fields_at(words)[projection(scope, free)]
