"""How long work may go on, on how many cores, and where it reports its progress.

A step is one annealing proposal. Other work is charged in steps too, from counts and never from the clock. So with
no deadline, a seed fixes the result, whatever `jobs` is.

Work plans to end by its deadline. Some is of no use until it is whole, so it goes on past that, and calls
`checkpoint`, which abandons it only when the job's time limit itself is at stake.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from threading import Event
from typing import TypeVar

from orderopt.support.compiling import clock
from orderopt.support.progress import Progress, no_progress

STEPS_PER_SECOND = 20_000_000
"""Measured: about what one core does on a small graph. It converts between the units where only one is given."""
_OVERRUN_SECONDS = 0.5
_OVERRUN_SHARE = 0.1
"""A time limit is stated to hold to within the larger of these."""
_GRACE_SECONDS = _OVERRUN_SECONDS / 5
"""For the step in hand."""
_OVERRUN_AFTER_STOP = 1.0
"""Seconds. Derived: half of the 2 s in which SIGTERM must end a job, which leaves the rest for saving."""
_LEAST_STAGE_SECONDS = 0.2
"""A stage has this long however late it starts, so a small job is always whole. Derived: two fit in the overrun."""

Item = TypeVar("Item")
Result = TypeVar("Result")
Checkpoint = Callable[[], None]
"""May raise, to abandon the work."""


def carry_on() -> None:
    """The checkpoint of work that has no deadline."""


class OutOfTimeError(Exception):
    """Never reaches a caller: whoever starts work with checkpoints has something to fall back on."""


@dataclass
class Budget:
    deadline: float = math.inf
    """On `clock`, which leaves out compilation."""
    steps: float = math.inf
    jobs: int = 1
    stop: Event = field(default_factory=Event)
    """Set by Ctrl-C. All parts of a budget share it."""
    report: Progress = no_progress
    until_stalled: bool = False
    """Whether a search should also end when it has stopped improving."""
    spent: int = 0
    parent: "Budget | None" = None
    """The budget that this is a part of, and that is charged for it."""
    started: float = field(default_factory=clock)
    overseer: "Budget | None" = None
    """A budget whose end is this one's too, even if it is brought forward."""
    cutoff: float = math.inf
    patience: float = math.inf
    """`checkpoint` raises at the cutoff, or this many seconds after Ctrl-C. `stage` sets both."""
    stopped: float = math.inf
    """Of the whole job's budget: when a checkpoint first saw Ctrl-C."""

    @classmethod
    def of(
        cls,
        time_limit: float | None,
        *,
        steps: int | None = None,
        jobs: int = 1,
        stop: Event | None = None,
        progress: Progress | None = None,
    ) -> "Budget":
        """From a caller's options, where None means no limit. The time counts from now."""
        return cls(
            deadline=math.inf if time_limit is None else clock() + time_limit,
            steps=math.inf if steps is None else steps,
            jobs=jobs,
            stop=stop or Event(),
            report=progress or no_progress,
        )

    @property
    def timed(self) -> bool:
        """Whether there is a deadline. With none, no decision may depend on the clock."""
        return self.deadline < math.inf

    @property
    def _whole(self) -> "Budget":
        return self.parent._whole if self.parent else self

    def seconds_left(self) -> float:
        return 0.0 if self.stop.is_set() else max(0.0, self.deadline - clock())

    def steps_left(self) -> float:
        return max(0, self.steps - self.spent)

    def steps_in_time(self) -> float:
        """About how many steps the time that is left allows."""
        return self.seconds_left() * STEPS_PER_SECOND

    def steps_in_reach(self) -> float:
        """About how many steps both limits allow."""
        return min(self.steps_left(), self.steps_in_time())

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
        budget: Budget | None = self
        while budget:
            budget.spent += int(steps)
            budget = budget.parent

    def part(self, share: float = 1.0, steps: float = math.inf, *, untimed_steps: float = math.inf) -> "Budget":
        """A share of what is left. What it spends is charged here too.

        It has at most `steps`, and where there is no deadline, at most `untimed_steps`.
        """
        now = clock()
        return replace(
            self,
            deadline=now + share * self.seconds_left() if self.timed else math.inf,
            steps=min(steps, share * self.steps_left(), math.inf if self.timed else untimed_steps),
            spent=0,
            parent=self,
            started=now,
        )

    def sparing(self, seconds: float) -> "Budget":
        """A part that ends that much earlier, but keeps at least half of the time."""
        part = self.part()
        if self.timed:
            part.deadline -= min(seconds, self.seconds_left() / 2)
        return part

    def stage(self, overrun: float = 0.8, closing: float = 0.0) -> "Budget":
        """A part whose checkpoints allow that share of the overrun, less `closing` seconds for what must follow it."""
        whole, part = self._whole, self.part()
        allowed = max(_OVERRUN_SECONDS, _OVERRUN_SHARE * (whole.deadline - whole.started))
        part.cutoff = max(whole.deadline + overrun * allowed, part.started + _LEAST_STAGE_SECONDS) - closing
        part.patience = overrun * _OVERRUN_AFTER_STOP - closing
        return part

    def dispensable(self, share: float = 1.0) -> "Budget":
        """A part for work that can be done without, so that its checkpoints raise soon after its own deadline."""
        part = self.part(share)
        part.cutoff = min(self.cutoff, part.deadline + _GRACE_SECONDS)
        return part

    def seconds_to_cutoff(self) -> float:
        now = clock()
        if not self.stop.is_set():
            return max(0.0, self.cutoff - now)
        whole = self._whole
        whole.stopped = min(whole.stopped, now)
        return max(0.0, min(self.cutoff, whole.stopped + self.patience) - now)

    def checkpoint(self) -> None:
        """Raises `OutOfTimeError` at the cutoff. Only a `stage`, a `dispensable` part and their parts have one."""
        if not self.seconds_to_cutoff():
            raise OutOfTimeError

    def for_worker(self) -> "Budget":
        """The same deadline with a count of its own, so that threads do not see each other's steps."""
        return Budget(deadline=self.deadline, stop=self.stop, overseer=self)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], doing: str = "") -> list[Result]:
        """The results in sequence, from `jobs` threads, which kernels let run together. `doing` heads the progress."""
        if self.jobs == 1 or len(items) < 2:
            return self._collect(map(function, items), len(items), doing)
        # A derivation makes thousands of short calls, and joblib would wait 10 ms for each.
        with ThreadPoolExecutor(self.jobs) as threads:
            return self._collect(threads.map(function, items), len(items), doing)

    def _collect(self, stream: Iterable[Result], total: int, doing: str) -> list[Result]:
        results = []
        for result in stream:
            results.append(result)
            if doing:
                self.report(f"{doing}: {in_tenths(len(results), total)}")
        return results


def in_tenths(done: int, total: int) -> str:
    """Such as "30%", so that a long loop has few distinct lines of progress."""
    return f"{10 * (10 * done // total)}%"
