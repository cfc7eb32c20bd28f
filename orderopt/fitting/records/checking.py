"""A model's frequencies and covariances of values, beside those of rows that it has not seen."""

from collections.abc import Iterable, Iterator, Sequence
from threading import Event
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals.categorical import draw_codes
from orderopt.core.conditionals.softmax import SoftmaxConditional
from orderopt.core.data import Data
from orderopt.core.variables import GAP
from orderopt.fitting.checking import CorrelationCheck

_MAX_INDICATORS = 1024
"""A stated limit: of more values, the commonest are compared."""
_DRAWS_PER_READ, _LEAST_DRAWS, _MOST_DRAWS = 4, 10_000, 50_000
"""A judgement: four draws for each read add an eighth to the error."""
_LEAST_READS = 5
"""That have both variables of a pair. A judgement: with fewer, an error means nothing."""
_BLOCK_ROWS = 4096
_SECONDS_PER_WEIGHT, _SECONDS_PER_PRODUCT = 2e-9, 6e-11
"""To add one weight to a row's logits, and a row to an entry of the covariances. Rounded from timings."""


class Indicators(NamedTuple):
    variables: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, records: Data) -> "Indicators":
        """Of two values, the second says it all."""
        listed = [
            (-count, variable, code)
            for variable, (codes, values) in enumerate(zip(records.codes, records.values, strict=True))
            for code, count in enumerate(np.bincount(codes[codes != GAP], records.counts[codes != GAP], len(values)))
            if code or len(values) != 2
        ]
        commonest = sorted(listed)[:_MAX_INDICATORS]
        return cls(*np.array(sorted(each[1:] for each in commonest)).T)


class _Moments(NamedTuple):
    values: np.ndarray
    variances: np.ndarray
    """Of each one's estimate from one read."""
    reads: np.ndarray


def scoring_seconds(conditionals: Sequence[SoftmaxConditional], rows: int) -> float:
    """Roughly what it takes to score or draw that many rows."""
    weights = sum((len(each.layout.variables) + 10) * (each.cardinality + 4) for each in conditionals)
    return _SECONDS_PER_WEIGHT * weights * rows


def checking_seconds(conditionals: Sequence[SoftmaxConditional], data: Data) -> float:
    """Roughly what `check_values` takes."""
    draws, indicators = _draws_for(data), min(_MAX_INDICATORS, int(data.variables.cardinalities.sum()))
    return scoring_seconds(conditionals, draws) + _SECONDS_PER_PRODUCT * indicators**2 * (draws + 3 * len(data.counts))


def check_values(
    conditionals: Sequence[SoftmaxConditional],
    data: Data,
    indicators: Indicators,
    train_reads: float,
    seed: int,
    stop: Event,
) -> CorrelationCheck | None:
    """Each pair is taken from the rows that have both its variables. None if there are none, or if `stop` is set."""
    count = _draws_for(data)
    drawn = ((codes, np.ones(codes.shape[1])) for codes in draw_codes(conditionals, count, np.random.default_rng(seed)))
    left, right = np.triu_indices(len(indicators.codes))
    is_compared = (left == right) | (indicators.variables[left] != indicators.variables[right])
    pairs = np.column_stack([left, right])[is_compared]
    of_model, of_data = (_moments(blocks, indicators, pairs, stop) for blocks in (drawn, _blocks(data)))
    kept = of_data.reads >= min(_LEAST_READS, data.reads)
    if stop.is_set() or not kept.any():
        return None
    share = (1 + data.reads / train_reads) / of_data.reads[kept] + 1 / count
    # A rare pattern's count is far from Gaussian, so each error is at least what a read would change.
    errors = np.sqrt(np.maximum(of_model.variances, of_data.variances)[kept] * share + share**2)
    return CorrelationCheck(pairs[kept], of_model=of_model.values[kept], of_data=of_data.values[kept], errors=errors)


def _draws_for(data: Data) -> int:
    return int(np.clip(_DRAWS_PER_READ * data.reads, _LEAST_DRAWS, _MOST_DRAWS))


def _blocks(data: Data) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, len(data.counts), _BLOCK_ROWS):
        yield data.codes[:, start : start + _BLOCK_ROWS], data.counts[start : start + _BLOCK_ROWS]


def _moments(
    blocks: Iterable[tuple[np.ndarray, np.ndarray]], indicators: Indicators, pairs: np.ndarray, stop: Event
) -> _Moments:
    both, ones, reads = np.zeros((3, len(indicators.codes), len(indicators.codes)))
    for codes, counts in blocks:
        if stop.is_set():
            break
        cells, roots = codes[indicators.variables], np.sqrt(counts, dtype=np.float32)
        holds = (cells == indicators.codes[:, None]) * roots
        both += holds @ holds.T
        if (cells == GAP).any():
            is_known = (cells != GAP) * roots
            ones += holds @ is_known.T
            reads += is_known @ is_known.T
        else:
            ones += (holds @ roots)[:, None]
            reads += counts.sum()
    left, right = pairs.T
    total = np.where(reads[left, right] > 0, reads[left, right], 1)
    joint, first, second = both[left, right] / total, ones[left, right] / total, ones[right, left] / total
    covariances = joint - first * second
    independent = first * (1 - first) * second * (1 - second)
    spreads = independent + (1 - 2 * first) * (1 - 2 * second) * covariances - covariances**2
    return _Moments(
        values=np.where(left == right, first, covariances),
        variances=np.where(left == right, first * (1 - first), spreads).clip(0),
        reads=reads[left, right],
    )
