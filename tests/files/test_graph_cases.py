"""Kinds of graph file that are easy to misread: a file of each in `cases/`, and more of its kind written here."""

import io
import json
from pathlib import Path

import dimod
import numpy as np
import pytest
import scipy.io
from scipy import sparse

import orderopt

CASES = Path(__file__).parent / "cases"
RING = "a-b b-c c-d a-d"
TRIANGLE = "1-2 2-3 1-3"


def graphml(keys, edges, direction="undirected"):
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}<graph edgedefault="{direction}">'
        + "".join(f'<edge source="{u}" target="{v}">{data}</edge>' for u, v, data in edges)
        + "</graph></graphml>"
    )


def matlab(**arrays):
    scipy.io.savemat(file := io.BytesIO(), arrays)
    return file.getvalue()


def serialised(model):
    return json.dumps(model.to_serializable())


KEY = '<key id="k" for="edge" attr.name="coupling" attr.type="double">{}</key>'
TWO, THREE = '<data key="k">2</data>', '<data key="k">3</data>'
ONE_BOND = np.array([[0, 0, 2], [0, 0, 0], [2, 0, 0.0]])

# A name, the content or None for the file in `cases/`, the graph, and a part of its notes or None for no notes.
READ = [
    ("extra-key.csv", None, RING, "'key' is ignored"),
    ("key.tsv", "u\tv\tKEY\tweight\n7\t8\t0\t2\n8\t9\t1\t3\n", "7-8:2 8-9:3", "'KEY' is ignored"),
    ("extra-id.csv", None, RING, "'id' is ignored"),
    ("id.csv", "EdgeID;From;To\n10;1;2\n11;2;3\n12;3;1\n", TRIANGLE, "'EdgeID' is ignored"),
    ("extra-type.csv", None, RING, "'type' is ignored"),
    (
        "gephi.csv",
        "Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,2\n2,3,Undirected,1,,1\n",
        "1-2:2 2-3:1",
        "Id",
    ),
    ("extra-stderr.csv", None, "1-2 2-3", "'stderr' is ignored"),
    ("coupling-and-stderr.csv", None, "1-2:0.5 2-3:-0.25", "'stderr' is ignored"),
    ("error.csv", "sd,spin_a,spin_b,Jzz\n0.1,x,y,2\n0.1,y,z,-1\n", "x-y:2 y-z:-1", "'sd' is ignored"),
    ("remarks.csv", "from,to,remark\n1,2,\n2,3,checked\n3,1,\n", TRIANGLE, "'remark' is ignored"),
    ("weight-first.csv", None, "1-2:1 2-3:-1 3-4:1 4-5:-1", None),
    ("first.txt", "weight gene protein\n2 p q\n3 q r\n", "p-q:2 q-r:3", None),
    ("gset-isolated.txt", None, "1-2:1 2-3:-1 3-4:1 1-4:-1 5 6", None),
    ("G0", "4 1 \n0 2 -1\n", "0-2:-1 1 3", None),
    ("qbsolv.qubo", None, "0-1:-0.5 1-2:0.25 0:-1 1:1.25 2:-0.75", "in the file's energy over 0/1"),
    ("qubo.txt", "c two nodes\np qubo 0 2 2 1\n1 1 2\n2 2 0\nc couplers\n1 2 -4\n", "1-2:1 1:0 2:1", "over 0/1"),
    ("bare.qubo", "0 1 4\n", "0-1:-1 0:-1 1:-1", "over 0/1"),
    ("market.mm", None, "1-2:0.5 2-3:-0.25 3-4:1 5 6", None),
    ("market.txt", "%%MatrixMarket matrix coordinate pattern general\n% x\n3 3 1\n1 3\n", "1-3:1 2", None),
    ("quoted-hash.csv", None, "a-b b-c #d-a", None),
    ("percent.txt", '"%x" "y"\n"y" "z"\n"z" "%x"\n', "%x-y y-z %x-z", None),
    ("comment.csv", "1,2\n#2,4\n2,3\n", "1-2 2-3", "line 2 is taken for a comment"),
    ("exponent-labels.csv", None, TRIANGLE, None),
    ("exponent.txt", "1e1 2.\n+2 3\n3 10\n", "2-10 2-3 3-10", None),
    ("header-0-1.csv", None, "a-b b-c a-c", None),
    ("pandas.csv", ",0,1,2\n0,x,y,0.5\n1,y,z,2\n", "x-y:0.5 y-z:2", None),
    ("pandas.tsv", "0\t1\t2\nx\ty\t0.5\ny\tz\t2\n", "x-y:0.5 y-z:2", None),
    ("header-twice.csv", None, "a-b b-c c-d", None),
    ("twice.txt", "i j J\n1 2 1\n\ufeffi j J\n2 3 -1\nI J J\n3 4 2\n", "1-2:1 2-3:-1 3-4:2", None),
    ("r.txt", '"from" "to"\n"4" 1 2\n"7" 2 3\n"8" 3 1\n', TRIANGLE, None),
    ("brackets.txt", None, "0-1 1-2 0-2", None),
    ("tuples.txt", "edges = [('a', 'b', 0.5),\n ('b', 'c', 2),\n]\n", "a-b:0.5 b-c:2", None),
    ("printed.txt", "[[1 2]\n [2 3]\n [3 1]]\n", TRIANGLE, None),
    ("arrows.txt", "1 -- 2\n2 -- 3\n3 -- 1\n", TRIANGLE, None),
    ("default.graphml", None, "a-b:0.5 b-c:-0.25", None),
    ("default.xml", graphml(KEY.format("<default>-1</default>"), [(1, 2, ""), (2, 3, "")]), "1-2:-1 2-3:-1", None),
    ("both.graphml", graphml(KEY.format(""), [(1, 2, TWO), (2, 1, TWO)], "directed"), "1-2:2", "direction is ignored"),
    ("zero-bias.json", None, "a-b:-0.5 a-c:0 b-c:0.25", "opposite sign"),
    ("zero.coo", "# vartype=SPIN\n1 2 0\n2 3 1\n3 2 1\n", "1-2:0 2-3:-2", "merged, with the weights added"),
    ("float32.json", None, "a-b:-0.5", "opposite sign"),
    ("dict.json", serialised(dimod.DictBQM({}, {(1, 2): -2}, 7, "SPIN")), "1-2:2", "opposite sign"),
    ("metis.graph", None, "1-2 1-3 2-3 3-4", None),
    ("weights.metis", "% x\n4 2 011\n5 3 7\n5\n5 1 7 4 2\n5 3 2\n", "1-3:7 3-4:2 2", "node weights are ignored"),
    ("metis-ring.graph", None, "1-2 2-3 3-4 1-4", None),
    ("ring.txt", "6 5\n2 5\n1 3\n2 4\n3 5\n4 1\n\n", "1-2 2-3 3-4 4-5 1-5 6", None),
    ("list.graph", "1 2\n2 3\n3 1\n", TRIANGLE, None),
    ("unsymmetric.csv", None, "1-2:0.5 2-3:-0.25 3-4:1", "mirrored entries, which differ by up to 0.2, were averaged"),
    ("learned.txt", "x y z\n0 0.5 0\n-0.5 0 1\n0 0 0\n", "x-y:0 y-z:0.5", "mirrored"),
    ("cycle.txt", "0 1 0\n0 0 1\n1 0 0\n", "1-2:1 2-3:1 1-3:1", "direction is ignored"),
    ("matlab.mat", None, "1-2:0.5 2-3:-0.25", None),
    ("model.mat", matlab(J=sparse.csc_array(ONE_BOND), h=[1, 0, 3], beta=2), "1-3:2 1:1 2:0 3:3", "'beta' is ignored"),
    ("suite.mat", matlab(Problem={"name": "x", "A": sparse.csc_array(ONE_BOND)}), "1-3:2 2", None),
    ("ascii.mat", "0 0.5\n0.5 0\n", "1-2:0.5", None),
    ("network.bif", None, "a-b", None),
    ("clauses.cnf", None, "1-2 1-3 2-3 3-4", None),
    ("satlib.dimacs", "c x\np cnf 5 2\n1\n-2 0 2 -4\n0\n%\n0\n", "1-2 2-4 3 5", None),
    ("repeated-bonds.txt", None, "1-2:0.5 3-4:0.5 1-3:0.5 2-4:0.5", "4 repeated pairs, such as 1–2, were merged"),
    ("repeated.col", "p edge 2 2\ne 1 2\ne 2 1\n", "1-2", "repeats, and were merged"),
    ("indexed.csv", "x[1],x[2]\nx[2],f(3)\n", "x[1]-x[2] x[2]-f(3)", None),
    ("titled.txt", "My graph\nsource target\na b\nb c\n", "a-b b-c", None),
    ("titled.tsv", "My graph\nleft\tright\n1\t2\n2\t3\n3\t1\n", TRIANGLE, None),
    ("indented.csv", ",1,2\n,2,3\n,3,1\n", TRIANGLE, None),
    ("corner.csv", "name,a,b\na,0,1\nb,1,0\n", "a-b:1", None),
    ("r-matrix.txt", '"V1" "V2" "V3"\n"1" 0 1 0\n"2" 1 0 2\n"3" 0 2 0\n', "V1-V2:1 V2-V3:2", None),
    ("accents.csv", "\u00eb,b\nb,c\nc,e\u0308\n", "\u00eb-b b-c c-\u00eb", None),
    ("capitals.csv", ",A,B\na,0,1\nb,1,0\n", "a-b:1", None),
    (
        "indexed.txt",
        " source target J\n0 7 8 1\n1 8 9 2\n2 7 9 1\n3 6 7 1\n4 5 6 1\n",
        "7-8:1 8-9:2 7-9:1 6-7:1 5-6:1",
        None,
    ),
    ("case.csv", "Ab,cd\ncd,AB\n", "Ab-cd AB-cd", "'AB' and 'Ab', are read as different nodes"),
    ("large.txt", "0 1e6 1\n1e6 0 1\n3 1 0\n", "1-2:1e6 1-3:2 2-3:1", "were averaged"),
    ("german.csv", "1;2;0,500\n2;3;1,500\n", "1-2:0.5 2-3:1.5", None),
    ("remarks.tsv", "i\tj\tk\tJ\tRemarks\n1\t2\t\t2\tchecked\n", "1-2:2", "'Remarks' is ignored"),
    ("spin.qubo", "# vartype=SPIN\n0 1 4\n", "0-1:-4", "over ±1"),
    ("zero.csv", "1,2,0\n2,3,1\n", "2-3:1 1", "a weight of 0 makes no edge"),
]

