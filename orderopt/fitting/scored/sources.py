"""What a search on data looks at: samples, or a known model."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from orderopt.core.data import Data, data_of_planes
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.planes import pack
from orderopt.core.words import to_columns, whole_words
from orderopt.deriving.annealing import GROUPS, AnnealingTuning, anneal
from orderopt.deriving.metropolis import Landscape, Metropolis
from orderopt.fitting.scored.tables import BagTables, ModelTables, SampleTables, rows_worth_counting
from orderopt.support.budget import Budget

_MAX_EXACT_ENTRIES = 2**24
"""A stated limit. Derived: the exact tables of one order then take 256 MB."""
_COOLING_SWEEPS, _SWEEPS_BETWEEN, _MOST_IN_GROUP = 300, 10, 2048
"""A population is cooled, and then read again and again. A judgement: a score needs only the local patterns right."""
_COOLING_SHARE = 0.6
_FLIPS_PER_STEP = 100
"""Measured roughly, on a lattice."""


class TableSource(Protocol):
    @property
    def reads(self) -> int:
        """How many samples the order will be fitted to."""

    @property
    def is_symmetric(self) -> bool:
        """Whether it is known that flipping all spins changes nothing."""

    def tables(self, budget: Budget) -> BagTables:
        """For a search with that budget."""

    def obstacle(self, tree: EliminationTree) -> str | None:
        """Why it cannot give the tables of orders like this one."""

    def samples(self, rows: float, rng: np.random.Generator, budget: Budget) -> Data:
        """For orders too wide for tables. If they must be drawn, then that many, or as many as the budget allows."""


@dataclass(frozen=True)
class SampleSource:
    data: Data
    is_symmetric = False

    @property
    def reads(self) -> int:
        return self.data.reads

    def tables(self, budget: Budget) -> BagTables:
        return SampleTables(self.data, rows_worth_counting(budget.steps_in_reach(), self.data.n))

    def obstacle(self, tree: EliminationTree) -> None:
        return None

    def samples(self, rows: float, rng: np.random.Generator, budget: Budget) -> Data:
        return self.data


@dataclass(frozen=True)
class ModelSource:
    model: IsingModel
    reads: int

    @property
    def is_symmetric(self) -> bool:
        return self.model.is_symmetric

    def tables(self, budget: Budget) -> BagTables:
        return ModelTables(self.model, self.reads)

    def obstacle(self, tree: EliminationTree) -> str | None:
        is_too_large = (1 << tree.sizes).sum() > _MAX_EXACT_ENTRIES
        return "the model's exact tables would have over 2^24 entries" if is_too_large else None

    def samples(self, rows: float, rng: np.random.Generator, budget: Budget) -> Data:
        n, metropolis = self.model.n, Metropolis(self.model)
        cooling, steps_per_draw = budget.part(_COOLING_SHARE), n * _COOLING_SWEEPS / _FLIPS_PER_STEP
        size = whole_words(min(_MOST_IN_GROUP, cooling.steps_left() / steps_per_draw / GROUPS))
        tuning = AnnealingTuning(group_size=size, timed_sweeps=_COOLING_SWEEPS, untimed_sweeps=_COOLING_SWEEPS)
        words = np.hstack(anneal(Landscape(self.model, 1.0, metropolis, budget.checkpoint), rng, cooling, tuning).cold)
        draws, blocks = 64 * words.shape[1], [pack(to_columns(words))]
        budget.charge(draws * steps_per_draw)
        while len(blocks) * draws < rows and not budget.exhausted():
            metropolis.sweep(words, 1.0, _SWEEPS_BETWEEN, rng)
            budget.charge(draws * n * _SWEEPS_BETWEEN / _FLIPS_PER_STEP)
            blocks.append(pack(to_columns(words)))
        return data_of_planes(np.hstack(blocks), n)
