"""The conditional of a penalty model: a list of terms, and a look ahead at what its constraints still allow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from orderopt.core.conditionals.composed import DAMAGED, ComposedConditional
from orderopt.core.softplus import log_sum_exp, softplus
from orderopt.core.words import Polynomial, constants
from orderopt.support.errors import require


class Outlook(NamedTuple):
    """The log-weight of all the ways to go on from a running sum: a table, less a penalty that is beyond escape."""

    target: float
    reach: float
    """The later spins can bring any sum within this of `target` to the constraint's own."""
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

    def shifted(self, offset: float) -> "Outlook":
        """For sums that are counted `offset` higher."""
        return self._replace(target=self.target + offset, first=self.first + offset)

    def as_part(self) -> Polynomial:
        return constants(np.append([self.target, self.reach, self.strength, self.first, self.spacing], self.table))

    @classmethod
    def of_part(cls, part: Polynomial) -> "Outlook":
        numbers, table = np.split(part.coefficients, [len(cls._fields) - 1])
        require(len(table) and numbers[-1] > 0, DAMAGED)
        target, reach, strength, first, spacing = numbers.tolist()
        return cls(target, reach, strength, first, spacing, table)


class RunningSum(NamedTuple):
    so_far: Polynomial
    """Σ w x to the end of the spin's group, with it and the later members off."""
    steps: np.ndarray
    """What turning on the spin, or each later member, adds to that."""
    after: Outlook
    """Once the group is drawn."""
    before: Outlook
    """What the earlier spins counted on. Only a group's first member settles the difference."""

    def pulls_at(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The outlook with all off, and (steps, draws) how much each step improves it."""
        idle = self.after.at(sums)
        pulls = np.zeros((len(self.steps), len(sums)))
        for place in np.flatnonzero(self.steps):
            pulls[place] = self.after.at(sums + self.steps[place]) - idle
        return idle, pulls


@dataclass(frozen=True, eq=False)
class LookaheadConditional(ComposedConditional):
    """A one-hot group is drawn as one softmax until a member is on. Any other spin is a group of one."""

    node: int
    on: float
    """The value, 1 or −1, of the member that is chosen."""
    earlier: Polynomial
    """The sum of the group's earlier members."""
    log_odds: Sequence[Polynomial]
    """Of turning on the spin, and then each later member instead, but for the running sums."""
    sums: Sequence[RunningSum]

    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        return self.weigh(words, dtype)[0]

    def weigh(self, words: np.ndarray, dtype: type[np.floating]) -> tuple[np.ndarray, np.ndarray]:
        """The first member accounts for every way to choose at most one, so the others add only a second choice."""
        count = len(self.earlier.coefficients)
        options = np.stack([each.values_at(words) for each in self.log_odds])
        summed_out = -options[0] / 2
        for running in self.sums:
            sums = running.so_far.values_at(words)
            idle, pulls = running.pulls_at(sums)
            options += pulls
            if not count:
                summed_out += idle - running.before.at(sums)
        log_odds = options[0].copy()
        options[0] = 0
        of_rivals = log_sum_exp(options) if len(options) > 1 else 0.0
        if count:
            is_open = self.earlier.values_at(words) == -self.on * count
            log_odds -= is_open * of_rivals
            summed_out += softplus(log_odds) * ~is_open
        else:
            log_odds -= of_rivals
            summed_out += softplus(log_odds) + of_rivals
        return self.on / 2 * log_odds, summed_out

    @property
    def term_count(self) -> int:
        of_sums = sum(len(each.so_far.coefficients) + len(each.after.table) for each in self.sums)
        return of_sums + len(self.log_odds[0].coefficients)

    def parts(self) -> list[Polynomial]:
        parts = [constants([self.on, len(self.log_odds)]), self.earlier, *self.log_odds]
        for each in self.sums:
            parts += [each.so_far, constants(each.steps), each.after.as_part(), each.before.as_part()]
        return parts

    @classmethod
    def of_parts(cls, node: int, parts: Sequence[Polynomial]) -> Self:
        head, *parts = parts
        require(len(head.coefficients) == 2, DAMAGED)
        on, options = head.coefficients.tolist()
        require(abs(on) == 1 and options in range(1, len(parts)), DAMAGED)
        earlier, *log_odds = parts[: 1 + int(options)]
        rest = parts[1 + int(options) :]
        steps = [part.coefficients for part in rest[1::4]]
        require(len(rest) % 4 == 0 and all(len(each) == options for each in steps), DAMAGED)
        afters, befores = map(Outlook.of_part, rest[2::4]), map(Outlook.of_part, rest[3::4])
        return cls(node, on, earlier, log_odds, sums=list(map(RunningSum, rest[::4], steps, afters, befores)))
