"""The exact costs of a finished tree, with no lists of legs, so that a huge or wide tree is quick too."""

from collections.abc import Collection, Iterator

import numpy as np

from orderopt.solvers.trees.networks.network import ContractionTree, Pair, TensorNetwork


def scored(network: TensorNetwork, pairs: list[Pair], sliced: Collection[int] = ()) -> ContractionTree:
    total, largest = 0, network.size_of(set(network.output).difference(sliced))
    for _, _, entries, flops in step_sizes(network, pairs, sliced):
        total += flops
        if entries > largest:
            largest = entries
    return ContractionTree(pairs, total * network.size_of(sliced), largest, tuple(sorted(sliced)))


def step_sizes(
    network: TensorNetwork, pairs: list[Pair], sliced: Collection[int] = ()
) -> Iterator[tuple[int, int, int, int]]:
    """For each pair in one slice: the entries of its two operands and of its result, and its flops.

    A contraction costs the product of its operands' entries, over the size of the indices that they share.
    """
    n = network.n
    sizes = np.array(network.sizes, object)
    sizes[list(sliced)] = 1
    shared_indices, meetings = _meetings(network, pairs)
    last_meetings = _last(network, shared_indices, meetings)
    is_summed = np.isin(np.arange(len(sizes)), network.output, invert=True)

    entries = _products(n, network.incidences.tensors, sizes[network.incidences.indices])
    shared = _products(n - 1, meetings, sizes[shared_indices])
    summed = _products(n - 1, last_meetings[is_summed], sizes[is_summed])
    for (left, right), shared_size, summed_size in zip(pairs, shared, summed, strict=True):
        flops = entries[left] * entries[right] // shared_size
        entries.append(flops // summed_size)
        yield entries[left], entries[right], entries[-1], flops
        # The numbers may have thousands of digits, so those that are used up are let go.
        entries[left] = entries[right] = 0


def summing_pairs(network: TensorNetwork, pairs: list[Pair]) -> np.ndarray:
    """For each index, the number of the pair that joins the last of its tensors."""
    return _last(network, *_meetings(network, pairs))


def _last(network: TensorNetwork, indices: np.ndarray, meetings: np.ndarray) -> np.ndarray:
    last_meetings = np.zeros(len(network.sizes), np.int64)
    np.maximum.at(last_meetings, indices, meetings)
    return last_meetings


def _products(count: int, groups: np.ndarray, factors: np.ndarray) -> list[int]:
    products = np.ones(count, object)
    np.multiply.at(products, groups, factors)
    return products.tolist()


def _meetings(network: TensorNetwork, pairs: list[Pair]) -> tuple[np.ndarray, np.ndarray]:
    """Each index with the number of each pair in which both operands hold it.

    With the tensors in a row as the tree's leaves, each gap between two belongs to one pair. Two holders of an index
    that follow each other meet in the latest pair of the gaps between them.
    """
    n = network.n
    leaves = [1] * n
    for left, right in pairs:
        leaves.append(leaves[left] + leaves[right])
    first_places = [0] * len(leaves)
    pair_of_gap = [0] * len(pairs)
    for number in reversed(range(len(pairs))):
        left, right = pairs[number]
        first_places[left] = start = first_places[n + number]
        first_places[right] = middle = start + leaves[left]
        pair_of_gap[middle - 1] = number
    holders = np.array(first_places[:n])[network.incidences.tensors]
    indices, places = np.divmod(np.sort(network.incidences.indices * n + holders), n)
    follows = np.flatnonzero(indices[1:] == indices[:-1])
    return indices[follows], _range_maxima(np.array(pair_of_gap, np.int64), places[follows], places[follows + 1])


def _range_maxima(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The largest of `values[start:end]`, from two windows whose length is a power of two."""
    maxima = np.zeros(len(starts), np.int64)
    pending, window = np.arange(len(starts)), 1
    while len(pending):
        maxima[pending] = np.maximum(values[starts[pending]], values[ends[pending] - window])
        values = np.maximum(values[:-window], values[window:])
        window *= 2
        pending = pending[ends[pending] - starts[pending] >= window]
    return maxima
