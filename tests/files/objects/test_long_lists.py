"""A list that is added at once gives what its rows give one at a time."""

from hypothesis import given
from hypothesis import strategies as st

from orderopt.files.objects.long_lists import Coded
from orderopt.files.objects.terms import TermCollector
from orderopt.support.errors import InputError

NODES = st.sampled_from([0, 1, 2, "a", "b", (0, 1), (1, 0)])
WEIGHTS = st.sampled_from([None, 0.0, 0.5, 0.5, -1.0, 1e-300, float("nan")])


def outcome(fill, repeats):
    terms = TermCollector(repeats)
    try:
        fill(terms)
    except InputError as error:
        return str(error)
    graph = terms.graph()
    assert all(graph[u][v] is graph[v][u] for u, v in graph.edges)
    return list(graph.nodes(data=True)), [list(graph[node].items()) for node in graph], graph.graph


@given(st.lists(st.tuples(NODES, NODES, WEIGHTS), max_size=12), st.sampled_from(["same", "sum", "mean"]))
def test_the_graph_its_sequence_and_its_notes_are_the_same(rows, repeats):
    ends, weights = Coded.of(node for row in rows for node in row[:2]), [row[2] for row in rows]
    at_once = outcome(lambda terms: terms.add_all(ends, weights), repeats)
    assert at_once == outcome(lambda terms: [terms.add(*row) for row in rows], repeats)
