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
