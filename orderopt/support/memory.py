"""Tables whose final size is not known when they are made."""

import math
import mmap

import numpy as np

_CHEAP_TO_CLEAR = 2**16
"""Bytes. A guess, not tuned: clearing a table this small takes about as long as a system call."""
_ALWAYS_MAPPED = 2**25
"""glibc's greatest threshold, in bytes: from here it maps fresh pages itself, and NumPy asks for large ones."""


def untouched_zeros(shape: tuple[int, ...], dtype: type | np.dtype) -> np.ndarray:
    """Zeros that take only address space until they are written. `np.zeros` may clear a smaller table at once."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _CHEAP_TO_CLEAR < size < _ALWAYS_MAPPED:
        return np.zeros(shape, dtype)
    try:
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"cannot reserve {size:,} bytes") from error
    return np.frombuffer(pages, dtype).reshape(shape)


def lengthened(table: np.ndarray, rows: int) -> np.ndarray:
    """A copy of `table` with zeros after it, to make `rows` rows. It is about to be filled, so large pages pay."""
    longer = np.zeros((rows, *table.shape[1:]), table.dtype)
    longer[: len(table)] = table
    return longer
