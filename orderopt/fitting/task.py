"""What a fit is given, and what it gives back. All is in indices."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.data import Data, pooled
from orderopt.core.graph import Graph
from orderopt.fitting.learning.selected.penalties import Penalties
from orderopt.support.budget import Budget
from orderopt.support.errors import ConvergenceWarning
from orderopt.support.settings.learning import FitOptions

_LEAST_READS_TO_SPLIT = 20
"""Derived: with fewer, a fifth of them is under four reads, which cannot choose anything."""
_LEAST_SHARE, _MOST_SHARE, _AMPLE_READS = 0.1, 0.2, 2000
"""The validation reads are an ample number, within these shares of all. A judgement, with the customary shares."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    train: Data
    valid: Data | None
    everything: Data
    """What the final model is fitted to."""
    graph: Graph | None
    order: np.ndarray | None
    options: FitOptions

    @classmethod
    def of(
        cls, samples: Data, valid: Data | None, graph: Graph | None, order: np.ndarray | None, options: FitOptions
    ) -> "Task":
        """With no `valid`, some of the samples are held out. Full polynomials only score it, and hold nothing out."""
        if options.conditionals == "full":
            train = everything = samples.distinct()
        elif valid:
            train, valid, everything = samples.distinct(), valid.distinct(), pooled(samples, valid).distinct()
        else:
            kept, held = samples.split(held_out_share(samples.reads), options.seed)
            train, valid, everything = kept.distinct(), held and held.distinct(), samples.distinct()
        return cls(train=train, valid=valid, everything=everything, graph=graph, order=order, options=options)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that one route has fitted."""

    conditionals: Callable[[], Sequence[Conditional]]
    """In sampling order. They are made on demand, since for thousands of variables that takes time."""
    shortfalls: tuple[str, ...] = ()
    """What the time limit or an interrupt left undone."""


@dataclass(frozen=True, eq=False)
class Trial:
    route: str
    about: str
    """What was chosen, or why the route was not taken."""
    seconds: float = 0.0
    candidate: Candidate | None = None
    """Fitted to the training reads alone. None if the route was not taken."""
    valid_nll: float | None = None
    on_everything: Callable[[Budget], Candidate | None] = field(default=lambda _: None, repr=False)
    """Fits again with the validation reads too. It gives None if it has no time to."""
    penalties: Penalties | None = None
    """Those of selected terms."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    conditionals: Sequence[Conditional]
    """The final model."""
    shortfalls: tuple[str, ...]
    chosen: Trial
    trials: tuple[Trial, ...]
    refitted: bool
    """Whether it has seen the validation reads too."""


def held_out_share(reads: float) -> float:
    return float(np.clip(_AMPLE_READS / reads, _LEAST_SHARE, _MOST_SHARE)) if reads >= _LEAST_READS_TO_SPLIT else 0.0


def unfinished_variables(count: int, n: int) -> tuple[str, ...]:
    """The shortfall, if there is one."""
    return (f"{count:,} of {n:,} variables are not fully fitted, and may ignore their parents",) if count else ()


def warn_if_cut_short(shortfalls: Sequence[str], *, was_interrupted: bool) -> tuple[str, ...]:
    """The same words are returned as a note."""
    if not shortfalls:
        return ()
    cause = "an interrupt" if was_interrupted else "its time limit"
    note = f"the fit was cut short by {cause}: {'; '.join(shortfalls)}"
    warnings.warn(note, ConvergenceWarning, stacklevel=4)
    return (note,)
