"""One pass of projected elimination, from the last variable to the first."""

import math
from dataclasses import dataclass

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.words import Polynomial
from orderopt.deriving.candidates import TICK
from orderopt.deriving.projection.eliminator import Eliminated, Eliminator
from orderopt.deriving.projection.messages import Size, fit_message
from orderopt.deriving.projection.terms import NO_TERMS, Terms
from orderopt.deriving.projection.tuning import PROJECTION
from orderopt.support.budget import Budget, OutOfTimeError, in_tenths
from orderopt.support.compiling import clock


@dataclass(frozen=True, eq=False)
class Build:
    """Its lists are in sampling order."""

    conditionals: list[Conditional]
    messages: list[Polynomial]
    fitted: list[Terms]
    """The messages over ranks, which the next pass starts from."""
    size: Size
    misfit: float
    """The sum of the messages' mean squares. Half of it is roughly the KL divergence."""
    seconds: np.ndarray
    """What each batch of variables took."""


def project(eliminator: Eliminator, *, size: Size, last: Build | None, budget: Budget) -> Build:
    """The model in the eliminator's order, starting from the terms of the `last` one.

    A pass that falls behind its deadline goes on with shorter messages. When the time is up it raises
    `OutOfTimeError`, unless it is nearly done, or is the first: that leaves out the remaining messages.
    """
    n = len(eliminator.tree.order)
    batches = eliminator.batches()
    budget.checkpoint()
    expected = last.seconds if last else np.array([len(batch) for batch in batches], float)
    shares_to_do = np.cumsum(expected[::-1])[::-1] / expected.sum()
    seconds_at_start = budget.seconds_left()
    seconds = np.zeros(len(batches))
    done: dict[int, Eliminated] = {}
    current = size

    def eliminate(rank: int) -> Eliminated:
        def fit(field: Terms, target: np.ndarray | None) -> tuple[Terms, float]:
            earlier = last.fitted[rank] if last else NO_TERMS
            return fit_message(field, earlier, eliminator.states, current, budget, target)

        budget.checkpoint()
        return eliminator.eliminate(rank, fit)

    for step, batch in enumerate(batches):
        started = clock()
        left = budget.seconds_left()
        if not left:
            if last and (shares_to_do[step] > PROJECTION.nearly_done or budget.stop.is_set()):
                raise OutOfTimeError
            current = size._replace(max_terms=min(size.max_terms, last.size.max_terms) // 2 if last else 0)
        elif left < math.inf:
            current = _shortened(size, lead=left / (seconds_at_start * shares_to_do[step]))
        budget.report(f"fitting messages of up to {size.max_terms} terms: {in_tenths(len(done), n)}")
        for rank, eliminated in zip(batch, budget.map(eliminate, batch), strict=True):
            done[rank] = eliminated
            eliminator.buckets.put(eliminated.handed_on)
        seconds[step] = clock() - started + TICK
    return Build(
        conditionals=[done[rank].conditional for rank in range(n)],
        messages=[done[rank].message for rank in range(n)],
        fitted=[done[rank].fitted for rank in range(n)],
        size=size,
        misfit=sum(eliminated.misfit for eliminated in done.values()),
        seconds=seconds,
    )


def _shortened(size: Size, lead: float) -> Size:
    """`lead` is the time that is left, over the time that was planned for the rest of the pass."""
    fewest = min(PROJECTION.fewest_terms, size.max_terms)
    return size._replace(max_terms=max(fewest, int(size.max_terms * min(1.0, lead))))
