"""Draws and probabilities from conditionals over many values, in sampling order. States are (variables, rows) codes."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from orderopt.core.conditionals.interface import CategoricalConditional, normalised, relative

_BLOCK_CODES = 2**23
_BLOCK_ROWS = 8192
"""Guesses, not tuned: a block takes some 32 MB, and the Python calls for each table cost little beside its rows."""


def draw_codes(
    conditionals: Sequence[CategoricalConditional], count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """`count` samples, a block at a time. Each variable has its own random numbers, so more rows only add rows."""
    streams = rng.spawn(len(conditionals))
    step = _block_rows(conditionals)
    for start in range(0, count, step):
        codes = np.zeros((len(conditionals), min(step, count - start)), np.int32)
        draw_into(codes, conditionals, streams)
        yield codes


def draw_into(
    codes: np.ndarray, conditionals: Sequence[CategoricalConditional], streams: Sequence[np.random.Generator]
) -> None:
    """The variables of these conditionals, each from its own stream. One with a single value is left as it is."""
    for conditional, stream in zip(conditionals, streams, strict=True):
        if conditional.cardinality > 1:
            running = _running_sums(np.exp(relative(conditional.log_weights_at(codes))))
            # The threshold is above 0, so the first sum that reaches it ends on a value that is possible.
            thresholds = (1 - stream.random(codes.shape[1])) * running[-1]
            codes[conditional.node] = (running < thresholds).sum(axis=0)


def _running_sums(weights: np.ndarray) -> np.ndarray:
    """`cumsum` takes ten times as long down a short axis."""
    if len(weights) > weights.shape[1]:
        return weights.cumsum(axis=0)
    for value in range(1, len(weights)):
        weights[value] += weights[value - 1]
    return weights


def likely_codes(conditionals: Sequence[CategoricalConditional], others: ArrayLike | None = None) -> np.ndarray:
    """The state in which each variable in turn takes its likeliest value. It need not be the likeliest state.

    The variables with no conditional keep their codes in `others`.
    """
    codes = np.array(np.zeros(len(conditionals)) if others is None else others, np.int32)[:, None]
    for conditional in conditionals:
        codes[conditional.node] = conditional.log_weights_at(codes).argmax()
    return codes[:, 0]


def log_probabilities_of(conditionals: Sequence[CategoricalConditional], codes: np.ndarray) -> np.ndarray:
    total = np.zeros(codes.shape[1])
    step = _block_rows(conditionals)
    for start in range(0, len(total), step):
        block = codes[:, start : start + step]
        for conditional in conditionals:
            total[start : start + step] += log_likelihoods(conditional, block)
    return total


def log_likelihoods(conditional: CategoricalConditional, codes: np.ndarray) -> np.ndarray:
    """Of its own variable in each row."""
    return normalised(conditional.log_weights_at(codes))[codes[conditional.node], np.arange(codes.shape[1])]


def block_rows(variables: int, most_values: int) -> int:
    return min(_BLOCK_ROWS, 1 + _BLOCK_CODES // max(variables, most_values))


def _block_rows(conditionals: Sequence[CategoricalConditional]) -> int:
    return block_rows(len(conditionals), max(conditional.cardinality for conditional in conditionals))
