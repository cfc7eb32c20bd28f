"""A call from Python gives what its command prints, and its result shows itself."""

import io
import json
import math
import pickle
import re

import networkx as nx
import numpy as np
import pytest

import orderopt
from evaluation.paths.networks import literal_costs

SMALL = {"count": 500, "train_count": 2000, "steps": 200_000}
SMALL_FLAGS = "--count", 500, "--train-count", 2000, "--steps", 200_000
CHAIN = {"inputs": ["ab", "bc", "cd", "de"], "output": "ae", "size_dict": {"a": 2, "b": 8, "c": 4, "d": 16, "e": 2}}


def timeless(value):
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if key != "seconds"}
    return re.sub(r"\d+\.\d s\b", "some s", value).strip()


def assert_same(cli, result, *command):
    assert timeless(str(result)) == timeless(cli(*command).out)
    assert timeless(result.to_json()) == timeless(cli(*command, "--json").json)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.fixture
def reads(write):
    rows = np.cumprod(np.random.default_rng(0).choice([1, -1], (3000, 5), p=[0.8, 0.2]), axis=1)
    return write("reads.csv", "a,b,c,d,e\n" + "\n".join(",".join(map(str, row)) for row in rows))


@pytest.mark.parametrize("couplings", [None, "glass"])
def test_a_search_on_files_is_the_command(cli, write, couplings):
    graph, start = write("ring.txt", "a b\nb c\nc d\nd e\ne a\n"), write("start.txt", "e\nc\na\nb\nd\n")
    result = orderopt.find_order(graph, start=start, couplings=couplings, evaluate=True, seed=3, **SMALL)
    flags = ["--graph", graph, "--start", start, "--evaluate", "--seed", 3, *SMALL_FLAGS]
    assert_same(cli, result, "search", *flags, *(["--couplings", couplings] if couplings else []))
    assert list(result.comparison.orders) == ["found", "sequential", "start"]
    assert (result.comparison.train_reads + result.comparison.test_reads, result.comparison.count) == (2000, 500)


def test_a_search_with_no_graph_learns_it(cli, reads):
    result = orderopt.find_order(samples=reads, evaluate=True, holdout=0.5, threshold=0.3, **SMALL)
    assert_same(
        cli, result, "search", "--samples", reads, "--evaluate", "--holdout", 0.5, "--threshold", 0.3, *SMALL_FLAGS
    )
    assert result.to_json()["learned_edges"] == [["a", "b"], ["b", "c"], ["c", "d"], ["d", "e"]]
    assert result.comparison.test_reads == pytest.approx(1500, rel=0.1)


def test_a_score_is_the_command(cli, write):
    order = write("order.txt", "4\n1\n2\n3\n")
    with pytest.warns(orderopt.InputWarning, match="moved to the front"):
        score = orderopt.score_order("grid:2", order, given={2: 1})
    assert_same(cli, score, "score", "--graph", "grid:2", "--order", order, "--given", "2=1")


def test_a_path_is_the_command(cli, write, tmp_path):
    file = write("chain.json", json.dumps(CHAIN))
    found = orderopt.find_path(file, max_size=64)
    assert_same(cli, found, "path", "--network", file, "--max-size", 64, "--plot", tmp_path / "path.png")
    assert (found.flops, found.largest) == literal_costs(list(CHAIN.values()), found.ssa_path)
    assert (tmp_path / "path.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: orderopt.find_order(), "a graph, samples or both"),
        (lambda: orderopt.find_order("grid:3", threshold=0.1), "for a learned graph"),
        (lambda: orderopt.find_order("grid:3", evaluate=True, holdout=1), "held-out share"),
        (lambda: orderopt.find_order("grid:3", progress="yes"), "progress must be"),
        (lambda: orderopt.find_path("missing.json"), "no such file"),
        (lambda: orderopt.find_path(["ab"], "a"), "sizes must be a dict"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(orderopt.InputError, match=message):
        call()


def test_ctrl_c_in_the_evaluation_keeps_the_order():
    def interrupt(line):
        if line.startswith("order 'found'"):
            raise KeyboardInterrupt

    with pytest.raises(orderopt.Interrupted) as caught:
        orderopt.find_order("grid:3", evaluate=True, progress=interrupt, **SMALL)
    assert (caught.type, caught.value.result.d, caught.value.result.comparison) == (orderopt.SearchInterrupted, 3, None)


def test_progress_has_no_line_twice():
    lines = []
    orderopt.find_order("torus:5", couplings="glass", evaluate=True, progress=lines.append, **SMALL | {"steps": 9e6})
    assert len(lines) == len(set(lines)) > 5
    assert any("estimated loss" in line for line in lines)


def test_only_what_was_proved_is_true():
    assert orderopt.find_order("grid:3").optimal
    assert not orderopt.find_order("grid:12", steps=1000).optimal


def test_a_comparison_shows_what_it_measured():
    orders = {"<rows>": "sequential", "$\\nope$": "checkerboard"}
    comparison = orderopt.compare("grid:3", orders, couplings="glass", count=500, train_count=2000)
    figure = comparison.plot()
    for axes, key in zip(figure.axes, ["kl", "epsilon"], strict=True):
        drawn = [bars.lines[0].get_xdata()[0] for bars in axes.containers]
        assert drawn == [getattr(entry, key) for entry in comparison.orders.values()]
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert f"{comparison.orders['<rows>'].kl:.5f}" in str(comparison)
    assert "<table" in comparison._repr_html_() and "&lt;rows&gt;" in comparison._repr_html_()
    assert json.loads(json.dumps(comparison.to_json()))["data"] == "samples of a glass on the graph"


def test_a_comparison_of_nothing_fitted_still_shows():
    comparison = orderopt.compare(nx.complete_graph(40), {"wide": "sequential"}, couplings="glass", model_order=6)
    comparison.plot().savefig(io.BytesIO())
    assert "too wide" in str(comparison)


def test_a_path_plots_its_intermediates():
    found = orderopt.find_path(*CHAIN.values())
    legs = [set(tensor) for tensor in CHAIN["inputs"]]
    for left, right in found.ssa_path:
        legs.append(legs[left] ^ legs[right])
    sizes = [math.log2(math.prod(CHAIN["size_dict"][index] for index in held)) for held in legs[4:]]
    assert list(found.plot().axes[0].lines[0].get_ydata()) == sizes
