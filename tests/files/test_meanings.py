"""A file that its users mean in several ways gives the model that was asked for, or is refused with the way out."""

import itertools
import json
import math

import networkx as nx
import numpy as np
import pytest

import orderopt
from orderopt.commands.main import main


def printed(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_gset_is_no_model_until_its_sign_is_named(write, capsys):
    path = write("cut.txt", "# Max-Cut instance\n3 2\n1 2 3\n2 3 -2\n")
    for source in path, orderopt.read_graph(path):
        with pytest.raises(orderopt.InputError, match=r"--graph-format maxcut.*or gset"):
            orderopt.derive(source)
        assert orderopt.find_order(source).d == 1
        assert orderopt.derive(source, couplings="glass").report.cut is None
    derive = "derive", "--graph", path, "--beta", "inf", "--graph-format"
    assert printed(capsys, *derive, "maxcut")["points"][0]["cut"] == 3
    (point,) = printed(capsys, *derive, "gset")["points"]
    assert "cut" not in point and point["lowest_state"]["1"] == point["lowest_state"]["2"]


@pytest.mark.parametrize("layout", ["gset", "edges", "matrix", "dimacs"])
def test_the_lowest_state_of_maxcut_is_the_largest_cut(write, tmp_path, layout):
    graph, rng = nx.gnm_random_graph(8, 17, seed=2), np.random.default_rng(0)
    for *_, about in graph.edges(data=True):
        about["weight"] = 1 if layout == "dimacs" else rng.choice([-1, 1, 2.5])
    rows = [f"{u + 1} {v + 1} {weight}\n" for u, v, weight in graph.edges(data="weight")]
    text = {
        "gset": "# maximise the cut\n8 17\n" + "".join(rows),
        "edges": "".join(rows) + "1 1 50\n",
        "matrix": "\n".join(",".join(map(str, row)) for row in nx.to_numpy_array(graph)),
        "dimacs": "p edge 8 17\n" + "".join(f"e {u + 1} {v + 1}\n" for u, v in graph.edges),
    }
    sides = itertools.chain.from_iterable(itertools.combinations(graph, size) for size in range(5))
    largest = max(nx.cut_size(graph, side, weight="weight") for side in sides)
    for model in orderopt.derive(
        orderopt.read_graph(write("g.txt", text[layout]), format="maxcut"), beta=[1, math.inf]
    ):
        side = [node - 1 for node, spin in model.report.lowest_state.items() if spin > 0]
        assert model.report.cut == nx.cut_size(graph, side, weight="weight") == largest
        assert model.report.lowest_energy == graph.size("weight") - 2 * largest
    orderopt.write_model(model, tmp_path / "m.npz")
    assert orderopt.read_model(tmp_path / "m.npz").report.cut == largest


CNF = "p cnf 2 1\n1 2 0\n"


@pytest.mark.parametrize(
    ("text", "log_z"),
    [
        ("p cnf 2 1\nc weights 0.3 0.7 0.6 0.4\n1 2 0\n", math.log(0.72)),
        ("c weights are below\np cnf 3 1\n-1 0\nc weights 5 2 1/2 3 1 1\n", math.log(2 * 3.5 * 2)),
        (f"c t mc\n{CNF}c MUST MULTIPLY BY 8 0\n", math.log(24)),
        (f"c MUST MULTIPLY BY 2**2000\n{CNF}", math.log(3 * 2**2000)),
        (f"{CNF}c MUST MULTIPLY BY {10**400}/7 0\nc p weight 1 0.25 0\n", math.log(1.25 / 7) + 400 * math.log(10)),
        (f"c t pmc\nc p show 1 0\n{CNF}c p show 2 0\n", math.log(3)),
    ],
    ids=range(6),
)
def test_a_cnf_is_counted_as_it_declares(write, text, log_z):
    assert orderopt.derive(write("f.cnf", text)).report.log_z == pytest.approx(log_z)


@pytest.mark.parametrize(
    ("name", "text", "way_out"),
    [
        ("f.cnf", "c t pmc\np cnf 3 1\nc p show 1 2 0\n1 2 3 0\n", "some variables only.*remove"),
        ("f.cnf", f"c ind 2 0\n{CNF}", "some variables only"),
        ("f.cnf", f"{CNF}c p show 0\n", "some variables only"),
        ("a.coo", "0 0 1\n0 1 -2\n", "--graph-format ising for ±1, or qubo"),
        ("b.COO", "# saved\n3,4,0.5\n4,5,1\n", "vartype"),
        ("n.uai", "BAYES 2 2 2 2 1 0 2 0 1 2 .5 .5 4 .1 .2 .9 .8", "pgmpy.*as BIF"),
        ("n.uai", "BAYES 3 1 1 1 3\n1 0   # a\n1 1   # b\n3 0 1 2   # c\n1 1 1 1 1 1", "pyAgrum.*as BIF"),
        ("n.bif", "variable a {type discrete[2]{x,y};} probability(a){table 20, 80;}", "'a' do not sum to 1"),
    ],
)
def test_a_file_with_no_one_model_can_only_be_searched(write, name, text, way_out):
    with pytest.raises(orderopt.InputError, match=way_out):
        orderopt.derive(write(name, text))
    assert set(orderopt.find_order(write(name, text)).order) == set(orderopt.read_graph(write(name, text)))


@pytest.mark.parametrize(("format", "values"), [("ising", (-1, 1)), ("qubo", (0, 1))])
def test_a_format_gives_a_coo_file_its_values(write, format, values):
    graph = orderopt.read_graph(write("a.coo", "0 0 1\n0 1 -2\n"), format=format)
    z = sum(math.exp(2 * x * y - x) for x, y in itertools.product(values, repeat=2))
    assert orderopt.derive(graph).report.log_z == pytest.approx(math.log(z))


def test_a_problem_of_or_library_is_chosen(write, capsys):
    path = write("bqp.txt", "3\n2 1\n1 2 5\n1 1\n1 1 7\n3 2\n1 3 2\n2 2 -1\n")
    for flags in [], ["--problem", "4"], ["--problem", "0"]:
        assert main(["derive", "--graph", str(path), *flags]) == 2
        assert "--problem, from 1 to 3" in capsys.readouterr().err
    results = [printed(capsys, "derive", "--graph", path, "--problem", problem) for problem in (1, 2, 3)]
    assert [result["points"][0]["lowest_energy"] for result in results] == [-10, -7, -4]


def test_a_markov_network_of_pyagrum_in_its_own_sequence(write):
    text = "MARKOV\n3 # nbr Nodes\n2 2 3\n2 # nbr Factors\n2 1 0\n2 1 2\n\n4 # {0, 1}\n1 2\n3 4\n\n6 # {1, 2}\n"
    marginals = orderopt.derive(write("m.uai", text + "1 1\n1 5\n1 9\n")).marginals()
    assert list(marginals[2].values()) == pytest.approx([10 / 114, 38 / 114, 66 / 114])
    with pytest.raises(orderopt.InputError, match="pyAgrum's comments"):
        orderopt.read_graph(write("m.uai", text.replace("# {1, 2}", "") + "1 1\n1 5\n1 9\n"))


@pytest.mark.filterwarnings("ignore")
def test_what_pyagrum_writes(tmp_path):
    gum = pytest.importorskip("pyagrum")
    gum.initRandom(1)
    field = gum.fastMRF("a[2]--b[3];d[4]--c[2]--a;e[3]--b--d--a")
    network, chain = gum.fastBN("a[2]->c[2]<-b[3];c->d[2]"), gum.fastBN("a[2]->b[3]->c[2]")
    for model, save, infer, name in (
        (field, gum.saveMRF, gum.ShaferShenoyMRFInference, "field.uai"),
        (chain, gum.saveBN, gum.LazyPropagation, "chain.uai"),
        (network, gum.saveBN, gum.LazyPropagation, "network.bif"),
    ):
        save(model, str(tmp_path / name))
        for label, probabilities in orderopt.derive(tmp_path / name).marginals().items():
            assert list(probabilities.values()) == pytest.approx(infer(model).posterior(label).tolist(), abs=1e-5)
    bare = "\n".join(line.partition("#")[0] for line in (tmp_path / "field.uai").read_text().splitlines())
    (tmp_path / "field.uai").write_text(bare)
    with pytest.raises(orderopt.InputError, match="without the comments"):
        orderopt.derive(tmp_path / "field.uai")
    gum.saveBN(network, str(tmp_path / "network.uai"))
    lines = (tmp_path / "network.uai").read_text().splitlines()
    (tmp_path / "bare.uai").write_text("\n".join(line.partition("#")[0].rstrip() for line in lines))
    for name in "network.uai", "bare.uai":
        with pytest.raises(orderopt.InputError, match=r"pyAgrum.*as BIF"):
            orderopt.derive(tmp_path / name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("table", [[[0.1, 0.5, 0.3], [0.2, 0.4, 0.3], [0.7, 0.1, 0.4]], np.roll(np.eye(3), 1, 0)])
@pytest.mark.parametrize(
    ("root", "values"),
    [
        ("age group", ["Other (specify)", "none", "a (b) (c)"]),
        ("Weight (kg)", ["<=5", "5-10", "10+ / more"]),
        ("property type", ["property damage", "http://a.org/b", "table"]),
        ("dose", ["(0, 5]", "(5,10]", "[10, 20)"]),
    ],
)
def test_what_pgmpy_writes(tmp_path, table, root, values):
    models, discrete, readwrite = (
        pytest.importorskip(f"pgmpy.{name}") for name in ("models", "factors.discrete", "readwrite")
    )
    network, prior = models.DiscreteBayesianNetwork([(root, "flu")]), [0.2, 0.3, 0.5]
    names = {root: values, "flu": ["no", "mild", "bad"]}
    network.add_cpds(
        discrete.TabularCPD(root, 3, np.reshape(prior, (3, 1)), state_names={root: values}),
        discrete.TabularCPD("flu", 3, table, [root], [3], state_names=names),
    )
    (tmp_path / "n.bif").write_text(str(readwrite.BIFWriter(network)))
    marginals = orderopt.derive(tmp_path / "n.bif").marginals()
    assert list(marginals["flu"].values()) == pytest.approx(np.dot(table, prior))
    assert list(marginals[root]) == values
    (tmp_path / "n.uai").write_text(str(readwrite.UAIWriter(network)))
    with pytest.raises(orderopt.InputError, match=r"pgmpy.*as BIF"):
        orderopt.derive(tmp_path / "n.uai")


DOSES = """variable dose { type discrete [ 2 ] { "(0,5]", "[5,10)" }; }
variable job { type discrete [ 2 ] { Other (specify), "a, b" }; }
variable cured { type discrete [ 2 ] { no, yes }; }
probability ( dose ) { table 0.75, 0.25; }
probability ( job | dose ) { ("(0,5]") 0.8, 0.2; ("[5,10)") 0.4, 0.6; }
probability ( cured | job ) {
    ( Other (specify) ) 0.9, 0.1;
    ( "a, b" ) 0.5, 0.5;
}
"""


@pytest.mark.parametrize(
    ("given", "probability"),
    [("dose=(0,5]", 0.75), ("dose=[5,10), job=a, b,", 0.15), ("job=Other (specify),dose=(0,5],cured=yes", 0.06)],
)
def test_a_given_value_may_hold_commas(write, tmp_path, capsys, given, probability):
    derive = "derive", "--graph", write("n.bif", DOSES)
    assert printed(capsys, *derive, "--given", given)["points"][0]["log_z"] == pytest.approx(math.log(probability))
    printed(capsys, *derive, "--out", model := tmp_path / "m.npz")
    assert main(["sample", "--model", str(model), "--given", given, "--out", str(tmp_path / "s.csv")]) == 0


def market(kind, *entries):
    return f"%%MatrixMarket matrix {kind} symmetric\n% Dd 1,5\n" + "\r\n".join(entries)


@pytest.mark.parametrize(
    "text",
    [
        market("coordinate real", "3 3 2", "2 1 1.5D+02", "3 2 -2.0D-01"),
        market("array real", "3 3", "0", ".15d3", "0.", "0", "", " -2e-1 ", "0"),
    ],
)
def test_fortrans_exponents_in_matrix_market(write, text):
    assert list(orderopt.read_graph(write("a.mtx", text)).edges(data="coupling")) == [(1, 2, 150), (2, 3, -0.2)]


@pytest.mark.parametrize(
    ("field", "entry"),
    [
        *(("real", entry) for entry in ["3 2 -0,25", "3 2 1/3", "3 2 1.5-300", "3 2 1 000", "3 2.0 7", "3 2 0x10"]),
        *(("integer", entry) for entry in ["3 2 1.5", "3 2 1e3"]),
    ],
)
def test_no_number_of_matrix_market_is_cut_short(write, field, entry):
    with pytest.raises(orderopt.InputError, match=r"line 5, .* is no entry"):
        orderopt.read_graph(write("a.mtx", market(f"coordinate {field}", "3 3 2", "2 1 1", entry)))


@pytest.mark.parametrize(
    ("einsum", "size", "flops"),
    [
        ({"ixs": [[1, 2], [2, 3], [3, 4]], "iy": [1, 4]}, {"1": 8, "2": 8, "3": 8, "4": 2}, 256),
        ({"ixs": [["a", "b"], ["b", "a"]], "iy": []}, {"a": 3, "b": 5}, 15),
    ],
)
def test_a_network_of_omeinsum(write, capsys, einsum, size, flops):
    path = write("n.json", json.dumps({"einsum": einsum, "size": size}))
    assert printed(capsys, "path", "--network", path)["flops"] == flops


def test_graphml_with_two_graphs_is_refused(write):
    graph = '<graph edgedefault="undirected"><node id="a"/><node id="b"/><edge source="a" target="b"/></graph>'
    with pytest.raises(orderopt.InputError, match="2 graphs"):
        orderopt.read_graph(
            write("g.xml", f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{graph * 2}</graphml>')
        )
