"""A tensor network on numbered indices, and its contraction pair by pair."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, count, pairwise, starmap
from typing import NamedTuple, TypeVar

import numpy as np

Pair = tuple[int, int]
Label = TypeVar("Label", bound=Hashable)
_MANY_FACTORS = 1000
"""From here on, equal ones are taken as a power, since a product one by one takes quadratic time."""


class Incidences(NamedTuple):
    """An entry for each index of each tensor, by tensor."""

    tensors: np.ndarray
    indices: np.ndarray


@dataclass(frozen=True, eq=False)
class TensorNetwork:
    """Tensors 0 … n − 1 on indices 0 … m − 1. Each index has a size above 1, and is open or on several tensors."""

    n: int
    incidences: Incidences
    output: list[int]
    sizes: list[int]
    labels: Sequence[Hashable] = ()
    """The caller's name for each index, if the network is a caller's."""

    @classmethod
    def of(
        cls, inputs: Sequence[Collection[Label]], output: Collection[Label], size_of: Callable[[Label], int]
    ) -> "TensorNetwork":
        """Without what no path can change: repeats on a tensor, sizes of 1, and indices that one tensor sums alone."""
        number: defaultdict[Label, int] = defaultdict(count().__next__)
        indices = np.fromiter(map(number.__getitem__, chain.from_iterable(inputs)), np.int64)
        tensors = np.repeat(np.arange(len(inputs)), np.fromiter(map(len, inputs), np.int64))
        open_indices = np.array([number[label] for label in output], np.int64)
        sizes = np.array(list(map(size_of, number)), object)
        _, distinct = np.unique(tensors * len(sizes) + indices, return_index=True)
        tensors, indices = tensors[distinct], indices[distinct]
        is_kept = (np.bincount(np.append(indices, open_indices)) > 1) & (sizes > 1)
        renumbered = np.cumsum(is_kept) - 1
        return cls(
            n=len(inputs),
            incidences=Incidences(tensors[is_kept[indices]], renumbered[indices[is_kept[indices]]]),
            output=renumbered[open_indices[is_kept[open_indices]]].tolist(),
            sizes=sizes[is_kept].tolist(),
            labels=list(compress(number, is_kept)),
        )

    @cached_property
    def tensors(self) -> list[tuple[int, ...]]:
        """The indices of each."""
        indices = tuple(self.incidences.indices.tolist())
        starts = np.searchsorted(self.incidences.tensors, np.arange(self.n + 1)).tolist()
        return [indices[start:end] for start, end in pairwise(starts)]

    @cached_property
    def appearances(self) -> list[int]:
        """How many tensors hold each index. The output counts as one, so an open index is never summed."""
        counts = np.bincount(self.incidences.indices, minlength=len(self.sizes))
        counts[self.output] += 1
        return counts.tolist()

    def size_of(self, indices: Iterable[int]) -> int:
        sizes = list(map(self.sizes.__getitem__, indices))
        return math.prod(sizes if len(sizes) < _MANY_FACTORS else starmap(pow, Counter(sizes).items()))


class ContractionTree(NamedTuple):
    """A binary contraction tree and its exact costs. The tensors are nodes 0 … n − 1, and pair k makes node n + k."""

    pairs: list[Pair]
    flops: int
    """Over all slices."""
    largest: int
    """Of one slice."""
    sliced: tuple[int, ...] = ()

    def excess(self, max_size: int | None) -> int:
        return 0 if max_size is None else max(0, self.largest - max_size)

    def rank(self, max_size: int | None) -> tuple[int, int, int]:
        """Less is better."""
        return self.excess(max_size), self.flops, self.largest


class Contraction:
    """A network while it is contracted, pair by pair. A step takes time in the number of legs of the smaller tensor."""

    def __init__(self, network: TensorNetwork) -> None:
        self._network = network
        self.legs = {node: dict.fromkeys(tensor, 1) for node, tensor in enumerate(network.tensors)}
        """For each node that is left: its indices, with how many of the network's tensors inside it hold each."""
        self.entries = dict(enumerate(map(network.size_of, network.tensors)))
        """For each node that is left: the product of the sizes of its indices."""
        self.flops = 0
        self._largest = network.size_of(network.output)
        self._pairs: list[Pair] = []
        self._next_node = network.n

    def cost(self, left: int, right: int) -> int:
        shared = self.legs[left].keys() & self.legs[right].keys()
        return self.entries[left] * self.entries[right] // self._network.size_of(shared)

    def contract(self, left: int, right: int) -> int:
        """Returns the new node."""
        sizes, appearances = self._network.sizes, self._network.appearances
        legs, fewer = self.legs.pop(left), self.legs.pop(right)
        if len(legs) < len(fewer):
            legs, fewer = fewer, legs
        shared = summed = 1
        for index, holders in fewer.items():
            if index not in legs:
                legs[index] = holders
                continue
            shared *= sizes[index]
            legs[index] += holders
            if legs[index] == appearances[index]:
                summed *= sizes[index]
                del legs[index]
        flops = self.entries.pop(left) * self.entries.pop(right) // shared
        node = self._next_node
        self.legs[node] = legs
        self.entries[node] = entries = flops // summed
        self.flops += flops
        if entries > self._largest:
            self._largest = entries
        self._pairs.append((left, right))
        self._next_node += 1
        return node

    def tree(self) -> ContractionTree:
        return ContractionTree(self._pairs, self.flops, self._largest)
