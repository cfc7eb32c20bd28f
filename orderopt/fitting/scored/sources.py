"""What a search on data looks at: samples, or a known model."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from orderopt.core.conditionals import draw_samples
from orderopt.core.data import Data
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.deriving.approximation import derive_indexed
from orderopt.fitting.scored.tables import BagTables, ModelTables, SampleTables
from orderopt.support.budget import Budget

_MAX_EXACT_ENTRIES = 2**24
"""A stated limit. Derived: the exact tables of one order then take 256 MB."""
_MAX_DRAWN_READS = 40_000
"""Derived: less the validation reads, it is about what a search on selected terms sees of any samples."""
_DERIVING_SHARE = 0.3
"""Of a search that draws its own samples. Not tuned."""


class TableSource(Protocol):
    def tables(self, budget: Budget) -> BagTables:
        """For a search with that budget."""

    def obstacle(self, tree: EliminationTree) -> str | None:
        """Why it cannot give the tables of orders like this one."""

    def samples(self, tree: EliminationTree, seed: int, rng: np.random.Generator, budget: Budget) -> Data | None:
        """For orders too wide for tables, of which `tree` is the narrowest. None if there was no time to get any."""


@dataclass(frozen=True)
class SampleSource:
    data: Data

    def tables(self, budget: Budget) -> BagTables:
        return SampleTables(self.data, budget.steps_in_reach())

    def obstacle(self, tree: EliminationTree) -> None:
        return None

    def samples(self, tree: EliminationTree, seed: int, rng: np.random.Generator, budget: Budget) -> Data:
        return self.data


@dataclass(frozen=True)
class ModelSource:
    model: IsingModel
    reads: int
    """How many samples of it the order will be fitted to."""

    def tables(self, budget: Budget) -> BagTables:
        return ModelTables(self.model, self.reads)

    def obstacle(self, tree: EliminationTree) -> str | None:
        is_too_large = (1 << tree.sizes).sum() > _MAX_EXACT_ENTRIES
        return "the model's exact tables would have over 2^24 entries" if is_too_large else None

    def samples(self, tree: EliminationTree, seed: int, rng: np.random.Generator, budget: Budget) -> Data | None:
        derived = derive_indexed(self.model, seed, budget.part(_DERIVING_SHARE), trees={"found": tree})
        return None if derived.is_least else draw_samples(derived.conditionals, min(self.reads, _MAX_DRAWN_READS), rng)
