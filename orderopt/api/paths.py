"""`find_path`: a caller's tensor network in, a contraction path out."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from orderopt.api.reports.layout import Reported, Section
from orderopt.api.reports.paths import bytes_text, count_text, path_sections
from orderopt.files.access import PathLike
from orderopt.files.networks import PATH_FORMAT, network_of_equation, read_network
from orderopt.solvers.paths.exact import MAX_EXACT_TENSORS, cheapest_tree
from orderopt.solvers.paths.memory import MemoryLimit, leanest_sequence
from orderopt.solvers.paths.search import best_tree
from orderopt.solvers.problem import Study
from orderopt.solvers.trees.networks.listing import by_position
from orderopt.solvers.trees.networks.network import ContractionTree, TensorNetwork
from orderopt.solvers.trees.networks.scoring import step_sizes
from orderopt.support.arguments import whole_number
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import InputError, TooWideError, require, warn_of_input
from orderopt.support.interrupts import Interrupted, stopping_on_interrupt
from orderopt.support.progress import ProgressLike, reporting
from orderopt.support.settings.paths import PathOptions

if TYPE_CHECKING:
    import cotengra
    from matplotlib.figure import Figure

MAX_TENSORS = 1_000_000
"""A stated limit, like that on a graph's nodes."""
_LARGEST_IN_JSON = 10**300
"""Other programs read a number as a float, which ends soon after."""
_SLICING = "slicing meets any limit, for more flops: add --slice (slicing=True)"

UNSLICED = "NumPy and opt_einsum cannot slice, and would break the limit: contract with cotengra (to_cotengra) or quimb"

Indices = Iterable[Hashable]
Labelled = tuple[list[Sequence[Hashable]], Sequence[Hashable], dict[Hashable, int]]
"""A caller's inputs, output and sizes."""


