"""The dearest contractions of a tree, as a small network of their own. In a large tree they often decide the cost."""

import heapq

from orderopt.solvers.trees.networks.listing import depth_first
from orderopt.solvers.trees.networks.network import ContractionTree, TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored, step_sizes


class Crown:
    """The `count` dearest contractions of an unsliced tree, and those above them. Each branch below is one tensor."""

    def __init__(self, network: TensorNetwork, tree: ContractionTree, count: int) -> None:
        n, flops = network.n, [step[-1] for step in step_sizes(network, tree.pairs)]
        inside = {n + number for number in heapq.nlargest(count, range(n - 1), key=flops.__getitem__)}
        for node, (left, right) in enumerate(tree.pairs, n):
            if left in inside or right in inside:
                inside.add(node)
        self._whole, self._children, nodes = network, tree.pairs, sorted(inside)
        branches = [child for node in nodes for child in tree.pairs[node - n] if child not in inside]
        self._nodes = branches + nodes
        local = {node: number for number, node in enumerate(self._nodes)}
        branch_of = [local.get(node, -1) for node in range(2 * n - 1)]
        for node in reversed(range(n, 2 * n - 1)):
            if node not in inside:
                left, right = tree.pairs[node - n]
                branch_of[left] = branch_of[right] = branch_of[node]
        legs: list[set[int]] = [set() for _ in branches]
        for branch, indices in zip(branch_of, network.tensors, strict=False):
            legs[branch].update(indices)
        self.network = TensorNetwork.of(legs, network.output, network.sizes.__getitem__)
        pairs = [(local[left], local[right]) for left, right in (tree.pairs[node - n] for node in nodes)]
        self.tree = scored(self.network, pairs)

    def whole_tree(self, tree: ContractionTree) -> ContractionTree:
        """With that tree in the crown's place."""
        children = list(self._children)
        for node, (left, right) in zip(self._nodes[self.network.n :], tree.pairs, strict=True):
            children[node - self._whole.n] = self._nodes[left], self._nodes[right]
        return scored(self._whole, depth_first(children))
