"""`find_path` for other libraries. It has a module of its own, so that nothing else loads opt_einsum."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from opt_einsum import paths

from orderopt.api.paths import UNSLICED, ContractionPath, Indices, find_path
from orderopt.support.errors import require
from orderopt.support.settings.paths import PathOptions

if TYPE_CHECKING:
    import cotengra


class PathOptimizer(paths.PathOptimizer):
    """`find_path` as the `optimize` argument of opt_einsum, cotengra and quimb. One instance serves many expressions.

    The options are those of `find_path`. opt_einsum's `memory_limit` acts as `max_size`, and the lower one holds.
    opt_einsum cannot slice, so there a path that needs slices is refused.

    >>> import numpy as np, opt_einsum, orderopt
    >>> matrix = np.ones((2, 2))
    >>> float(opt_einsum.contract("ab,bc,ca", matrix, matrix, matrix, optimize=orderopt.PathOptimizer(time_limit=1)))
    8.0
    """

    def __init__(self, time_limit: float | None = None, **options: Any) -> None:
        self._options = asdict(PathOptions(time_limit, **options))

    def __call__(
        self, inputs: Iterable[Indices], output: Indices, size_dict: Mapping, memory_limit: int | None = None
    ) -> list[tuple[int, ...]]:
        found = self._find(inputs, output, size_dict, memory_limit)
        require(not found.sliced, f"the path needs slices; {UNSLICED}")
        return found.path

    def search(self, inputs: Iterable[Indices], output: Indices, size_dict: Mapping) -> "cotengra.ContractionTree":
        """What cotengra and quimb call, so they get the slices too."""
        return self._find(inputs, output, size_dict).to_cotengra()

    def _find(
        self, inputs: Iterable[Indices], output: Indices, size_dict: Mapping, memory_limit: int | None = None
    ) -> ContractionPath:
        limits = [limit for limit in (self._options["max_size"], memory_limit) if limit is not None]
        # An empty axis is valid in einsum, and any path is right for it.
        sizes = {index: size or 1 for index, size in size_dict.items()}
        options: dict[str, Any] = self._options | {"max_size": min(limits, default=None)}
        return find_path(inputs, output, sizes, **options)
