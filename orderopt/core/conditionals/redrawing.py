"""Gibbs sampling of the gaps in rows, from softmax conditionals. States are (variables, rows) codes with no gap."""

import math
from collections.abc import Sequence

import numpy as np

from orderopt.core.conditionals.softmax import Layout, SoftmaxConditional, add_split
from orderopt.support.compiling import float_kernel


class Redrawing:
    def __init__(self, conditionals: Sequence[SoftmaxConditional]) -> None:
        """They are in sampling order."""
        self._conditionals = {conditional.node: conditional for conditional in conditionals}
        self._children: dict[int, list[tuple[SoftmaxConditional, int]]] = {node: [] for node in self._conditionals}
        for child in conditionals:
            for place, parent in enumerate(child.parents.tolist()):
                self._children[parent].append((child, place))

    def log_weights(self, node: int, codes: np.ndarray) -> np.ndarray:
        """(values, rows) logits of one variable, given all the others."""
        total = np.ascontiguousarray(self._conditionals[node].log_weights_at(codes).T)
        for child, place in self._children[node]:
            layout = child.layout
            is_reader = (layout.variables == place) | (layout.stems[..., 0] == place).any(axis=1)
            states = np.ascontiguousarray(codes[child.parents].T, np.int32)
            splits = np.flatnonzero(is_reader), np.flatnonzero(~is_reader)
            scratch = np.empty((2, child.cardinality))
            _add_likelihoods(layout, place, *splits, states, codes[child.node].astype(np.int32), scratch, total)
        return total.T

    def redraw(self, node: int, codes: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Draw one variable anew in the rows with these indices, in place."""
        log_weights = self.log_weights(node, codes[:, rows])
        codes[node, rows] = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=0)


@float_kernel
def _add_likelihoods(
    layout: Layout,
    parent: int,
    readers: np.ndarray,
    others: np.ndarray,
    states: np.ndarray,
    outcomes: np.ndarray,
    scratch: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add a child's log-probability under each value of one parent. Only the splits in `readers` read that parent."""
    shared, logits = scratch[0], scratch[1]
    for row in range(len(states)):
        state = states[row]
        for value in range(len(shared)):
            shared[value] = layout.weights[0, value]
        for split in others:
            add_split(layout, split, state, shared)
        for code in range(total.shape[1]):
            state[parent] = code
            for value in range(len(shared)):
                logits[value] = shared[value]
            for split in readers:
                add_split(layout, split, state, logits)
            top = logits[0]
            for logit in logits:
                top = max(top, logit)
            weight = 0.0
            for logit in logits:
                weight += math.exp(logit - top)
            total[row, code] += logits[outcomes[row]] - top - math.log(weight)
