"""The errors that a user can cause and mend."""


class InputError(ValueError):
    """Bad input. The message names the cause, and the commands exit 2 with it."""


class TooWideError(InputError):
    """The parent sets are too large for the table or the fit that was asked for."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
