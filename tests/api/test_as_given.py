"""A derived model answers as it was given: with its constant and its own values. Python does what the command does."""

import itertools
import json
import math
import pickle

import dimod
import numpy as np
import pytest
from scipy.special import logsumexp

import orderopt
from orderopt.files.stored.derivations import upgraded_derivation

QUBO = dimod.BQM({"a": -1, "b": 2}, {("a", "b"): -3}, -5, "BINARY")


def enumerated(bqm, beta):
    """Every state in sorted label order, its energy, and log Z."""
    states = np.array(list(itertools.product(sorted(bqm.vartype.value), repeat=bqm.num_variables)))
    energies = bqm.energies((states, sorted(bqm.variables)))
    return states, energies, logsumexp(-beta * energies)


def test_a_qubo_has_one_log_z_and_its_own_values(tmp_path):
    orderopt.write_model(orderopt.derive(QUBO), tmp_path / "model.npz")
    for model in orderopt.derive(QUBO), orderopt.read_model(tmp_path / "model.npz"):
        assert model.report.log_z == pytest.approx(7.419717, abs=1e-6)
        assert (model.report.lowest_energy, model.report.lowest_state) == (-7, {"a": 1, "b": 1})
        assert set(model.sample(200, seed=0).ravel()) == {0, 1}
        assert not model.sample(20, seed=0, given={"b": 0})[:, 1].any()
        assert list(model.marginals()["a"]) == [0, 1]
    assert orderopt.DerivedSampler().sample(QUBO, beta=1).info["log_z"] == pytest.approx(7.419717, abs=1e-6)
    with pytest.raises(orderopt.InputError, match="no value -1"):
        orderopt.derive(QUBO, given={"a": -1})


@pytest.mark.parametrize("vartype", ["BINARY", "SPIN"])
@pytest.mark.parametrize("seed", range(4))
def test_every_figure_is_that_of_dimods_own_energy(vartype, seed):
    rng = np.random.default_rng(seed)
    bqm = dimod.BQM(rng.normal(size=6), np.triu(rng.normal(size=(6, 6)), 1), 10 * rng.normal(), vartype)
    beta, held = rng.uniform(0.2, 1.5), int(rng.choice(sorted(bqm.vartype.value)))
    states, energies, _ = enumerated(bqm, beta)
    for given, agrees in (None, np.ones(64, bool)), ({2: held}, states[:, 2] == held):
        model, rows, own = orderopt.derive(bqm, beta=beta, given=given), states[agrees], energies[agrees]
        log_z = logsumexp(-beta * own)
        shares, report = np.exp(-beta * own - log_z), model.report
        assert (report.log_z, report.log_z_bound) == pytest.approx((log_z, log_z))
        assert (6 * report.energy, report.lowest_energy) == pytest.approx((shares @ own, own.min()))
        assert 6 * report.entropy == pytest.approx(-shares @ np.log(shares))
        assert list(report.lowest_state.values()) == rows[own.argmin()].tolist()
        assert np.exp(model.log_prob(rows)) == pytest.approx(shares)
        assert model.log_weights(rows) == pytest.approx(np.full(len(rows), log_z))
        assert model.average(lambda draws: draws[:, 0] - 3 * draws[:, 4], seed=0).mean == pytest.approx(
            shares @ (rows[:, 0] - 3 * rows[:, 4])
        )


def test_a_projected_qubo_has_its_constant_too():
    rng = np.random.default_rng(0)
    bqm = dimod.BQM(rng.normal(size=10), np.triu(rng.normal(size=(10, 10)), 1), 25.0, "BINARY")
    states, energies, log_z = enumerated(bqm, beta=0.7)
    model = orderopt.derive(bqm, beta=0.7, max_terms=3)
    report, shares = model.report, np.exp(-0.7 * energies - log_z)
    assert not report.exact and report.log_z == pytest.approx(log_z, abs=5 * report.log_z_error)
    assert report.energy == pytest.approx(shares @ energies / 10, abs=5 * report.energy_error)
    assert model.log_weights(states) + model.log_prob(states) == pytest.approx(-0.7 * energies)
    mean, error = model.average(lambda draws: draws[:, 0] * draws[:, 1], seed=0)
    assert mean == pytest.approx(shares @ (states[:, 0] * states[:, 1]), abs=5 * error)


def test_python_takes_the_commands_files_and_prints_its_report(cli, write):
    path = write("q.qubo", "p qubo 0 2 2 1\n0 0 -1\n1 1 2\n0 1 -3\n")
    models = orderopt.derive(path, beta=[0.5, math.inf])
    printed = cli("derive", "--graph", path, "--beta", "0.5,inf", "--json").json
    for points in printed["points"], (own := json.loads(json.dumps(models.to_json())))["points"]:
        for point in points:
            del point["seconds"]
    assert own == printed and printed["points"][1]["lowest_state"] == {"0": 1, "1": 1}

    def without_times(text):
        return [line for line in text.strip().splitlines() if not line.startswith("seconds")]

    model = orderopt.derive("grid:3", couplings="glass", seed=2)
    assert without_times(str(model)) == without_times(
        cli("derive", "--graph", "grid:3", "--couplings", "glass", "--seed", 2).out
    )
    assert "<table" in model._repr_html_() and models.plot().axes


def test_a_notebook_shows_a_label_as_text():
    html = orderopt.derive(orderopt.factor_graph([(["<b>"], [1, 2])]))._repr_html_()
    assert "&lt;b&gt;=1" in html and "<b>" not in html


def test_models_can_be_dropped_and_pickled():
    kept, dropped = (orderopt.derive(QUBO, beta=[1, 2], keep_models=keep) for keep in (True, False))
    assert (len(kept), len(dropped)) == (2, 0)
    assert [point.log_z for point in dropped.points] == [model.report.log_z for model in kept]
    copy = pickle.loads(pickle.dumps(orderopt.DerivationInterrupted(kept)))
    assert [model.beta for model in copy.models] == [1, 2] and str(copy.result) == str(kept)


def test_a_model_takes_the_path_of_its_rows(write):
    model, path = orderopt.derive(QUBO), write("rows.csv", "b,a\n1,1\n,0\n")
    rows = [{"a": 1, "b": 1}, {"a": 0, "b": None}]
    assert model.log_prob(path) == pytest.approx(model.log_prob(rows))
    assert model.probabilities(path, "b").to_numpy() == pytest.approx(model.probabilities(rows, "b").to_numpy())
    assert model.impute(path).astype(int).to_numpy().tolist() == [[1, 1], [0, 0]]


def test_a_stored_result_of_format_1_gains_its_constant():
    """The figures are those that release 1.2 saved for this model."""
    point = {"beta": 1.0, "log_z": 2.169716, "energy": -0.641087, "lowest_energy": -7.0}
    stored = {"format": 1, "graph": {"nodes": 2}, "points": [point, {"beta": "inf"}], "energy_offset": -5.25}
    upgraded, report = upgraded_derivation(stored), orderopt.derive(QUBO).report
    expected = {key: getattr(report, key) for key in point}
    assert upgraded["points"] == [pytest.approx(expected, abs=1e-5), {"beta": "inf"}]
    assert upgraded_derivation(upgraded) == upgraded
