"""Annealing a contraction tree together with its sliced indices, under a limit on the largest intermediate.

A squeeze lowers the limit steadily from the tree's own width, and slices where the tree cannot give way. An exchange
frees one sliced index, lets the tree adapt, slices until it fits again, and is kept if the flops have fallen.
"""

import math
from dataclasses import dataclass

import numpy as np

from orderopt.solvers.trees.networks.annealing import Tree, TreeAnnealer, Weights, progress_of, weigh
from orderopt.solvers.trees.networks.network import ContractionTree, TensorNetwork
from orderopt.support import bits
from orderopt.support.budget import Budget
from orderopt.support.compiling import kernel

_SQUEEZE_SHARE = 0.4
_SQUEEZE_STAGES = 400
_SLACK = 1.0
_EXCHANGE_TEMPERATURE = 0.15
_EXCHANGE_SWEEPS = 20
_ACCEPTED_LOSS = 0.02
_LEAST_OVERHEAD = 0.02
_NOISE = 0.3
_NEGLIGIBLE_BITS = 12
_STEPS_PER_CHANGE = 1000


@dataclass(frozen=True)
class Squeeze:
    temperature: float = 0.3
    """In log₂ of a ratio of flops."""
    penalty: float = 0.3
    """For each bit by which an intermediate is too large, in the same unit."""


class SlicingAnnealer(TreeAnnealer):
    def __init__(self, network: TensorNetwork, tree: ContractionTree, rng: np.random.Generator, max_size: int) -> None:
        super().__init__(network, tree.pairs, rng, max_size)
        self._rng = rng
        for place in self._places[list(tree.sliced)]:
            self._toggle(place)
        self._reweigh(Budget())

    def best_sliced(self) -> list[int]:
        return np.flatnonzero(self._is_sliced(self._record.unsliced)[self._places]).tolist()

    def run(self, squeeze: Squeeze, steps: float, budget: Budget) -> None:
        """The best tree then fits, however little time there was."""
        start = budget.spent
        if self._width() > self._goal.limit:
            self._squeeze(squeeze, _SQUEEZE_SHARE * steps, budget)
        flops = self._settle(_EXCHANGE_TEMPERATURE, budget)
        for progress in progress_of(budget, steps - (budget.spent - start)):
            flops = self._exchange(flops, squeeze.penalty, 1 - progress, budget)

    def _squeeze(self, squeeze: Squeeze, steps: float, budget: Budget) -> None:
        width, limit = self._width(), self._goal.limit
        sweeps = self._sweeps_in(steps / _SQUEEZE_STAGES)
        for progress in progress_of(budget, steps, _SQUEEZE_SHARE):
            soft_limit = width + (limit - width) * progress
            self._goal = self._goal._replace(soft_limit=soft_limit, penalty=squeeze.penalty)
            self._sweep(squeeze.temperature, sweeps, budget)
            self._slice_to(soft_limit + _SLACK, budget)

    def _exchange(self, flops: float, penalty: float, heat: float, budget: Budget) -> float:
        """From a tree that fits and has those flops. Returns those of the next."""
        state = [*self._tree, self._weights.unsliced]
        before, goal = [array.copy() for array in state], self._goal
        if len(sliced := np.flatnonzero(self._is_sliced(self._weights.unsliced))):
            shares, _ = self._shares(math.inf)
            self._toggle(sliced[np.argmax((1.1 - shares[sliced]) / self._rng.exponential(size=len(sliced)))])
            self._reweigh(budget)
        temperature = _EXCHANGE_TEMPERATURE * (0.3 + 0.7 * heat)
        for factor in 1, 2, 4:
            self._goal = self._goal._replace(penalty=factor * penalty)
            self._sweep(temperature, _EXCHANGE_SWEEPS, budget)
        if (found := self._settle(temperature, budget)) <= flops + _ACCEPTED_LOSS * heat * self._rng.exponential():
            return found
        for array, old in zip(state, before, strict=True):
            array[:] = old
        self._goal = goal
        return flops

    def _settle(self, temperature: float, budget: Budget) -> float:
        """Slice until the tree fits, and cool it within the limit. Returns its flops."""
        self._slice_to(self._goal.limit, budget)
        self._goal = self._goal._replace(soft_limit=self._goal.limit, penalty=1e12)
        self._sweep(temperature, _EXCHANGE_SWEEPS // 2, budget)
        self._sweep(0, _EXCHANGE_SWEEPS // 2, budget)
        return self._goal.slices + np.logaddexp2.reduce(self._tree.flops[-len(self._tree.children) :])

    def _slice_to(self, limit: float, budget: Budget) -> None:
        """Each time, take the index with the least overhead for the excess that it covers."""
        while self._width() > limit:
            shares, covered = self._shares(min(limit, self._goal.soft_limit))
            places = np.flatnonzero(covered)
            sizes, shares = self._weights.of_bit[places], shares[places]
            overheads = sizes + np.log2(np.maximum(1 - shares + shares * np.exp2(-sizes), 1e-300))
            noise = np.exp(_NOISE * self._rng.standard_normal(len(places)))
            self._toggle(places[np.argmin(noise * (overheads + _LEAST_OVERHEAD * sizes) / covered[places])])
            self._reweigh(budget)

    def _shares(self, limit: float) -> np.ndarray:
        """For each bit, the share of the flops that it takes part in, and the excess that slicing it would remove."""
        rows = np.zeros((2, len(self._weights.of_bit)))
        rows[0] /= _add_shares(self._tree, self._weights, limit, *rows)
        return rows

    def _width(self) -> float:
        return self._tree.entries.max()

    def _is_sliced(self, unsliced: np.ndarray) -> np.ndarray:
        return bits.unpacked(~unsliced[None], len(self._weights.of_bit))[0]

    def _toggle(self, place: int) -> None:
        self._weights.unsliced[place >> 6] ^= bits.ONE << np.uint64(place & 63)

    def _reweigh(self, budget: Budget) -> None:
        weigh(self._tree, self._weights)
        self._goal = self._goal._replace(slices=float(self._weights.of_bit @ self._is_sliced(self._weights.unsliced)))
        budget.charge(_STEPS_PER_CHANGE + 2 * len(self._tree.children) * self._move_steps)


@kernel
def _add_shares(tree: Tree, weights: Weights, limit: float, shares: np.ndarray, covered: np.ndarray) -> float:
    """Returns the total flops, in the unit of `shares`."""
    children, legs, flops, entries = tree
    n = len(children) + 1
    most = total = 0.0
    for node in range(n, 2 * n - 1):
        most = max(most, flops[node])
    for node in range(n, 2 * n - 1):
        if flops[node] < most - _NEGLIGIBLE_BITS and entries[node] <= limit:
            continue
        cost = np.exp2(flops[node] - most)
        total += cost
        for word in range(legs.shape[1]):
            rest = legs[children[node - n, 0], word] | legs[children[node - n, 1], word]
            while rest:
                place = 64 * word + bits.lowest(rest)
                rest &= rest - bits.ONE
                shares[place] += cost
                if entries[node] > limit and bits.has(legs[node], place) and bits.has(weights.unsliced, place):
                    covered[place] += min(entries[node] - limit, weights.of_bit[place])
    return total
