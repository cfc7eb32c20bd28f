"""Numba decorators, and a clock that stands still while our code compiles or loads.

Nothing here registers with numba or changes its settings, which belong to the host program too.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

from numba.core.registry import CPUDispatcher

from orderopt.support.helper_pipeline import HelperPipeline
from orderopt.support.kernel_cache import KernelCache, Signature

Function = TypeVar("Function", bound=Callable[..., object])

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    # Without numba's runtime there is no reference counting, which would dominate the inner loops.
    "_nrt": False,
    # The rest shorten compilation: no checks for division by zero, and no wrappers or passes that nothing uses.
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}


class Compiled(CPUDispatcher):
    """One of our compiled functions. The clock stands still while it compiles, or loads from the cache."""

    def compile(self, sig: Signature) -> Callable[..., object]:
        with start_up():
            return super().compile(sig)


def _cached(function: Function, **options: object) -> Function:
    compiled = Compiled(function, targetoptions=_OPTIONS | options)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It cannot allocate: the caller owns every array."""
    return _cached(function)


def float_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return _cached(function, fastmath={"reassoc", "contract"})


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and inline it there."""
    options = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, Compiled(function, targetoptions=options, pipeline_class=HelperPipeline))


class _StartUpTime:
    """Adds up the time during which any thread compiles, loads a cached kernel or imports a library."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._since = 0.0
        self._total = 0.0

    def begin(self) -> None:
        with self._lock:
            if not self._depth:
                self._since = time.perf_counter()
            self._depth += 1

    def end(self) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._total += time.perf_counter() - self._since

    def clock(self) -> float:
        with self._lock:
            return (self._since if self._depth else time.perf_counter()) - self._total


_start_up = _StartUpTime()


def clock() -> float:
    """Seconds from an arbitrary origin, without start-up and compilation."""
    return _start_up.clock()


@contextmanager
def start_up() -> Iterator[None]:
    """Stop the clock, for compilation or the import of a heavy library."""
    _start_up.begin()
    try:
        yield
    finally:
        _start_up.end()
