"""The kinds of conditional, and ancestral sampling from a list of them.

A random number depends only on the seed, the spin and the row, so the samples do not depend on how they are cut
into blocks.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from orderopt.models.conditionals.interface import Conditional
from orderopt.models.conditionals.polynomial import PolynomialConditional
from orderopt.models.conditionals.table import TableConditional
from orderopt.models.conditionals.terms import TermConditional
from orderopt.models.samples import Samples, block_length, pack
from orderopt.models.words import to_columns, to_words
from orderopt.support import bits
from orderopt.support.compiling import kernel

KINDS: dict[str, type[Conditional]] = {
    "table": TableConditional,
    "polynomial": PolynomialConditional,
    "terms": TermConditional,
}
"""By the names that model files use."""

_MAX_BLOCK_BITS = 2**28
_BLOCK_ROWS = 8192


def draw_words(
    conditionals: Sequence[Conditional], count: int, rng: np.random.Generator, fixed: Mapping[int, int] | None = None
) -> Iterator[tuple[np.ndarray, int]]:
    """`count` samples, as blocks of packed spins with their number of rows. The nodes in `fixed` keep the bit given."""
    fixed, n = fixed or {}, len(conditionals)
    streams = rng.integers(0, 2**64, n, np.uint64)
    for first_row in range(0, count, step := 64 * int(np.clip(_MAX_BLOCK_BITS // n, 64, _BLOCK_ROWS) // 64 | 1)):
        rows = min(step, count - first_row)
        words = np.empty((n, -(-rows // 64)), np.uint64)
        for conditional in conditionals:
            node = conditional.node
            if node in fixed:
                words[node] = ~bits.ZERO * np.uint64(fixed[node])
            else:
                _draw(conditional.down_at(words), streams[node], first_row, words[node])
        yield words, rows


def column_blocks(words: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    """Packed spins as (spins, some rows) bits."""
    for start in range(0, rows, step := block_length(len(words))):
        yield to_columns(words[:, start // 64 : (start + step) // 64], min(step, rows - start))


def draw_blocks(
    conditionals: Sequence[Conditional], count: int, rng: np.random.Generator, fixed: Mapping[int, int] | None = None
) -> Iterator[np.ndarray]:
    """The samples of `draw_words`, as (spins, some rows) bits."""
    for words, rows in draw_words(conditionals, count, rng, fixed):
        yield from column_blocks(words, rows)


def draw_samples(conditionals: Sequence[Conditional], count: int, rng: np.random.Generator) -> Samples:
    planes = np.concatenate([pack(columns) for columns in draw_blocks(conditionals, count, rng)], axis=1)
    return Samples(planes, np.ones(count, np.int64), tuple(range(1, len(conditionals) + 1))).distinct()


def log_probabilities(conditionals: Sequence[Conditional], samples: Samples) -> np.ndarray:
    """One for each row of the samples."""
    return np.concatenate(
        [log_probabilities_at(conditionals, to_words(columns))[: columns.shape[1]] for columns, _ in samples.blocks()]
    )


def log_probabilities_at(conditionals: Sequence[Conditional], words: np.ndarray) -> np.ndarray:
    """One for each draw of packed spins."""
    total = np.zeros(64 * words.shape[1])
    for conditional in conditionals:
        total -= surprises(conditional.fields_at(words) * (1 - 2 * to_columns(words[conditional.node]).view(np.int8)))
    return total


def surprises(fields: np.ndarray) -> np.ndarray:
    """−log p(+1) under each field. NumPy vectorises this form, and not `logaddexp`."""
    sizes = np.abs(fields)
    return sizes - fields + np.log1p(np.exp(-2 * np.minimum(sizes, 300)))


@kernel
def _draw(down: np.ndarray, stream: np.uint64, first_row: int, spin: np.ndarray) -> None:
    for word in range(len(spin)):
        drawn, block = bits.ZERO, down[64 * word : 64 * word + 64]
        for lane in range(64):
            random = bits.mix(stream + np.uint64(first_row + 64 * word + lane) * bits.GOLDEN)
            drawn |= np.uint64(np.int64(random >> np.uint64(11)) * 2.0**-53 < block[lane]) << np.uint64(lane)
        spin[word] = drawn
