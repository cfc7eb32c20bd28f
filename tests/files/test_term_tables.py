"""Tables of terms, such as `i,j,k,J`, give each state the energy of their rows."""

import io
import itertools
import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import orderopt
from orderopt.files.graphs.sources import as_graph
from orderopt.files.objects.carried import carried_by
from tests.files.resaved import RESAVINGS

ROWS = [["i", "j", "k", "J"], ["1", "2", "3", "0.5"], ["2", "4", "", "-1.5"], ["3", "", "", "2"], ["4", "1", "3", "1"]]
TERMS = {(1, 2, 3): 0.5, (2, 4): -1.5, (3,): 2, (1, 3, 4): 1}
BODY = "1,2,3,0.5\n2,4,,-1.5\n3,,,2\n4,1,3,1\n"


def terms_in(graph):
    terms = {(label,): field for label, field in graph.nodes(data="field") if field}
    terms |= {tuple(sorted(pair)): coupling for *pair, coupling in graph.edges(data="coupling") if coupling}
    return terms | dict(carried_by(graph).terms)


@given(st.lists(st.tuples(st.lists(st.integers(1, 4), max_size=5), st.integers(-4, 4)), min_size=1, max_size=6))
def test_the_energy_is_that_of_the_rows(write, rows):
    rows = [([1, 2, 3, 4], 0.5), *rows]
    lines = [",".join(map(str, [*spins, *[""] * (5 - len(spins)), coupling])) for spins, coupling in rows]
    graph = orderopt.read_graph(write("t.csv", "\n".join(["i,j,k,l,m,J", *lines])), repeats="sum")
    for values in itertools.product([-1, 1], repeat=4):
        wanted, found = (
            sum(-coupling * math.prod(values[spin - 1] for spin in spins) for spins, coupling in terms)
            for terms in (rows, terms_in(graph).items())
        )
        assert found + graph.graph.get("energy_offset", 0) == wanted


@pytest.mark.parametrize("saving", RESAVINGS)
def test_however_it_is_saved(write, saving):
    assert terms_in(orderopt.read_graph(write("t.csv", RESAVINGS[saving](ROWS)))) == TERMS


@pytest.mark.parametrize(
    "header",
    ["I,J,K,j", "a,b,c,weight", "u,v,w,J", "spin1,spin2,spin3,J", "i0,i1,i2,Jijk", "# i,j,k,J"],
)
def test_other_names(write, header):
    assert terms_in(orderopt.read_graph(write("t.csv", f"{header}\n{BODY}"))) == TERMS


def test_sodium_is_no_blank(write):
    assert terms_in(orderopt.read_graph(write("t.csv", "i,j,k,J\nK,Cl,Na,1\n"))) == {("Cl", "K", "Na"): 1}


def test_a_frame_and_the_file_that_it_saves(write):
    frame = pd.read_csv(io.StringIO(f"i,j,k,J\n{BODY}"))
    for each in frame, frame.convert_dtypes(), frame[["J", "k", "i", "j"]]:
        assert terms_in(as_graph(each)) == TERMS
        assert all(type(label) is int for label in as_graph(each))
        assert terms_in(orderopt.read_graph(write("t.csv", each.to_csv(na_rep="NA")))) == TERMS


def test_the_format_settles_a_table_with_no_known_names(write):
    for text in "1 2 3 0.5\n2 4 -1.5\n3 2\n4 1 3 1\n", BODY, f"x,y,z,size\n{BODY}":
        assert terms_in(orderopt.read_graph(write("t.txt", text), format="terms")) == TERMS
    graph = orderopt.read_graph(write("t.txt", "5 1 2 3 9\n"), format="terms", columns=[2, 3, 4, 1])
    assert terms_in(graph) == {(1, 2, 3): 5}


def test_a_blank_that_could_be_a_lost_spin_is_a_warning(write):
    path = write("t.csv", "i,j,k,J\n1,2,3,1\n2,,4,1\n")
    with pytest.warns(orderopt.InputWarning, match="as in line 3"):
        assert terms_in(orderopt.read_graph(path)) == {(1, 2, 3): 1, (2, 4): 1}
    assert "as in row 1" in as_graph(pd.read_csv(path)).graph["notes"][0]


def test_a_repeated_term_is_joined_as_an_edge_is(write):
    assert terms_in(orderopt.read_graph(write("t.csv", "i,j,k,J\n1,2,3,1\n3,1,2,1\n"))) == {(1, 2, 3): 1}
    path = write("t.csv", "i,j,k,J\n1,2,3,1\n3,1,2,2\n")
    assert terms_in(orderopt.read_graph(path, repeats="mean")) == {(1, 2, 3): 1.5}
    with pytest.raises(orderopt.InputError, match=r"line 3: .*--repeats"):
        orderopt.read_graph(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u,v,w\n1,2,3\n2,3,1\n", {(1, 2): 3, (2, 3): 1}),
        ("i,j,J,K\n1,2,3,1\n2,3,1,2\n", {(1, 2): 3, (2, 3): 1}),
        ("source,target,a,b,c,J\n1,2,7,8,9,3\n", {(1, 2): 3}),
        ("a,b,c,w\n0,1,0,0\n1,0,0,0\n0,0,0,2\n0,0,2,0\n", {("a", "b"): 1, ("c", "w"): 2}),
        ("a,b,c,w\n0,1,0,0\n0,0,0,0\n0,0,0,2\n0,0,0,0\n", {("a", "b"): 1, ("c", "w"): 2}),
    ],
)
def test_edges_and_matrices_stay_what_they_are(write, text, expected):
    assert terms_in(orderopt.read_graph(write("t.csv", text))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i,j,k\n1,2,3\n2,3,4\n", "none is a coupling"),
        ("i,j,k,J\n1,2,3,1\n1,2,0.5\n", "line 3 has 3 values"),
        ("i,j,k,J\n1,2,3,1\n1,2,3,4,1\n", "line 3 has 5 values"),
        ("i,j,k,J\n1,2,3,nan\n2,3,4,1\n", "line 2: the weight 'nan'"),
        ("i,j,k,J\n1,2,0.5,1\n", "line 2: '0.5' is no name"),
        ("i,j,k,m,J\n1,2,3,4,1\n", "'m' may hold spins"),
        ("i,j,k,J\n0,1,2,1\n0,1,-1,1\n", "line 3: -1 only ever ends a term"),
        ("i,j,k,J\n1,2,3,1\n1,0,0,1\n", "line 3: 0 only ever ends a term"),
        ("1,2,3,1\n2,3,4,1\n", "--graph-format terms"),
    ],
)
def test_a_doubtful_table_is_refused(write, text, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.read_graph(write("t.csv", text))
