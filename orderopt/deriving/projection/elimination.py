"""One pass of projected elimination, from the last variable to the first."""

from dataclasses import dataclass

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.words import Polynomial
from orderopt.deriving.projection.eliminator import Eliminated, Eliminator
from orderopt.deriving.projection.messages import Size, fit_message
from orderopt.deriving.projection.terms import NO_TERMS, Terms
from orderopt.deriving.projection.tuning import PROJECTION
from orderopt.support.budget import Budget, OutOfTimeError, in_tenths


@dataclass(frozen=True, eq=False)
class Build:
    """Its lists are in sampling order."""

    conditionals: list[Conditional]
    messages: list[Polynomial]
    fitted: list[Terms]
    """The messages over ranks, which the next pass starts from."""
    misfit: float
    """The sum of the messages' mean squares. Half of it is roughly the KL divergence."""


def project(eliminator: Eliminator, *, size: Size, last: Build | None, budget: Budget) -> Build:
    """The model in the eliminator's order, starting from the terms of the `last` one.

    A first pass must end, so it shortens its messages if it falls behind its deadline, and leaves them out when the
    time is up. A later one then raises `OutOfTimeError`.
    """
    n = len(eliminator.tree.order)
    seconds_at_start = budget.seconds_left()
    done: dict[int, Eliminated] = {}
    current = size

    def eliminate(rank: int) -> Eliminated:
        def fit(field: Terms, target: np.ndarray | None) -> tuple[Terms, float]:
            earlier = last.fitted[rank] if last else NO_TERMS
            return fit_message(field, earlier, eliminator.states, current, budget, target)

        budget.checkpoint()
        return eliminator.eliminate(rank, fit)

    for batch in eliminator.batches():
        left = budget.seconds_left()
        if not left:
            if last:
                raise OutOfTimeError
            current = size._replace(max_terms=0)
        elif budget.timed and not last:
            current = _shortened(size, lead=left / (seconds_at_start * (1 - len(done) / n)))
        budget.report(f"fitting messages of up to {size.max_terms} terms: {in_tenths(len(done), n)}")
        for rank, eliminated in zip(batch, budget.map(eliminate, batch), strict=True):
            done[rank] = eliminated
            eliminator.buckets.put(eliminated.handed_on)
    return Build(
        conditionals=[done[rank].conditional for rank in range(n)],
        messages=[done[rank].message for rank in range(n)],
        fitted=[done[rank].fitted for rank in range(n)],
        misfit=sum(eliminated.misfit for eliminated in done.values()),
    )


def _shortened(size: Size, lead: float) -> Size:
    """`lead` is the time that is left, over the time that was planned for the rest of the pass."""
    fewest = min(PROJECTION.fewest_terms, size.max_terms)
    return size._replace(max_terms=max(fewest, int(size.max_terms * min(1.0, lead))))