@dataclass(frozen=True, repr=False)
class ContractionPath(Reported):
    """A sequence of pairwise contractions, and its exact costs. It prints as a report.

    >>> import orderopt
    >>> found = orderopt.find_path(["ab", "bc", "cd"], "ad", {"a": 9, "b": 9, "c": 9, "d": 2})
    >>> found.path, found.ssa_path, found.flops, found.largest
    ([(1, 2), (0, 1)], [(1, 2), (0, 3)], 324, 18)
    """

    ssa_path: list[tuple[int, int]]
    """The pairs by number: the inputs are 0 to n − 1, and each result takes the next."""
    flops: int
    """The sum, over the slices and the pairs, of the product of the sizes of all indices on either tensor.

    As in cotengra, an index that is not open and is on one tensor only is summed beforehand, and not counted.
    """
    largest: int
    """The entries of the largest intermediate of one slice, the output included."""
    peak: int
    """The most entries of intermediates that are alive at once in one slice. The inputs are not counted."""
    sliced: list[Hashable]
    """The path is followed once for each joint value of these indices, and the results are summed or stacked."""
    slices: int
    """The product of their sizes."""
    optimal: bool
    """Whether it is proved that no path within `max_size` has fewer flops."""
    seconds: float
    _: KW_ONLY
    max_size: int | None
    itemsize: int
    name: str
    """The network's file, if it had one."""
    _network: TensorNetwork = field(compare=False)
    _labelled: Labelled = field(compare=False)

    @property
    def path(self) -> list[tuple[int, ...]]:
        """Positions in a list from which each pair is taken out, and to which its result is appended.

        A single tensor has no pair. Its path is [(0,)], without which NumPy and opt_einsum would not sum it.
        """
        if self.sliced:
            warn_of_input([f"this path is for each of {count_text(self.slices)} slices; {UNSLICED}"])
        return self._positions

    @cached_property
    def _positions(self) -> list[tuple[int, ...]]:
        return [*by_position(self.ssa_path)] or [(0,)]

    @property
    def log2_flops(self) -> float:
        """0 for a single tensor."""
        return math.log2(max(self.flops, 1))

    @property
    def log2_largest(self) -> float:
        return math.log2(self.largest)

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        counts = {"flops": self.flops, "largest": self.largest, "peak": self.peak, "slices": self.slices}
        return {
            "format": PATH_FORMAT,
            "tensors": len(self.ssa_path) + 1,
            "log2_flops": self.log2_flops,
            "log2_largest": self.log2_largest,
            **{key: count for key, count in counts.items() if count < _LARGEST_IN_JSON},
            "optimal": self.optimal,
            "seconds": round(self.seconds, 4),
            "sliced": self.sliced,
            "ssa_path": list(map(list, self.ssa_path)),
            "path": list(map(list, self._positions)),
        }

    def to_cotengra(self) -> "cotengra.ContractionTree":
        """Sliced and ready to contract. Unless every index is one letter, the tree has letters of its own for them."""
        import cotengra

        inputs, output, sizes = self._labelled
        are_letters = all(isinstance(index, str) and len(index) == 1 for index in sizes)
        letter = {index: index if are_letters else cotengra.get_symbol(number) for number, index in enumerate(sizes)}
        *terms, result = (tuple(map(letter.get, tensor)) for tensor in [*inputs, output])
        sizes = {letter[index]: size for index, size in sizes.items()}
        tree = cotengra.ContractionTree.from_path(terms, result, sizes, ssa_path=self.ssa_path)
        # cotengra contracts the left branch first, and has put the one with more tensors there.
        step = {node: number for number, node in enumerate(tree.children)}
        for node, branches in tree.children.items():
            if all(branch in step for branch in branches):
                tree.children[node] = tuple(sorted(branches, key=step.__getitem__))
        for index in self.sliced:
            tree.remove_ind_(letter[index])
        return tree

    def plot(self) -> "Figure":
        """The size of each intermediate, step by step."""
        from orderopt.files.plots.costs import path_figure

        sliced = list(map(self._network.labels.index, self.sliced))
        sizes = [math.log2(entries) for _, _, entries, _ in step_sizes(self._network, self.ssa_path, sliced)]
        title = f"{self._network.n:,} tensors: log₂ flops {self.log2_flops:.2f}, log₂ largest {self.log2_largest:.2f}"
        title += "; sizes are of one slice" if self.sliced else ""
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
    shapes: Iterable[Sequence[int]] | None = None,
    time_limit: float | None = None,
    steps: int | None = None,
    seed: int | None = 0,
    jobs: int = 1,
    max_size: int | None = None,
    slicing: bool = False,
    memory: float | str | None = None,
    itemsize: int = 16,
    storage: PathLike | None = None,
    study: str | None = None,
    progress: ProgressLike = None,
) -> ContractionPath:
    """Find a contraction path with few flops. Up to 12 tensors are solved exactly, at once.

    Ctrl-C raises `PathInterrupted`, which holds the best path so far.

    Args:
        inputs: each tensor's indices, which are any hashable labels. An index may be on any number of tensors.
            Or, alone, the path of a JSON file. Or an einsum string, with `shapes`.
        output: the open indices.
        sizes: the size of each index.
        shapes: the shape of each tensor of an einsum string.
        time_limit, steps: the budget, in seconds or in repeatable steps. With neither, it runs until it stalls.
        seed: with no `time_limit`, it fixes the result. None draws a fresh one.
        jobs: cores to use, or -1 for all.
        max_size: the most entries that an intermediate may have. If no such path is found, it raises `InputError`.
        slicing: slice indices to meet `max_size`.
        memory: bytes, or text such as "2GB", for all intermediates that are alive at once. It slices as needed.
        itemsize: the bytes of one entry.
        storage, study: a journal file or database URL for Optuna's trials, and the study's name in it.
        progress: True for a bar, or a function that takes a line of text now and then.

    >>> import orderopt
    >>> ring = [(site, (site + 1) % 20) for site in range(20)]
    >>> orderopt.find_path(ring, [], dict.fromkeys(range(20), 4), steps=100_000)
    ContractionPath(tensors=20, log2_flops=10.19, log2_largest=4.00)
    """
    given = locals()
    options = PathOptions(**{option.name: given[option.name] for option in fields(PathOptions)})
    name = ""
    if shapes is not None:
        require(output is None and sizes is None, "an equation with shapes has its own output and sizes")
        inputs, output, sizes = network_of_equation(inputs, shapes)
    elif isinstance(inputs, os.PathLike) or (isinstance(inputs, str) and sizes is None):
        is_file = output is None and sizes is None and "->" not in os.fspath(inputs)
        require(is_file, "a network's file has its own output and sizes, and an equation needs shapes=")
        name, (inputs, output, sizes) = os.fspath(inputs), read_network(inputs)
    with reporting(progress) as report:
        budget = Budget.of(options.time_limit, steps=options.steps, jobs=cores(options.jobs), progress=report)
        labelled = _checked(inputs, output, sizes)
        network = TensorNetwork.of(labelled[0], labelled[1], labelled[2].__getitem__)
        with stopping_on_interrupt(budget.stop):
            tree, optimal = _search(network, options, budget)
            pairs, peak = leanest_sequence(network, tree.pairs, tree.sliced)
            result = ContractionPath(
                ssa_path=[(left, right) if left < right else (right, left) for left, right in pairs],
                flops=tree.flops,
                largest=tree.largest,
                peak=max(peak, tree.largest),
                sliced=[network.labels[index] for index in tree.sliced],
                slices=network.size_of(tree.sliced),
                optimal=optimal,
                seconds=clock() - budget.started,
                max_size=options.max_size,
                itemsize=options.itemsize,
                name=name,
                _network=network,
                _labelled=labelled,
            )
    if budget.stop.is_set():
        raise PathInterrupted(result)
    return result


