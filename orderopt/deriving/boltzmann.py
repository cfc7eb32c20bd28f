"""What a model of spins that is not exact answers, for the distribution that it stands for, given any of its spins.

Where the spins that are left are narrow, they are eliminated exactly. Otherwise the answer is from corrected draws, or
at β = inf from the lowest states found.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from orderopt.core.blocks import Counted, Pool, effective_count, in_pools, plain_blocks, pool_blocks, resampled
from orderopt.core.conditionals import TableConditional
from orderopt.core.factors import ImpossibleError
from orderopt.core.model import Model, UnderEvidence
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.variables import GAP, IMPOSSIBLE, Variables
from orderopt.core.weighted import FEWEST_DRAWS, WeightedSampler
from orderopt.deriving.answers import JOINT_VOTES, Answers, by_row, rows_of
from orderopt.deriving.corrected import corrected
from orderopt.deriving.lowest import seek_low_states
from orderopt.deriving.lowest.ties import lowest_bits, tied_pools
from orderopt.deriving.metropolis import Landscape
from orderopt.deriving.moves import metropolis_for
from orderopt.deriving.point import Target
from orderopt.exact.gaps.filling import commonest
from orderopt.exact.plan import Plan
from orderopt.exact.spins import spin_plan, tables_fit
from orderopt.exact.sweeps import Summed, freezing_beta, heaviest_state, sum_up
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.support.budget import STEPS_PER_SECOND, Budget, carry_on

_TABLE_MEGABYTES = 128
_ORDER_STEPS = STEPS_PER_SECOND // 5
"""Derived: the order and the tables then take less time than one population of draws."""
_DRAWS_FOR_A_ROW = 4 * FEWEST_DRAWS
"""Not tuned: at best, they give a probability to 0.005."""
_CLOSE_SHARE = 1 / 4
"""Derived: with this effective share, even the fewest draws count as twice the founders that a pool aims at."""


@dataclass(frozen=True, eq=False)
class Boltzmann(Answers):
    target: Target
    beta: float
    conditionals: Sequence[Any] = ()
    is_converged: bool = True
    effective_share: float = 0.0
    """Of plain draws, as measured with nothing given but the target's own evidence."""

    def blocks(self, given: Mapping[int, int], count: int, rng: np.random.Generator) -> Counted:
        parts = self._under(given)
        if (given or not len(parts.free)) and (summed := self._summed(parts)):
            pinned = [TableConditional.pinned(*each) for each in parts.held.items()]
            return plain_blocks(
                pinned + [each.renumbered(parts.free) for each in summed.conditionals()], {}, count, rng
            )
        return pool_blocks(self.pools(count, rng, parts))

    def pools(self, count: int, rng: np.random.Generator, parts: UnderEvidence | None = None) -> Iterator[Pool]:
        """Of all the spins. Only the free ones are moved."""
        rest, free, held, variables = parts or self._under({})
        assert rest.spins
        landscape = Landscape(rest.spins, self.beta, metropolis_for(rest.spins), carry_on)
        sampler = WeightedSampler(self.conditionals, self.target.messages, held)
        held_bits = np.array(list(held.values()), np.uint64)
        is_close = self.is_converged and self.effective_share > _CLOSE_SHARE and len(held) == len(self.target.given)

        def draw(size: int, enough: int) -> Pool:
            pool = _own_population(sampler, rng, size) if is_close else resampled(sampler, rng, size, enough)
            pool = pool._replace(words=pool.words[free], log_z=pool.log_z + self.beta * rest.constant)
            return corrected(pool, landscape, rng, is_converged=self.is_converged)

        if self.beta < math.inf:
            pools = in_pools(draw, len(variables), count)
        else:
            agreeing = [bits[free] for bits in self.target.ties if (bits[list(held)] == held_bits).all()]
            ties = agreeing or lowest_bits(rest.spins, seek_low_states(rest.spins, None, rng, Budget()))
            pools = tied_pools(rest.spins, ties, landscape.metropolis, count, rng)
        for pool in pools:
            words = np.empty((len(variables), pool.words.shape[1]), np.uint64)
            words[free], words[list(held)] = pool.words, -held_bits[:, None]
            yield pool._replace(words=words)

    def chances(self, codes: np.ndarray, nodes: Sequence[int]) -> list[np.ndarray]:
        gaps = codes == GAP
        is_possible = (codes != IMPOSSIBLE).all(axis=0)
        down = codes.astype(float)
        for spin, bit in self.target.given.items():
            is_possible &= codes[spin] != 1 - bit
            down[spin], gaps[spin] = bit, False
        if self.beta < math.inf and (is_single := gaps.sum(axis=0) == 1).any():
            # Two energies settle a row with one gap, and all such rows at once.
            known, gap = down[:, is_single] == 1, gaps[:, is_single]
            if_up, if_down = (self.target.ising.exponent.values_of(bits) for bits in (known, known | gap))
            down[:, is_single] = np.where(gap, (1 + np.tanh(self.beta * (if_down - if_up) / 2)) / 2, known)
            gaps[:, is_single] = False
        for rows, (free, chances) in by_row(codes, gaps.any(axis=0) & is_possible, self._down_given):
            down[np.ix_(free, rows)] = chances[:, None]
        down[:, ~is_possible] = np.nan
        return [np.column_stack([1 - down[node], down[node]]) for node in nodes]

    def _down_given(self, given: Mapping[int, int]) -> tuple[tuple[np.ndarray, np.ndarray], bool]:
        """The free spins with the probability of −1 in each, and whether that is exact."""
        parts = self._under(given)
        if summed := self._summed(parts):
            return (parts.free, np.array(summed.marginals(carry_on).probabilities)[:, 1]), True
        pools = self.pools(_DRAWS_FOR_A_ROW, np.random.default_rng(0), parts)
        downs = [np.bitwise_count(pool.words[parts.free]).sum(axis=1) for pool in pools]
        return (parts.free, np.sum(downs, axis=0) / _DRAWS_FOR_A_ROW), False

    @property
    def _free(self) -> np.ndarray:
        return np.delete(np.arange(self.target.ising.n), list(self.target.given))

    def _best(self, nodes: Sequence[int], given: Mapping[int, int], *, sums: bool) -> tuple[np.ndarray, bool]:
        rng = np.random.default_rng(0)
        if sums:
            return commonest(rows_of(self.blocks(given, JOINT_VOTES, rng))[:, nodes], may_mix=False), False
        parts = self._under(given)
        if plan := _narrow_plan(parts):
            return parts.whole(heaviest_state(plan, carry_on))[nodes], True
        return rows_of(pool_blocks(replace(self, beta=math.inf).pools(1, rng, parts)))[0, nodes], False

    @cached_property
    def _model(self) -> Model:
        return Model(Variables.of_spins(range(self.target.ising.n)), spins=self.target.ising)

    def _under(self, given: Mapping[int, int]) -> UnderEvidence:
        if any(bit == IMPOSSIBLE or self.target.given.get(spin, bit) != bit for spin, bit in given.items()):
            raise ImpossibleError(has_evidence=True)
        return self._model.under({**self.target.given, **given}, carry_on)

    def _summed(self, parts: UnderEvidence) -> Summed | None:
        """None if the free spins are too wide."""
        beta = self.beta if self.beta < math.inf else freezing_beta(parts.rest.body.strength)
        return sum_up(plan, beta, carry_on) if (plan := _narrow_plan(parts)) else None


def _narrow_plan(parts: UnderEvidence) -> Plan | None:
    ising = parts.rest.spins
    assert ising
    order = greedy_order(ising.graph, FILL, 0, np.random.default_rng(0), Budget(steps=_ORDER_STEPS))
    return spin_plan(ising, order, carry_on) if tables_fit(eliminate(ising.graph, order), _TABLE_MEGABYTES) else None


def _own_population(sampler: WeightedSampler, rng: np.random.Generator, size: int) -> Pool:
    """Where the weights are nearly even, a pool needs no larger population behind it."""
    population = sampler.draw(groups=1, size=size, rng=rng)
    population.resample()
    population.shuffle()
    return Pool(population.words, population.founders, effective_count(population.founders), population.log_means()[0])
