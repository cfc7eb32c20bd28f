"""A model's samples a block at a time, plain or resampled, with how many of them are effectively independent."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from orderopt.core.conditionals import Conditional, column_blocks, draw_blocks
from orderopt.core.variables import Variables
from orderopt.core.weighted import WeightedSampler
from orderopt.support.errors import ConvergenceWarning

FEW_FOUNDERS = 30
"""A guess, not tuned: the usual least size of a sample whose mean is about normal."""
_log = logging.getLogger(__name__)

Counted = Iterator[tuple[np.ndarray, float]]
"""(variables, rows) codes, each block with the number of effectively independent rows that it adds."""


class Blocks(Iterator[np.ndarray]):
    """(rows, variables) samples. `effective` counts the effectively independent rows so far."""

    def __init__(self, counted: Counted, variables: Variables) -> None:
        self._counted = counted
        self._variables = variables
        self.effective = 0.0

    def __next__(self) -> np.ndarray:
        columns, effective = next(self._counted)
        self.effective += effective
        return self._variables.rows_of(columns)

    def close(self) -> None:
        self._counted = iter(())


def plain_blocks(
    conditionals: Sequence[Conditional], fixed: Mapping[int, int], count: int, rng: np.random.Generator
) -> Counted:
    return ((columns, columns.shape[1]) for columns in draw_blocks(conditionals, count, rng, fixed))


def resampled_blocks(sampler: WeightedSampler, count: int, rng: np.random.Generator) -> Counted:
    """Rows that descend from one first draw count as one row, which errs on the low side."""
    total = 0.0
    fewest = np.inf
    for population, rows in sampler.equally_weighted(count, rng):
        size = len(population.founders)
        effective = _effective_count(population.founders[:rows])
        total += effective
        fewest = min(fewest, _effective_count(population.founders))
        for columns in column_blocks(population.words, rows):
            yield columns, effective * columns.shape[1] / rows
    log_effective(total, count)
    if fewest < FEW_FOUNDERS:
        warnings.warn(
            f"not converged: {size:,} weighted draws came down to about {fewest:.0f}, so the samples may be biased",
            ConvergenceWarning,
            stacklevel=2,
        )


def log_effective(effective: float, count: int) -> None:
    _log.info("resampled: about %s of the %s draws are effectively independent", f"{effective:,.0f}", f"{count:,}")


def _effective_count(founders: np.ndarray) -> float:
    return float(len(founders) ** 2 / (np.bincount(founders) ** 2).sum())
