"""All that is alive at once in a contraction: the sequence that needs least, and the slicing that fits a limit."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from orderopt.solvers.paths.pieces import lighter
from orderopt.solvers.paths.search import best_tree
from orderopt.solvers.problem import Study
from orderopt.solvers.trees.networks.listing import depth_first
from orderopt.solvers.trees.networks.network import Contraction, ContractionTree, Pair, TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored, step_sizes
from orderopt.support.budget import Budget

_FREE_COPIES = 2**16
"""Copies of so many entries, a megabyte or less, are lost in the interpreter's own use."""
_OUTPUT_COPIES = 3
"""What cotengra holds while it sums or stacks the slices."""
_LIGHTENING_SHARE = 0.1
_EXTRA_FLOPS_DIVISOR = 4
"""The last share of the budget may add a quarter to the flops, for a tree that writes less and so is quicker."""
_MOST_REFITTED_TENSORS = 5000
_FITTING_SECONDS_PER_TENSOR = 5e-6
"""A larger tree is fitted only once, after the search, in about this time."""
_FEW_INDICES = 10
"""So many indices are worth a pass over the tree each."""


def leanest_sequence(network: TensorNetwork, pairs: list[Pair], sliced: Collection[int]) -> tuple[list[Pair], int]:
    """The pairs with each branch finished before the next, and the least peak of intermediates that this allows."""
    n = network.n
    peaks, children = [0] * n, []
    for (left, right), (first, second, result, _) in zip(pairs, step_sizes(network, pairs, sliced), strict=True):
        first, second = first * (left >= n), second * (right >= n)
        left_first, right_first = max(peaks[left], first + peaks[right]), max(peaks[right], second + peaks[left])
        children.append((left, right) if left_first <= right_first else (right, left))
        peaks.append(max(min(left_first, right_first), first + second + result))
        peaks[left] = peaks[right] = 0
    return depth_first(children), peaks[-1]


@dataclass(frozen=True)
class MemoryLimit:
    """Room for `capacity` entries: the intermediates, and the copy of each operand that a matrix product needs."""

    network: TensorNetwork
    capacity: int
    max_size: int | None

    def search(self, seed: int, budget: Budget, study: Study) -> ContractionTree | None:
        """None if the tree that was found is too large even with every index sliced."""
        network, is_large = self.network, self.network.n > _MOST_REFITTED_TENSORS
        # The dearest step holds a large operand, its copy and a large result. A large tree should fit at the first try.
        largest = max(1, min(self.capacity // (6 if is_large else 3), self.max_size or self.capacity))
        race = budget.sparing(_FITTING_SECONDS_PER_TENSOR * network.n).part(1 - _LIGHTENING_SHARE)
        tree = best_tree(network, largest, seed, race, True, None if is_large else self._refitted, study)
        assert tree
        if is_large:
            tree, fits = (tree, True) if self.fits_with_ease(tree) else self._sliced_further(tree)
            return tree if fits else None
        tree = self._refitted(tree)
        most_flops = tree.flops + tree.flops // _EXTRA_FLOPS_DIVISOR
        steps = min(budget.steps_left(), max(1, _LIGHTENING_SHARE * race.spent))
        light = self._refitted(lighter(network, tree, most_flops, steps, np.random.default_rng(seed), budget))
        return next((each for each in (light, tree) if each.flops <= most_flops and self.fits(each)), None)

    @property
    def holds_output(self) -> bool:
        """Whether room is kept to assemble the whole output. That may take half of it."""
        return 2 * _OUTPUT_COPIES * self.network.size_of(self.network.output) <= self.capacity + _FREE_COPIES

    def _refitted(self, tree: ContractionTree) -> ContractionTree:
        """Sliced further as needed, and then with those indices restored that need not be sliced."""
        tree, _ = self._sliced_further(tree)
        for index in tree.sliced if len(tree.sliced) <= _FEW_INDICES else ():
            if self.fits(restored := scored(self.network, tree.pairs, set(tree.sliced) - {index})):
                tree = restored
        return tree

    def _sliced_further(self, tree: ContractionTree) -> tuple[ContractionTree, bool]:
        """Until it fits or no index helps, and which it was. Later passes take more indices, so that there are few."""
        sliced, count = set(tree.sliced), 1.0
        while True:
            pairs, _ = leanest_sequence(self.network, tree.pairs, sliced)
            excesses = self._excesses(pairs, sliced)
            if not any(excesses) or not (indices := self._worth_slicing(pairs, sliced, excesses)):
                return tree, not any(excesses)
            sliced.update(indices[: int(count)])
            tree, count = scored(self.network, pairs, sliced), 1.3 * count

    def fits(self, tree: ContractionTree) -> bool:
        pairs, _ = leanest_sequence(self.network, tree.pairs, tree.sliced)
        return not (tree.excess(self.max_size) or tree.excess(self.capacity) or any(self._excesses(pairs, tree.sliced)))

    def fits_with_ease(self, tree: ContractionTree) -> bool:
        """A bound that needs no pass over the tree: a lean sequence holds an intermediate for each halving of n."""
        network = self.network
        logs = np.array(list(map(math.log2, network.sizes)))
        logs[list(tree.sliced)] = 0
        log_input = np.bincount(network.incidences.tensors, logs[network.incidences.indices]).max(initial=0)
        # A step adds its result, and a copy of each operand.
        intermediates, inputs = (network.n.bit_length() + 3) * tree.largest, 2 << math.ceil(log_input)
        return intermediates + inputs + _OUTPUT_COPIES * network.size_of(network.output) <= self.capacity

    def _excesses(self, pairs: list[Pair], sliced: Collection[int]) -> list[int]:
        """By how many entries each step is over."""
        network, alive, excesses = self.network, 0, []
        gathered = network.size_of(set(network.output).difference(() if self.holds_output else sliced))
        reserve = _OUTPUT_COPIES * gathered * bool(sliced) - _FREE_COPIES
        for (left, right), (first, second, result, _) in zip(pairs, step_sizes(network, pairs, sliced), strict=True):
            excesses.append(max(0, alive + result + max(0, first + second + reserve) - self.capacity))
            alive += result - first * (left >= network.n) - second * (right >= network.n)
        return excesses

    def _worth_slicing(self, pairs: list[Pair], sliced: set[int], excesses: list[int]) -> list[int]:
        """The indices that lower the excess, the least overhead for what it removes first."""
        network, n, excess = self.network, self.network.n, sum(excesses)
        over_before = list(accumulate(map(bool, excesses), initial=0))
        replay, work, relief = Contraction(network), Counter[int](), Counter[int]()
        total = 0
        for step, (*operands, _, flops) in enumerate(step_sizes(network, pairs, sliced)):
            left, right = pairs[step]
            total += flops
            work.update(dict.fromkeys(replay.legs[left] | replay.legs[right], flops))
            for node, entries in zip(pairs[step], operands, strict=True):
                # An intermediate counts at each step of its life that is over, and a copy at this one.
                steps = bool(excesses[step]) + (over_before[step + 1] - over_before[node - n] if node >= n else 0)
                relief.update(dict.fromkeys(replay.legs[node], entries * steps) if steps else ())
            replay.contract(left, right)
        relief.update(dict.fromkeys(network.output, network.size_of({*network.output} - sliced) * bool(excesses[-1])))

        def price(index: int) -> float:
            size = network.sizes[index]
            overhead = math.log(size * (total - work[index]) + work[index]) - math.log(total)
            return math.log(overhead + 1e-9) - math.log(min(excess, relief[index] - relief[index] // size))

        return sorted((+relief).keys() - sliced, key=price)
