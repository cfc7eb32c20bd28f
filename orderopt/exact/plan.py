"""The steps of an elimination, and what they cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from orderopt.core.factors import FactorModel, Table
from orderopt.core.ordering.elimination import ranks_of
from orderopt.exact.bags import Bag

Checkpoint = Callable[[], None]
"""May raise, to abandon the work."""

_LEAST_MERGING_BAG = 2**15
"""Derived: in a smaller bag, a step's Python calls cost more than the passes over the bag that it would save."""
_MERGED_SHARE = 16
_MOST_MERGED_ENTRIES = 2**20
"""A merged table is at most this small a part of its bag, and this large. Not tuned: it is kept, and takes memory."""


class Multiplicand(Protocol):
    """A `Table`, or something that makes one only when a sweep reaches it."""

    @property
    def scope(self) -> tuple[int, ...]:
        """The latest variable first."""

    def scaled(self, beta: float) -> Table: ...


@dataclass(eq=False, slots=True)
class PlanStep:
    """Multiplies its tables and its children's messages, and sums out its variable. That leaves its own message.

    A step with no variable only merges small tables, so that a large bag reads one table in place of many.
    """

    bag: Bag
    tables: list[Multiplicand] = field(default_factory=list)
    children: list["PlanStep"] = field(default_factory=list)

    @property
    def scope(self) -> tuple[int, ...]:
        """Of its message, the latest variable first."""
        return self.bag.parents

    def unmerged(self) -> Iterator["Multiplicand | PlanStep"]:
        """Its tables and the steps of its variable's children, as they were before any merging."""
        yield from self.tables
        for child in self.children:
            yield from child.unmerged() if child.bag.variable is None else [child]


class Plan:
    def __init__(
        self,
        cardinalities: Sequence[int],
        tables: Iterable[Multiplicand],
        order: np.ndarray,
        checkpoint: Checkpoint,
        *,
        is_packed: bool = False,
    ) -> None:
        """`order` is a sampling order, and may leave out variables that are in no table.

        A packed plan is over spins. Its conditionals are tables of their fields, which work on packed draws.
        """
        self.cardinalities = cardinalities
        self.order = order
        self.is_packed = is_packed
        self._ranks = {variable: rank for rank, variable in enumerate(order.tolist())}
        buckets: dict[int | None, list[Multiplicand | PlanStep]] = defaultdict(list)

        def put(item: Multiplicand | PlanStep) -> None:
            buckets[item.scope[0] if item.scope else None].append(item)

        for table in tables:
            checkpoint()
            put(table)
        for variable in order[::-1].tolist():
            checkpoint()
            if variable in buckets or self.cardinalities[variable] > 1:
                for step in self._steps_of(variable, buckets.pop(variable, [])):
                    put(step)
        self.root = self._step(None, buckets[None])
        self.steps = _children_first(self.root)
        """Each subtree is finished before the next begins, so that few of its passing tables are held at once."""

    @classmethod
    def of_factors(cls, model: FactorModel, order: np.ndarray, checkpoint: Checkpoint) -> Self:
        return cls(model.cardinalities, turned_tables(model, order), order, checkpoint)

    def _steps_of(self, variable: int, items: Sequence[Multiplicand | PlanStep]) -> list[PlanStep]:
        return [self._step(variable, items)]

    def _step(self, variable: int | None, items: Sequence[Multiplicand | PlanStep]) -> PlanStep:
        scope = {member for item in items for member in item.scope if member != variable}
        bag = Bag(variable, tuple(sorted(scope, key=self._ranks.__getitem__, reverse=True)), self.cardinalities)
        step = PlanStep(bag)
        for item in self._merged(items, bag) if bag.entries >= _LEAST_MERGING_BAG else items:
            if isinstance(item, PlanStep):
                step.children.append(item)
            else:
                step.tables.append(item)
        return step

    def _merged(self, items: Sequence[Multiplicand | PlanStep], bag: Bag) -> list[Multiplicand | PlanStep]:
        most = min(_MOST_MERGED_ENTRIES, bag.entries // _MERGED_SHARE)
        groups: list[tuple[set[int], list[Multiplicand | PlanStep]]] = []
        for item in sorted(items, key=lambda item: len(item.scope), reverse=True):
            for scope, members in groups:
                if self._entries_over(scope.union(item.scope)) <= most:
                    scope.update(item.scope)
                    members.append(item)
                    break
            else:
                groups.append((set(item.scope), [item]))
        return [members[0] if len(members) == 1 else self._step(None, members) for _, members in groups]

    def _entries_over(self, scope: Iterable[int]) -> int:
        return math.prod(self.cardinalities[member] for member in scope)

    @property
    def entries(self) -> int:
        """Of all the bags, each of which a sweep goes through once."""
        return sum(step.bag.entries for step in self.steps)

    def bytes_needed(self, passing_tables: int) -> int:
        """For all the messages, and that many more tables of the same size, each kept until its parent is done."""
        kept = held = peak = 0
        for step in self.steps:
            kept += step.bag.patterns + sum(self._entries_over(table.scope) for table in step.tables)
            held += step.bag.patterns
            peak = max(peak, kept + passing_tables * held)
            held -= sum(child.bag.patterns for child in step.children)
        # The way down holds one such table, beside every message.
        return 8 * max(peak, kept + 2 * max(step.bag.patterns for step in self.steps))


def turned_tables(model: FactorModel, order: np.ndarray) -> Iterator[Table]:
    """Its tables, which must be all its factors, as a plan along that order takes them."""
    ranks = ranks_of(order).tolist()
    turned = (table.latest_first(ranks) for table in model.tables)
    return (Table(scope, np.require(each, float, ["C_CONTIGUOUS", "WRITEABLE"])) for scope, each in turned)


def _children_first(root: PlanStep) -> list[PlanStep]:
    steps = []
    waiting = [root]
    while waiting:
        steps.append(waiting.pop())
        waiting += steps[-1].children
    return steps[::-1]