# A name, the content, why it is refused, the choices that settle it, and the graph that they give.
SETTLED = [
    (
        "type.txt",
        "site1 site2 bond_type\n1 2 2\n2 3 1\n3 1 2\n",
        "'bond_type' may hold weights",
        {"columns": [1, 2]},
        TRIANGLE,
    ),
    ("error.txt", "# i j J_err\n1 2 0.1\n2 3 0.2\n", "'J_err' may hold weights", {"columns": ["i", "j"]}, "1-2 2-3"),
    (
        "unknown.csv",
        "i,j,exchange\n1,2,0.5\n2,3,1\n",
        "'exchange' may hold weights",
        {"columns": [1, 2, "exchange"]},
        "1-2:0.5 2-3:1",
    ),
    ("genes.csv", "gene1,gene2\nTP53,ATM\nKRAS,EGFR\n", "a header or an edge", {"header": True}, "TP53-ATM KRAS-EGFR"),
    ("nodes.csv", "node1,node2\nnode3,node4\n", "a header or an edge", {"header": False}, "node1-node2 node3-node4"),
    ("lone.csv", "left,right\na,b\nc,d\n", "a header or an edge", {"header": False}, "left-right a-b c-d"),
    (
        "typed.csv",
        "n1,n2,type\nnode0,node1,plain\nnode2,node3,plain\n",
        "a header or an edge",
        {"header": True},
        "node0-node1 node2-node3",
    ),
    ("uvw.csv", "u,v,w\n0,1,0\n1,0,2\n0,2,0\n", "a matrix or 3 edges", {"format": "matrix"}, "u-v:1 v-w:2"),
    ("sizes.txt", "4 4 2\n2 1 0.5\n3 2 1\n", "an edge, or declare 4 nodes", {"header": True}, "1-2:0.5 2-3:1 4"),
    ("apart.txt", "a b\nc d\n", "a header or an edge", {"header": False}, "a-b c-d"),
    ("short.txt", "parent child\n0 7 9\n1 7 8\n", "lacks a name", {"header": False}, "0-7:9 1-7:8"),
    ("ijk.csv", "i,j,k\n1,2,0.5\n2,3,2\n", "none is a coupling", {"columns": [1, 2, 3]}, "1-2:0.5 2-3:2"),
    ("ijkK.csv", "i,j,k,K\n1,2,,0.5\n", "'K' may hold spins", {"format": "terms"}, "1-2:0.5"),
    ("apart.csv", "0,1\n5,6\n6,7\n5,7\n", "a header or an edge", {"header": True}, "5-6 6-7 5-7"),
]

