"""A model's samples a block at a time, plain or resampled, with how many of them are effectively independent."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from orderopt.models.conditionals import Conditional, column_blocks, draw_blocks
from orderopt.models.population import Population, draw_weighted, precision_of
from orderopt.models.samples import encode
from orderopt.models.words import Polynomial, take_draws
from orderopt.support.errors import ConvergenceWarning

_POPULATION = 32_768
_MAX_POPULATION_BITS = 2**30
_FEW_FOUNDERS = 30
_log = logging.getLogger(__name__)

Counted = Iterator[tuple[np.ndarray, float]]
"""(spins, rows) bits, each block with the number of effectively independent rows that it adds."""


class Blocks(Iterator[np.ndarray]):
    def __init__(self, counted: Counted, coding: str) -> None:
        self._counted, self._coding = counted, coding
        self.effective = 0.0

    def __next__(self) -> np.ndarray:
        columns, effective = next(self._counted)
        self.effective += effective
        return encode(columns, self._coding)

    def close(self) -> None:
        self._counted = iter(())


def plain_blocks(
    conditionals: Sequence[Conditional], fixed: Mapping[int, int], count: int, rng: np.random.Generator
) -> Counted:
    return ((columns, columns.shape[1]) for columns in draw_blocks(conditionals, count, rng, fixed))


def population_size(spins: int) -> int:
    """Each population is weighted alike, which leaves a bias of about one over its size: so it is large."""
    return 64 * int(np.clip(_MAX_POPULATION_BITS // spins, 64, _POPULATION) // 64)


def resampled_blocks(
    conditionals: Sequence[Conditional],
    messages: Sequence[Polynomial],
    fixed: Mapping[int, int],
    count: int,
    rng: np.random.Generator,
) -> Counted:
    """Rows that descend from one first draw count as one row, which errs on the low side."""
    size, dtype, total, fewest = population_size(len(conditionals)), precision_of(messages), 0.0, np.inf
    for done in range(0, count, size):
        population = Population(len(conditionals), 1, size, rng)
        draw_weighted(population, conditionals, messages, fixed, dtype)
        population.resample()
        shuffled, rows = rng.permutation(size), min(size, count - done)
        effective = _effective_count(population.founders[shuffled[:rows]])
        total, fewest = total + effective, min(fewest, _effective_count(population.founders))
        for columns in column_blocks(take_draws(population.words, shuffled), rows):
            yield columns, effective * columns.shape[1] / rows
    _log.info("resampled: about %s of the %s draws are effectively independent", f"{total:,.0f}", f"{count:,}")
    if fewest < _FEW_FOUNDERS:
        warnings.warn(
            f"not converged: {size:,} weighted draws came down to about {fewest:.0f}, so the samples may be biased",
            ConvergenceWarning,
            stacklevel=2,
        )


def _effective_count(founders: np.ndarray) -> float:
    return float(len(founders) ** 2 / (np.bincount(founders) ** 2).sum())
