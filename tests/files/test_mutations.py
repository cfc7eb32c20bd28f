"""A damaged file gives only what it holds, or an InputError that names it."""

import math
import re
from contextlib import suppress
from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt

SQUARE = nx.cycle_graph([1, 2, 3, 4])
FILES = {
    "edges.csv": "Title\nsource,target,weight\n1,2,0.5\n2,3,1\n3,4,-1\n",
    "edges.txt": "a b\nb c\nc d\nd a\n",
    "matrix.csv": ",a,b,c\na,0,1,0\nb,1,0,2\nc,0,2,0.5\n",
    "small.txt": "0 1\n1 0\n",
    "model.coo": "# vartype=SPIN\n0 0 1\n0 1 1e-05\n",
    "graph.gr": "c x\np tw 4 3\n1 2\n2 3\n3 4\n",
    "graph.uai": "MARKOV\n3\n2 2 2\n2\n2 0 1\n2 1 2\n",
    "bqp.json": '{"variable_ids":[1,2],"variable_domain":"spin","linear_terms":[],'
    '"quadratic_terms":[{"id_tail":1,"id_head":2,"coeff":1}]}',
    "samples-rows.csv": ",a,b\n0,1,-1\n1,-1,-1\n2,1,1\n",
    "samples-histogram.txt": "5 1 0\n3 0 0\n2 1 1\n",
    "order.txt": "2\n1\n4\n3\n",
    "order.json": '{"format": 1, "order": [2, 1, 4, 3]}',
    "order.td": "s td 2 3 4\nb 1 1 2 3\nb 2 1 3 4\n1 2\n",
}
NODES = {
    "edges.csv": [1, 2, 3, 4],
    "edges.txt": "abcd",
    "matrix.csv": "abc",
    "small.txt": [1, 2],
    "model.coo": [0, 1],
    "graph.gr": [1, 2, 3, 4],
    "graph.uai": [0, 1, 2],
    "bqp.json": [1, 2],
}
PIECES = [
    "",
    "\n",
    ",",
    ";",
    " ",
    "\t",
    '"',
    "#",
    "-",
    "0",
    "1",
    "9",
    ".5",
    "nan",
    "inf",
    "1e999",
    "x",
    "é",
    "{",
    "(",
    "[",
    "\0",
    "²",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 2, 6, 999]), st.sampled_from(PIECES)), min_size=1, max_size=4
)


def numbers_written(text):
    """Every number that some stretch of `text` spells, whatever a reader takes for its separator."""
    numbers = set()
    for run in re.findall(r"[-+\d.,e]+", text.replace('"', "")):
        for start, end in combinations(range(len(run) + 1), 2):
            with suppress(ValueError):
                numbers.add(float(run[start:end].replace(",", ".")))
    return numbers


def check_samples(samples, text):
    """No row, count or name is made up."""
    values = set(samples.to_array().ravel().tolist())
    assert values <= {-1, 1} or values <= {0, 1}
    assert 0 < len(samples.counts) <= len(text.splitlines())
    assert set(samples.counts.tolist()) <= numbers_written(text) | {1}
    assert not samples.variables.named or all(
        str(label) in text.replace('"', "") or '"' in str(label) for label in samples.labels
    )


def check_graph(graph, text):
    """The graph is simple and finite, and no name or coupling is made up."""
    assert nx.number_of_selfloops(graph) == 0
    assert all(node.replace('"', "") in text.replace('"', "") for node in graph if isinstance(node, str))
    assert all(math.isfinite(field) for _, field in graph.nodes(data="field", default=0))
    couplings = set(nx.get_edge_attributes(graph, "coupling").values())
    assert all(map(math.isfinite, couplings))
    # An energy's couplings change sign, and a matrix's may be averaged. A note says so.
    if "notes" not in graph.graph:
        assert couplings <= numbers_written(text)


@pytest.mark.parametrize("name", NODES)
def test_the_whole_files_are_read(write, name):
    """Or else the damaged ones would all be refused, and show nothing."""
    assert set(orderopt.read_graph(write(name, FILES[name]))) == set(NODES[name])


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=40)
@given(edits=EDITS)
def test_mutated_files(write, name, edits):
    text = FILES[name]
    for place, cut, piece in edits:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + cut :]
    path = write(name, text)
    try:
        if name.startswith("samples"):
            check_samples(orderopt.read_samples(path), text)
        elif name.startswith("order"):
            assert sorted(orderopt.read_order(path, SQUARE)) == [1, 2, 3, 4]
        else:
            check_graph(orderopt.read_graph(path), text)
    except orderopt.InputError as error:
        message = str(error)
    else:
        return
    assert message.startswith(f"{path}: ")
