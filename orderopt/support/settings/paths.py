"""The options of a search for a contraction path."""

import math
import re
from dataclasses import dataclass

from orderopt.support.errors import InputError, require
from orderopt.support.settings import Options, setting

_BYTES = re.compile(r"\s*(\d*\.?\d+(?:e\+?\d+)?)\s*(?:([kmgtp])(i?)b|b)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class PathOptions(Options):
    time_limit: float | None = setting(float, None, "S", "seconds of search", "until it stops improving")
    max_size: int | None = setting(int, None, "N", "the most entries of an intermediate tensor", "no limit")
    slicing: bool = setting(bool, False, "", "slice to meet --max-size")
    memory: int | None = setting(str, None, "BYTES", "slice until the intermediates fit in this, as in 2GB", "no limit")
    itemsize: int = setting(int, 16, "N", "the bytes of one entry, which are 16 for complex128 and 4 for float32")
    steps: int | None = setting(int, None, "N", "a repeatable limit on work; 2e7 steps take about a second")
    seed: int = setting(int, 0, "N", "the random seed")
    jobs: int = setting(int, 1, "N", "cores to use, or -1 for all")
    storage: str | None = setting(str, None, "FILE|URL", "a journal file or database for the trials", "in memory")
    study: str | None = setting(str, None, "NAME", "the study's name in --storage", "derived from the network")

    def __post_init__(self) -> None:
        if isinstance(self.memory, str):
            object.__setattr__(self, "memory", _bytes_of(self.memory))
        super().__post_init__()
        steps, size = self.steps, self.max_size
        require(steps is None or 0 < steps < float("inf"), f"the number of steps must be 1 or more, not {steps}")
        if size is not None and size < 1:
            raise InputError(f"the largest size allowed must be 1 or more, not {size}")
        require(self.itemsize > 0, f"the itemsize must be 1 or more, not {self.itemsize}")
        if self.memory is not None and not self.itemsize <= self.memory < math.inf:
            raise InputError(f"the memory must be finite and hold an entry of {self.itemsize} bytes, not {self.memory}")
        require(size or self.memory or not self.slicing, "slicing needs a limit to meet: give --max-size or --memory")


def _bytes_of(text: str) -> float:
    if not (match := _BYTES.fullmatch(text)):
        raise InputError(f"the memory must be a number of bytes, or have a unit as in 2GB or 512MiB, not {text!r}")
    number, prefix, binary = match.groups()
    return float(number) * (1024 if binary else 1000) ** ("kmgtp".index(prefix.lower()) + 1 if prefix else 0)
