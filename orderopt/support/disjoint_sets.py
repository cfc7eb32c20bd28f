"""Disjoint sets for kernels: an array in which each item points towards the root of its set."""

import numpy as np

from orderopt.support.compiling import helper


@helper
def root_of(sets: np.ndarray, item: int) -> int:
    """It halves the way for the next call."""
    while sets[item] != item:
        sets[item] = sets[sets[item]]
        item = sets[item]
    return item
