"""A conditional for a member of a one-hot group, which weighs it against the members that are still to come."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from orderopt.models.conditionals.composed import DAMAGED, ComposedConditional, reals_as_part
from orderopt.models.softplus import DOUBLE_CLIP, softplus
from orderopt.models.words import Polynomial
from orderopt.support.errors import require


@dataclass(frozen=True, eq=False)
class ChoiceConditional(ComposedConditional):
    """Until a member is on, the group is drawn as one softmax. After that, each member feels `own` alone."""

    node: int
    own: Polynomial
    """h, if all later members are off."""
    on: float
    """The value, 1 or −1, of the member that is chosen."""
    earlier: Polynomial
    """The sum of the earlier members."""
    later: Sequence[Polynomial]
    """For each later member, the log-odds of it alone being on, against none."""

    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        return self.weigh(words, dtype)[0]

    def weigh(self, words: np.ndarray, dtype: type[np.floating]) -> tuple[np.ndarray, np.ndarray]:
        """The first member accounts for every way to choose at most one, so the others only add a second choice."""
        log_odds = 2 * self.on * self.own.values_at(words)
        rivals = np.stack([np.zeros(len(log_odds)), *(each.values_at(words) for each in self.later)])
        top = rivals.max(axis=0)
        rivals -= top
        of_later = top + np.log(np.exp(np.maximum(rivals, -DOUBLE_CLIP, out=rivals), out=rivals).sum(axis=0))
        count = len(self.earlier.coefficients)
        is_open = self.earlier.values_at(words) == -self.on * count
        log_odds -= is_open * of_later
        surplus = softplus(log_odds) * ~is_open if count else softplus(log_odds) + of_later
        constant = self.own.coefficients[self.own.degrees == 0].sum()
        return self.on / 2 * log_odds, surplus - self.on * constant

    def parts(self) -> list[Polynomial]:
        return [self.own, reals_as_part([self.on]), self.earlier, *self.later]

    @classmethod
    def of_parts(cls, node: int, parts: Sequence[Polynomial]) -> Self:
        require(len(parts) > 2 and parts[1].coefficients.tolist() in ([1], [-1]), DAMAGED)
        own, on, earlier, *later = parts
        return cls(node, own, float(on.coefficients[0]), earlier, later)
