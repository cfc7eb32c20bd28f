"""Draws and probabilities from conditionals over many values, in sampling order. States are (variables, rows) codes."""

from collections.abc import Iterator, Sequence

import numpy as np

from orderopt.models.conditionals.interface import CategoricalConditional

_BLOCK_CODES = 2**23
_BLOCK_ROWS = 8192
"""Guesses, not tuned: a block takes some 32 MB, and the Python calls for each table cost little beside its rows."""
_LOWEST = np.finfo(np.float64).min


def draw_codes(
    conditionals: Sequence[CategoricalConditional], count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """`count` samples, a block at a time. Each variable has its own random numbers, so more rows only add rows."""
    streams = rng.spawn(len(conditionals))
    step = _block_rows(conditionals)
    for start in range(0, count, step):
        codes = np.zeros((len(conditionals), min(step, count - start)), np.int32)
        for conditional, stream in zip(conditionals, streams, strict=True):
            if conditional.cardinality > 1:
                running = np.exp(_relative_log_weights(conditional, codes)).cumsum(axis=0)
                # The threshold is above 0, so the first sum that reaches it ends on a value that is possible.
                thresholds = (1 - stream.random(codes.shape[1])) * running[-1]
                codes[conditional.node] = (running < thresholds).sum(axis=0)
        yield codes


def likely_codes(conditionals: Sequence[CategoricalConditional]) -> np.ndarray:
    """The state in which each variable in turn takes its likeliest value. It need not be the likeliest state."""
    codes = np.zeros((len(conditionals), 1), np.int32)
    for conditional in conditionals:
        codes[conditional.node] = conditional.log_weights_at(codes).argmax()
    return codes[:, 0]


def log_probabilities_of(conditionals: Sequence[CategoricalConditional], codes: np.ndarray) -> np.ndarray:
    total = np.zeros(codes.shape[1])
    step = _block_rows(conditionals)
    for start in range(0, len(total), step):
        block = codes[:, start : start + step]
        for conditional in conditionals:
            log_weights = _relative_log_weights(conditional, block)
            # The sum is below 1 only after parents that are impossible themselves.
            log_sums = np.log(np.maximum(np.exp(log_weights).sum(axis=0), 1))
            total[start : start + step] += log_weights[block[conditional.node], np.arange(len(log_sums))] - log_sums
    return total


def _block_rows(conditionals: Sequence[CategoricalConditional]) -> int:
    height = max(len(conditionals), *(conditional.cardinality for conditional in conditionals))
    return min(_BLOCK_ROWS, 1 + _BLOCK_CODES // height)


def _relative_log_weights(conditional: CategoricalConditional, codes: np.ndarray) -> np.ndarray:
    """The likeliest value of each row has 0."""
    log_weights = conditional.log_weights_at(codes)
    log_weights -= np.maximum(log_weights.max(axis=0), _LOWEST)
    return log_weights
