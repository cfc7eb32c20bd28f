import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import orderopt
from orderopt.core.ordering.elimination import eliminate
from orderopt.files.objects.models import index_graph
from tests.oracles import literal_parents, ordered_graphs


@given(ordered_graphs(12))
def test_parents_follow_the_definition(case):
    graph, order = case
    score, expected = orderopt.score_order(graph, order), literal_parents(graph, order)
    assert {node: set(parents) for node, parents in score.parents.items()} == expected
    sizes = [len(parents) for parents in expected.values()]
    assert score.histogram == tuple(sizes.count(size) for size in range(max(sizes) + 1))
    assert (score.d, score.K) == (max(sizes), sizes.count(max(sizes)))
    assert score.terms == sum(1 + size + size * (size - 1) // 2 for size in sizes)


@given(ordered_graphs(12))
def test_rerooting_at_a_bag_adds_no_fill(case):
    graph, order = case
    tree = eliminate(index_graph(graph)[0], np.array(order))
    clique = np.append(order[-1], tree.parents[order[-1]])
    rerooted = tree.rerooted(clique).tolist()

    def filled(order):
        return {
            frozenset((node, parent)) for node, parents in literal_parents(graph, order).items() for parent in parents
        }

    assert rerooted[: len(clique)] == clique.tolist()
    assert filled(rerooted) <= filled(order)


def test_the_papers_first_figure():
    score = orderopt.score_order(nx.Graph([(1, 2), (1, 3), (2, 4), (3, 4), (4, 5)]), [5, 1, 4, 2, 3])
    assert score.parents == {5: (), 1: (5,), 4: (5, 1), 2: (1, 4), 3: (1, 4)}


def test_ranks_mask_and_dag():
    assert orderopt.score_order(nx.path_graph(3), [2, 0, 1]).ranks.tolist() == [1, 2, 0]
    score = orderopt.score_order(nx.path_graph(3), [0, 2, 1])
    assert {tuple(entry) for entry in np.argwhere(score.mask())} == {(2, 0), (1, 0), (1, 2)}
    assert set(score.dag().edges) == {(0, 2), (0, 1), (2, 1)}
    assert score.elimination_order == [1, 2, 0]


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 2, 1, 3], [3, 1, 0, 2]])
def test_a_four_cycle_in_any_order(order):
    score = orderopt.score_order(nx.cycle_graph(4), order)
    assert (score.d, score.K) == (2, 2)


@pytest.mark.parametrize(
    ("order", "message"), [([0, 1, 1], "repeats node 1"), ([0, 1], "missing node 2"), ([0, 1, 7], "unknown node 7")]
)
def test_a_bad_order_names_the_node(order, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.score_order(nx.path_graph(3), order)
