"""The search for low states where the tables do not fit.

Each round anneals some walkers on every thread, for longer than the round before. Their states are joined into one,
which is joined with the lowest so far. Rounds start by turns from random states, and from the lowest one rewarmed.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np

from orderopt.core.ising import IsingModel
from orderopt.deriving.constraints.exchanges import ExchangeMetropolis
from orderopt.deriving.lowest.cooling import Cooler
from orderopt.deriving.lowest.joining import joined_in_rounds
from orderopt.deriving.lowest.parities import satisfying_state
from orderopt.deriving.lowest.states import LowState, lowest_of, satisfies_every_term, state_of
from orderopt.deriving.lowest.sums import RunningSums
from orderopt.deriving.lowest.walkers import CouplingRows, Launch, LoneWalkers, PackedWalkers
from orderopt.deriving.lowest.whole import WholeMetropolis, whole_unit
from orderopt.deriving.metropolis import Metropolis
from orderopt.deriving.moves import metropolis_for
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.compiling import clock

ENTRANTS = 16
"""The lowest of a run's walkers, which are joined. Not tuned: each one more costs about one more join."""
_KEPT = 8
"""The lowest states so far. Not tuned: they are joined again after every round."""
_PARITY_SHARE = 0.5
"""The most for solving the terms as equations. Not tuned: most frustrated models end that far sooner."""
_FIRST_SWEEPS = 100
_GROWTH = 1.3
"""Not tuned: with faster growth the last run is longer, and there are fewer to join."""
_DENSE_DEGREE = 40
"""Not tuned: packed walkers measured better at 15 neighbours a spin, and lone ones far better at 800."""
_FILLED_SHARE = 0.9
"""Of the time left, the most that a round plans to take. Not tuned: a run that is cut short is wasted."""
_UNTIMED_RUNS = 4
"""In a round with no deadline, whatever `jobs` is. Not tuned: more would use more cores, and lengthen each round."""
_STALL_FACTOR = 4
_LEAST_STEPS = 2 * STEPS_PER_SECOND
"""A search has stalled at this multiple of the work behind its last gain, but no sooner than this. Not tuned."""


class Search:
    def __init__(self, ising: IsingModel, rng: np.random.Generator, budget: Budget) -> None:
        self._ising = ising
        self._rng = rng
        self._budget = budget
        self._kept: list[LowState] = []
        self._improved_at = 0
        self._steps_per_second: float = STEPS_PER_SECOND
        self._sums: RunningSums | None = None

    def run(self, starts: Sequence[LowState], metropolis: Metropolis | None = None) -> list[LowState]:
        """Some different states, the lowest first. `starts` are in that sequence too."""
        if self._ising.has_higher_terms:
            exponent = self._ising.exponent
            bits = satisfying_state(exponent, self._ising.n, self._budget.part(_PARITY_SHARE))
            starts = starts if bits is None else [state_of(exponent, bits)]
        if starts:
            self._admit(starts)
            if self._is_done():
                return self._kept
        metropolis = metropolis or metropolis_for(self._ising, may_leap=False)
        if isinstance(metropolis, ExchangeMetropolis):
            self._sums = RunningSums.of(self._ising, metropolis.constraints)
        if self._sums and (lowest := self._sums.lowest()):
            return [lowest._replace(proved=True)]
        cooler = Cooler(_launch(self._ising, metropolis), metropolis.typical_field)
        if not self._is_done():
            self._calibrate(cooler)
        steps = _FIRST_SWEEPS * cooler.steps_per_sweep
        for rewarms in cycle([False, True]):
            if self._is_done():
                break
            self._round(cooler, steps, rewarms=rewarms)
            steps *= _GROWTH
        return self._kept

    def _is_done(self) -> bool:
        if not self._kept:
            return False
        budget = self._budget
        has_stalled = budget.until_stalled and budget.spent > max(_LEAST_STEPS, _STALL_FACTOR * self._improved_at)
        return has_stalled or budget.exhausted() or self._kept[0].proved

    def _calibrate(self, cooler: Cooler) -> None:
        budget = self._budget.part()
        walkers = cooler.quenched(self._rng, budget)
        states = walkers.lowest(1)
        cooler.calibrate(walkers, budget)
        self._record_pace(budget.spent, budget.started)
        self._admit(states)

    def _round(self, cooler: Cooler, steps: float, *, rewarms: bool) -> None:
        budget = self._budget
        started = clock()
        workers = [budget.for_worker() for _ in range(budget.jobs if budget.timed else _UNTIMED_RUNS)]
        rngs = self._rng.spawn(len(workers))
        steps = min(steps, budget.steps_left() / len(workers))
        if budget.timed:
            steps = min(steps, _FILLED_SHARE * budget.seconds_left() * self._steps_per_second)
        start = self._kept[0].bits if rewarms else None

        def anneal(run: int) -> LowState:
            walkers = cooler.anneal(steps, start, rngs[run], workers[run])
            state = joined_in_rounds(self._ising.exponent, walkers.lowest(ENTRANTS), rngs[run], workers[run])
            return self._sums.improved(state, rngs[run], workers[run]) if self._sums else state

        winners = budget.map(anneal, range(len(workers)))
        budget.charge(sum(worker.spent for worker in workers))
        self._admit(winners)
        self._record_pace(steps, started)

    def _record_pace(self, steps: float, started: float) -> None:
        seconds = clock() - started
        self._steps_per_second = steps / seconds if seconds else STEPS_PER_SECOND

    def _admit(self, states: Sequence[LowState]) -> None:
        before = self._kept[0].energy if self._kept else math.inf
        # Newcomers win ties, so that rewarming starts from somewhere new.
        entrants = lowest_of([*states, *self._kept], len(states) + _KEPT)
        winner = joined_in_rounds(self._ising.exponent, entrants, self._rng, self._budget)
        best, *others = lowest_of([winner, *entrants], _KEPT)
        self._kept = [best._replace(proved=satisfies_every_term(self._ising.exponent, best.bits)), *others]
        if best.energy < before:
            self._improved_at = self._budget.spent
            self._budget.report(f"lowest energy, without any constant: {best.energy:.12g}")


def _launch(ising: IsingModel, metropolis: Metropolis) -> Launch:
    """Only packed walkers know of higher terms and exchanges."""
    if not (ising.has_higher_terms or isinstance(metropolis, ExchangeMetropolis)):
        if 2 * len(ising.edges) > _DENSE_DEGREE * ising.n:
            return partial(LoneWalkers, ising, CouplingRows.of(ising, metropolis.typical_field))
        if unit := whole_unit(ising):
            metropolis = WholeMetropolis(ising, unit)
    return partial(PackedWalkers, ising, metropolis)