def _search(network: TensorNetwork, options: PathOptions, budget: Budget) -> tuple[ContractionTree, bool]:
    """A tree within the limits, and whether it is proved to be the cheapest."""
    limit, slicing = options.max_size, options.slicing or options.memory is not None
    memory = MemoryLimit(network, options.memory // options.itemsize, limit) if options.memory else None
    output = network.size_of(network.output)
    if not slicing and limit is not None and output > limit:
        raise TooWideError(
            f"no path keeps within {count_text(limit)} entries, since the output has {count_text(output)}; {_SLICING}"
        )
    # Slicing never saves flops, so the cheapest tree of all is the one to match.
    cheapest = cheapest_tree(network) if slicing and network.n <= MAX_EXACT_TENSORS else None
    if cheapest and memory and memory.fits(cheapest):
        return cheapest, True
    search = memory.search if memory else partial(best_tree, network, limit, slicing=slicing)
    tree = search(options.seed, budget, study=Study(options.storage, options.study))
    if memory and tree is None:
        raise TooWideError(f"no slicing fits {options.memory:,} bytes, since a path holds several entries even then")
    if tree is None or tree.excess(limit):
        if budget.stop.is_set():
            raise KeyboardInterrupt
        within = f"within {count_text(limit or 0)} entries"
        if tree is None:
            raise TooWideError(f"no path keeps {within}; {_SLICING}")
        raise TooWideError(f"no path {within} was found: the nearest needs {count_text(tree.largest)}; {_SLICING}")
    if memory and not memory.holds_output and set(tree.sliced).intersection(network.output):
        whole = f"the memory bounds one slice, but not the whole output of {bytes_text(output * options.itemsize)}"
        warn_of_input([f"{whole}: take that in parts, with to_cotengra().gen_output_chunks(arrays)"])
    return tree, tree.flops == cheapest.flops if cheapest else network.n <= MAX_EXACT_TENSORS


def _checked(inputs: Any, output: Any, sizes: Any) -> Labelled:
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
        held = dict.fromkeys(chain.from_iterable(tensors))
        counts = Counter(open_indices)
    except TypeError as error:
        raise InputError(f"each tensor, and the output, must be a list of hashable indices: {error}") from error
    for index, repeats in counts.items():
        if index not in held:
            raise InputError(f"the output index {index!r} is on no tensor")
        if repeats > 1:
            raise InputError(f"the output has the index {index!r} more than once")
    return tensors, open_indices, {index: _size_of(sizes, index) for index in held}


def _in_sequence(indices: Indices) -> Sequence[Hashable]:
    """A copy. A set is sorted, or the result would vary with the hash seed."""
    is_set = not isinstance(indices, (list, tuple)) and isinstance(indices, Set)  # The first test is the quick one.
    return tuple(sorted(indices, key=repr) if is_set else indices)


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
