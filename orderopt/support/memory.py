"""Large tables that are mostly never used."""

import math
import mmap

import numpy as np

_ALWAYS_MAPPED = 2**25
"""From this many bytes, the allocator maps fresh pages itself, and NumPy asks for large ones."""


def untouched_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that cost neither time nor memory until they are written. `np.zeros` may clear a smaller table at once."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not mmap.PAGESIZE * 16 < size < _ALWAYS_MAPPED:
        return np.zeros(shape, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)
