"""The claims of `orderopt.solvers.proof`, and the code that rests on them, against a subset DP on 13 to 18 nodes."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings

import orderopt
from orderopt.files.objects.models import index_graph
from orderopt.solvers.prepare.reduction import reduce_graph
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.proof.atoms import split_into_atoms
from orderopt.solvers.proof.widths import width_prover
from orderopt.support.budget import Budget
from tests.oracles import best_width, graphs, subset_width


def together(*widths):
    d = max(widths)[0]
    return d, sum(count for size, count in widths if size == d)


def assert_proved(graph, best):
    result = orderopt.find_order(graph, method="exact")
    assert (result.d, result.K) == result.lower_bound == best


@settings(max_examples=25)
@given(graphs(8))
def test_the_two_oracles_agree(graph):
    assert subset_width(graph) == best_width(graph)


@pytest.mark.parametrize("seed", range(6))
def test_no_minor_is_wider(seed):
    graph, rng = nx.gnm_random_graph(15, 30 + 6 * seed, seed), np.random.default_rng(seed)
    widths = [subset_width(graph)]
    assert_proved(graph, widths[0])
    for contracts in True, False, True, True, False, True:
        u, v = list(graph.edges)[rng.integers(graph.number_of_edges())]
        if contracts:
            graph = nx.contracted_nodes(graph, u, v, self_loops=False)
        else:
            graph.remove_edge(u, v)
        widths.append(subset_width(graph))
    assert widths == sorted(widths, reverse=True)
    assert widths[-1] < widths[0]


@pytest.mark.parametrize(("nodes", "shared"), [(14, 0), (13, 1), (14, 2), (15, 3), (16, 4), (17, 3), (18, 2)])
def test_k_adds_over_a_clique_separator(nodes, shared):
    """The sides have the same least d, so that both count."""
    size, sides, seed = (nodes + shared) // 2, [], 100 * nodes
    while len(sides) < 2 or subset_width(sides[-1])[0] != subset_width(sides[-2])[0]:
        sides.append(nx.random_regular_graph(4, size, seed := seed + 1))
        sides[-1].add_edges_from(combinations(range(shared), 2))
    left, right = sides[-2], nx.relabel_nodes(sides[-1], {node: node + size for node in range(shared, size)})
    graph = nx.relabel_nodes(nx.compose(left, right), lambda node: -node)
    best = subset_width(graph)
    assert (len(graph), best) == (nodes, together(subset_width(left), subset_width(right)))
    solution = Solution(Problem(index_graph(graph)[0]), [np.arange(nodes)])
    prover = width_prover(solution, np.random.default_rng(0))
    prover.run(Budget())
    assert solution.width == solution.lower == best
    assert len(list(split_into_atoms(solution.tree))) > 1


def plant(rule, graph, rng):
    """Adds nodes that only `rule` can remove."""
    d = subset_width(graph)[0]
    around = rng.permutation(len(graph))[: {"simplicial": d, "almost simplicial": 4, "twins": 3}[rule]].tolist()
    graph.remove_edges_from(combinations(around, 2))
    graph.add_edges_from(combinations({"simplicial": around, "almost simplicial": around[1:], "twins": []}[rule], 2))
    planted = [len(graph) + extra for extra in range(1 + (rule == "twins"))]
    graph.add_edges_from((node, other) for node in planted for other in around)
    return planted


@pytest.mark.parametrize("rule", ["simplicial", "almost simplicial", "twins"])
@pytest.mark.parametrize("seed", range(4))
def test_the_reductions_keep_d_and_k(rule, seed):
    graph = nx.random_regular_graph(6, 12 + seed, seed)
    planted = plant(rule, graph, np.random.default_rng(seed))
    best, indexed = subset_width(graph), index_graph(graph)[0]
    reduction = reduce_graph(indexed, best[0], Budget())
    assert set(planted) <= set(reduction.removed.tolist())
    assert set(planted).isdisjoint(reduce_graph(indexed, 0, Budget()).removed.tolist()) == (rule != "simplicial")
    core = subset_width(nx.from_scipy_sparse_array(reduction.core.matrix)) if reduction.core.n else (0, 0)
    assert together(core, reduction.settled) == best
    assert_proved(graph, best)
