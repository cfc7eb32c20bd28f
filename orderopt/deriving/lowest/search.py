"""The search for a low state where the tables do not fit."""

import math
from collections.abc import Sequence

import numpy as np

from orderopt.deriving.lowest.cooling import Cooler
from orderopt.deriving.lowest.joining import improved, joined
from orderopt.deriving.lowest.states import State, lowest_draws, lowest_of, satisfies_every_term, state_of
from orderopt.models.ising import IsingModel
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

_JOINED = 4
_ENTRANTS = 32
_POOL = 16
_FIRST_SWEEPS = 64.0
_GROWTH = 1.3
_POLISH = 0
_REHEAT = 0.0
_UNTIMED_RUNS = 4
_STALL_FACTOR = 4
_LEAST_STEPS = 10_000_000
_STEPS_PER_MEMBER = 0.5


class Search:
    def __init__(self, ising: IsingModel, rng: np.random.Generator, budget: Budget) -> None:
        self._exponent = ising.exponent
        self._cooler = Cooler(ising)
        self._rng = rng
        self._budget = budget
        self._pool: list[State] = []
        self._improved_at = 0

    def run(self, starts: Sequence[State]) -> State:
        budget, rng = self._budget, self._rng
        if starts:
            self._admit([self._tournament(starts, rng, budget)])
        cold = self._cooler.calibrate(rng, budget)
        self._admit(lowest_draws(self._exponent, cold, 1))
        sweeps = _FIRST_SWEEPS
        while not self._is_done():
            started = clock()
            self._round(sweeps)
            seconds = max(clock() - started, 1e-9)
            sweeps = max(1, sweeps * min(_GROWTH, 0.9 * budget.seconds_left() / seconds))
        return self._pool[0]

    def _is_done(self) -> bool:
        budget = self._budget
        has_stalled = budget.until_stalled and budget.spent > max(_LEAST_STEPS, _STALL_FACTOR * self._improved_at)
        return has_stalled or budget.exhausted() or satisfies_every_term(self._exponent, self._pool[0].bits)

    def _round(self, sweeps: float) -> None:
        budget = self._budget
        workers = [budget.for_worker() for _ in range(budget.jobs if budget.timed else _UNTIMED_RUNS)]
        rngs = self._rng.spawn(len(workers))
        self._admit(budget.map(lambda run: self._anneal(sweeps, rngs[run], workers[run]), range(len(workers))))
        budget.charge(sum(worker.spent for worker in workers))

    def _anneal(self, sweeps: float, rng: np.random.Generator, budget: Budget) -> State:
        words = self._cooler.random_words(1, rng)
        start = 0.0
        if rng.random() < _REHEAT:
            words[:, 0] = -self._pool[0].bits.astype(np.uint64)
            start = rng.uniform(0.1, 0.6)
        self._cooler.cool(words, sweeps, rng, budget, start)
        return self._tournament(lowest_draws(self._exponent, words, _ENTRANTS), rng, budget)

    def _admit(self, states: Sequence[State]) -> None:
        before = self._pool[0].energy if self._pool else math.inf
        self._pool = lowest_of([*states, *self._pool], _POOL)
        winner = self._tournament(lowest_of([*states, *self._pool], 2 * _POOL), self._rng, self._budget)
        self._pool = lowest_of([winner, *self._pool], _POOL)
        if self._pool[0].energy < before:
            self._improved_at = self._budget.spent
            self._budget.report(f"lowest energy so far: {self._pool[0].energy:.10g}")

    def _tournament(self, states: Sequence[State], rng: np.random.Generator, budget: Budget) -> State:
        while len(states) > 1 and not budget.expired():
            winners = []
            for first in range(len(states) // 2):
                if budget.expired():
                    break
                others = first + 1 + rng.permutation(len(states) - first - 1)[: _JOINED - 1]
                winner = joined(self._exponent, [states[first], *(states[other] for other in others)], rng)
                if _POLISH:
                    winner = state_of(self._exponent, improved(self._exponent, winner.bits, _POLISH, rng))
                winners.append(winner)
                budget.charge(_STEPS_PER_MEMBER * self._exponent.members.size)
            states = lowest_of(winners, len(winners)) or states
        return states[0]
