"""Settings, each defined once: a command's flags and the keys of a batch file both come from here.

This package imports nothing heavy, so that `--help` is quick.
"""

from dataclasses import field
from typing import Any

DEFAULT_MODEL_ORDER = 3
DEFAULT_PENALTY = 0.4
DEFAULT_HOLDOUT = 0.2
DEFAULT_COUNT = 100_000
DEFAULT_TRAIN_COUNT = 250_000
DEFAULT_MEMORY_MB = 2048
GRAPH_NAMES = "dwave, grid:L, grid:RxC, torus:L, cubic:L, chimera:M, pegasus:M, zephyr:M"


def setting(kind: type, default: Any, metavar: str, meaning: str, unset: str = "none") -> Any:
    """`unset` words the default where that is None."""
    shown = unset if default is None else "off" if kind is bool else str(default)
    return field(default=default, metadata={"kind": kind, "metavar": metavar, "meaning": meaning, "default": shown})
