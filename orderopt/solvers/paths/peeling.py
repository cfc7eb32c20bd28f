"""A first tree in nearly linear time, since a large network may leave time for no other."""

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import ranks_of
from orderopt.solvers.seeds.linear import peel
from orderopt.solvers.trees.networks.network import ContractionTree, TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored
from orderopt.support.compiling import kernel
from orderopt.support.disjoint_sets import root_of


def peeled_tree(network: TensorNetwork) -> ContractionTree:
    """Contracts along the indices as they are peeled off, so a network without loops goes from its leaves inwards."""
    n, (tensors, indices) = network.n, network.incidences
    peeled, _ = peel(Graph.from_edges(n + len(network.sizes), np.column_stack([tensors, n + indices])))
    turns = ranks_of(peeled)
    turns[n:][network.output] += len(turns)
    sequence = np.argsort(turns[n + indices] * len(turns) + turns[tensors])
    tensors, indices = tensors[sequence], indices[sequence]
    along_indices = np.column_stack([tensors[:-1], tensors[1:]])[indices[:-1] == indices[1:]]
    # What no index joins is multiplied last, and the tensors with open indices last of all.
    open_legs = np.bincount(tensors[np.isin(indices, network.output)], minlength=n)
    loose = np.argsort(open_legs, kind="stable")
    links = np.concatenate([along_indices, np.column_stack([loose[:-1], loose[1:]])])
    pairs = np.zeros((n - 1, 2), np.int64)
    _join(np.ascontiguousarray(links), np.arange(2 * n - 1), pairs)
    return scored(network, list(zip(pairs[:, 0].tolist(), pairs[:, 1].tolist(), strict=True)))


@kernel
def _join(links: np.ndarray, merged_into: np.ndarray, pairs: np.ndarray) -> None:
    """Contract the two ends of each link in turn, unless they are one already."""
    count = 0
    for link in range(len(links)):
        left, right = root_of(merged_into, links[link, 0]), root_of(merged_into, links[link, 1])
        if left != right:
            pairs[count, 0], pairs[count, 1] = left, right
            merged_into[left] = merged_into[right] = len(pairs) + 1 + count
            count += 1
