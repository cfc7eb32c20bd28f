"""States from many valleys, found without annealing."""

import numpy as np
from scipy import sparse

from orderopt.core.ising import IsingModel
from orderopt.core.words import to_words
from orderopt.deriving.metropolis import Landscape
from orderopt.deriving.valleys.tuning import VALLEYS
from orderopt.support.budget import Checkpoint

SWEEPS_PER_START = 2 * VALLEYS.descent_sweeps + 6 * VALLEYS.settling_sweeps
"""Derived: two kinds of start descend, and then settle beside their descents and the mirror images of those."""
_FROZEN = 1e6
"""β times the typical field, at which a sweep is a descent."""


def settled_states(landscape: Landscape, *, width: int, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Packed states that have settled at β, from `width` words of each kind of start, and the `known` ones' mirrors.

    A start settles both as it is and after a descent, since a valley that wins by entropy may have no deep minimum.
    """
    ising, beta, metropolis, checkpoint = landscape.ising, landscape.beta, landscape.metropolis, landscape.checkpoint

    def swept(words: np.ndarray, at_beta: float, sweeps: int) -> np.ndarray:
        for _ in range(sweeps):
            checkpoint()
            metropolis.sweep_within_valleys(words, at_beta, 1, rng)
        return words

    random = rng.bit_generator.random_raw((ising.n, width))
    starts = np.concatenate([random, _aligned_starts(ising, width, rng, checkpoint)], axis=1)
    descended = swept(starts.copy(), _FROZEN / metropolis.typical_field, VALLEYS.descent_sweeps)
    return swept(np.concatenate([starts, descended, ~descended, ~known], axis=1), beta, VALLEYS.settling_sweeps)


def _aligned_starts(ising: IsingModel, width: int, rng: np.random.Generator, checkpoint: Checkpoint) -> np.ndarray:
    """Along J's leading eigenvectors, the fields and the state of all +1, and along mixtures of the first few of those.

    Patterns of equal strength share an eigenspace, in which only a mixture points at any one of them.
    """
    vectors = _leading_eigenvectors(ising.matrix, rng, checkpoint)
    count = vectors.shape[1]
    mixed = 64 * width - count - 2
    is_used = np.arange(count)[:, None] <= rng.integers(1, max(2, count), mixed)
    mixtures = vectors @ (is_used * rng.standard_normal((count, mixed), np.float32))
    return to_words(np.column_stack([vectors < 0, ising.fields < 0, np.zeros(ising.n, bool), mixtures < 0]))


def _leading_eigenvectors(matrix: sparse.csr_array, rng: np.random.Generator, checkpoint: Checkpoint) -> np.ndarray:
    """Roughly, as columns, the largest first.

    A block Krylov space of fixed depth takes a known time, and unlike a single vector's finds repeated eigenvalues.
    """
    blocks = [rng.standard_normal((matrix.shape[0], VALLEYS.eigenvectors))]
    for _ in range(VALLEYS.krylov_depth - 1):
        checkpoint()
        blocks.append(np.linalg.qr(matrix @ blocks[-1]).Q)
    checkpoint()
    basis = np.linalg.qr(np.concatenate(blocks, axis=1)).Q
    checkpoint()
    rotations = np.linalg.eigh(basis.T @ (matrix @ basis)).eigenvectors
    return (basis @ rotations[:, : -VALLEYS.eigenvectors - 1 : -1]).astype(np.float32)
