"""Messages and progress on standard error, and tables for standard output."""

import io
import logging
import shutil
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from orderopt.support.errors import printable
from orderopt.support.progress import Display

_ERASE_LINE = "\r\x1b[K"
# Between lines of progress: as often as the eye can follow, and seldom enough to keep a log short.
_TERMINAL_SECONDS = 0.2
_LOG_SECONDS = 3.0


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _show(text: str) -> None:
    """A log that is full or closed is no reason to lose the work."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(text, end="", file=sys.stderr, flush=True)


def say(message: object) -> None:
    _show(f"{_ERASE_LINE * _on_terminal()}{printable(message)}\n")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def status_messages() -> Iterator[None]:
    """Show the library's log lines and warnings as plain lines."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("orderopt"), _Handler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        _show(_ERASE_LINE * _on_terminal())


class Progress(Display):
    """One line that is rewritten on a terminal, or a line every few seconds in a log. Quick work shows nothing."""

    def __init__(self) -> None:
        super().__init__(self._show_in_time)
        self._on_terminal = _on_terminal()
        self._interval = _TERMINAL_SECONDS if self._on_terminal else _LOG_SECONDS
        self._started = self._shown = time.monotonic()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        _show(_ERASE_LINE * self._on_terminal)

    def _show_in_time(self, text: str) -> None:
        now = time.monotonic()
        if now - self._shown >= self._interval:
            self._shown, line = now, f"{now - self._started:5.0f} s  {text}"
            if self._on_terminal:
                _rewrite_line(line)
            else:
                say(line)


class GrowingBar:
    """For work whose amount is not known beforehand. A log gets the title once."""

    def __init__(self, title: str) -> None:
        self._title, self._marks = title, 0

    def grow(self) -> None:
        self._marks += 1
        if _on_terminal():
            _rewrite_line(f"{self._title} {'#' * self._marks}")
        elif self._marks == 1:
            say(self._title)


def _rewrite_line(line: str) -> None:
    _show(_ERASE_LINE + line[: shutil.get_terminal_size().columns - 1])
