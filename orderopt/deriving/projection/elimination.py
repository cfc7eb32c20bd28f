"""One pass of projected elimination, from the last variable to the first."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from orderopt.deriving.cutoff import Cutoff, OutOfTimeError
from orderopt.deriving.projection.messages import Size, fit_message
from orderopt.deriving.projection.states import States
from orderopt.deriving.projection.terms import NO_TERMS, Buckets, Terms
from orderopt.models.conditionals import TermConditional
from orderopt.models.weighted import WeightedSampler
from orderopt.models.words import Polynomial
from orderopt.ordering.elimination import EliminationTree, path_sums
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

TICK = 1e-9
"""Added to a measured time that is divided by."""
_BATCH = 16
"""Variables that the threads share between two looks at the clock. Not tuned."""
_FEWEST_TERMS = 8
"""A pass that is behind shortens its messages no further. Not tuned."""
_NEARLY_DONE = 0.1
"""With this share left, finishing late is worth more than the time that it takes. Not tuned."""


@dataclass(frozen=True, eq=False)
class Build:
    """Its lists are in sampling order."""

    tree: EliminationTree
    conditionals: list[TermConditional]
    messages: list[Polynomial]
    fitted: list[Terms]
    """The messages over ranks, which the next pass starts from."""
    size: Size
    misfit: float
    """The sum of the messages' mean squares. Half of it is roughly the KL divergence."""
    seconds: np.ndarray
    """What each batch of variables took."""

    def sampler(self, cutoff: Cutoff) -> WeightedSampler:
        return WeightedSampler(self.conditionals, self.messages, checkpoint=cutoff.check)


class _Eliminated(NamedTuple):
    conditional: TermConditional
    message: Polynomial
    fitted: Terms
    misfit: float


def project(
    exponent: Polynomial,
    tree: EliminationTree,
    states: States,
    *,
    size: Size,
    last: Build | None,
    budget: Budget,
    cutoff: Cutoff,
) -> Build:
    """The model of exp(`exponent`) in the tree's order, starting from the terms of the `last` one.

    A pass that falls behind its deadline goes on with shorter messages. When the time is up it raises
    `OutOfTimeError`, unless it is nearly done, or is the first: that leaves out the remaining messages.
    """
    n = len(tree.order)
    batches = _batches(tree)
    cutoff.check()
    buckets = Buckets(n, exponent.renumbered(tree.ranks))
    expected = last.seconds if last else np.array([len(batch) for batch in batches], float)
    shares_to_do = np.cumsum(expected[::-1])[::-1] / expected.sum()
    seconds_at_start = budget.seconds_left()
    seconds = np.zeros(len(batches))
    done: dict[int, _Eliminated] = {}
    current = size

    def eliminate(rank: int) -> _Eliminated:
        cutoff.check()
        field = buckets.pop(rank)
        fitted, misfit = fit_message(field, last.fitted[rank] if last else NO_TERMS, states, current, cutoff)
        terms = field.polynomial().renumbered(tree.order)
        conditional = TermConditional(int(tree.order[rank]), terms.members, terms.coefficients).compacted()
        return _Eliminated(conditional, fitted.polynomial().renumbered(tree.order).trimmed(), fitted, misfit)

    for step, batch in enumerate(batches):
        started = clock()
        left = budget.seconds_left()
        if not left:
            if last and (shares_to_do[step] > _NEARLY_DONE or budget.stop.is_set()):
                raise OutOfTimeError
            current = size._replace(max_terms=min(size.max_terms, last.size.max_terms) // 2 if last else 0)
        elif left < math.inf:
            current = _shortened(size, lead=left / (seconds_at_start * shares_to_do[step]))
        budget.report(f"fitting messages of up to {size.max_terms} terms: {len(done):,} of {n:,}")
        for rank, eliminated in zip(batch, budget.map(eliminate, batch), strict=True):
            done[rank] = eliminated
            buckets.put(eliminated.fitted)
        seconds[step] = clock() - started + TICK
    return Build(
        tree,
        conditionals=[done[rank].conditional for rank in range(n)],
        messages=[done[rank].message for rank in range(n)],
        fitted=[done[rank].fitted for rank in range(n)],
        size=size,
        misfit=sum(eliminated.misfit for eliminated in done.values()),
        seconds=seconds,
    )


def _batches(tree: EliminationTree) -> list[list[int]]:
    """Ranks whose messages do not depend on each other, children first."""
    depths = path_sums(tree.up, np.ones(len(tree.up), np.int64))[tree.order]
    ranks = np.argsort(-depths, kind="stable")
    level_starts = (np.flatnonzero(np.diff(depths[ranks])) + 1).tolist()
    listed = ranks.tolist()
    return [
        listed[start : min(start + _BATCH, end)]
        for first, end in pairwise([0, *level_starts, len(listed)])
        for start in range(first, end, _BATCH)
    ]


def _shortened(size: Size, lead: float) -> Size:
    """`lead` is the time that is left, over the time that was planned for the rest of the pass."""
    fewest = min(_FEWEST_TERMS, size.max_terms)
    return size._replace(max_terms=max(fewest, int(size.max_terms * min(1.0, lead))))
