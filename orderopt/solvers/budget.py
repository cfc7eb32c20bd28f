"""When to stop: seconds, steps, or the user.

A step is one annealing proposal. Other work is charged in steps too, from counts and never from the
clock, so a search that is bounded by steps alone is the same on every run.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

from orderopt.support.compiling import clock

STEPS_PER_SECOND = 20_000_000
"""Roughly what one core does. It converts between the two units where a solver has only one."""
_GRACE_SECONDS = 0.1


@dataclass
class Budget:
    deadline: float = math.inf
    steps: float = math.inf
    jobs: int = 1
    stop: Event = field(default_factory=Event)
    report: Callable[[str], None] = lambda _: None
    """Takes a line of progress."""
    until_stalled: bool = False
    """Whether a search should also end when it has stopped improving."""
    spent: int = 0
    parent: "Budget | None" = None
    started: float = field(default_factory=clock)
    overseer: "Budget | None" = None
    """A budget whose end is this one's too, even if it is brought forward."""

    @property
    def repeatable(self) -> bool:
        return self.deadline == math.inf

    def seconds_left(self) -> float:
        return max(0.0, self.deadline - clock())

    def steps_left(self) -> float:
        return max(0, self.steps - self.spent)

    def steps_in_time(self) -> float:
        """About how many steps the time that is left allows."""
        return self.seconds_left() * STEPS_PER_SECOND

    def progress(self) -> float:
        """The share that is used up, from 0 to 1."""
        by_time = (clock() - self.started) / max(self.deadline - self.started, 1e-9)
        return min(1.0, max(by_time, self.spent / max(self.steps, 1)))

    def expired(self) -> bool:
        """Whether work in hand must be dropped: the time is up, or the user has interrupted."""
        return self.stop.is_set() or clock() >= self.deadline or bool(self.overseer and self.overseer.expired())

    def exhausted(self) -> bool:
        """Whether no more work may start."""
        return self.spent >= self.steps or self.expired()

    def has_time_for(self, steps: float) -> bool:
        """Whether work that cannot be interrupted would end near enough to the deadline."""
        return steps / STEPS_PER_SECOND < self.seconds_left() + _GRACE_SECONDS

    def spend(self, steps: float) -> bool:
        """Charge for work that cannot be interrupted, and say whether there is time for it."""
        self.charge(steps)
        return self.has_time_for(steps) and not self.stop.is_set()

    def charge(self, steps: float) -> None:
        self.spent += int(steps)
        if self.parent:
            self.parent.charge(steps)

    def part(self, fraction: float = 1.0, steps: float = math.inf) -> "Budget":
        """A share of what is left, of at most `steps`. What it spends is charged here too."""
        deadline = clock() + fraction * self.seconds_left()
        steps = min(steps, fraction * self.steps_left())
        return Budget(deadline, steps, self.jobs, self.stop, self.report, self.until_stalled, parent=self)

    def for_worker(self) -> "Budget":
        """The same deadline with a count of its own, so that threads do not see each other's steps."""
        return Budget(self.deadline, stop=self.stop, overseer=self)
