"""`find_path`: a caller's tensor network in, a contraction path out."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from orderopt.api.reports.layout import Reported, Section
from orderopt.api.reports.paths import count_text, path_sections
from orderopt.files.access import PathLike
from orderopt.files.networks import PATH_FORMAT, read_network
from orderopt.solvers.paths.exact import MAX_EXACT_TENSORS
from orderopt.solvers.paths.search import best_tree
from orderopt.solvers.trees.networks.listing import by_position
from orderopt.solvers.trees.networks.network import Contraction, TensorNetwork
from orderopt.support.arguments import seed_of, whole_number
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import InputError, TooWideError, require
from orderopt.support.interrupts import Interrupted, stopping_on_interrupt
from orderopt.support.progress import ProgressLike, reporting
from orderopt.support.settings.paths import PathOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TENSORS = 1_000_000
"""A stated limit, like that on a graph's nodes."""
_LARGEST_IN_JSON = 10**300
"""Other programs read a number as a float, which ends soon after."""
_SLICING = "cotengra's slicing (ContractionTree.slice) can cut any path down to size, for more flops"

Indices = Iterable[Hashable]


@dataclass(frozen=True, repr=False)
class ContractionPath(Reported):
    """A sequence of pairwise contractions, and its exact costs. It prints as a report.

    >>> import orderopt
    >>> found = orderopt.find_path(["ab", "bc", "cd"], "ad", {"a": 9, "b": 9, "c": 9, "d": 2})
    >>> found.path, found.ssa_path, found.flops, found.largest
    ([(1, 2), (0, 1)], [(1, 2), (0, 3)], 324, 18)
    """

    path: list[tuple[int, ...]]
    """Positions in a list from which each pair is taken out, and to which its result is appended.

    A single tensor has no pair. Its path is [(0,)], without which NumPy and opt_einsum would not sum it.
    """
    ssa_path: list[tuple[int, int]]
    """The same by number: the inputs are 0 to n − 1, and each result takes the next."""
    flops: int
    """The sum, over the pairs, of the product of the sizes of all indices on either tensor.

    As in cotengra, an index that is not open and is on one tensor only is summed beforehand, and not counted.
    """
    largest: int
    """The entries of the largest intermediate, the output included."""
    optimal: bool
    """Whether it is proved that no path within `max_size` has fewer flops."""
    seconds: float
    _: KW_ONLY
    max_size: int | None
    name: str
    """The network's file, if it had one."""
    _network: TensorNetwork = field(compare=False)

    @property
    def log2_flops(self) -> float:
        """0 for a single tensor."""
        return math.log2(max(self.flops, 1))

    @property
    def log2_largest(self) -> float:
        return math.log2(self.largest)

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        counts = {"flops": self.flops, "largest": self.largest}
        return {
            "format": PATH_FORMAT,
            "tensors": len(self.ssa_path) + 1,
            "log2_flops": self.log2_flops,
            "log2_largest": self.log2_largest,
            **{key: count for key, count in counts.items() if count < _LARGEST_IN_JSON},
            "optimal": self.optimal,
            "seconds": round(self.seconds, 4),
            "ssa_path": list(map(list, self.ssa_path)),
            "path": list(map(list, self.path)),
        }

    def plot(self) -> "Figure":
        """The size of each intermediate, step by step."""
        from orderopt.files.plots.costs import path_figure

        replay = Contraction(self._network)
        sizes = [math.log2(replay.entries[replay.contract(*pair)]) for pair in self.ssa_path]
        title = f"{self._network.n:,} tensors: log₂ flops {self.log2_flops:.2f}, log₂ largest {self.log2_largest:.2f}"
        return path_figure(sizes, math.log2(self.max_size) if self.max_size else None, title)

    def _sections(self) -> list[Section]:
        return path_sections(self)

    def __repr__(self) -> str:
        costs = f"log2_flops={self.log2_flops:.2f}, log2_largest={self.log2_largest:.2f}"
        return f"ContractionPath(tensors={len(self.ssa_path) + 1}, {costs})"


class PathInterrupted(Interrupted[ContractionPath]):
    """Ctrl-C during a search for a path. `result` holds the best path so far."""


