"""The exact moments of any narrow model of spins, and its KL divergence from an Ising model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.conditionals import Conditional, TableConditional
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.moments import Moments
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.patterns import marginal, projection
from orderopt.core.softplus import surprises
from orderopt.exact.spins import exact_conditionals, tabulated_over
from orderopt.support.budget import in_tenths
from orderopt.support.errors import TooWideError
from orderopt.support.progress import Progress, no_progress

MAX_EXACT_WIDTH = 16
"""A stated limit: there is a table for every spin of a subtree."""
_MAX_MOMENT_ENTRIES = 2**25
"""A stated limit on N·2^d: 256 MB of expectations."""


def _bag(conditional: Conditional) -> np.ndarray:
    return np.append(conditional.parents, conditional.node)


def bag_tables(conditionals: Sequence[TableConditional]) -> dict[int, np.ndarray]:
    """For each node, the joint table of its parents and itself.

    The parent sets must be those of an elimination tree, where the last parent's bag holds all the others.
    """
    bags = {conditional.node: _bag(conditional) for conditional in conditionals}
    tables: dict[int, np.ndarray] = {}
    for conditional in conditionals:
        parents = conditional.parents
        parent_table = np.ones(1)
        if len(parents):
            if not set(bags[parents[-1]].tolist()).issuperset(parents.tolist()):
                raise ValueError("the parent sets are not those of an elimination tree")
            parent_table = marginal(tables[parents[-1]], bags[parents[-1]], parents)
        tables[conditional.node] = conditional.joint(parent_table)
    return tables


def _check_exact(d: int, n: int) -> None:
    if d > MAX_EXACT_WIDTH or n << d > _MAX_MOMENT_ENTRIES:
        raise TooWideError(
            f"too wide for exact moments: d = {d}; the limits are d = {MAX_EXACT_WIDTH} and N·2^d = 2^25"
        )


def _tree_around(conditionals: Sequence[Conditional], edges: Sequence[Sequence[int]] = ()) -> EliminationTree:
    """The tree, in the model's order, whose parent sets hold the model's own and `edges`."""
    _check_exact(max(len(conditional.parents) for conditional in conditionals), len(conditionals))
    arcs = [(conditional.node, parent) for conditional in conditionals for parent in conditional.parents.tolist()]
    order = np.array([conditional.node for conditional in conditionals])
    return eliminate(Graph.from_edges(len(order), [*edges, *arcs]), order)


class _Subtree(NamedTuple):
    parents: np.ndarray
    spins: list[int]
    expected: np.ndarray
    """(patterns of the parents, spins)."""


def _one_a_column(values: np.ndarray, rows: np.ndarray, height: int) -> sparse.csc_array:
    """The matrix whose column k holds `values[k]` in row `rows[k]`, and nothing else."""
    return sparse.csc_array((values, rows, np.arange(len(rows) + 1)), shape=(height, len(rows)))


def exact_moments(conditionals: Sequence[Conditional], report: Progress = no_progress) -> Moments:
    """Means and covariance in one pass up the tree. The conditionals may read any earlier nodes.

    Each subtree hands up the expectation of each of its spins given its parents. Given a node's bag,
    the node and its subtrees are independent, so their products can be averaged there.
    """
    tree = _tree_around(conditionals)
    _check_exact(int(tree.sizes.max()), len(conditionals))
    tabulated = [tabulated_over(tree.parents[given.node], given) for given in conditionals]
    tables = bag_tables(tabulated)
    n = len(tabulated)
    means = np.zeros(n)
    products = np.full((n, n), np.nan)
    handed_up: dict[int, list[_Subtree]] = {}
    for done, conditional in enumerate(reversed(tabulated), 1):
        report(f"exact moments: {in_tenths(done, n)}")
        table = tables.pop(conditional.node)
        up, down = table.reshape(2, -1).sum(axis=1)
        means[conditional.node] = up - down
        subtree = _join(conditional, table, handed_up.pop(conditional.node, []), products)
        if len(conditional.parents):
            handed_up.setdefault(int(conditional.parents[-1]), []).append(subtree)
    np.fill_diagonal(products, 1.0)
    # Pairs that never met lie in different components.
    return Moments(means, np.nan_to_num(products - np.outer(means, means)))


def _join(conditional: TableConditional, table: np.ndarray, children: list[_Subtree], products: np.ndarray) -> _Subtree:
    """A node's subtree from its children's. The pairs of spins that first meet here are entered in `products`.

    `table` is the joint table of the node's bag.
    """
    half = len(conditional.fields)
    # Sums over the node's own spin, weighted by its conditional.
    sum_out = _one_a_column(conditional.joint(np.ones(half)), np.arange(2 * half) % half, half)
    spins = [conditional.node]
    given_bag = np.repeat([[1.0], [-1.0]], half, axis=0)
    largest_given_parents = np.zeros((half, 0))
    children = sorted(children, key=lambda child: len(child.spins))
    for child in children:
        patterns = projection(_bag(conditional), child.parents)
        to_child = _one_a_column(np.ones(2 * half), patterns, len(child.expected))
        block = (to_child @ (table[:, None] * given_bag)).T @ child.expected
        products[np.ix_(spins, child.spins)] = block
        products[np.ix_(child.spins, spins)] = block.T
        spins = spins + child.spins
        if child is children[-1]:
            # The largest subtree is never spread over the bag, which would take most of the time.
            largest_given_parents = (sum_out @ to_child.T) @ child.expected
        else:
            given_bag = np.hstack([given_bag, child.expected[patterns]])
    return _Subtree(conditional.parents, spins, np.hstack([sum_out @ given_bag, largest_given_parents]))


def exact_kl(truth: IsingModel, fitted: Sequence[Conditional]) -> float:
    """KL(truth ‖ fitted) in nats. The fitted parent sets may come from another graph, such as a learned one."""
    true, _ = exact_conditionals(truth, _tree_around(fitted, truth.graph.edges().tolist()))
    tables = bag_tables(true)
    total = 0.0
    for exact, model in zip(true, fitted, strict=True):
        fields = tabulated_over(exact.parents, model).fields
        total += tables[exact.node] @ (_bag_surprises(fields) - _bag_surprises(exact.fields))
    return float(total)


def _bag_surprises(fields: np.ndarray) -> np.ndarray:
    """−log p(spin | parents) for each pattern of the parents and then the spin, from h for each of the parents'."""
    return surprises(np.concatenate([fields, -fields]))
