"""The steps of an elimination, and what they cost."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Protocol, Self

import numpy as np

from orderopt.core.factors import FactorModel, Table
from orderopt.core.ordering.elimination import ranks_of
from orderopt.exact.bags import Bag
from orderopt.support.budget import Checkpoint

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
        self.stretches = [self.steps]
        self.dropped: set[PlanStep] = set()
        """Their messages go once they are read, and the way down fills them again, one stretch at a time."""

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

    def _held(self) -> list[int]:
        """After each step, the entries of the messages that no step has read yet."""
        changes = (step.bag.patterns - sum(child.bag.patterns for child in step.children) for step in self.steps)
        return list(accumulate(changes))

    def thinned(self) -> Self:
        """Cut into stretches, so that it holds about the square root of its messages, for one more sweep.

        Each ends where little is held. What is held stays, and leaves less room for the later stretches.
        """
        held, sizes = self._held(), np.array([step.bag.patterns for step in self.steps], float)
        totals, start, self.stretches = sizes.cumsum(), 0, []
        room = whole_room = math.sqrt(3 * sizes @ held)
        while totals[start] + room < totals[-1]:
            middle, end = np.searchsorted(totals, totals[start] + [room / 2, room], "right")
            end = 1 + min(range(middle - 1, end), key=held.__getitem__)
            self.stretches.append(stretch := self.steps[start:end])
            # A conditional reads what a merging step has merged, so that stays.
            read = {child for step in stretch if step.bag.variable is not None for child in step.children}
            self.dropped |= read.intersection(stretch)
            start, room = end, max(room - held[end - 1], whole_room / 4)
        self.stretches.append(self.steps[start:])
        return self

    def bytes_needed(self, passing_tables: int) -> int:
        """For the messages, and that many more tables of the same size, each kept until its parent is done."""
        held, sizes = self._held(), [step.bag.patterns for step in self.steps]
        before, kept, up, down = iter([0, *held]), 0, 0, 0
        for stretch in self.stretches:
            for step in stretch:
                kept += step.bag.patterns * (step not in self.dropped)
                kept += sum(self._entries_over(table.scope) for table in step.tables)
                up = max(up, kept + (passing_tables + bool(self.dropped)) * (next(before) + step.bag.patterns))
            down = max(down, kept + sum(step.bag.patterns for step in self.dropped.intersection(stretch)))
        # The way down holds two such tables, beside the messages. The heaviest state takes a byte for each entry.
        return max(8 * up, 8 * (down + 2 * max(sizes)), 8 * max(held) + sum(sizes))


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
