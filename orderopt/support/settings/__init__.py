"""Settings, each defined once: a command's flags and the keys of a batch file both come from here.

This package imports nothing heavy, so that `--help` is quick.
"""

import math
import os
from dataclasses import Field, dataclass, field, fields
from typing import Any

from orderopt.support.arguments import real_number, seed_of, whole_number
from orderopt.support.errors import require

DEFAULT_MODEL_ORDER = 3
"""The paper's, for the D-Wave data."""
DEFAULT_PENALTY = 0.4
"""RISE's constant in GraphicalModelLearning.jl, whose published matrices we reproduce."""
DEFAULT_HOLDOUT = 0.2
"""The customary fifth."""
DEFAULT_COUNT = 100_000
"""As in most of the paper's experiments."""
DEFAULT_TRAIN_COUNT = 250_000
"""The middle one of the paper's three training sets for large lattices."""
DEFAULT_MEMORY_MB = 2048
"""What a cluster commonly gives one core."""
GRAPH_NAMES = "dwave, grid:L, grid:RxC, torus:L, cubic:L, chimera:M, pegasus:M, zephyr:M"
_AMOUNTS = frozenset({"steps", "memory", "train_count"})
"""Whole numbers that callers work out, as in `steps=1e6 / 3`. They are rounded up."""


def setting(kind: type, default: object, metavar: str, meaning: str, unset: str = "none") -> Any:
    """A dataclass field, which passes for any type as `field` does. `unset` words the default where that is None."""
    shown = unset if default is None else "off" if kind is bool else str(default)
    return field(default=default, metadata={"kind": kind, "metavar": metavar, "meaning": meaning, "default": shown})


@dataclass(frozen=True)
class Options:
    """A group of settings, which turn a caller's values into their own kinds, or refuse them."""

    def __post_init__(self) -> None:
        for member in fields(self):
            object.__setattr__(self, member.name, _converted(member, getattr(self, member.name)))
        seconds = getattr(self, "time_limit", None)
        require(seconds is None or 0 < seconds < math.inf, f"the time limit must be above 0, not {seconds}")


def _converted(member: Field[object], value: object) -> object:
    name, kind = member.name, member.metadata["kind"]
    if name == "seed":
        return seed_of(value)
    if value is None and member.default is None:
        return None
    if name in _AMOUNTS:
        amount = real_number(value, name)
        return math.ceil(amount) if math.isfinite(amount) else amount
    if kind is int:
        return whole_number(value, name)
    if kind is float:
        return real_number(value, name)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
