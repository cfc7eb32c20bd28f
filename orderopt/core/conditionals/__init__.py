"""The kinds of conditional, and ancestral sampling from a list of those of spins. `categorical` has the rest.

A random number depends only on the seed, the spin and the row, so the samples do not depend on how they are cut
into blocks.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from orderopt.core.conditionals.interface import AnyConditional, Conditional
from orderopt.core.conditionals.lookahead import LookaheadConditional
from orderopt.core.conditionals.mixture import ClusterConditional, MixtureConditional
from orderopt.core.conditionals.polynomial import PolynomialConditional
from orderopt.core.conditionals.smooth import SmoothConditional
from orderopt.core.conditionals.softmax import SoftmaxConditional
from orderopt.core.conditionals.table import TableConditional
from orderopt.core.conditionals.table_product import Forward, TableProduct, Unsummed
from orderopt.core.conditionals.terms import TermConditional
from orderopt.core.data import Data, data_of_planes
from orderopt.core.planes import block_length, pack
from orderopt.core.softplus import surprises
from orderopt.core.words import constant_word, is_packed, to_columns, to_words, whole_words
from orderopt.support import bits
from orderopt.support.compiling import kernel

KINDS: dict[str, type[AnyConditional]] = {
    "table": TableConditional,
    "polynomial": PolynomialConditional,
    "terms": TermConditional,
    "lookahead": LookaheadConditional,
    "mixture": MixtureConditional,
    "cluster": ClusterConditional,
    "table product": TableProduct,
    "forward": Forward,
    "unsummed": Unsummed,
    "softmax": SoftmaxConditional,
    "smooth": SmoothConditional,
}
"""By the names that model files use."""

_MAX_BLOCK_BITS = 2**28
"""A stated limit: 32 MB of packed spins."""
_BLOCK_ROWS = 8192
"""A guess, not tuned: enough rows that the Python calls for each spin cost little beside them."""


def draw_blocks(
    conditionals: Sequence[Conditional], count: int, rng: np.random.Generator, fixed: Mapping[int, int] | None = None
) -> Iterator[np.ndarray]:
    """`count` samples, as (spins, some rows) bits. The nodes in `fixed` keep the bit given."""
    fixed = fixed or {}
    n = len(conditionals)
    streams = rng.integers(0, 2**64, n, np.uint64)
    # An odd number of words, since rows that are a power of two apart would fight for cache lines.
    step = whole_words(min(_MAX_BLOCK_BITS // n, _BLOCK_ROWS)) | 64
    for first_row in range(0, count, step):
        rows = min(step, count - first_row)
        words = np.empty((n, -(-rows // 64)), np.uint64)
        for conditional in conditionals:
            node = conditional.node
            if node in fixed:
                words[node] = constant_word(fixed[node])
            else:
                _draw(conditional.down_at(words), streams[node], first_row, words[node])
        yield from column_blocks(words, rows)


def column_blocks(words: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    """Packed spins, or codes, as (variables, some rows) codes."""
    step = block_length(len(words))
    for start in range(0, rows, step):
        if is_packed(words):
            yield to_columns(words[:, start // 64 : (start + step) // 64], min(step, rows - start))
        else:
            yield words[:, start : min(start + step, rows)]


def draw_samples(conditionals: Sequence[Conditional], count: int, rng: np.random.Generator) -> Data:
    return samples_of_blocks(draw_blocks(conditionals, count, rng), len(conditionals))


def samples_of_blocks(blocks: Iterable[np.ndarray], spins: int) -> Data:
    """The distinct rows of blocks of (spins, rows) bits, with their counts."""
    planes = np.concatenate([pack(columns) for columns in blocks], axis=1)
    return data_of_planes(planes, spins).distinct()


def log_probabilities(conditionals: Sequence[Conditional], samples: Data) -> np.ndarray:
    """One for each row of the samples."""
    return np.concatenate(
        [log_probabilities_at(conditionals, to_words(columns))[: columns.shape[1]] for columns, _ in samples.blocks()]
    )


def log_probabilities_at(conditionals: Iterable[Conditional], words: np.ndarray) -> np.ndarray:
    """One for each draw of packed spins."""
    total = np.zeros(64 * words.shape[1])
    for conditional in conditionals:
        spins = 1 - 2 * to_columns(words[conditional.node]).view(np.int8)
        total -= surprises(spins * conditional.fields_at(words))
    return total


@kernel
def _draw(down: np.ndarray, stream: np.uint64, first_row: int, spin: np.ndarray) -> None:
    """Set each draw's bit with its chance in `down`."""
    for word in range(len(spin)):
        chances = down[64 * word : 64 * word + 64]
        drawn = bits.ZERO
        for lane in range(64):
            random = bits.mix(stream + np.uint64(first_row + 64 * word + lane) * bits.GOLDEN)
            # The top 53 bits, which is all that a double holds.
            uniform = np.int64(random >> np.uint64(11)) * 2.0**-53
            drawn |= np.uint64(uniform < chances[lane]) << np.uint64(lane)
        spin[word] = drawn
