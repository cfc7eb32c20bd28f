"""What every stage of a derivation shares: its time, its threads and its progress line."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from threading import Event
from typing import TypeVar

from orderopt.support.compiling import clock

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Work:
    """With no deadline, no stage looks at the clock, so the seed fixes the result whatever `jobs` is."""

    deadline: float = math.inf
    jobs: int = 1
    stop: Event = field(default_factory=Event)
    report: Callable[[str], None] = lambda _: None

    @property
    def timed(self) -> bool:
        return self.deadline < math.inf

    def seconds_left(self) -> float:
        return 0.0 if self.stop.is_set() else max(0.0, self.deadline - clock())

    def part(self, share: float) -> "Work":
        """A share of the time that is left."""
        return replace(self, deadline=clock() + share * self.seconds_left()) if self.timed else self

    def sparing(self, seconds: float) -> "Work":
        """Ends that much earlier, and keeps at least half of its time."""
        return replace(self, deadline=self.deadline - min(seconds, self.seconds_left() / 2))

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        # A pass makes thousands of short calls, and joblib waits 10 ms for each.
        if self.jobs == 1 or len(items) == 1:
            return list(map(function, items))
        with ThreadPoolExecutor(self.jobs) as threads:
            return list(threads.map(function, items))
