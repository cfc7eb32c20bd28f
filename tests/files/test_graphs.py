import gzip
import io
import json
import lzma
import zipfile

import dimod
import networkx as nx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

import orderopt
from tests.files.resaved import RESAVINGS

EDGES = [["source", "target", "weight"], ["é", "b", "0.5"], ["b", "c", "-1.25"], ["c", "d", "2"], ["d", "é", "1e-05"]]
MATRIX = np.array([[0.1, 0.5, 0, 1e-10], [0.5, 0, -1.25, 0], [0, -1.25, 0, 0], [1e-10, 0, 0, 0]])
COUPLINGS = {(1, 2): 0.5, (2, 3): -1.25, (1, 4): 1e-10}


def couplings(graph):
    return {tuple(sorted(edge, key=str)): value for *edge, value in graph.edges(data="coupling")}


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
def test_resaved_tables_read_the_same(write, resave):
    for rows in EDGES, EDGES[1:]:
        assert couplings(orderopt.read_graph(write("g.csv", resave(rows)))) == {
            ("b", "é"): 0.5,
            ("b", "c"): -1.25,
            ("c", "d"): 2,
            ("d", "é"): 1e-5,
        }
    plain = MATRIX.astype(str).tolist()
    named = [["", *"1234"], *([name, *row] for name, row in zip("1234", plain, strict=True))]
    for rows in plain, named, [list("1234"), *plain], np.triu(MATRIX).astype(str).tolist():
        graph = orderopt.read_graph(write("m.csv", resave(rows)))
        assert (couplings(graph), list(graph), graph.nodes[1]["field"]) == (COUPLINGS, [1, 2, 3, 4], 0.1)


@pytest.mark.parametrize(
    ("name", "text", "edges", "nodes"),
    [
        ("g.txt", "0 1\n1 2\n", [(0, 1), (1, 2)], 3),
        ("g.txt", "0 a\n", [(0, "a")], 2),
        ("g.txt", "a b 1\nc d 1\n", ["ab", "cd"], 4),
        ("g.txt", "left right\n10 20\n20\t30 # last\n", [(10, 20), (20, 30)], 3),
        ("g.txt", "1 2 0,5\n2 3 1,5\n", [(1, 2), (2, 3)], 3),
        ("g.txt", "1.0e+00 2.0e+00\n2.0e+00 3.0e+00\n3.0e+00 4.0e+00\n", [(1, 2), (2, 3), (3, 4)], 4),
        ("g.txt", "1 2 {}\n2 3 {'weight': 0.5, 'x': 1}\n", [(1, 2), (2, 3)], 3),
        ("g.txt", "3 2\n1 2 1\n2 3 -1\n", [(1, 2), (2, 3)], 3),
        ("g.csv", ",From,To\n0,5,6\n1,6,7\n", [(5, 6), (6, 7)], 3),
        ("g.csv", "0,1,0\n1,0,1\n0,1,0\n", [(1, 2), (2, 3)], 3),
        ("g.csv", ",b,a\na,0.5,0\nb,0,0.5\n", ["ab"], 2),
        ("g.gr", "c hi\np tw 4 3\n1 2\n2 1\n3 3\n", [(1, 2)], 4),
        ("g.txt", "p tw 3 0\n", [], 3),
        ("g.col", "p edge 4 2\ne 1 2\ne 2 1\ne 2 3\ne 3 2\n", [(1, 2), (2, 3)], 4),
        ("g.uai", "MARKOV\n4\n2 2 2 2\n1\n3 0 1 2\n\n8 1 1 1 1 1 1 1 1\n", [(0, 1), (0, 2), (1, 2)], 4),
    ],
)
def test_text_formats(write, name, text, edges, nodes):
    graph = orderopt.read_graph(write(name, text))
    assert ({frozenset(edge) for edge in graph.edges}, len(graph)) == ({frozenset(edge) for edge in edges}, nodes)


def test_energy_formats_flip_the_sign(write):
    model = dimod.BQM({3: 1.0, 8: 0, 20: 0}, {(3, 8): 4e-05}, 0, "BINARY")
    bqp = {
        "variable_ids": [3, 8, 20],
        "variable_domain": "boolean",
        "scale": 2.0,
        "linear_terms": [{"id": 3, "coeff": 0.5}],
        "quadratic_terms": [{"id_tail": 3, "id_head": 8, "coeff": 2e-05}],
    }
    texts = {
        "a.json": json.dumps(model.to_serializable()),
        "b.json": json.dumps(bqp),
        "c.txt": "# vartype=BINARY\n3 3 1\n3 8 4e-05\n20 20 0\n",
    }
    for name, text in texts.items():
        graph = orderopt.read_graph(write(name, text))
        assert (set(graph), couplings(graph)) == ({3, 8, 20}, {(3, 8): pytest.approx(-1e-05)})
        assert graph.nodes[3]["field"] == pytest.approx(-0.50001)


