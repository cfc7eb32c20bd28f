"""The errors that a user can cause and mend."""


class InputError(ValueError):
    """Bad input. The message names the cause, and the commands exit 2 with it."""


class TooWideError(InputError):
    """The parent sets are too large for the table or the fit that was asked for."""


class ConvergenceWarning(UserWarning):
    """A fit stopped short of its optimum."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def printable(text: object) -> str:
    """Control characters as escapes, so that users' text cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))
