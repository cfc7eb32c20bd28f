"""The joint tables of bags, counted in samples or exact for a known model.

A bag lists a node's parents by index, and then the node. Bit k of a pattern belongs to the bag's k-th spin.
"""

import math
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from orderopt.core.data import Data
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.exact.moments import bag_tables
from orderopt.exact.spins import exact_conditionals
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

_CACHED_BYTES = 2**26
"""A judgement: it holds some thousands of tables at d = 8."""
_FEWEST_ROWS = 2**15
"""A judgement: counting fewer would save little beside the fit, and add noise."""
_STEPS_PER_ROW_AND_SPIN = 12
"""A budget of this many steps for each bit of the rows lets the search count some thousands of tables."""
# What the work is charged, in steps. These are rough, and only share out a budget that is given in steps.
_STEPS_PER_TABLE, _STEPS_PER_COUNTED_BIT, _BITS_PER_ADDITION = 200, 1 / 500, 10
"""Counting reads a row's bits, and adding it to its cell costs as much as some more of them."""
_EXACT_STEPS_PER_NODE = 1500


class BagTable(NamedTuple):
    spins: np.ndarray
    probabilities: np.ndarray
    """Of each of their patterns."""


class BagTables(Protocol):
    reads: int
    """How many reads the model will be fitted to."""
    counted_reads: float
    """How many reads the tables rest on. Infinity means that they are exact."""

    def of_tree(self, tree: EliminationTree, bags: Iterable[np.ndarray], budget: Budget) -> Iterator[BagTable]:
        """The table of each of these bags of the tree."""

    def of_pair(self, lower: BagTable, upper: BagTable, budget: Budget) -> BagTable:
        """A table over both bags, of a node and of the one above it. Only exact tables read those given."""

    def steps(self, size: int) -> int:
        """Roughly what the table of a parent set of this size costs."""


def rows_worth_counting(steps: float, spins: int) -> float:
    return max(_FEWEST_ROWS, steps / spins / _STEPS_PER_ROW_AND_SPIN)


def counting_steps(rows: float, size: int) -> int:
    return _STEPS_PER_TABLE + int(rows * (size + _BITS_PER_ADDITION) * _STEPS_PER_COUNTED_BIT)


class SampleTables:
    """Counts each set of spins once, as long as memory allows. It reads about that many `rows` at most."""

    def __init__(self, samples: Data, rows: float, reads: int | None = None) -> None:
        surplus = 1 - rows / len(samples.counts)
        self._samples = samples.split(surplus)[0] if surplus > 0 else samples
        self.reads, self.counted_reads = reads or samples.reads, float(self._samples.reads)
        self._counted: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._bytes = 0

    def of_tree(self, tree: EliminationTree, bags: Iterable[np.ndarray], budget: Budget) -> Iterator[BagTable]:
        return (self.count(bag.tolist(), budget) for bag in bags)

    def of_pair(self, lower: BagTable, upper: BagTable, budget: Budget) -> BagTable:
        return self.count([*upper.spins.tolist(), lower.spins[-1]], budget)

    def steps(self, size: int) -> int:
        return counting_steps(len(self._samples.counts), size)

    def count(self, members: list[int], budget: Budget) -> BagTable:
        spins = np.array(sorted(members))
        key = spins.tobytes()
        if key not in self._counted:
            while self._bytes > _CACHED_BYTES:
                self._bytes -= self._counted.popitem(last=False)[1].nbytes
            self._counted[key] = self._samples.table(spins)
            self._bytes += self._counted[key].nbytes
            budget.charge(self.steps(len(spins)))
        self._counted.move_to_end(key)
        return BagTable(spins, self._counted[key])


class ModelTables:
    """A rotation is an arc reversal, so the exact tables of two bags give the next two."""

    counted_reads = math.inf

    def __init__(self, model: IsingModel, reads: int) -> None:
        self._model, self.reads = model, reads

    def of_tree(self, tree: EliminationTree, bags: Iterable[np.ndarray], budget: Budget) -> Iterator[BagTable]:
        tables = bag_tables(exact_conditionals(self._model, tree)[0])
        budget.charge(sum(map(self.steps, tree.sizes.tolist())))
        return (BagTable(np.append(tree.parents[bag[-1]], bag[-1]), tables[bag[-1]]) for bag in bags)

    def of_pair(self, lower: BagTable, upper: BagTable, budget: Budget) -> BagTable:
        entries = len(upper.probabilities)
        joined = BagTable(spins=np.empty(len(upper.spins) + 1, np.int64), probabilities=np.empty(2 * entries))
        _join(lower, upper, np.empty(entries, np.int64), joined)
        return joined

    def steps(self, size: int) -> int:
        return _EXACT_STEPS_PER_NODE + (1 << size)


@helper
def project(spins: np.ndarray, part: np.ndarray, patterns: np.ndarray) -> None:
    """For each pattern of `spins`, write the pattern that it gives `part`."""
    patterns[0] = 0
    for place in range(len(spins)):
        bit, span = 0, 1 << place
        for other in range(len(part)):
            bit |= (part[other] == spins[place]) << other
        extended = patterns[span : 2 * span]
        for pattern in range(span):
            extended[pattern] = patterns[pattern] + bit


@kernel
def _join(lower: BagTable, upper: BagTable, patterns: np.ndarray, joined: BagTable) -> None:
    """The upper bag holds all the lower node's parents, so its table times that node's conditional is exact."""
    for place in range(len(upper.spins)):
        joined.spins[place] = upper.spins[place]
    joined.spins[-1] = lower.spins[-1]
    project(upper.spins, lower.spins, patterns)
    of_lower, of_upper, of_both = lower.probabilities, upper.probabilities, joined.probabilities
    half = len(of_lower) // 2
    for pattern in range(len(of_upper)):
        up, down = of_lower[patterns[pattern]], of_lower[half + patterns[pattern]]
        scale = of_upper[pattern] / max(up + down, 1e-300)
        of_both[pattern], of_both[len(of_upper) + pattern] = scale * up, scale * down
