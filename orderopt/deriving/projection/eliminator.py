"""Sums out one spin at a time. Penalty models extend this."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import Conditional, TermConditional
from orderopt.core.ordering.elimination import EliminationTree, path_sums
from orderopt.core.words import Polynomial
from orderopt.deriving.projection.states import States
from orderopt.deriving.projection.terms import Buckets, Terms

_BATCH = 16
"""Variables that the threads share between two looks at the clock. Not tuned."""

Fit = Callable[[Terms, np.ndarray | None], tuple[Terms, float]]
"""`fit_message`, of a field and a target."""


class Eliminated(NamedTuple):
    conditional: Conditional
    message: Polynomial
    fitted: Terms
    """Over ranks. The next pass starts from them."""
    handed_on: Terms
    """To the buckets of the earlier spins."""
    misfit: float


class Eliminator:
    def __init__(self, exponent: Polynomial, tree: EliminationTree, states: States) -> None:
        self.tree = tree
        self.states = states
        self.buckets = Buckets(len(tree.order), exponent.renumbered(tree.ranks))

    def batches(self) -> list[list[int]]:
        """Ranks whose messages do not depend on each other, children first."""
        tree = self.tree
        depths = path_sums(tree.up, np.ones(len(tree.up), np.int64))[tree.order]
        ranks = np.argsort(-depths, kind="stable")
        level_starts = (np.flatnonzero(np.diff(depths[ranks])) + 1).tolist()
        listed = ranks.tolist()
        return [
            listed[start : min(start + _BATCH, end)]
            for first, end in pairwise([0, *level_starts, len(listed)])
            for start in range(first, end, _BATCH)
        ]

    def eliminate(self, rank: int, fit: Fit) -> Eliminated:
        field = self.buckets.pop(rank)
        fitted, misfit = fit(field, None)
        terms = field.polynomial().renumbered(self.tree.order)
        conditional = TermConditional(int(self.tree.order[rank]), terms.members, terms.coefficients).compacted()
        return Eliminated(conditional, self.by_node(fitted), fitted, handed_on=fitted, misfit=misfit)

    def by_node(self, terms: Terms) -> Polynomial:
        return terms.polynomial().renumbered(self.tree.order).trimmed()
