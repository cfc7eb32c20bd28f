"""How long a fit may go on, and on how many cores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

from joblib import Parallel, delayed

from orderopt.support.compiling import clock

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Effort:
    """With no deadline, the searches are bounded by *work*: seconds that are estimated from counts, and so repeat."""

    deadline: float = math.inf
    stop: Event = field(default_factory=Event)
    jobs: int = 1
    report: Callable[[str], None] = lambda _: None
    work_left: float = math.inf

    def seconds_left(self) -> float:
        return max(0.0, self.deadline - clock())

    def expired(self) -> bool:
        """Whether work in hand must be dropped: the time is up, or the user has interrupted."""
        return self.stop.is_set() or clock() >= self.deadline

    def exhausted(self) -> bool:
        """Whether no more work may start."""
        return self.work_left <= 0 or self.expired()

    def part(self, share: float, work: float = math.inf) -> "Effort":
        """`share` of what is left. With no deadline, it is also at most `work`."""
        work = min(work if self.deadline == math.inf else math.inf, share * self.work_left)
        return Effort(clock() + share * self.seconds_left(), self.stop, self.jobs, self.report, work)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], doing: str) -> list[Result]:
        """In threads, which the kernels let run together. `doing` heads the line of progress."""
        if self.jobs == 1 or len(items) < 2:
            stream = map(function, items)
        else:
            stream = Parallel(self.jobs, backend="threading", return_as="generator")(map(delayed(function), items))
        results = []
        for result in stream:
            results.append(result)
            self.report(f"{doing}: {len(results):,} of {len(items):,}")
        return results
