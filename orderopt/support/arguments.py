"""Callers' numbers as plain Python ones, so that 1e3, a NumPy scalar and a 0-d array all work."""

import math
import operator
import secrets

from orderopt.support.errors import InputError, require

_SEED_BITS = 31
"""Small enough for every library that a seed is passed on to."""


def real_number(value: object, what: str) -> float:
    """`what` names the argument in the message."""
    is_scalar = getattr(value, "ndim", 0) == 0 and not isinstance(value, str | bytes | complex)
    try:
        if is_scalar:
            return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{what} must be a number, not {value!r}")


def whole_number(value: object, what: str) -> int:
    try:
        return operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        number = real_number(value, what)
    require(math.isfinite(number) and number.is_integer(), f"{what} must be a whole number, not {value!r}")
    return int(number)


def seed_of(seed: object) -> int:
    """None asks for a fresh seed, as in NumPy."""
    number = secrets.randbits(_SEED_BITS) if seed is None else whole_number(seed, "the seed")
    require(number >= 0, f"the seed must be 0 or more, not {number}")
    return number
