from itertools import combinations

import networkx as nx
import numpy as np
from hypothesis import given

from orderopt.core.ordering.elimination import eliminate
from orderopt.files.objects.models import index_graph
from orderopt.solvers.trees.regrouping import covering_cliques, regrouped
from orderopt.support.budget import Budget
from tests.oracles import graphs, ordered_graphs


@given(graphs(14))
def test_the_cliques_hold_every_edge_and_no_other_pair(graph):
    cliques, members = covering_cliques(index_graph(graph)[0], np.random.default_rng(0))
    held = {frozenset(pair) for clique in set(cliques) for pair in combinations(members[cliques == clique].tolist(), 2)}
    assert held == set(map(frozenset, graph.edges))


@given(ordered_graphs(14))
def test_an_order_is_no_wider_for_passing_through_a_tree_of_cliques(case):
    start = eliminate(index_graph(case[0])[0], np.array(case[1]))
    order = regrouped(start, np.full(start.graph.n, 2), 1.0, 0, np.random.default_rng(0), Budget())
    assert sorted(order) == list(range(start.graph.n))
    assert eliminate(start.graph, order).sizes.max() <= start.sizes.max()


def test_regrouping_takes_a_random_order_of_a_strip_to_within_one_of_its_treewidth():
    graph, rng = index_graph(nx.grid_2d_graph(4, 20))[0], np.random.default_rng(0)
    start = eliminate(graph, rng.permutation(graph.n))
    order = regrouped(start, np.full(graph.n, 2), 0.5, 500_000, rng, Budget())
    assert start.sizes.max() > 10
    assert eliminate(graph, order).sizes.max() <= 5
