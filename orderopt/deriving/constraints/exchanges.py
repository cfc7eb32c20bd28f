"""The exchanges that keep a penalty model's constraints, where any single flip breaks one."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orderopt.core.ising import IsingModel
from orderopt.deriving.constraints.finding import Constraint
from orderopt.deriving.metropolis import THRESHOLDS, Metropolis, PairSupports, pair_supports, support_of
from orderopt.support import bits, lanes
from orderopt.support.compiling import kernel


class Exchanges(NamedTuple):
    """Sets of rows of spins. A move swaps the values of two rows of one set, place by place."""

    spins: np.ndarray
    """Each set's rows, end to end."""
    starts: np.ndarray
    rows: np.ndarray
    lengths: np.ndarray
    """Of each set's rows."""


class ExchangeMetropolis(Metropolis):
    """Each sweep of flips is followed by one of exchanges."""

    def __init__(self, ising: IsingModel, constraints: Sequence[Constraint]) -> None:
        super().__init__(ising)
        self.constraints = constraints
        self._exchanges = _exchanges_of(constraints)
        # The change that an exchange makes is a small difference of large penalties.
        self._precise = pair_supports(ising, self.typical_field, np.float64)

    def along(self, beta: float, share: float) -> float:
        """The objective is only felt long after the penalties, so no step may multiply β by much."""
        return math.sinh(share * math.asinh(beta * self.typical_field)) / self.typical_field

    def sweep_within_valleys(
        self,
        words: np.ndarray,
        beta: float,
        sweeps: int,
        rng: np.random.Generator,
        extra_fields: np.ndarray | None = None,
    ) -> None:
        super().sweep_within_valleys(words, beta, sweeps, rng, extra_fields)
        self.exchange(words, beta, sweeps, rng, extra_fields)

    def exchange(
        self,
        words: np.ndarray,
        beta: float,
        sweeps: int,
        rng: np.random.Generator,
        extra_fields: np.ndarray | None = None,
    ) -> None:
        if self._exchanges:
            supports = self._shifted(self._precise, extra_fields)
            thresholds = self._thresholds(beta, rng).astype(np.float64)
            differing = np.empty(self._exchanges.lengths.max(), np.uint64)
            _exchange(supports, self._exchanges, words, thresholds, sweeps, bits.random_state(rng), differing)


def _exchanges_of(constraints: Sequence[Constraint]) -> Exchanges | None:
    """Spins of equal weight in a constraint, and whole constraints that the same others cross, as in an assignment."""
    sets = _parallel_constraints(constraints)
    if sum(map(len, sets)) < len(constraints):
        for spins, weights, _ in constraints:
            values, counts = np.unique(weights, return_counts=True)
            sets += [spins[weights == value, None] for value in values[counts > 1]]
    if not sets:
        return None
    return Exchanges(
        spins=np.concatenate([each.ravel() for each in sets]).astype(np.int64),
        starts=np.cumsum([0, *(each.size for each in sets[:-1])]),
        rows=np.array([each.shape[0] for each in sets]),
        lengths=np.array([each.shape[1] for each in sets]),
    )


def _parallel_constraints(constraints: Sequence[Constraint]) -> list[np.ndarray]:
    """Each is (constraints, spins), and the spins of a column have the same weights in the same other constraints."""
    roles: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for number, (spins, weights, _) in enumerate(constraints):
        for spin, weight in zip(spins.tolist(), weights.tolist(), strict=True):
            roles[spin].append((number, weight))
    parallel = defaultdict(list)
    for number, constraint in enumerate(constraints):
        by_role = {tuple(role for role in roles[spin] if role[0] != number): spin for spin in constraint.spins.tolist()}
        # With distinct roles, no spin is in two of the rows.
        if len(by_role) == len(constraint.spins):
            crossing = tuple(sorted(by_role))
            parallel[crossing].append([by_role[role] for role in crossing])
    return [np.array(rows) for rows in parallel.values() if len(rows) > 1]


@kernel
def _exchange(
    supports: PairSupports,
    exchanges: Exchanges,
    words: np.ndarray,
    thresholds: np.ndarray,
    sweeps: int,
    random: np.ndarray,
    differing: np.ndarray,
) -> None:
    """A swap is its own reverse, and its rows are chosen blindly, so it keeps detailed balance.

    The spins that differ are flipped one by one, which adds up their supports, and flipped back where it is refused.
    """
    for word in range(words.shape[1]):
        for _ in range(sweeps):
            for number in range(len(exchanges.rows)):
                rows, length = exchanges.rows[number], exchanges.lengths[number]
                spins = exchanges.spins[exchanges.starts[number] :]
                for _ in range((rows + 1) // 2):
                    first = bits.random_below(random, rows)
                    second = (first + 1 + bits.random_below(random, rows - 1)) % rows
                    one, other = spins[first * length :], spins[second * length :]
                    support = lanes.repeat(0.0)
                    for place in range(length):
                        differing[place] = words[one[place], word] ^ words[other[place], word]
                        for node in (one[place], other[place]):
                            own = support_of(supports, words, node, word)
                            support = lanes.add_where(support, differing[place], own)
                            words[node, word] ^= differing[place]
                    refused = ~lanes.below(support, lanes.load(thresholds, bits.random_below(random, THRESHOLDS)))
                    for place in range(length):
                        words[one[place], word] ^= differing[place] & refused
                        words[other[place], word] ^= differing[place] & refused