REFUSED = [
    ("sizes-first.txt", None, "line 1 could be an edge, or declare 5 nodes"),
    ("sizes.csv", "# a graph\n9,2\n0,1\n1,2\n", "line 2 could be an edge, or declare 9 nodes"),
    ("sizes.txt", "6 6 3\n2 1 0.5\n3 2 1\n4 3 1\n", "line 1 could be an edge"),
    ("parallel.graphml", None, "a–b .* --repeats"),
    ("parallel.xml", graphml(KEY.format(""), [(5, 4, TWO), (4, 5, THREE)]), "4–5 .* --repeats"),
    ("opposite.graphml", None, "a–b .* --repeats"),
    ("opposite.xml", graphml(KEY.format(""), [(5, 4, TWO), (4, 5, THREE)], "directed"), "4–5 .* --repeats"),
    ("fields.txt", "1 1 2\n1 2 1\n1 1 3\n2 3 1\n", "the node 1 is listed with two weights"),
    ("network.txt", 'network "x" {\n}\n', "no nodes"),
    ("g.txt", "graph [\n node [\n id 0\n ]\n]\n", "GML"),
    ("g.dot", "digraph G {\n1 -> 2\n}\n", "DOT"),
    ("g.net", "*Vertices 2\n*Edges\n1 2\n", "Pajek"),
    ("g.xlsx", b"PK\x03\x04", "a .xlsx file"),
    ("g.mat", b"MATLAB 7.3 MAT-file", "MATLAB 7.3"),
    ("g.json", '{"nodes": [], "links": []}', "node-link"),
    ("g.wcnf", "p wcnf 2 1 9\n3 1 2 0\n", "weighted CNF"),
    ("cut.txt", "5 3\n1 2 1\n2 3 1\n", "declares 5 nodes and 3 edges, but 2 follow"),
    ("outside.txt", "3 2\n1 2 1\n7 8 1\n", "declares 3 nodes"),
    ("cut.graph", "5 5\n2 5\n1 3\n2 4\n", "METIS.*cut short"),
    ("cut.cnf", "p cnf 3 2\n1 2 0\n", "declares 2 clauses"),
    ("cut.qubo", "p qubo 0 2 2 1\n0 0 1\n1 1 1\n", "1 couplers.*cut short"),
    ("cut.mm", "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1\n", "Matrix Market"),
    ("codes.csv", "u,v,active\n1,2,1\n2,3,0\n", "'active' may hold weights, or ids or codes.*--edge-columns"),
    ("numbered.csv", "u,v,n\n1,2,1\n2,3,2\n3,4,3\n4,5,4\n", "'n' may hold weights"),
    ("pandas.csv", "0,1,2\n1,2,0.5\n2,3,1.0\n3,4,0.25\n", "a header or an edge"),
    ("swapped.csv", "u,v,w\n1,2,3\nw,u,v\n5,2,3\n", "line 3 repeats the header"),
    ("unquoted.csv", "source,target\na,#d\n#d,b\n", "line 3 is taken for a comment; if '#d' is a node"),
    ("missing.csv", "1,2\n2,NA\n3,4\n", "line 2: a node is missing"),
    ("unweighted.csv", "a,b,\nb,c,1\nc,d,2\n", "line 1: the weight is missing"),
    ("syntax.txt", "1 2;\n2 3;\n", "'2;' is no name for a node"),
    ("no-target.csv", "source,weight\na,0.5\nb,2\n", "a header or an edge"),
    ("total.txt", "1 2\n2 3\nTotal 2\n", "line 3: a row of totals"),
    ("headless.txt", "e 1 2\ne 2 3\n", "DIMACS"),
    ("indexed.csv", ",x,y,z\n0,5,6,3\n1,6,7,2\n2,7,8,4\n", "do not name two ends"),
    ("no-source.csv", "source,target,weight\n,a,1\n,b,2\n,c,3\n,d,4\n", "a node is missing"),
    ("stray.csv", "0,1,0,0\n1,0,x,0\n0,0,0,1\n0,0,1,0\n", "line 2, column 3"),
    ("both-ways.txt", "1 2\n2 3\n3 2\n", "could be a matrix or 2 edges"),
    ("empty.csv", "source,target\n", "a header and no data"),
    ("commas.csv", '1,2,0.5\n2,3,"1,500"\n', "'1,500' could be a decimal or thousands"),
    ("points.csv", "u;v;w\n1;2;0,5\n2;3;1.500\n", "'1.500' could be a decimal or thousands"),
    ("thousands.tsv", "0\t2,500\t0\t7\n2,500\t0\t0\t0\n0\t0\t0\t1\n7\t0\t1\t0\n", "'2,500' could be"),
    ("infinite.json", serialised(dimod.BQM({1: 1}, {}, np.inf, "SPIN")), "not finite"),
    ("grouped.txt", "1 2\n2 1,000\n3 2\n", "'1,000' is no name for a node"),
]


