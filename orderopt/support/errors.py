"""The errors that a user can cause and mend."""

import inspect
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause, and the commands exit 2 with it.

    >>> import orderopt
    >>> try:
    ...     orderopt.read_graph("grid:0")
    ... except orderopt.InputError as error:
    ...     print(error)
    the size of a grid graph must be at least 1
    """


class TooWideError(InputError):
    """The parent sets are too large for the table or the fit that was asked for."""


class InputWarning(UserWarning):
    """The meaning of an input was changed, or chosen among several. To make that an error:

    >>> import warnings, orderopt
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", orderopt.InputWarning)
    """


class ConvergenceWarning(UserWarning):
    """A fit stopped short of its optimum. To make that an error:

    >>> import warnings, orderopt
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", orderopt.ConvergenceWarning)
    """


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def warn_of_input(notes: Iterable[str]) -> None:
    for note in notes:
        _warn(note, InputWarning)


def warn_of_convergence(note: str) -> None:
    _warn(note, ConvergenceWarning)


def _warn(note: str, category: type[Warning]) -> None:
    """At the line that called orderopt, however deep inside it this is."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "orderopt":
        level, frame = level + 1, frame.f_back
    warnings.warn(note, category, stacklevel=level)


def printable(text: object) -> str:
    """Control characters as escapes, so that users' text cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))
