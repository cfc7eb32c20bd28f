"""What a kind of problem gives the race."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from orderopt.support.budget import Budget


class LogRange(NamedTuple):
    low: float
    high: float

    def draw(self, rng: np.random.Generator) -> float:
        return self.low * (self.high / self.low) ** rng.random()


Space = Mapping[str, LogRange | list[str]]
"""What is drawn for each trial. The names and ranges are part of the format of stored studies."""
Settings = dict[str, Any]


class TrialRun(Protocol):
    """One trial's search. It shares nothing that changes, so runs can go on side by side."""

    def advance(self, budget: Budget) -> None:
        """Go on from where it stopped, for the budget's steps."""

    def level(self) -> float:
        """How good its best result is. Less is better."""

    def facts(self) -> dict[str, float]:
        """That result, for whoever reads the study."""


Entrant = TypeVar("Entrant", bound=TrialRun)


class Contest(Protocol[Entrant]):
    """A problem, and its best result so far."""

    space: Space
    stored_as: str
    """The study's attribute for the best result."""
    fewest_legs: int
    """A budget that holds fewer has no trials."""

    def identity(self) -> bytes:
        """What tells the problem from any other."""

    def leg_steps(self, total: float) -> float:
        """How far a run goes at a time, in a race of that many steps."""

    def enter(self, settings: Settings, rng: np.random.Generator) -> Entrant: ...

    def take(self, run: Entrant, budget: Budget) -> None:
        """Keep what is good in the run's result."""

    def improve(self, lanes: int, budget: Budget) -> None:
        """Work on the best result for the budget's steps, which that many runs may share."""

    def is_decided(self) -> bool:
        """Whether searching on is pointless."""

    def trade(self, stored: Any) -> Any:
        """Take a stored result if it is valid and better. Returns ours as JSON if that should replace it."""