def described(graph, with_fields):
    """In the notation of the tables above: `u-v:coupling`, `node:field`, and a bare isolated node."""
    edges = {(frozenset(map(str, ends)), value) for *ends, value in graph.edges(data="coupling")}
    fields = {(frozenset([str(node)]), value if with_fields else value or None) for node, value in graph.nodes("field")}
    return edges | {(node, value) for node, value in fields if value is not None}, set(map(str, graph))


def assert_is(graph, expected):
    items = [item.partition(":") for item in expected.split()]
    terms = {(frozenset(ends.split("-")), float(value) if value else None) for ends, _, value in items}
    nodes = {node for ends, _ in terms for node in ends}
    terms = {(ends, value) for ends, value in terms if len(ends) == 2 or value is not None}
    assert described(graph, with_fields=any(len(ends) == 1 for ends, _ in terms)) == (terms, nodes)
    assert all(isinstance(node, int) or not node.isdigit() for node in graph)


@pytest.mark.parametrize(("name", "content", "expected", "note"), READ, ids=[case[0] for case in READ])
def test_it_is_read(write, name, content, expected, note):
    assert_is(graph := orderopt.read_graph(CASES / name if content is None else write(name, content)), expected)
    assert note in "; ".join(graph.graph["notes"]) if note else "notes" not in graph.graph


