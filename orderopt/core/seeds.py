"""The random generator for a caller's seed."""

import numpy as np

from orderopt.support.arguments import seed_of


def generator_of(seed: object) -> np.random.Generator:
    """Beside a number or None, it takes NumPy's own generators and sequences of numbers."""
    if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return np.random.default_rng(seed)
    if isinstance(seed, list | tuple) or (isinstance(seed, np.ndarray) and seed.ndim):
        return np.random.default_rng([seed_of(part) for part in seed])
    return np.random.default_rng(seed_of(seed))
