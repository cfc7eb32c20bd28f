"""A conditional that reads the running sums of its spin's constraints, beside a list of terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from orderopt.models.conditionals.composed import DAMAGED, ComposedConditional, reals_as_part
from orderopt.models.softplus import log_two_cosh
from orderopt.models.words import Polynomial
from orderopt.support.errors import require


class Outlook(NamedTuple):
    """The log-weight of all the ways to go on from a running sum: a table, less a penalty that is beyond escape."""

    target: float
    reach: float
    """The most that the later spins can add or take away."""
    strength: float
    first: float
    spacing: float
    table: np.ndarray
    """At the sums `first`, `first + spacing` and so on. It is linear between them, and level beyond them."""

    def penalty_at(self, sums: np.ndarray) -> np.ndarray:
        return self.strength / 2 * np.maximum(np.abs(sums - self.target) - self.reach, 0) ** 2

    def at(self, sums: np.ndarray) -> np.ndarray:
        places = np.maximum((sums - self.first) / self.spacing, 0)
        below = np.minimum(places, len(self.table)).astype(np.int64)
        low, high = self.table.take(below, mode="clip"), self.table.take(below + 1, mode="clip")
        return low + (places - below) * (high - low) - self.penalty_at(sums)

    def as_part(self) -> Polynomial:
        return reals_as_part(np.append([self.target, self.reach, self.strength, self.first, self.spacing], self.table))

    @classmethod
    def of_part(cls, part: Polynomial) -> "Outlook":
        numbers, table = np.split(part.coefficients, [len(cls._fields) - 1])
        require(len(table) and numbers[-1] > 0, DAMAGED)
        target, reach, strength, first, spacing = numbers.tolist()
        return cls(target, reach, strength, first, spacing, table)


class RunningSum(NamedTuple):
    earlier: Polynomial
    """Σ w x over the constraint's earlier spins."""
    weight: float
    """Of this spin."""
    before: Outlook
    after: Outlook


@dataclass(frozen=True, eq=False)
class SumConditional(ComposedConditional):
    node: int
    own: Polynomial
    """The rest of h."""
    sums: Sequence[RunningSum]

    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        return self.weigh(words, dtype)[0]

    def weigh(self, words: np.ndarray, dtype: type[np.floating]) -> tuple[np.ndarray, np.ndarray]:
        fields = self.own.values_at(words)
        surplus = np.zeros(len(fields))
        for earlier, weight, before, after in self.sums:
            sums = earlier.values_at(words)
            up, down = after.at(sums + weight), after.at(sums - weight)
            fields += (up - down) / 2
            surplus += (up + down) / 2 - before.at(sums)
        return fields, log_two_cosh(fields) + surplus

    def parts(self) -> list[Polynomial]:
        parts = [self.own, reals_as_part([each.weight for each in self.sums])]
        for each in self.sums:
            parts += [each.earlier, each.before.as_part(), each.after.as_part()]
        return parts

    @classmethod
    def of_parts(cls, node: int, parts: Sequence[Polynomial]) -> Self:
        require(len(parts) > 1 and len(parts) == 2 + 3 * len(parts[1].coefficients), DAMAGED)
        own, weights, *rest = parts
        befores, afters = map(Outlook.of_part, rest[1::3]), map(Outlook.of_part, rest[2::3])
        return cls(node, own, list(map(RunningSum, rest[::3], weights.coefficients.tolist(), befores, afters)))