def test_library_formats(tmp_path):
    np.save(tmp_path / "m.npy", MATRIX)
    sparse.save_npz(tmp_path / "m.npz", sparse.csr_array(MATRIX))
    scipy.io.mmwrite(tmp_path / "m.mtx", sparse.coo_array(MATRIX))
    source = nx.empty_graph(range(1, 5))
    source.add_weighted_edges_from((*edge, value) for edge, value in COUPLINGS.items())
    nx.write_graphml(source, tmp_path / "m.graphml")
    for path in tmp_path.iterdir():
        graph = orderopt.read_graph(path)
        assert (couplings(graph), set(graph)) == (COUPLINGS, {1, 2, 3, 4})


def test_compressed_files_are_read_and_refused_when_cut(write):
    text, archive = b"p tw 3 1\n1 2\n", io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("inner.gr", text)
    for name, content in {
        "g.GR.gz": gzip.compress(text),
        "g.gr.xz": lzma.compress(text),
        "g.zip": archive.getvalue(),
    }.items():
        assert len(orderopt.read_graph(write(name, content))) == 3
        with pytest.raises(orderopt.InputError, match=name):
            orderopt.read_graph(write(name, content[:-9]))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "1 2\n3\n4 5\n", "line 2 has 1 values"),
        ("g.txt", "a b\nb c d\nc d\n", "line 2 has 3 values"),
        ("g.txt", "1 2 1\n2 3 nan\n", "line 2: the weight"),
        ("g.txt", "1 2 1\n2 1 3\n", "two weights"),
        ("g.txt", "1 2 3\n2 3 4\n3 4 5\n", "--graph-format"),
        ("g.txt", "Run 3\n1 2\n2 3\n", "--graph-header"),
        ("g.csv", "from,to,w\na,b,about 1\nb,c,2\nc,a,3\n", "line 2: the weight"),
        ("g.csv", ",0.5,0,2\n0.5,0,1,0\n0,1,0,1\n2,0,1,0\n", "line 1"),
        ("g.csv", "Quelle,Ziel\na,b\nb,c\nc,a\n", "--graph-header"),
        ("g.csv", "0,1,2,3\n1,0,0,0\n2,0,0,0\n", "3 rows and 4 columns"),
        ("g.csv", "1,2,0.5,9\n2,3,1,9\n3,4,1,9\n4,1,1,9\n", "a matrix or 4 edges"),
        ("g.csv", "0,1,0,0\n1,0,0,0\n0,0,nan,0\n0,0,0,0\n", "line 3"),
        ("g.gr", "p tw 3 2\n1 2\n", "cut short"),
        ("g.gr", "p tw 3 1\n1 x\n", "line 2"),
        ("g.gr", "p tw 3 1\n0 1\n", "outside 1 to 3"),
        ("g.gr", "p tw 10000000000 1\n1 2\n", "limit"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n10000000000 10000000000 1\n1 2 1\n", "limit"),
        ("g.txt", "", "no data"),
        ("g.txt", "é b\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_faults_are_named(write, name, text, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.read_graph(write(name, text))


def test_flags_settle_an_ambiguous_table(write):
    path = write("g.txt", "1 2 3\n2 3 4\n3 4 5\n")
    assert [len(orderopt.read_graph(path, format=kind)) for kind in ("edges", "matrix")] == [4, 3]
    path = write("g.csv", "Quelle,Ziel\na,b\nb,c\nc,a\n")
    assert [len(orderopt.read_graph(path, header=header)) for header in (True, False)] == [3, 5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" parent child\n0 7 9\n1 7 8\n2 5 7\n", {(7, 9): None, (7, 8): None, (5, 7): None}),
        ("w,a,b\n0.5,x,y\n-1,y,z\n", {("x", "y"): 0.5, ("y", "z"): -1}),
    ],
    ids=["pandas' index between spaces", "the weight first"],
)
def test_a_series_that_could_name_nodes_still_gives_the_ends(write, text, expected):
    assert couplings(orderopt.read_graph(write("g.txt", text))) == expected


def test_full_width_digits_name_the_same_node(write):
    assert set(orderopt.read_graph(write("g.txt", "１ 2\n2 3\n3 1\n"))) == {1, 2, 3}
