"""What a command does to its own process while it starts and compiles. The library does none of this."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

from orderopt.commands.terminal import GrowingBar

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
"""Importing and compiling make millions of objects. At Python's 700, collecting them takes a fifth of the time."""


@contextmanager
def rare_garbage_collection() -> Iterator[None]:
    # Python's last collection would take apart every module, which frees nothing that the exit does not.
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
    before = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def compilation_shown() -> Iterator[None]:
    """Says why a first run is slow."""
    from orderopt.support.kernel_cache import watching_misses

    bar = GrowingBar("compiling on first use")
    with watching_misses(bar.grow):
        yield
