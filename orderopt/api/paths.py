"""`find_path`: a caller's tensor network in, a contraction path out."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from itertools import chain

from orderopt.solvers.paths.exact import MAX_EXACT_TENSORS
from orderopt.solvers.paths.search import best_tree
from orderopt.solvers.trees.networks.listing import by_position
from orderopt.solvers.trees.networks.network import Network
from orderopt.support.arguments import seed_of, whole_number
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import InputError, TooWideError, require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.progress import Progress
from orderopt.support.settings.paths import PathOptions

MAX_TENSORS = 1_000_000
"""A stated limit, like that on a graph's nodes."""
_LARGEST_IN_FULL = 10**18
"""A larger count is shown as a power of two."""
_SLICING = "cotengra's slicing (ContractionTree.slice) can cut any path down to size, for more flops"

Indices = Iterable[Hashable]


@dataclass(frozen=True, repr=False)
class ContractionPath:
    """A sequence of pairwise contractions, and its exact costs.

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

    @property
    def log2_flops(self) -> float:
        """0 for a single tensor."""
        return math.log2(max(self.flops, 1))

    @property
    def log2_largest(self) -> float:
        return math.log2(self.largest)

    def __repr__(self) -> str:
        costs = f"log2_flops={self.log2_flops:.2f}, log2_largest={self.log2_largest:.2f}"
        return f"ContractionPath(tensors={len(self.ssa_path) + 1}, {costs})"


class PathInterrupted(KeyboardInterrupt):
    """Ctrl-C during a search for a path. `result` holds the best path so far.

    >>> import orderopt
    >>> try:
    ...     found = orderopt.find_path(["ab", "b"], "a", {"a": 2, "b": 3})
    ... except orderopt.PathInterrupted as interruption:
    ...     found = interruption.result
    >>> found.flops
    6
    """

    def __init__(self, result: ContractionPath) -> None:
        super().__init__()
        self.result = result

    def __reduce__(self) -> tuple[type["PathInterrupted"], tuple[ContractionPath]]:
        return type(self), (self.result,)


def find_path(
    inputs: Iterable[Indices],
    output: Indices,
    sizes: Mapping[Hashable, int] | Mapping[str, int] | Mapping[int, int],
    *,
    time_limit: float | None = None,
    steps: int | None = None,
    seed: int | None = 0,
    jobs: int = 1,
    max_size: int | None = None,
    progress: Progress | None = None,
) -> ContractionPath:
    """Find a contraction path with few flops. Up to 12 tensors are solved exactly, at once.

    Ctrl-C raises `PathInterrupted`, which holds the best path so far.

    Args:
        inputs: each tensor's indices, which are any hashable labels. An index may be on any number of tensors.
        output: the open indices.
        sizes: the size of each index.
        time_limit, steps: the budget, in seconds or in repeatable steps. With neither, it runs until it stalls.
        seed: with no `time_limit`, it fixes the result. None draws a fresh one.
        jobs: cores to use, or -1 for all.
        max_size: the most entries that an intermediate may have. If no such path is found, it raises `InputError`.
        progress: takes a line of text now and then.

    >>> import orderopt
    >>> ring = [(site, (site + 1) % 20) for site in range(20)]
    >>> orderopt.find_path(ring, [], dict.fromkeys(range(20), 4), steps=100_000)
    ContractionPath(tensors=20, log2_flops=10.19, log2_largest=4.00)
    """
    options = PathOptions(time_limit=time_limit, steps=steps, seed=seed_of(seed), jobs=jobs, max_size=max_size)
    return search_path(inputs, output, sizes, options, progress)


def search_path(
    inputs: Iterable[Indices], output: Indices, sizes: Mapping, options: PathOptions, progress: Progress | None = None
) -> ContractionPath:
    """`find_path`, for a caller that holds its options."""
    budget = Budget.of(options.time_limit, steps=options.steps, jobs=cores(options.jobs), progress=progress)
    network = _network_of(inputs, output, sizes)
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
        )
    if budget.stop.is_set():
        raise PathInterrupted(result)
    return result


def count_text(count: int) -> str:
    return f"{count:,}" if count <= _LARGEST_IN_FULL else f"2^{math.log2(count):.2f}"


def _network_of(inputs: Iterable[Indices], output: Indices, sizes: Mapping) -> Network:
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
    return Network.of(tensors, open_indices, partial(_size_of, sizes))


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
