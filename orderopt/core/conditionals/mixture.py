"""The conditionals of mixtures of valleys, in each of which the spins are independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from orderopt.core.conditionals.composed import DAMAGED, ComposedConditional
from orderopt.core.conditionals.interface import down_probabilities, relative
from orderopt.core.softplus import DOUBLE_CLIP, log_two_cosh
from orderopt.core.words import Polynomial, constants
from orderopt.support.errors import require

_LARGEST_FIELD = DOUBLE_CLIP / 2
"""Derived: either value then keeps a chance that is not 0."""
_LEAST_CHANCE = 1e-18
"""Derived: its square is still not a denormal in single precision."""


@dataclass(frozen=True, eq=False)
class MixtureConditional(ComposedConditional):
    """The earlier spins say which valley a draw is in, and that gives this spin's chances.

    A draw's whole weight comes with the last spin. That one has its `exact` field instead, and `weigh` divides by the
    probability of all the others.
    """

    node: int
    evidence: Sequence[Polynomial]
    """For each valley. With its offset, it is the log-probability of the valley and the earlier spins."""
    offsets: np.ndarray
    fields: np.ndarray
    """Of this spin in each valley. The last spin has none."""
    exact: Polynomial

    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        return self.weigh(words, dtype)[0]

    def weigh(self, words: np.ndarray, dtype: type[np.floating]) -> tuple[np.ndarray, np.ndarray]:
        logs = np.array([part.values_at(words) for part in self.evidence]) + self.offsets[:, None]
        top = logs.max(axis=0)
        odds = np.exp(np.maximum(logs - top, -DOUBLE_CLIP))
        if len(self.fields):
            up, down = down_probabilities(np.outer([-1, 1], self.fields)) @ odds
            return np.log(up / down) / 2, np.zeros(len(top))
        fields = self.exact.values_at(words)
        return fields, log_two_cosh(fields) - top - np.log(odds.sum(axis=0))

    def parts(self) -> list[Polynomial]:
        return [self.exact, constants(self.offsets), constants(self.fields), *self.evidence]

    @classmethod
    def of_parts(cls, node: int, parts: Sequence[Polynomial]) -> Self:
        require(len(parts) > 3, DAMAGED)
        exact, offsets, fields, *evidence = parts
        has_lengths = len(offsets.coefficients) == len(evidence) and len(fields.coefficients) in (0, len(evidence))
        require(has_lengths and (np.abs(fields.coefficients) < _LARGEST_FIELD).all(), DAMAGED)
        return cls(node, evidence, offsets.coefficients, fields.coefficients, exact)


@dataclass(frozen=True, eq=False)
class ClusterConditional(ComposedConditional):
    """Of a spin in a cluster. The cluster's spins are independent but for a hidden number, which has a few levels."""

    is_deferred = True

    node: int
    votes: Sequence[Polynomial]
    """Each has the sign of an earlier cluster."""
    prior: np.ndarray
    """The field on the sign of this cluster's number, for each pattern of those."""
    evidence: Polynomial
    """The field of the cluster's earlier spins on the number itself."""
    levels: np.ndarray
    """(3, levels): the number, its log-weight but for those two fields, and the field that it puts on this spin."""

    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        numbers, offsets, fields = self.levels
        patterns = sum((vote.values_at(words) < 0) << place for place, vote in enumerate(self.votes))
        pulls = np.stack(np.broadcast_arrays(self.prior[patterns], self.evidence.values_at(words), 1.0))
        logs = relative(np.column_stack([np.sign(numbers), numbers, offsets]) @ pulls).astype(np.float32)
        chances = np.maximum(down_probabilities(np.outer([-1, 1], fields)), _LEAST_CHANCE).astype(np.float32)
        up, down = chances @ np.exp(np.maximum(logs, math.log(_LEAST_CHANCE)))
        return np.log(up / down, dtype=float) / 2

    def parts(self) -> list[Polynomial]:
        return [constants(self.prior), self.evidence, constants(self.levels.ravel()), *self.votes]

    @classmethod
    def of_parts(cls, node: int, parts: Sequence[Polynomial]) -> Self:
        require(len(parts) > 2, DAMAGED)
        prior, evidence, levels, *votes = parts
        count = len(levels.coefficients)
        require(len(prior.coefficients) == 1 << len(votes) and count and count % 3 == 0, DAMAGED)
        return cls(node, votes, prior.coefficients, evidence, levels.coefficients.reshape(3, -1))
