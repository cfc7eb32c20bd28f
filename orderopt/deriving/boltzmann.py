"""What a model of spins that is not exact answers, for the distribution that it stands for, given any of its spins.

Where the spins that are left are narrow, they are eliminated exactly. Otherwise the answer is from corrected draws, or
at β = inf from the lowest states found.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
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
from orderopt.core.weighted import FEWEST_DRAWS, WeightedSampler, carry_on
from orderopt.core.words import to_words
from orderopt.deriving.corrected import corrected
from orderopt.deriving.lowest import seek_low_states
from orderopt.deriving.lowest.ties import lowest_bits, tied_pools
from orderopt.deriving.metropolis import Landscape
from orderopt.deriving.moves import metropolis_for
from orderopt.deriving.point import Target
from orderopt.exact.gaps.filling import VOTES, commonest
from orderopt.exact.spins import spin_plan, tables_fit
from orderopt.exact.sweeps import Summed, freezing_beta, sum_up
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.errors import warn_of_input

_TABLE_MEGABYTES = 128
_ORDER_STEPS = STEPS_PER_SECOND // 5
"""Derived: the order and the tables then take less time than one population of draws."""
_DRAWS_FOR_A_ROW = 4 * FEWEST_DRAWS
"""Not tuned: at best, they give a probability to 0.005."""
_CLOSE_SHARE = 1 / 4
"""Derived: with this effective share, even the fewest draws count as twice the founders that a pool aims at."""


class Answers:
    """What a model of spins and one of tables answer alike."""

    def blocks(self, given: Mapping[int, int], count: int, rng: np.random.Generator) -> Counted:
        raise NotImplementedError

    def drawn(self, codes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, variables, rows) codes. An impossible row keeps its gaps."""
        result = np.repeat(codes[None], count, axis=0)
        for row in np.flatnonzero((codes == GAP).any(axis=0)):
            given = {node: code for node, code in enumerate(codes[:, row].tolist()) if code != GAP}
            with suppress(ImpossibleError):
                result[:, :, row] = np.hstack([block for block, _ in self.blocks(given, count, rng)]).T
        return result


@dataclass(frozen=True, eq=False)
class Boltzmann(Answers):
    target: Target
    beta: float
    conditionals: Sequence[Any] = ()
    is_converged: bool = True
    effective_share: float = 0.0
    """Of plain draws, as measured with nothing given but the target's own evidence."""

    def blocks(self, given: Mapping[int, int], count: int, rng: np.random.Generator) -> Counted:
        """Given bits that are impossible are refused before the first block is asked for."""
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

    def down(self, codes: np.ndarray) -> np.ndarray:
        """The probability of −1 in each gap of (spins, rows) bits. An impossible row has NaN."""
        gaps = codes == GAP
        is_possible = (codes != IMPOSSIBLE).all(axis=0)
        down = codes.astype(float)
        for spin, bit in self.target.given.items():
            is_possible &= codes[spin] != 1 - bit
            down[spin], gaps[spin] = bit, False
        if self.beta < math.inf and (is_single := gaps.sum(axis=0) == 1).any():
            # Two energies settle a row with one gap, and all such rows at once.
            known, gap = down[:, is_single] == 1, gaps[:, is_single]
            if_up, if_down = (self.target.ising.exponent.values_at(to_words(bits)) for bits in (known, known | gap))
            down[:, is_single] = np.where(
                gap, (1 + np.tanh(self.beta * (if_down - if_up)[: gap.shape[1]] / 2)) / 2, known
            )
            gaps[:, is_single] = False
        open_rows = np.flatnonzero(gaps.any(axis=0) & is_possible)
        distinct, copies = np.unique(codes[:, open_rows], axis=1, return_inverse=True)
        estimates = 0
        for number, row in enumerate(distinct.T.tolist()):
            parts = self._under({spin: bit for spin, bit in enumerate(row) if bit != GAP})
            rows = open_rows[copies.ravel() == number]
            if summed := self._summed(parts):
                chances = np.array(summed.marginals(carry_on).probabilities)[:, 1]
            else:
                pools = self.pools(_DRAWS_FOR_A_ROW, np.random.default_rng(0), parts)
                downs = [np.bitwise_count(pool.words[parts.free]).sum(axis=1) for pool in pools]
                chances = np.sum(downs, axis=0) / _DRAWS_FOR_A_ROW
                estimates += len(rows)
            down[np.ix_(parts.free, rows)] = chances[:, None]
        if estimates:
            warn_of_input([f"the answer is an estimate for {estimates:,} of the rows, which have too many gaps"])
        return np.where(is_possible, down, np.nan)

    def likeliest(self, codes: np.ndarray, spins: Sequence[int]) -> np.ndarray:
        """The bits, with the gaps of `spins` filled jointly. If there are no others, that is a lowest state."""
        result, rng = codes.copy(), np.random.default_rng(0)
        is_open = (codes == GAP) & np.isin(np.arange(len(codes)), spins)[:, None]
        is_single = is_open.sum(axis=0) == 1
        down = self.down(codes[:, is_single])
        result[:, is_single] = np.where(is_open[:, is_single] & ~np.isnan(down), down > 0.5, codes[:, is_single])
        for row in np.flatnonzero(is_open.sum(axis=0) > 1):
            sums = (is_open[:, row] != (codes[:, row] == GAP)).any()
            source, count = (self, 16 * VOTES) if sums else (replace(self, beta=math.inf), 1)
            draws = source.drawn(codes[:, [row]], count, rng)[:, is_open[:, row], 0]
            result[is_open[:, row], row] = commonest(draws, may_mix=False)
        return result

    @cached_property
    def _model(self) -> Model:
        return Model(Variables.of_spins(range(self.target.ising.n)), spins=self.target.ising)

    def _under(self, given: Mapping[int, int]) -> UnderEvidence:
        if any(bit == IMPOSSIBLE or self.target.given.get(spin, bit) != bit for spin, bit in given.items()):
            raise ImpossibleError(has_evidence=True)
        return self._model.under({**self.target.given, **given}, carry_on)

    def _summed(self, parts: UnderEvidence) -> Summed | None:
        """None if the free spins are too wide."""
        ising = parts.rest.spins
        assert ising
        order = greedy_order(ising.graph, FILL, 0, np.random.default_rng(0), Budget(steps=_ORDER_STEPS))
        if not tables_fit(eliminate(ising.graph, order), _TABLE_MEGABYTES):
            return None
        beta = self.beta if self.beta < math.inf else freezing_beta(ising.strength)
        return sum_up(spin_plan(ising, order, carry_on), beta, carry_on)


def _own_population(sampler: WeightedSampler, rng: np.random.Generator, size: int) -> Pool:
    """Where the weights are nearly even, a pool needs no larger population behind it."""
    population = sampler.draw(groups=1, size=size, rng=rng)
    population.resample()
    population.shuffle()
    return Pool(population.words, population.founders, effective_count(population.founders), population.log_means()[0])
