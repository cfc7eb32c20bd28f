"""Exact results by elimination. An Ising model is exactly an autoregressive model in any order."""

from collections.abc import Sequence

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.models.conditionals import Conditional, TableConditional, draw_blocks
from orderopt.models.ising import IsingModel
from orderopt.models.moments import Moments
from orderopt.models.patterns import marginal, projection, subset_sums
from orderopt.models.samples import Samples, pack
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.support.errors import TooWideError

MAX_SAMPLED_WIDTH = 24
MAX_EXACT_WIDTH = 16
"""For moments and KL divergence."""
_MAX_TABLE_ENTRIES = 2**26


def exact_conditionals(model: IsingModel, tree: EliminationTree) -> tuple[list[TableConditional], float]:
    """The model's conditionals in the tree's order, and log Z. The tree's graph must hold the model's."""
    d = int(tree.sizes.max())
    if d > MAX_SAMPLED_WIDTH or (1 << tree.sizes).sum() > _MAX_TABLE_ENTRIES:
        raise TooWideError(
            f"too wide for exact tables: d = {d}, and the limits are d = {MAX_SAMPLED_WIDTH} and 2^26 entries in all"
        )
    messages: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
    conditionals, log_z, matrix = [], 0.0, model.matrix
    for node in tree.order[::-1].tolist():
        parents, row = tree.parents[node], slice(*matrix.indptr[node : node + 2])
        strengths = dict(zip(matrix.indices[row].tolist(), matrix.data[row].tolist(), strict=True))
        couplings = np.array([strengths.get(parent, 0.0) for parent in parents.tolist()], float)
        own = model.fields[node] + couplings.sum() - 2 * subset_sums(couplings)
        log_weights = np.concatenate([own, -own])
        for scope, message in messages.pop(node, []):
            log_weights += message[projection(np.append(parents, node), scope)]
        up, down = log_weights.reshape(2, -1)
        conditionals.append(TableConditional(node, parents, (up - down) / 2))
        if len(parents):
            messages.setdefault(int(parents[-1]), []).append((parents, np.logaddexp(up, down)))
        else:
            log_z += float(np.logaddexp(up, down)[0])
    return conditionals[::-1], log_z


def draw_samples(conditionals: Sequence[Conditional], count: int, rng: np.random.Generator) -> Samples:
    planes = np.concatenate([pack(columns) for columns in draw_blocks(conditionals, count, rng)], axis=1)
    return Samples(planes, np.ones(count, np.int64), tuple(range(1, len(conditionals) + 1))).distinct()


def _bag(conditional: Conditional) -> np.ndarray:
    return np.append(conditional.parents, conditional.node)


def bag_tables(conditionals: Sequence[TableConditional]) -> dict[int, np.ndarray]:
    """For each node, the joint table of its parents and itself. Its last parent's bag holds all its parents."""
    by_node = {conditional.node: conditional for conditional in conditionals}
    tables: dict[int, np.ndarray] = {}
    for conditional in conditionals:
        parents, parent_table = conditional.parents, np.ones(1)
        if len(parents):
            parent_table = marginal(tables[parents[-1]], _bag(by_node[parents[-1]]), parents)
        tables[conditional.node] = conditional.joint(parent_table)
    return tables


def _tabulated(conditionals: Sequence[Conditional]) -> list[TableConditional]:
    d = max(len(conditional.parents) for conditional in conditionals)
    if d > MAX_EXACT_WIDTH or len(conditionals) << d > _MAX_TABLE_ENTRIES // 2:
        raise TooWideError(
            f"too wide for exact moments: d = {d}; the limits are d = {MAX_EXACT_WIDTH} and N·2^d = 2^25"
        )
    return [TableConditional(each.node, each.parents, each.table()) for each in conditionals]


def exact_moments(conditionals: Sequence[Conditional]) -> Moments:
    """Means and covariance in one pass up the tree.

    Each subtree hands up the expectation of each of its spins given its parents. Given a node's bag,
    the node and its subtrees are independent, so their products can be averaged there.
    """
    tabulated = _tabulated(conditionals)
    tables, n = bag_tables(tabulated), len(tabulated)
    means, products = np.zeros(n), np.full((n, n), np.nan)
    handed_up: dict[int, list[tuple[np.ndarray, list[int], np.ndarray]]] = {}
    for conditional in reversed(tabulated):
        node, half = conditional.node, len(conditional.fields)
        spins, expected = [node], np.repeat([[1.0, -1.0]], half, axis=1)
        means[node] = expected[0] @ tables[node]
        for scope, below, given_scope in handed_up.pop(node, []):
            given_bag = given_scope[:, projection(_bag(conditional), scope)]
            block = (expected * tables[node]) @ given_bag.T
            products[np.ix_(spins, below)], products[np.ix_(below, spins)] = block, block.T
            spins, expected = spins + below, np.concatenate([expected, given_bag])
        if len(conditional.parents):
            given_parents = (expected * conditional.joint(np.ones(half))).reshape(-1, 2, half).sum(axis=1)
            handed_up.setdefault(int(conditional.parents[-1]), []).append((conditional.parents, spins, given_parents))
    np.fill_diagonal(products, 1.0)
    # Pairs that never met lie in different components.
    return Moments(means, np.nan_to_num(products - np.outer(means, means)))


def exact_kl(truth: IsingModel, fitted: Sequence[Conditional]) -> float:
    """KL(truth ‖ fitted) in nats. The fitted parent sets may come from another graph, such as a learned one."""
    tabulated = _tabulated(fitted)
    arcs = [(conditional.node, parent) for conditional in tabulated for parent in conditional.parents.tolist()]
    union = Graph.from_edges(truth.n, [*truth.edges.tolist(), *arcs])
    true, _ = exact_conditionals(truth, eliminate(union, np.array([conditional.node for conditional in tabulated])))
    tables, total = bag_tables(true), 0.0
    for exact, model in zip(true, tabulated, strict=True):
        fields = model.fields[projection(exact.parents, model.parents)]
        total += tables[exact.node] @ (_surprises(fields) - _surprises(exact.fields))
    return float(total)


def _surprises(fields: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, np.concatenate([-2 * fields, 2 * fields]))
