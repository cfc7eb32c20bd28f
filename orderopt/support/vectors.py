"""Arithmetic on vectors, for kernels, which cannot call BLAS."""

import numpy as np

from orderopt.support.compiling import float_kernel


@float_kernel
def dot(left: np.ndarray, right: np.ndarray, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += left[index] * right[index]
    return total
