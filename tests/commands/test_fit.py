import json
import pickle
import signal
from itertools import product

import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice
from orderopt.files.objects.models import graph_of_ising

GLASS = Lattice(3, "glass")


@pytest.fixture
def spins(tmp_path):
    samples = GLASS.draw(3000)
    rows = np.random.default_rng(0).permutation(samples.to_array().repeat(samples.counts, axis=0))
    np.savetxt(tmp_path / "spins.csv", rows, "%d", ",")
    return tmp_path / "spins.csv"


def test_samples_alone_try_every_route_and_keep_the_best(cli, spins, tmp_path):
    out, plot = tmp_path / "model.npz", tmp_path / "check.svg"
    report = cli("fit", "--samples", spins, "--out", out, "--plot", plot, "--json").json
    losses = {trial["conditionals"]: trial["nll_valid"] for trial in report["tried"]}
    assert set(losses) == {"selected", "derived", "full"}
    assert report["conditionals"] == min(losses, key=losses.get)
    assert report["refitted"]
    assert not report["correlations"]["beyond_noise"]
    assert GLASS.kl(orderopt.read_model(out)) < 0.01
    assert "validation reads" in plot.read_text()
    scored = cli("log-prob", "--model", out, "--samples", spins)
    values = np.array(scored.out.split(), float)
    assert f"{values.mean():.6g} ± {values.std(ddof=1) / len(values) ** 0.5:.2g}" in scored.err


def test_a_model_order_gives_full_polynomials_and_a_poor_one_a_warning(cli, spins, tmp_path):
    flags = "--samples", spins, "--valid", spins, "--out", tmp_path / "model.npz"
    printed = cli("fit", *flags, "--order", "sequential", "--model-order", 1).out
    assert "9 terms at model order 1" in printed
    assert "Warning:" in printed


def test_a_result_brings_the_graph_that_its_search_learned(cli, spins, tmp_path):
    result = tmp_path / "order.json"
    found = cli("search", "--samples", spins, "--threshold", 5, "--out", result, "--json").json
    assert (
        cli("fit", "--samples", spins, "--order", result, "--conditionals", "full", "--json").json["d"]
        == found["d"]
        == 0
    )
    result.write_text(json.dumps({"order": found["order"]}))
    older = cli("fit", "--samples", spins, "--order", result, "--conditionals", "full", "--json")
    assert older.json["d"] > 0
    assert "holds no learned graph" in older.err


@pytest.mark.parametrize("conditionals", ["auto", "derived", "full"])
def test_ctrl_c_keeps_a_model(conditionals):
    pressed = []

    def press_once(_):
        if not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(orderopt.FitInterrupted) as caught, pytest.warns(orderopt.ConvergenceWarning, match="interrupt"):
        orderopt.fit(GLASS.draw(500), GLASS.graph, "sequential", conditionals=conditionals, progress=press_once)
    revived = pickle.loads(pickle.dumps(caught.value))
    assert np.exp(revived.model.log_prob(list(product([1, -1], repeat=9)))).sum() == pytest.approx(1)


@pytest.mark.parametrize("conditionals", ["auto", "selected", "derived", "full"])
def test_the_report_says_that_a_fit_was_cut_short(cli, spins, tmp_path, conditionals):
    flags = "--samples", spins, "--conditionals", conditionals, "--out", tmp_path / "model.npz", "--time-limit", 1e-9
    ran = cli("fit", *flags)
    assert "cut short by its time limit" in ran.out
    assert "warning: the fit was cut short" in ran.err
    assert cli("fit", *flags, "--json").json["cut_short"]


def test_learning_the_graph_for_full_polynomials_is_under_the_limit(cli, spins):
    flags = "--samples", spins, "--conditionals", "full", "--order", "sequential", "--jobs", -1, "--json"
    assert not cli("fit", *flags, "--time-limit", 1000).json["cut_short"]
    assert "the graph is not fully learned" in cli("fit", *flags, "--time-limit", 1e-9).json["notes"][0]


def test_python_gives_what_the_commands_print(cli, spins, tmp_path):
    order = tmp_path / "order.json"
    cli("search", "--samples", spins, "--out", order)
    model = orderopt.fit(spins, order=order, valid=spins, model_order=2)
    flags = "--samples", spins, "--order", order, "--valid", spins, "--model-order", 2
    assert cli("fit", *flags, "--out", tmp_path / "model.npz").out == f"{model}\n"
    assert cli("fit", *flags, "--json").json == model.to_json()
    assert cli("learn", "--samples", spins, "--penalty", 1).out == f"{orderopt.learn_ising(spins, penalty=1)}\n"


def test_the_number_of_threads_does_not_change_the_model():
    samples = Lattice(2, "glass").draw(500)
    one, two = (orderopt.fit(samples, conditionals="selected", jobs=jobs) for jobs in (1, 2))
    assert list(one.terms) == list(two.terms)


def test_compare_takes_the_other_conditionals():
    graph = graph_of_ising(GLASS.model, tuple(range(1, 10)))
    settings = {"model_order": 2, "train_count": 4000, "count": 100}
    full, derived = (
        orderopt.compare(graph, {"rows": "sequential"}, conditionals=route, **settings).orders["rows"].kl
        for route in ("full", "derived")
    )
    assert derived < min(full, 0.01)


@pytest.mark.parametrize("command", [["fit", "--conditionals", "full"], ["learn"]])
def test_the_report_starts_with_what_was_read(cli, spins, tmp_path, command):
    out = tmp_path / ("model.npz" if "fit" in command else "couplings.csv")
    report = cli(*command, "--samples", spins, "--out", out).out
    assert report.splitlines()[0] == "spins.csv: rows, 3,000 reads, 9 spins, ±1"
