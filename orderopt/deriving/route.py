"""What a route is: one way to a model where the exact tables do not fit. `derivation.ROUTES` lists them.

All routes share the annealing before them, and the draws, estimates and checks after them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree
from orderopt.deriving.annealing import Annealed
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.checks import Witness
from orderopt.deriving.estimates import Figures
from orderopt.deriving.gauge import Gauge
from orderopt.deriving.metropolis import Landscape
from orderopt.support.budget import Budget


@dataclass(frozen=True, eq=False)
class AnnealedProblem(Landscape):
    """What every route starts from."""

    annealed: Annealed
    trees: Mapping[str, EliminationTree]
    """The orders to choose among, by name, the likeliest winner first."""
    max_terms: int | None
    megabytes: float
    rng: np.random.Generator

    @property
    def has_given_order(self) -> bool:
        """The caller's own, which every model must keep."""
        return "given" in self.trees

    @property
    def is_free(self) -> bool:
        """Whether a model may have an order of its own, and any number of terms."""
        return self.max_terms is None and not self.has_given_order


class Handover(NamedTuple):
    """What the earlier routes tell the later ones."""

    lost: Sequence[np.ndarray] = ()
    """Words of states that matter, and that the annealed population lacks."""
    is_annealing_light: bool = False
    """Whether the annealed states have next to no weight beside those."""
    bound: float = -math.inf
    """Of the best model so far."""
    is_close: bool = False
    """Whether that model is all but exact, so that only a cheap rival is worth trying."""


LaterRoutes = Callable[[Handover, Budget], list[Candidate]]


class Route:
    """Only `candidates` must be written. Any method that takes a budget may raise `OutOfTimeError`."""

    is_last = False
    """Whether the routes after it in the table are left out where it applies."""
    doubts: Sequence[str] = ()
    """What speaks against every estimate, the other routes' too."""
    met: Sequence[np.ndarray] = ()
    """Packed states at β, which the search for the lowest starts from."""

    def __init__(self, problem: AnnealedProblem) -> None:
        self.problem = problem

    def applies(self) -> bool:
        return True

    def explore(self, budget: Budget) -> None:
        """Look for states that the annealing has missed. Every route does so before any builds a model."""

    def candidates(self, handover: Handover, later: LaterRoutes, budget: Budget) -> list[Candidate]:
        """The best model, and perhaps a second best, among its own and those that `later` gives if it is called."""
        raise NotImplementedError

    def witnesses(self, gauge: Gauge, best: Candidate | None, budget: Budget) -> list[Witness]:
        """Estimates that do not rest on the draws of the `best` model, which is None if none was finished."""
        return []

    def examine(
        self, figures: Figures, states: np.ndarray, tolerance: float, gauge: Gauge
    ) -> tuple[Figures, Sequence[str]]:
        """Another's figures, with errors that allow for what its packed `states` lack, and the faults that show.

        A loss of up to `tolerance` nats is no fault.
        """
        return figures, ()
