"""Exact results by elimination. An Ising model is exactly an autoregressive model in any order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.graphs.indexed import Graph
from orderopt.models.conditionals import Conditional, TableConditional
from orderopt.models.ising import IsingModel
from orderopt.models.moments import Moments
from orderopt.models.patterns import marginal, projection, subset_sums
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


def _bag(conditional: Conditional) -> np.ndarray:
    return np.append(conditional.parents, conditional.node)


def bag_tables(conditionals: Sequence[TableConditional]) -> dict[int, np.ndarray]:
    """For each node, the joint table of its parents and itself.

    The parent sets must be those of an elimination tree, where the last parent's bag holds all the others.
    """
    bags = {conditional.node: _bag(conditional) for conditional in conditionals}
    tables: dict[int, np.ndarray] = {}
    for conditional in conditionals:
        parents, parent_table = conditional.parents, np.ones(1)
        if len(parents):
            if not set(bags[parents[-1]].tolist()).issuperset(parents.tolist()):
                raise ValueError("the parent sets are not those of an elimination tree")
            parent_table = marginal(tables[parents[-1]], bags[parents[-1]], parents)
        tables[conditional.node] = conditional.joint(parent_table)
    return tables


def _check_exact(d: int, n: int) -> None:
    if d > MAX_EXACT_WIDTH or n << d > _MAX_TABLE_ENTRIES // 2:
        raise TooWideError(
            f"too wide for exact moments: d = {d}; the limits are d = {MAX_EXACT_WIDTH} and N·2^d = 2^25"
        )


def _tree_around(conditionals: Sequence[Conditional], edges: Sequence[Sequence[int]] = ()) -> EliminationTree:
    """The tree, in the model's order, whose parent sets hold the model's own and `edges`."""
    _check_exact(max(len(conditional.parents) for conditional in conditionals), len(conditionals))
    arcs = [(conditional.node, parent) for conditional in conditionals for parent in conditional.parents.tolist()]
    order = np.array([conditional.node for conditional in conditionals])
    return eliminate(Graph.from_edges(len(order), [*edges, *arcs]), order)


def _fields_over(parents: np.ndarray, conditional: Conditional) -> np.ndarray:
    """The conditional's field for each pattern of `parents`, which hold its own."""
    return conditional.table()[projection(parents, conditional.parents)]


class _Subtree(NamedTuple):
    parents: np.ndarray
    spins: list[int]
    expected: np.ndarray
    """(patterns of the parents, spins)."""


def _one_a_column(values: np.ndarray, rows: np.ndarray, height: int) -> sparse.csc_array:
    return sparse.csc_array((values, rows, np.arange(len(rows) + 1)), shape=(height, len(rows)))


def exact_moments(conditionals: Sequence[Conditional], report: Callable[[str], None] = lambda _: None) -> Moments:
    """Means and covariance in one pass up the tree. The conditionals may read any earlier nodes.

    Each subtree hands up the expectation of each of its spins given its parents. Given a node's bag,
    the node and its subtrees are independent, so their products can be averaged there.
    """
    tree = _tree_around(conditionals)
    _check_exact(int(tree.sizes.max()), len(conditionals))
    tabulated = [
        TableConditional(given.node, tree.parents[given.node], _fields_over(tree.parents[given.node], given))
        for given in conditionals
    ]
    tables, n = bag_tables(tabulated), len(tabulated)
    means, products = np.zeros(n), np.full((n, n), np.nan)
    handed_up: dict[int, list[_Subtree]] = {}
    for done, conditional in enumerate(reversed(tabulated), 1):
        report(f"exact moments: spin {done} of {n}")
        node, half, table = conditional.node, len(conditional.fields), tables.pop(conditional.node)
        spins, expected = [node], np.repeat([[1.0], [-1.0]], half, axis=0)
        means[node] = table @ expected[:, 0]
        # Sums over the node's own spin, weighted by its conditional.
        sum_out = _one_a_column(conditional.joint(np.ones(half)), np.arange(2 * half) % half, half)
        subtrees, given_parents = sorted(handed_up.pop(node, []), key=lambda subtree: len(subtree.spins)), []
        for subtree in subtrees:
            patterns = projection(_bag(conditional), subtree.parents)
            to_parents = _one_a_column(np.ones(2 * half), patterns, len(subtree.expected))
            block = (to_parents @ (table[:, None] * expected)).T @ subtree.expected
            products[np.ix_(spins, subtree.spins)], products[np.ix_(subtree.spins, spins)] = block, block.T
            spins = spins + subtree.spins
            if subtree is subtrees[-1]:
                # The largest subtree is never spread over the bag, which would take most of the time.
                given_parents = [(sum_out @ to_parents.T) @ subtree.expected]
            else:
                expected = np.hstack([expected, subtree.expected[patterns]])
        if len(conditional.parents):
            whole = _Subtree(conditional.parents, spins, np.hstack([sum_out @ expected, *given_parents]))
            handed_up.setdefault(int(conditional.parents[-1]), []).append(whole)
    np.fill_diagonal(products, 1.0)
    # Pairs that never met lie in different components.
    return Moments(means, np.nan_to_num(products - np.outer(means, means)))


def exact_kl(truth: IsingModel, fitted: Sequence[Conditional]) -> float:
    """KL(truth ‖ fitted) in nats. The fitted parent sets may come from another graph, such as a learned one."""
    true, _ = exact_conditionals(truth, _tree_around(fitted, truth.edges.tolist()))
    tables, total = bag_tables(true), 0.0
    for exact, model in zip(true, fitted, strict=True):
        fields = _fields_over(exact.parents, model)
        total += tables[exact.node] @ (_surprises(fields) - _surprises(exact.fields))
    return float(total)


def _surprises(fields: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, np.concatenate([-2 * fields, 2 * fields]))
