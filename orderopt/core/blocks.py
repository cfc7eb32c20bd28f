"""A model's samples a block at a time, plain or resampled, with how many of them are effectively independent."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import Conditional, column_blocks, draw_blocks
from orderopt.core.population import population_size
from orderopt.core.variables import Variables
from orderopt.core.weighted import FEWEST_DRAWS, Sampler
from orderopt.core.words import is_packed, to_words, whole_words
from orderopt.support.errors import warn_of_convergence

FEW_FOUNDERS = 30
"""A guess, not tuned: the usual least size of a sample whose mean is about normal."""
_ENOUGH_FOUNDERS = 256
_MOST_POPULATIONS = 8
"""In a pool. Not tuned: the bias is about one over the founders, and the time grows with the populations."""
_log = logging.getLogger(__name__)

Counted = Iterator[tuple[np.ndarray, float]]
"""(variables, rows) codes, each block with the number of effectively independent rows that it adds."""
CellsOf = Callable[[np.ndarray], np.ndarray]
"""From one variable's codes."""


class Blocks(Iterator[np.ndarray]):
    """(rows, variables) samples. `effective` counts the effectively independent rows so far."""

    def __init__(self, counted: Counted, variables: Variables, cells: Mapping[int, CellsOf] | None = None) -> None:
        """`cells` has a function for each variable of ranges."""
        self._cells = cells or {}
        self._counted = counted
        self._variables = variables
        self.effective = 0.0

    def __next__(self) -> np.ndarray:
        columns, effective = next(self._counted)
        self.effective += effective
        rows = self._variables.rows_of(columns)
        for node, cells_of in self._cells.items():
            rows[:, node] = cells_of(columns[node])
        return rows

    def close(self) -> None:
        self._counted = iter(())


def plain_blocks(
    conditionals: Sequence[Conditional], fixed: Mapping[int, int], count: int, rng: np.random.Generator
) -> Counted:
    return ((columns, columns.shape[1]) for columns in draw_blocks(conditionals, count, rng, fixed))


class Pool(NamedTuple):
    """Packed draws of equal weight, in a random sequence."""

    words: np.ndarray
    families: np.ndarray
    """A number for each draw, but none for any that only fill the words. Different families are about independent."""
    effective: float
    log_z: float = 0.0


def pool_blocks(pools: Iterable[Pool]) -> Counted:
    for words, families, effective, _ in pools:
        for columns in column_blocks(words, len(families)):
            yield columns, effective * columns.shape[1] / len(families)


def in_pools(draw: Callable[[int, int], Pool], bits: int, count: int) -> Iterator[Pool]:
    """`count` draws of so many bits. `draw` takes the size of a pool, and the effective draws that are enough."""
    total, fewest, largest = 0.0, math.inf, population_size(bits)
    for done in range(0, count, largest):
        rows = min(largest, count - done)
        size = min(largest, whole_words(max(rows + 63, FEWEST_DRAWS)))
        pool = draw(size, min(max(rows, 2 * FEW_FOUNDERS), _ENOUGH_FOUNDERS))
        # A few of a pool's draws share a family less often than all do.
        effective = 1 / (1 / pool.effective + 1 / rows - 1 / size)
        total, fewest = total + effective, min(fewest, pool.effective)
        yield pool._replace(families=pool.families[:rows], effective=effective)
    log_effective(total, count)
    if fewest < FEW_FOUNDERS:
        warn_of_convergence(f"not converged: the weighted draws came down to about {fewest:.0f}, so they may be biased")


def resampled(sampler: Sampler, rng: np.random.Generator, size: int, enough: int) -> Pool:
    """Each new population takes the places of the pool's draws by its share of the weight so far.

    All that descend from one first draw are a family, and count as one draw, which errs on the low side.
    """
    largest, families, log_total = sampler.largest, np.zeros(size, np.int64), -math.inf
    for count in range(1, _MOST_POPULATIONS + 1):
        population = sampler.draw(groups=1, size=largest, rng=rng)
        population.resample()
        population.shuffle()
        log_z = population.log_means()[0]
        log_total = np.logaddexp(log_total, log_z)
        is_taken = rng.random(size) < math.exp(log_z - log_total)
        new = population.words[:, : population.words.shape[1] * size // largest]
        if count == 1:
            words = new.copy()
        words ^= (words ^ new) & to_words(is_taken) if is_packed(new) else (words ^ new) * is_taken
        families[is_taken] = count * largest + population.founders[:size][is_taken]
        effective = effective_count(families)
        is_hopeless = effective * _MOST_POPULATIONS / count < FEW_FOUNDERS
        if effective >= enough or is_hopeless:
            break
    return Pool(words, families, effective, log_total - math.log(count))


def log_effective(effective: float, count: int) -> None:
    _log.info("resampled: about %s of the %s draws are effectively independent", f"{effective:,.0f}", f"{count:,}")


def effective_count(founders: np.ndarray) -> float:
    return float(len(founders) ** 2 / (np.bincount(founders) ** 2).sum())
