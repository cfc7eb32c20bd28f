"""The moment at which a derivation drops whatever it is doing.

Each stage plans to end within its share of the budget. But a pass over the spins is of no use until it is whole, so it
goes on past its share, and is only abandoned here, when the time limit itself is at stake.
"""

from copy import copy

from orderopt.support.budget import Budget
from orderopt.support.budget import OutOfTimeError as OutOfTimeError
from orderopt.support.compiling import clock

BUILDING = 0.4
MEASURING = 0.8
"""How far each may go into the overrun that is allowed. Not tuned: they leave a fifth for the step in hand."""
_OVERRUN_SECONDS = 0.5
_OVERRUN_SHARE = 0.1
"""A time limit is stated to hold to within the larger of these."""
_LEAST_SECONDS = 0.2
"""A stage has this long however late it starts, so a small model is always whole. Derived: two fit in the overrun."""
_SECONDS_AFTER_STOP = 0.4
"""Derived: building and measuring may each take this, which leaves over half of the 2 s after SIGTERM for saving."""
_CLOSING_SECONDS_PER_SPIN = 1.8e-5
"""Measured on grid:256: making the least model, its draws and the result, none of which can be dropped."""


class Cutoff:
    def __init__(self, budget: Budget, spins: int, stage: float) -> None:
        """`budget` may be any part of the job's. `stage` is `BUILDING` or `MEASURING`."""
        while budget.parent:
            budget = budget.parent
        overrun = max(_OVERRUN_SECONDS, _OVERRUN_SHARE * (budget.deadline - budget.started))
        self._stop = budget.stop
        self._closing = _CLOSING_SECONDS_PER_SPIN * spins
        self._deadline = max(budget.deadline + stage * overrun, clock() + _LEAST_SECONDS)

    def no_later_than(self, deadline: float) -> "Cutoff":
        earlier = copy(self)
        earlier._deadline = min(self._deadline, deadline + self._closing)
        return earlier

    def seconds_left(self) -> float:
        return max(0.0, self._deadline - self._closing - clock())

    def check(self, seconds_needed: float = 0.0) -> None:
        """Raises `OutOfTimeError` unless there is that much time before the closing work must start."""
        now = clock()
        if self._stop.is_set():
            self._deadline = min(self._deadline, now + _SECONDS_AFTER_STOP)
        if now + seconds_needed + self._closing >= self._deadline:
            raise OutOfTimeError
