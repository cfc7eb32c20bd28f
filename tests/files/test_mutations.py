"""A damaged file gives a result or an InputError, and never anything else."""

from contextlib import suppress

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


@pytest.mark.filterwarnings("ignore:the COO file")
@pytest.mark.parametrize("name", FILES)
@settings(max_examples=40)
@given(edits=EDITS)
def test_mutated_files(write, name, edits):
    text = FILES[name]
    for place, cut, piece in edits:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + cut :]
    path = write(name, text)
    with suppress(orderopt.InputError):
        if name.startswith("samples"):
            assert set(orderopt.read_samples(path).to_array().ravel()) <= {-1, 0, 1}
        elif name.startswith("order"):
            assert sorted(orderopt.read_order(path, SQUARE)) == [1, 2, 3, 4]
        else:
            assert len(orderopt.read_graph(path)) > 0
