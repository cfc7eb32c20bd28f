"""Weighted draws of mini-buckets. Only a split bag leaves a misfit: its true message over the product of its parts'."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count, pairwise

import numpy as np

from orderopt.core.conditionals import TableProduct
from orderopt.core.conditionals.table_product import factors_of
from orderopt.core.population import Population, population_size
from orderopt.core.weighted import RESAMPLE_BELOW
from orderopt.deriving.wide.sums import Stage, TableSums
from orderopt.exact.minibuckets import Relaxed
from orderopt.support.budget import Checkpoint

_STAGES_AT_ONCE = 64
"""Between checkpoints. Derived: some 50 ms for the largest population."""


class TableSampler:
    def __init__(self, relaxed: Relaxed, checkpoint: Checkpoint) -> None:
        _, conditionals, senders, log_scale = relaxed
        self._log_scale, self._checkpoint, self._n = log_scale, checkpoint, len(conditionals)
        numbers, places = count(), iter(senders.tolist())
        read, sent = {}, defaultdict(list)
        for each in conditionals:
            read[each.node] = [next(numbers) for _ in each.tables]
            for number in read[each.node][len(each.own) :]:
                if place := next(places):
                    sent[conditionals[place].node].append(number)
        stages = []
        for node in _drawing_order(conditionals, sent):
            if node in sent:
                stages += [Stage(read[node], node, sign=1), Stage(sent[node], sign=-1)]
            else:
                stages.append(Stage(read[node], node))
        ends = [
            end
            for end, stage in enumerate(stages, 1)
            if stage.sign < 0 or (not end % _STAGES_AT_ONCE and not stage.sign)
        ]
        self._runs = [range(*pair) for pair in pairwise(sorted({0, *ends, len(stages)}))]
        self._is_weighed = [stages[run[-1]].sign for run in self._runs]
        tables = [table for each in conditionals for table in each.tables]
        self._sums = TableSums(tables, factors_of(conditionals).cardinalities, stages)
        self.largest = population_size(8 * self._sums.dtype.itemsize * self._n)

    def draw(self, *, groups: int, size: int, rng: np.random.Generator, resampling: bool = True) -> Population:
        population = Population(0, groups=groups, size=size, rng=rng)
        population.words = np.zeros((self._n, groups * size), self._sums.dtype)
        population.log_weights += self._log_scale
        for run, is_weighed in zip(self._runs, self._is_weighed, strict=True):
            self._checkpoint()
            misfits = self._sums.run(run, population.words, rng)
            if is_weighed:
                population.reweight(misfits)
                if resampling and population.effective_share() < RESAMPLE_BELOW:
                    population.resample()
        return population


def _drawing_order(conditionals: Sequence[TableProduct], split: dict[int, list[int]]) -> list[int]:
    """A misfit is met as soon as its parents are drawn. What no misfit depends on comes last, and is never copied."""
    needed = set(split)
    for each in reversed(conditionals):
        if each.node in needed:
            needed.update(each.parents.tolist())
    turns: dict[int, int] = {}
    for place, each in enumerate(conditionals):
        if each.node in split:
            turns[each.node] = max(map(turns.__getitem__, each.parents.tolist()), default=0)
        else:
            turns[each.node] = place if each.node in needed else len(conditionals)
    return sorted(turns, key=turns.__getitem__)
