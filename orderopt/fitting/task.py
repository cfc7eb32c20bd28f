"""What a fit is given, and what it gives back. All is in indices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from orderopt.core.conditionals import AnyConditional
from orderopt.core.data import Data, pooled
from orderopt.core.graph import Graph
from orderopt.support.budget import Budget
from orderopt.support.settings.learning import FitOptions

_LEAST_READS_TO_SPLIT = 20
"""Derived: with fewer, a fifth of them is under four reads, which cannot choose anything."""
_LEAST_SHARE, _MOST_SHARE, _AMPLE_READS = 0.1, 0.2, 2000
"""The validation reads are an ample number, within these shares of all. A judgement, with the customary shares."""
_CLOSING_SECONDS_PER_VARIABLE = 3e-4
"""Rounded from timings at 4,096 variables."""


@dataclass(frozen=True, eq=False)
class FitTask:
    train: Data
    valid: Data | None
    is_split: bool
    """Whether the validation reads were taken from the samples."""
    options: FitOptions
    graph: Graph | None = None
    order: np.ndarray | None = None
    baselines: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Orders of the graph, for a search to start from."""

    @classmethod
    def of(
        cls, samples: Data, valid: Data | None, graph: Graph | None, order: np.ndarray | None, options: FitOptions
    ) -> Self:
        """With no `valid`, some of the samples are held out. Full polynomials only score it, and hold nothing out."""
        is_split = not valid and options.conditionals != "full" and samples.reads >= _LEAST_READS_TO_SPLIT
        if is_split:
            share = min(max(_AMPLE_READS / samples.reads, _LEAST_SHARE), _MOST_SHARE)
            samples, valid = samples.split(share, options.seed)
        return cls(samples.distinct(), valid and valid.distinct(), is_split, options, graph, order)

    @property
    def closing_seconds(self) -> float:
        """For turning selected terms into a model, or for saving one. Neither can be broken off."""
        return _CLOSING_SECONDS_PER_VARIABLE * self.train.n

    def everything(self) -> Data:
        return pooled(self.train, self.valid).distinct() if self.valid else self.train


@dataclass(frozen=True, eq=False)
class Trial:
    """What one route made of the training reads."""

    route: str
    about: str
    """What was chosen, or why the route was not taken."""
    seconds: float = 0.0
    conditionals: Sequence[AnyConditional] = ()
    """In sampling order. There are none if the route was not taken."""
    reads: int = 0
    """How many they rest on."""
    shortfalls: tuple[str, ...] = ()
    """What the time limit or an interrupt left undone."""
    valid_nll: float | None = None
    """Only where there was a choice to make."""
    refit: Callable[["Trial", Budget], "Trial | None"] | None = None
    """Gives this trial as fitted to the validation reads too, or None if there is no time."""


@dataclass(frozen=True, eq=False)
class RouteChoice:
    conditionals: Sequence[AnyConditional]
    """The final model."""
    shortfalls: tuple[str, ...]
    refitted: bool
    """Whether it has seen the validation reads too."""
    chosen: Trial
    trials: Sequence[Trial]
    """Only the chosen one keeps its conditionals, and none can be refitted."""


def unfinished_variables(count: int, n: int) -> tuple[str, ...]:
    """The shortfall, if there is one."""
    return (f"{count:,} of {n:,} variables are not fully fitted, and may ignore their parents",) if count else ()
