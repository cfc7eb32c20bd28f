"""One pass of projected elimination, from the last variable to the first."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from orderopt.deriving.projection.messages import fit_message
from orderopt.deriving.projection.states import States
from orderopt.deriving.projection.terms import NO_TERMS, Buckets, Terms
from orderopt.models.conditionals import TermConditional
from orderopt.models.words import Polynomial
from orderopt.ordering.elimination import EliminationTree, path_sums
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

_BATCH = 16
_FEWEST_TERMS = 8
_NEARLY_DONE = 0.1


class Size(NamedTuple):
    max_terms: int
    """In one message."""
    least_gain: float
    """What a term must take off the mean square of its message's misfit."""


@dataclass(frozen=True, eq=False)
class Build:
    """A model over ranks: variable i is `tree.order[i]`."""

    tree: EliminationTree
    conditionals: list[TermConditional]
    fitted: list[Terms]
    size: Size
    misfit: float
    """The sum of the messages' mean squares. Half of it is roughly the KL divergence."""
    seconds: np.ndarray
    """What each batch of variables took."""

    @cached_property
    def messages(self) -> list[Polynomial]:
        return [terms.polynomial() for terms in self.fitted]


def _batches(tree: EliminationTree) -> list[list[int]]:
    """Ranks whose messages do not depend on each other, children first."""
    depths = path_sums(tree.up, np.ones(len(tree.up), np.int64))[tree.order]
    ranks = np.argsort(-depths, kind="stable")
    levels = np.split(ranks, np.flatnonzero(np.diff(depths[ranks])) + 1)
    return [level[start : start + _BATCH].tolist() for level in levels for start in range(0, len(level), _BATCH)]


def project(
    exponent: Polynomial, tree: EliminationTree, states: States, size: Size, last: Build | None, budget: Budget
) -> Build | None:
    """The model of exp(`exponent`) in the tree's order, starting from the terms of the `last` one.

    A pass that falls behind its deadline goes on with shorter messages. When the time is up it returns None, unless
    it is nearly done, or is the first: that must give a model, and leaves out the remaining messages.
    """
    n, batches = len(tree.order), _batches(tree)
    buckets, fitted, misfit = Buckets(n, exponent.renumbered(tree.ranks)), [NO_TERMS] * n, 0.0
    conditionals: dict[int, TermConditional] = {}
    expected = last.seconds if last else np.array([len(batch) for batch in batches], float)
    seconds, allowed, max_terms = np.zeros(len(batches)), budget.seconds_left(), size.max_terms
    shares = np.cumsum(expected) / expected.sum()

    def eliminate(rank: int) -> tuple[Terms, float]:
        field = buckets.pop(rank)
        conditionals[rank] = TermConditional(rank, field.members, field.coefficients).compacted()
        return fit_message(field, last.fitted[rank] if last else NO_TERMS, states, max_terms, size.least_gain)

    for step, batch in enumerate(batches):
        started, left = clock(), budget.seconds_left()
        to_do = 1 - shares[step - 1] if step else 1.0
        if last and not left and (to_do > _NEARLY_DONE or budget.stop.is_set()):
            return None
        if left < math.inf:
            lead = left / max(allowed * to_do, 1e-9)
            max_terms = max(min(_FEWEST_TERMS, size.max_terms), int(size.max_terms * min(1.0, lead)))
            if not left:
                max_terms = min(size.max_terms, last.size.max_terms) // 2 if last else 0
        budget.report(f"fitting messages of up to {size.max_terms} terms: {len(conditionals):,} of {n:,}")
        for rank, (message, error) in zip(batch, budget.map(eliminate, batch), strict=True):
            fitted[rank], misfit = message, misfit + error
            buckets.put(message)
        seconds[step] = clock() - started + 1e-9
    return Build(tree, [conditionals[rank] for rank in range(n)], fitted, size, misfit, seconds)