@pytest.mark.parametrize(
    ("name", "content", "cause", "choices", "expected"), SETTLED, ids=[case[0] for case in SETTLED]
)
def test_it_is_refused_until_a_flag_settles_it(write, name, content, cause, choices, expected):
    with pytest.raises(orderopt.InputError, match=f"{cause}.* --"):
        orderopt.read_graph(write(name, content))
    assert_is(orderopt.read_graph(write(name, content), **choices), expected)


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[case[0] for case in REFUSED])
def test_it_is_refused_by_cause(write, name, content, cause):
    with pytest.raises(orderopt.InputError, match=f"{name}: .*{cause}"):
        orderopt.read_graph(CASES / name if content is None else write(name, content))


def test_no_case_file_is_left_out():
    tested = {name for name, content, *_ in READ + REFUSED if content is None}
    assert tested == {path.name for path in CASES.iterdir() if not path.name.startswith("samples-")}


def test_flags_settle_what_was_refused(write):
    path = write("sizes.txt", "9 2\n1 2\n2 3\n")
    choices = {"header": True}, {"format": "gset"}, {"header": False}
    assert [(len(graph := orderopt.read_graph(path, **flags)), len(graph.edges)) for flags in choices] == [
        (9, 2),
        (9, 2),
        (4, 3),
    ]
    joined = (orderopt.read_graph(CASES / "parallel.graphml", repeats=rule) for rule in ("sum", "mean"))
    assert [graph.edges["a", "b"]["coupling"] for graph in joined] == [0.75, 0.375]
    path = write("codes.csv", "u,v,active\n1,2,1\n2,3,0\n")
    assert [len(orderopt.read_graph(path, columns=names).edges) for names in (["U", "v"], [1, 2, "active"])] == [2, 1]
    path = write("wide.txt", "0.5 9 1 2\n0.25 9 2 3\n")
    assert list(orderopt.read_graph(path, columns=[3, 4, 1]).edges(data="coupling")) == [(1, 2, 0.5), (2, 3, 0.25)]


def test_a_torus_of_side_two_says_that_its_bonds_repeat():
    assert "merged" in orderopt.read_graph("torus:2").graph["notes"][0]
    assert "notes" not in orderopt.read_graph("torus:3").graph


def test_an_energy_keeps_its_constant():
    graph = orderopt.read_graph(CASES / "qbsolv.qubo")
    for bits in np.ndindex(2, 2, 2):
        x0, x1, x2 = bits
        spins = 2 * np.array(bits) - 1
        exponent = sum(value * spins[u] * spins[v] for u, v, value in graph.edges(data="coupling"))
        exponent += sum(value * spins[node] for node, value in graph.nodes(data="field"))
        assert graph.graph["energy_offset"] - exponent == x0 - 3 * x1 + 2 * x2 + 2 * x0 * x1 - x1 * x2


def test_the_constant_of_a_json_model_is_kept(write):
    path = write("dict.json", serialised(dimod.DictBQM({}, {(1, 2): -2}, 7, "SPIN")))
    assert orderopt.read_graph(path).graph["energy_offset"] == 7