def find_path(
    inputs: Iterable[Indices] | PathLike,
    output: Indices | None = None,
    sizes: Mapping[Any, int] | None = None,
    *,
    time_limit: float | None = None,
    steps: int | None = None,
    seed: int | None = 0,
    jobs: int = 1,
    max_size: int | None = None,
    progress: ProgressLike = None,
) -> ContractionPath:
    """Find a contraction path with few flops. Up to 12 tensors are solved exactly, at once.

    Ctrl-C raises `PathInterrupted`, which holds the best path so far.

    Args:
        inputs: each tensor's indices, which are any hashable labels. An index may be on any number of tensors.
            Or, alone, the path of a JSON file with `inputs`, `output` and `size_dict`.
        output: the open indices.
        sizes: the size of each index.
        time_limit, steps: the budget, in seconds or in repeatable steps. With neither, it runs until it stalls.
        seed: with no `time_limit`, it fixes the result. None draws a fresh one.
        jobs: cores to use, or -1 for all.
        max_size: the most entries that an intermediate may have. If no such path is found, it raises `InputError`.
        progress: True for a bar, or a function that takes a line of text now and then.

    >>> import orderopt
    >>> ring = [(site, (site + 1) % 20) for site in range(20)]
    >>> orderopt.find_path(ring, [], dict.fromkeys(range(20), 4), steps=100_000)
    ContractionPath(tensors=20, log2_flops=10.19, log2_largest=4.00)
    """
    options = PathOptions(time_limit=time_limit, steps=steps, seed=seed_of(seed), jobs=jobs, max_size=max_size)
    name = ""
    if isinstance(inputs, os.PathLike) or (isinstance(inputs, str) and sizes is None):
        require(output is None and sizes is None, "a network's file has its own output and sizes")
        name, (inputs, output, sizes) = os.fspath(inputs), read_network(inputs)
    with reporting(progress) as report:
        budget = Budget.of(options.time_limit, steps=options.steps, jobs=cores(options.jobs), progress=report)
        return _search(_network_of(inputs, output, sizes), name, options, budget)


def _search(network: TensorNetwork, name: str, options: PathOptions, budget: Budget) -> ContractionPath:
    limit = options.max_size
    if limit is not None and (entries := network.size_of(network.output)) > limit:
        raise TooWideError(
            f"no path keeps within {count_text(limit)} entries, since the output has {count_text(entries)}; {_SLICING}"
        )
    with stopping_on_interrupt(budget.stop):
        tree = best_tree(network, limit, options.seed, budget)
        if tree is None or tree.excess(limit):
            if budget.stop.is_set():
                raise KeyboardInterrupt
            within = f"within {count_text(limit or 0)} entries"
            if tree is None:
                raise TooWideError(f"no path keeps {within}; {_SLICING}")
            raise TooWideError(f"no path {within} was found: the nearest needs {count_text(tree.largest)}; {_SLICING}")
        result = ContractionPath(
            path=[*by_position(tree.pairs)] or [(0,)],
            ssa_path=[(left, right) if left < right else (right, left) for left, right in tree.pairs],
            flops=tree.flops,
            largest=tree.largest,
            optimal=network.n <= MAX_EXACT_TENSORS,
            seconds=clock() - budget.started,
            max_size=limit,
            name=name,
            _network=network,
        )
    if budget.stop.is_set():
        raise PathInterrupted(result)
    return result


def _network_of(inputs: Any, output: Any, sizes: Any) -> TensorNetwork:
    require(
        isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes | Mapping | Set),
        "the inputs must be a list with each tensor's indices, as in ['ab', 'bc']",
    )
    require(isinstance(sizes, Mapping), "the sizes must be a dict from each index to its size")
    listed = list(inputs)
    require(listed, "the network has no tensors")
    require(len(listed) <= MAX_TENSORS, f"the network has {len(listed):,} tensors; the limit is {MAX_TENSORS:,}")
    try:
        tensors, open_indices = list(map(_in_sequence, listed)), _in_sequence(output)
        unheld = set(open_indices).difference(chain.from_iterable(tensors))
    except TypeError as error:
        raise InputError(f"each tensor, and the output, must be a list of hashable indices: {error}") from error
    for index, repeats in Counter(open_indices).items():
        if index in unheld:
            raise InputError(f"the output index {index!r} is on no tensor")
        if repeats > 1:
            raise InputError(f"the output has the index {index!r} more than once")
    return TensorNetwork.of(tensors, open_indices, partial(_size_of, sizes))


def _in_sequence(indices: Indices) -> Sequence[Hashable]:
    """A set is sorted, or the result would vary with the hash seed."""
    if isinstance(indices, (list, tuple)):
        return indices
    return sorted(indices, key=repr) if isinstance(indices, Set) else tuple(indices)


def _size_of(sizes: Mapping, index: Hashable) -> int:
    try:
        size = sizes[index]
    except KeyError:
        raise InputError(f"the index {index!r} has no size") from None
    if type(size) is not int:
        require(not isinstance(size, bool), f"the size of the index {index!r} must be a number, not {size}")
        size = whole_number(size, f"the size of the index {index!r}")
    if size < 1:
        raise InputError(f"the size of the index {index!r} must be 1 or more, not {size}")
    return size
