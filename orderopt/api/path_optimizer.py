"""`find_path` for opt_einsum. It has a module of its own, so that nothing else imports that library."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from opt_einsum import paths

from orderopt.api.paths import Indices, find_path
from orderopt.support.arguments import seed_of
from orderopt.support.settings.paths import PathOptions


class PathOptimizer(paths.PathOptimizer):
    """`find_path` as the `optimize` argument of opt_einsum. One instance serves any number of expressions.

    The arguments are those of `find_path`. opt_einsum's `memory_limit` acts as `max_size`, and the lower one holds.

    >>> import numpy as np, opt_einsum, orderopt
    >>> matrix = np.ones((2, 2))
    >>> float(opt_einsum.contract("ab,bc,ca", matrix, matrix, matrix, optimize=orderopt.PathOptimizer(time_limit=1)))
    8.0
    """

    def __init__(
        self,
        time_limit: float | None = None,
        *,
        steps: int | None = None,
        seed: int | None = 0,
        jobs: int = 1,
        max_size: int | None = None,
    ) -> None:
        self._options = PathOptions(
            time_limit=time_limit, steps=steps, seed=seed_of(seed), jobs=jobs, max_size=max_size
        )

    def __call__(
        self, inputs: Iterable[Indices], output: Indices, size_dict: Mapping, memory_limit: int | None = None
    ) -> list[tuple[int, ...]]:
        limits = [limit for limit in (self._options.max_size, memory_limit) if limit is not None]
        # An empty axis is valid in einsum, and any path is right for it.
        sizes = {index: size or 1 for index, size in size_dict.items()}
        options: dict[str, Any] = asdict(self._options) | {"max_size": min(limits, default=None)}
        return find_path(inputs, output, sizes, **options).path
