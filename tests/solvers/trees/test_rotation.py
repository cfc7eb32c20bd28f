import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import orderopt
from orderopt.core.ordering.elimination import eliminate
from orderopt.files.objects.models import index_graph
from orderopt.solvers.trees import rotation
from tests.oracles import ordered_graphs


def assert_matches_a_fresh_scoring(tree, graph):
    fresh = eliminate(graph, rotation.order_of(tree.up))
    held = np.unpackbits(tree.parents.view(np.uint8), axis=1, bitorder="little")
    assert [np.flatnonzero(row).tolist() for row in held] == [sorted(parents) for parents in fresh.parents]
    assert tree.sizes.tolist() == fresh.sizes.tolist()
    assert tree.up.tolist() == (fresh.up % (graph.n + 1)).tolist()


def anneal(graph, order, steps, temperature):
    tree = rotation.rotating_tree(eliminate(graph, np.array(order)))
    record, energy = rotation.new_record(tree), 1.5 ** np.arange(graph.n + 1.0)
    rotation.anneal(tree, record, energy, False, temperature, steps, np.array([steps], np.uint64))
    return tree, record


@given(ordered_graphs(14), st.integers(0, 2000), st.sampled_from([0.1, 1e6]))
def test_the_state_equals_a_fresh_scoring_after_any_rotations(case, steps, temperature):
    graph = index_graph(case[0])[0]
    tree, record = anneal(graph, case[1], steps, temperature)
    assert_matches_a_fresh_scoring(tree, graph)
    best, start = (
        sorted(eliminate(graph, order).sizes, reverse=True) for order in (rotation.order_of(record.up), case[1])
    )
    assert best <= min(start, sorted(tree.sizes, reverse=True))


def test_sets_of_several_words():
    graph = index_graph(orderopt.read_graph("grid:13"))[0]
    assert_matches_a_fresh_scoring(anneal(graph, range(graph.n), 100_000, 50.0)[0], graph)
