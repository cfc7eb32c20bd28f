"""Annealing a contraction tree together with its sliced indices, under a limit on the largest intermediate.

A squeeze lowers the limit steadily from the tree's own width. Every few sweeps it frees sliced indices at random and
slices again where the tree is too wide, so that the set drifts with the tree and no early choice is final. An
exchange frees one index, gives the tree more time to adapt, and is undone if the flops have risen.
"""

import math
from dataclasses import dataclass

import numpy as np

from orderopt.solvers.trees.networks.annealing import Goal, Tree, TreeAnnealer, TreeCooling, Weights, progress_of, weigh
from orderopt.support import bits
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

# Tuned on generated circuits and lattices, where the flops changed little within a factor of two of each value.
_SQUEEZE_SHARE = 0.7
_FALLING_SHARE = 0.8
"""The limit falls during this share of a squeeze, and then stays."""
_SLACK = 2.0
"""In a squeeze, an intermediate may be this many bits over the limit before an index is sliced."""
_DRIFT_SWEEPS, _DRIFT_INDICES = 12, 3
"""After so many sweeps of a squeeze, so many indices are freed."""
_EXCHANGE_SWEEPS, _SETTLING_SWEEPS = 20, 10
_ACCEPTED_LOSS = 0.2
"""In log₂ flops, for the first exchange of a run. It falls to 0."""
_EXCHANGE_TEMPERATURE = 0.15
_EXCHANGE_PENALTIES = 0.3, 0.6, 1.2
_LEAST_OVERHEAD = 0.02
"""For each bit of an index, so that among indices that cost nothing the one that covers most is sliced."""
_NEGLIGIBLE_BITS = 8
"""A contraction this far below the dearest is left out of the overheads."""
_BITS_PER_EXTRA_INDEX = 16
"""A tree that is far too wide has several indices sliced for each pass over it."""
_FORBIDDING = 1e12
"""A penalty that no move over the limit can pay."""


@dataclass(frozen=True)
class Squeeze:
    temperature: float = 0.5
    """In log₂ of a ratio of flops."""
    penalty: float = 0.2
    """For each bit by which an intermediate is too large, in the same unit."""


class SlicingAnnealer(TreeAnnealer):
    def run(self, squeeze: Squeeze, steps: float, budget: Budget) -> None:
        """The best tree then fits, however little time there was."""
        if not self._weights.slices[0] and self._tree.entries.max() <= self._goal.limit:
            self.cool(TreeCooling(_EXCHANGE_TEMPERATURE, 0), steps, budget)
            return
        # A tree that fits already gains more from drifting again than from exchanges alone.
        start = budget.spent
        self._squeeze(squeeze, _SQUEEZE_SHARE * steps, budget)
        flops = self._settle(_EXCHANGE_TEMPERATURE, budget)
        for progress in progress_of(budget, steps - (budget.spent - start)):
            flops = self._exchange(flops, 1 - progress, budget)

    def _squeeze(self, squeeze: Squeeze, steps: float, budget: Budget) -> None:
        limit = self._goal.limit
        width = max(limit, self._tree.entries.max())
        for progress in progress_of(budget, steps, _SQUEEZE_SHARE):
            soft_limit = limit + (width - limit) * max(0, 1 - progress / _FALLING_SHARE)
            self._goal = Goal(limit, soft_limit, float(squeeze.penalty))
            self._sweep(squeeze.temperature, _DRIFT_SWEEPS, budget)
            self._reslice(_DRIFT_INDICES, soft_limit + _SLACK, budget)

    def _exchange(self, flops: float, heat: float, budget: Budget) -> float:
        """From a tree that fits and has those flops. Returns those of the next."""
        state = [*self._tree, self._weights.unsliced, self._weights.slices]
        before = [array.copy() for array in state]
        self._reslice(1, math.inf, budget)
        temperature = _EXCHANGE_TEMPERATURE * (1 + 2 * heat) / 3
        for penalty in _EXCHANGE_PENALTIES:
            self._goal = self._goal._replace(penalty=penalty)
            self._sweep(temperature, _EXCHANGE_SWEEPS, budget)
        if (found := self._settle(temperature, budget)) <= flops + _ACCEPTED_LOSS * heat:
            return found
        for array, old in zip(state, before, strict=True):
            array[:] = old
        return flops

    def _settle(self, temperature: float, budget: Budget) -> float:
        """Slice until the tree fits, and cool it within the limit. Returns its flops."""
        limit = self._goal.limit
        self._goal = Goal(limit, limit, _FORBIDDING)
        # Freeing and slicing add to the sizes, so their rounding errors would grow.
        weigh(self._tree, self._weights)
        self._reslice(0, limit, budget)
        for each in temperature, 0:
            self._sweep(each, _SETTLING_SWEEPS, budget)
        return self._weights.slices[0] + np.logaddexp2.reduce(self._tree.flops[-len(self._tree.children) :])

    def _reslice(self, freed: int, width: float, budget: Budget) -> None:
        scratch = np.empty((2, len(self._weights.of_bit)))
        passes = _reslice(self._tree, self._weights, freed, width, self._goal.soft_limit, scratch, self._random)
        budget.charge((1 + passes) * len(self._tree.children) * self._move_steps)


