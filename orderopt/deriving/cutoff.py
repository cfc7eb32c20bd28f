"""The moment at which a derivation drops whatever it is doing.

Each stage plans to end within its share of the budget. But a pass over the spins is of no use until it is whole, so it
goes on past its share, and is only abandoned here, when the time limit itself is at stake.
"""

from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

_GRACE_SECONDS = 0.2
_GRACE_SHARE = 0.04
"""Derived: two fifths of what a time limit may be overrun by, 0.5 s or 10%. Building and measuring may each take it."""
_SECONDS_AFTER_STOP = 0.4
"""Derived: building and measuring may each take this, which leaves over half of the 2 s after SIGTERM for saving."""
_CLOSING_SECONDS_PER_SPIN = 1.8e-5
"""Measured on grid:256: making the least model, its draws and the result, none of which can be dropped."""


class OutOfTimeError(Exception):
    """Never reaches a caller: whoever starts work under a `Cutoff` has something to fall back on."""


class Cutoff:
    def __init__(self, budget: Budget, spins: int) -> None:
        """`budget` may be any part of the job's."""
        while budget.parent:
            budget = budget.parent
        grace = max(_GRACE_SECONDS, _GRACE_SHARE * (budget.deadline - budget.started))
        self._stop = budget.stop
        self._closing = _CLOSING_SECONDS_PER_SPIN * spins
        self._deadline = max(budget.deadline + grace, clock() + _GRACE_SECONDS)

    def check(self, seconds_needed: float = 0.0) -> None:
        """Raises `OutOfTimeError` unless there is that much time before the closing work must start."""
        now = clock()
        if self._stop.is_set():
            self._deadline = min(self._deadline, now + _SECONDS_AFTER_STOP)
        if now + seconds_needed + self._closing >= self._deadline:
            raise OutOfTimeError
