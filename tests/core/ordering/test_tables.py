"""Table sizes against the maximal cliques that networkx finds in the filled graph."""

import networkx as nx
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.tables import largest_table, log_bag_sizes, table_size
from orderopt.files.objects.models import index_graph
from tests.oracles import tables_by_cliques


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.integers(1, 25), st.floats(0, 0.6), st.sampled_from([2, 5, 40, 2**62]), st.integers(0, 10**6))
def test_sizes_agree_with_the_maximal_cliques(n, density, most_values, seed):
    rng, graph = np.random.default_rng(seed), nx.gnp_random_graph(n, density, seed)
    cardinalities, order = rng.integers(1, most_values + 1, n), rng.permutation(n)
    tree = eliminate(index_graph(graph)[0], order)
    tables = tables_by_cliques(graph, order.tolist(), cardinalities.tolist())
    assert (table_size(tree, cardinalities), largest_table(tree, cardinalities)) == (sum(tables), max(tables))
    logs = [np.log(cardinalities[[node, *tree.parents[node]]]).sum() for node in range(n)]
    np.testing.assert_allclose(log_bag_sizes(tree, cardinalities), logs, atol=1e-8)


def test_hundreds_of_different_cardinalities():
    graph, cardinalities = nx.cycle_graph(400), np.arange(1, 401)
    tree = eliminate(index_graph(graph)[0], np.arange(400))
    assert table_size(tree, cardinalities) == sum(tables_by_cliques(graph, range(400), cardinalities.tolist()))
