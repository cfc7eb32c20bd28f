"""The options of a search for a contraction path."""

from dataclasses import dataclass

from orderopt.support.errors import InputError, require
from orderopt.support.settings import Options, setting


@dataclass(frozen=True)
class PathOptions(Options):
    time_limit: float | None = setting(float, None, "S", "seconds of search", "until it stalls")
    max_size: int | None = setting(int, None, "N", "the most entries that an intermediate may have", "no limit")
    steps: int | None = setting(int, None, "N", "a repeatable budget; about 20 million steps take a second")
    seed: int = setting(int, 0, "N", "the random seed")
    jobs: int = setting(int, 1, "N", "cores to use, or -1 for all")

    def __post_init__(self) -> None:
        super().__post_init__()
        steps, size = self.steps, self.max_size
        require(steps is None or 0 < steps < float("inf"), f"the number of steps must be 1 or more, not {steps}")
        if size is not None and size < 1:
            raise InputError(f"the largest size allowed must be 1 or more, not {size}")
