"""Numba decorators, and a clock that stands still while code compiles or loads."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_log = logging.getLogger(__name__)
_njit: Any = numba.njit  # Its type stubs lack the options used here.
_NOTICE_SECONDS = 3
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It cannot allocate: the caller owns every array.

    Without numba's runtime there is no reference counting, which would dominate the inner loops.
    """
    return cast(Function, _njit(cache=True, _nrt=False, **_OPTIONS)(function))


def float_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise."""
    flags = {"reassoc", "contract"}
    return cast(Function, _njit(cache=True, _nrt=False, fastmath=flags, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and inline it there."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, _njit(_nrt=False, **options)(function))


class _StartUpTime(event.Listener):
    """Adds up the time during which any thread compiles, loads a cached kernel or imports a library."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._since = 0.0
        self._total = 0.0

    def on_start(self, _: object = None) -> None:
        with self._lock:
            if not self._depth:
                self._since = time.perf_counter()
            self._depth += 1

    def on_end(self, _: object = None) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._total += time.perf_counter() - self._since

    def clock(self) -> float:
        with self._lock:
            return (self._since if self._depth else time.perf_counter()) - self._total


class _CompileNotice(event.Listener):
    """Says why the first run is slow, and how far it has got. Loading from the cache does not raise this event."""

    def __init__(self) -> None:
        self._done = 0
        self._said: float | None = None

    def on_start(self, _: object) -> None:
        if self._said is None:
            self._said = time.monotonic()
            _log.info("compiling kernels; this happens once, and later runs load them from the cache")

    def on_end(self, compiled: Any) -> None:
        self._done += 1
        package, _, module = compiled.data["dispatcher"].py_func.__module__.partition(".")
        if package == "orderopt" and time.monotonic() - (self._said or 0) > _NOTICE_SECONDS:
            self._said = time.monotonic()
            _log.info("compiled %d functions, now in %s", self._done, module)


class _CollectorPause(event.Listener):
    """Compiling makes millions of objects, and collecting garbage among them would take a fifth of its time."""

    def __init__(self) -> None:
        self._was_on: list[bool] = []

    def on_start(self, _: object) -> None:
        self._was_on.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: object) -> None:
        if self._was_on.pop():
            gc.enable()


_start_up = _StartUpTime()
event.register("numba:compile", _CollectorPause())
event.register("numba:compiler_lock", _start_up)
event.register("numba:compile", _CompileNotice())


def clock() -> float:
    """Seconds from an arbitrary origin, without start-up and compilation."""
    return _start_up.clock()


@contextmanager
def start_up() -> Iterator[None]:
    """Stop the clock, for the import of a heavy library."""
    _start_up.on_start()
    try:
        yield
    finally:
        _start_up.on_end()