@helper
def _toggle(tree: Tree, weights: Weights, place: int) -> None:
    """Slice an index, or free it."""
    children, legs, flops, entries = tree
    n = len(children) + 1
    change = -weights.of_bit[place] if bits.has(weights.unsliced, place) else weights.of_bit[place]
    word, bit = place >> 6, bits.ONE << np.uint64(place & 63)
    weights.unsliced[word] ^= bit
    weights.slices[0] -= change
    for node in range(n, 2 * n - 1):
        if (legs[children[node - n, 0], word] | legs[children[node - n, 1], word]) & bit:
            flops[node] += change
            if legs[node, word] & bit:
                entries[node] += change


@helper
def _largest(values: np.ndarray) -> float:
    most = 0.0
    for value in values:
        most = max(most, value)
    return most


@helper
def _price(tree: Tree, weights: Weights, limit: float, prices: np.ndarray, covered: np.ndarray) -> None:
    """For each index, the log₂ overhead of slicing it, over the excess that this would remove."""
    children, legs, flops, entries = tree
    n = len(children) + 1
    most, total = _largest(flops), 0.0
    prices[:] = 0.0
    covered[:] = 0.0
    for node in range(n, 2 * n - 1):
        excess = entries[node] - limit
        if excess <= 0 and flops[node] < most - _NEGLIGIBLE_BITS:
            continue
        cost = np.exp2(flops[node] - most)
        total += cost
        for word in range(legs.shape[1]):
            rest = (legs[children[node - n, 0], word] | legs[children[node - n, 1], word]) & weights.unsliced[word]
            while rest:
                place = 64 * word + bits.lowest(rest)
                rest &= rest - bits.ONE
                prices[place] += cost
                if excess > 0 and bits.has(legs[node], place):
                    covered[place] += min(excess, weights.of_bit[place])
    for place in range(len(prices)):
        size, share = weights.of_bit[place], min(prices[place] / total, 1.0)
        prices[place] = np.inf
        if covered[place]:
            overhead = size + math.log2(1 - share + share * np.exp2(-min(size, 1000)))
            prices[place] = (overhead + _LEAST_OVERHEAD * size) / covered[place]


@kernel
def _reslice(
    tree: Tree, weights: Weights, freed: int, width: float, limit: float, scratch: np.ndarray, random: np.ndarray
) -> int:
    """Free some indices, and slice cheap ones until nothing is above `width`. Returns the passes over the tree."""
    prices, passes = scratch[0], 0
    for _ in range(min(freed, len(prices) - bits.size_of(weights.unsliced))):
        place = bits.random_below(random, len(prices))
        while bits.has(weights.unsliced, place):
            place = bits.random_below(random, len(prices))
        _toggle(tree, weights, place)
    while _largest(tree.entries) > width:
        _price(tree, weights, limit, prices, scratch[1])
        passes += 1
        for _ in range(1 + int((_largest(tree.entries) - width) / _BITS_PER_EXTRA_INDEX)):
            best, least = -1, np.inf
            for place in range(len(prices)):
                price = prices[place] * (1 + bits.random_unit(random)) if prices[place] < least else np.inf
                if price < least:
                    best, least = place, price
            if best >= 0:
                prices[best] = np.inf
                _toggle(tree, weights, best)
    return passes
