"""Ctrl-C, and the SIGTERM that a cluster sends, as requests to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Result = TypeVar("Result")


class Interrupted(KeyboardInterrupt, Generic[Result]):
    """Ctrl-C during a job. `result` holds the best so far.

    >>> import orderopt
    >>> try:
    ...     found = orderopt.find_order("grid:3")
    ... except orderopt.Interrupted as interruption:
    ...     found = interruption.result
    """

    def __init__(self, result: Result) -> None:
        # Among the arguments, it comes back from a process pool too.
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return ""


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _disregard(*_: object) -> None:
    """Unlike SIG_IGN, this is not inherited by child processes."""


def _interrupt_once(*_: object) -> None:
    # `timeout` and queueing systems send SIGTERM more than once, and a repeat must not cut the saving short.
    signal.signal(signal.SIGTERM, _disregard)
    raise KeyboardInterrupt


@contextmanager
def _handling(number: signal.Signals, usual: object, handler: Callable[..., None]) -> Iterator[None]:
    """A signal that has another handler than the `usual` one belongs to the program around us, and is left alone."""
    if not _in_main_thread() or (before := signal.getsignal(number)) is not usual:
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """SIGTERM acts as Ctrl-C. This is for the commands: a library must not change what ends its host."""
    with _handling(signal.SIGTERM, signal.SIG_DFL, _interrupt_once):
        yield


@contextmanager
def stopping_on_interrupt(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C sets `stop`, so that the work ends with its state whole. A second one is not caught.

    In a command, SIGTERM sets it too.
    """

    def request_stop(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with (
        _handling(signal.SIGINT, signal.default_int_handler, request_stop),
        _handling(signal.SIGTERM, _interrupt_once, lambda *_: stop.set()),
    ):
        yield
