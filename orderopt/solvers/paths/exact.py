"""The cheapest tree of a few tensors, by dynamic programming over their subsets. Nothing here is compiled."""

from orderopt.solvers.trees.networks.network import ContractionTree, Pair, TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored

MAX_EXACT_TENSORS = 12
"""Each tensor more triples the time, which is about 70 ms here."""


def cheapest_tree(network: TensorNetwork, max_size: int | None = None) -> ContractionTree | None:
    """The tree with the fewest flops, outer products included. None if no tree keeps within `max_size`."""
    n = network.n
    everything = (1 << n) - 1
    touched, summed = _products(network)
    least: list[int | None] = [None] * (everything + 1)
    split = [0] * (everything + 1)
    for group in range(1, everything + 1):
        # The lowest tensor stays on one side, so that each split is met once.
        others = group & (group - 1)
        if not others:
            least[group] = 0
            continue
        if max_size is not None and touched[group] > max_size * summed[group]:
            continue
        best = None
        right = others
        while right:
            left = group ^ right
            left_flops, right_flops = least[left], least[right]
            if left_flops is not None and right_flops is not None:
                flops = left_flops + right_flops + touched[group] // (summed[left] * summed[right])
                if best is None or flops < best:
                    best, split[group] = flops, right
            right = (right - 1) & others
        least[group] = best
    if least[everything] is None:
        return None

    pairs: list[Pair] = []

    def contract(group: int) -> int:
        if not split[group]:
            return group.bit_length() - 1
        pairs.append((contract(group ^ split[group]), contract(split[group])))
        return n + len(pairs) - 1

    contract(everything)
    return scored(network, pairs)


def _products(network: TensorNetwork) -> tuple[list[int], list[int]]:
    """For each set of tensors, the size of all its indices, and of those that are summed inside it."""
    holders = [0] * len(network.sizes)
    for node, tensor in enumerate(network.tensors):
        for index in tensor:
            holders[index] |= 1 << node
    is_open = set(network.output)
    inside, summed = [1] * (1 << network.n), [1] * (1 << network.n)
    for index, group in enumerate(holders):
        inside[group] *= network.sizes[index]
        if index not in is_open:
            summed[group] *= network.sizes[index]
    for node in range(network.n):
        for group in range(len(inside)):
            if group >> node & 1:
                inside[group] *= inside[group ^ (1 << node)]
                summed[group] *= summed[group ^ (1 << node)]
    # An index touches a set unless it lies inside the complement.
    return [inside[-1] // outside for outside in reversed(inside)], summed
