"""What the two regressions, of spins and of many values, offer to the code that chooses, tunes and refits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, partial
from itertools import compress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from orderopt.core.conditionals import AnyConditional
from orderopt.core.data import Data
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_SETTLED = 0.1
"""A step that gains fewer nats than this, over all reads, is the last. A judgement: a useless term gains half a nat."""
_MANY_VARIABLES = 256
"""With more, the progress within a step is shown."""

Move = Mapping[str, int]
"""Rungs up the ladders of some penalties."""


class Growth(Enum):
    """Which new terms a step tries."""

    NONE = auto()
    LINEAR = auto()
    PRODUCTS = auto()
    ALL_PAIRS = auto()
    """Also where neither variable tells anything alone."""


class Fold(NamedTuple):
    train: Data
    valid: Data | None


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderLimits:
    """What the search for the sampling order is told."""

    given: np.ndarray | None = None
    rivals: Mapping[str, np.ndarray] = field(default_factory=dict)
    """More orders to try, by the words that a report has for them."""
    constrain: Callable[[np.ndarray], np.ndarray] = np.asarray
    """Makes an order admissible."""
    whole_orders_only: bool = False


@dataclass(frozen=True, kw_only=True)
class FitSchedule:
    """The tunable constants of one regression. They are judgements, which trade time for small gains in the fit."""

    search_rows: int
    valid_rows: float
    """The searches see about this many rows at most. Their penalties carry over to more."""
    ample_valid_reads: int
    """With fewer, the penalties are tuned on more folds."""
    start: Any
    ladders: Mapping[str, Sequence[float]]
    """The values that each of the penalties may take, with `start` among them. Each rung costs a trial fit."""
    moves: Sequence[Move]
    loosening: Move | None
    """What more reads than the searches saw may afford."""
    price_of_size: float
    """A model of twice the size is slower at every answer, so it must also gain this share of the loss."""
    tuning_work: float
    """The steps that tuning may spend where there is no time limit."""
    tuning_variables: tuple[float, int] = (math.inf, 0)
    """With more variables than the first number, the penalties are tuned on the second number of them."""
    first_steps: Sequence[Growth]
    trial_steps: Sequence[Growth]
    last_steps: Sequence[Growth]
    least_last_steps: int
    """The others are taken only while they are cheap."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderFit(ABC):
    """The regressions of one order on one fold. Each step gives a new one, so a trial can be dropped."""

    schedule: ClassVar[FitSchedule]
    limits: OrderLimits
    order: np.ndarray
    origin: str
    """Where the order came from, in words."""
    penalties: Any
    """A named tuple, which all conditionals share."""
    regressions: tuple[Any, ...] = ()
    """By variable. Each has its `objective`, `size` and `steps`, and the `gain` and `work` of the last of those."""
    focus: Sequence[int] | None = None
    """If set, only these conditionals take steps, and count in `size` and `valid_loss`."""
    unfinished: int = 0
    """How many conditionals missed a step of the last advance, because the time was up."""

    @classmethod
    @abstractmethod
    def of(cls, fold: Fold, limits: OrderLimits, seed: int, budget: Budget) -> Self:
        """With a first order, and no regressions yet."""

    @abstractmethod
    def on(self, fold: Fold) -> Self:
        """With other rows."""

    @abstractmethod
    def widened(self, more: Sequence[Data], budget: Budget, *, valid_too: bool) -> Self:
        """With more training rows."""

    @abstractmethod
    def reordered(self, budget: Budget) -> Self:
        """In the best order that it finds."""

    @abstractmethod
    def describe(self) -> str:
        """The order and the penalties, for a report."""

    @abstractmethod
    def _begun(self, budget: Budget) -> Self:
        """With the regressions that the first steps start from."""

    @abstractmethod
    def step(self, regression: Any, earlier: np.ndarray, growth: Growth, budget: Budget) -> Any:
        """On the variables `earlier` in the order. None if the time runs out."""

    @abstractmethod
    def _valid_loss(self, regression: Any) -> float:
        """0 with no validation reads."""

    @abstractmethod
    def _conditional(self, regression: Any) -> AnyConditional: ...

    def redrawn(self, budget: Budget) -> Self:
        """With its gaps drawn anew from the model, if it has any."""
        return self

    def settled(self, budget: Budget, share: float = 1.0) -> Self:
        """After drawing the gaps and fitting in turn, for that share of the usual work."""
        return self

    def work_of_all_pairs(self) -> float:
        """Rough seconds to try the pairs of parents that the first steps left out. Infinity if there is no need."""
        return math.inf

    @property
    def objective(self) -> float:
        """The penalised loss of all training reads, in nats."""
        return sum(regression.objective for regression in self.regressions)

    @property
    def _in_focus(self) -> Sequence[Any]:
        return self.regressions if self.focus is None else [self.regressions[node] for node in self.focus]

    @property
    def size(self) -> int:
        return sum(regression.size for regression in self._in_focus)

    @cached_property
    def valid_loss(self) -> float:
        """In nats, over all validation reads."""
        return sum(map(self._valid_loss, self._in_focus))

    @property
    def merit(self) -> float:
        """What orders are compared by, the least first. The training reads have far less noise than the others."""
        return math.inf if self.unfinished else self.objective + self.valid_loss

    def conditionals(self) -> list[AnyConditional]:
        return [self._conditional(self.regressions[node]) for node in self.order.tolist()]

    def fresh(self, budget: Budget, doing: str, **changes: Any) -> Self:
        """Fitted from nothing, with these fields changed."""
        return replace(self, **changes)._begun(budget).advanced(self.schedule.first_steps, budget, doing)

    def under(self, penalties: Any) -> Self:
        return replace(self, penalties=penalties)

    def advanced(
        self, growths: Sequence[Growth], budget: Budget, doing: str, only: Sequence[int] | None = None
    ) -> Self:
        """After a step for each of `growths`, of each conditional that still gains, or `only` of some.

        They take turns, and those that have had the fewest go first, so an early stop leaves none far behind.
        """
        regressions, ranks = list(self.regressions), np.argsort(self.order)
        only = self.focus if only is None else only
        moving = sorted(self.order.tolist() if only is None else only, key=lambda node: regressions[node].steps)

        def has_stepped(node: int, growth: Growth) -> bool:
            earlier = self.order[: ranks[node]]
            stepped = None if budget.expired() else self.step(regressions[node], earlier, growth, budget)
            regressions[node] = stepped or regressions[node]
            return stepped is not None

        missed: set[int] = set()
        for step, growth in enumerate(growths):
            if step and growth is not Growth.ALL_PAIRS:
                moving = [node for node in moving if regressions[node].gain > _SETTLED]
            budget.report(line := f"{doing}, step {step + 1}" if len(growths) > 1 else doing)
            done = budget.map(partial(has_stepped, growth=growth), moving, line * (len(moving) > _MANY_VARIABLES))
            missed.update(node for node, is_done in zip(moving, done, strict=True) if not is_done)
            budget.charge(sum(int(regressions[node].work * STEPS_PER_SECOND) for node in compress(moving, done)))
        return replace(self, regressions=tuple(regressions), unfinished=len(missed))
