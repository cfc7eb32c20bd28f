import os
import pickle
import signal
import warnings

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt
from evaluation.derive.exact_answers import kac_ward, kaufman
from evaluation.derive.tasks import CRITICAL, graph_of
from orderopt.core.conditionals import TermConditional
from orderopt.core.ising import IsingModel
from orderopt.core.words import Polynomial
from orderopt.deriving import approximation, derivation, orders, spin_run
from orderopt.deriving.annealing import ANNEALING
from orderopt.deriving.measuring import MEASURING
from orderopt.deriving.projection import passes
from orderopt.deriving.projection.tuning import PROJECTION
from orderopt.files.objects.models import ising_of
from tests.oracles import enumerate_ising, graphs
from tests.tuning import cut_off_at, tune

GLASS = graph_of("torus:3 uniform-glass 0.5")


@pytest.fixture(autouse=True)
def _little_work(monkeypatch):
    tune(monkeypatch, ANNEALING, untimed_sweeps=40)
    tune(monkeypatch, MEASURING, most_draws=2**15)
    tune(monkeypatch, PROJECTION, untimed_terms=96)


def enumerated(graph, beta):
    model = ising_of(graph)
    spins, probabilities, log_z = enumerate_ising(IsingModel(beta * model.fields, model.edges, beta * model.couplings))
    exponents = spins @ model.fields + (spins[:, model.edges[:, 0]] * spins[:, model.edges[:, 1]]) @ model.couplings
    mean = probabilities @ exponents
    averages = {
        "energy": -mean / model.n,
        "heat_capacity": beta**2 * probabilities @ (exponents - mean) ** 2 / model.n,
        "abs_magnetisation": probabilities @ np.abs(spins.mean(axis=1)),
    }
    return spins, probabilities, log_z, averages


@given(graphs(8), st.sampled_from([0, 0.3, 2]), st.sampled_from([None, 2]), st.integers(0, 99))
@settings(max_examples=20)
def test_the_report_agrees_with_enumeration(graph, beta, max_terms, seed):
    rng = np.random.default_rng(seed)
    nx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "coupling")
    nx.set_node_attributes(graph, {node: seed % 2 * rng.normal() for node in graph}, "field")
    model = orderopt.derive(graph, beta=beta, max_terms=max_terms, order=rng.permutation(len(graph)).tolist())
    spins, probabilities, log_z, averages = enumerated(graph, beta)
    report, log_q = model.report, model.log_prob(spins)
    assert np.exp(log_q).sum() == pytest.approx(1)
    assert model.log_weights(spins) == pytest.approx(np.log(probabilities) + log_z - log_q)
    assert report.log_z == pytest.approx(log_z, abs=4 * report.log_z_error + 1e-9)
    kl = np.exp(log_q) @ (log_q - np.log(probabilities))
    assert report.kl == pytest.approx(kl, rel=0.2, abs=0.01 + 2 * report.log_z_error)
    for name, value in averages.items():
        assert getattr(report, name) == pytest.approx(value, abs=4.5 * getattr(report, f"{name}_error") + 1e-12)
    assert report.exact or max_terms


def test_the_closed_forms_agree_with_enumeration():
    assert kaufman(3, 0.6) == pytest.approx(enumerated(graph_of("torus:3 ferromagnet"), 0.6)[2])
    assert kaufman(4, 0.3) == pytest.approx(enumerated(graph_of("torus:4 ferromagnet"), 0.3)[2])
    model, places = ising_of(graph_of("grid:3 glass")), np.arange(9) % 3 + 1j * (np.arange(9) // 3)
    assert kac_ward(places, model.edges, model.couplings) == pytest.approx(enumerate_ising(model)[2])


def test_beyond_the_tables_it_is_close_and_says_how_close():
    report = orderopt.derive(graph_of("torus:14 ferromagnet"), beta=CRITICAL).report
    assert not report.exact and report.converged
    assert abs(report.log_z - kaufman(14, CRITICAL)) < 4 * report.log_z_error < 0.02
    assert kaufman(14, CRITICAL) - report.log_z_bound < 0.15


def test_corrected_draws_mend_a_poor_model(tmp_path):
    orderopt.write_model(orderopt.derive(GLASS, beta=1.5, max_terms=1), tmp_path / "model.npz")
    model, (spins, probabilities, *_) = orderopt.read_model(tmp_path / "model.npz"), enumerated(GLASS, 1.5)
    truth = spins.T @ (probabilities[:, None] * spins)
    plain, corrected = (model.sample(60_000, seed=0, corrected=flag).astype(float) for flag in (False, True))
    assert np.abs(plain.T @ plain / 60_000 - truth).max() > 0.08
    assert np.abs(corrected.T @ corrected / 60_000 - truth).max() < 0.025
    mean, error = np.mean([model.average(lambda rows: rows, seed=seed) for seed in range(16)], axis=0)
    # The mean of 16 has a quarter of the error of each, so this is four of its own.
    assert (np.abs(mean - probabilities @ spins) < error).all() and error.max() < 0.01
    given_down = probabilities * (spins[:, 4] == -1)
    drawn = model.sample(60_000, seed=0, given={5: -1}, corrected=True)
    assert drawn.mean(axis=0) == pytest.approx(given_down @ spins / given_down.sum(), abs=0.03)


def test_a_lost_valley_is_not_converged(monkeypatch):
    """The first spin of a cold ferromagnet is made to choose one of its two valleys, which no weight can show."""
    project = passes.project

    def one_sided(*arguments, **options):
        build = project(*arguments, **options)
        constant = np.full((1, 1), -1), np.array([15.0])
        build.conditionals[0] = TermConditional(build.conditionals[0].node, *constant)
        # log 2cosh 15 is 15, and the exponent has no such term: the message takes it off the weights again.
        build.messages[0] = Polynomial(*constant)
        return build

    monkeypatch.setattr(passes, "project", one_sided)
    with pytest.warns(orderopt.ConvergenceWarning, match="not converged: the annealed population"):
        report = orderopt.derive(graph_of("torus:4 ferromagnet"), max_terms=8).report
    assert not report.converged
    assert kaufman(4, 1.0) - report.log_z_bound > np.log(2) - 0.02
    assert abs(report.log_z - kaufman(4, 1.0)) < 4 * report.log_z_error < 0.1


@pytest.mark.parametrize("max_terms", [None, 4])
def test_a_frozen_model_does_not_overflow(max_terms):
    spins, probabilities, _, averages = enumerated(GLASS, 20)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        model = orderopt.derive(GLASS, beta=1000, max_terms=max_terms)
        assert (model.sample(5, seed=0, corrected=True) == spins[probabilities.argmax()]).all()
    ground = model.log_weights(spins[[probabilities.argmax()]]) + model.log_prob(spins[[probabilities.argmax()]])
    assert model.report.log_z == pytest.approx(ground[0], abs=0.01)
    assert model.report.energy == pytest.approx(averages["energy"], abs=0.01)


def test_infinite_temperature_is_exact_at_any_width():
    report = orderopt.derive(np.ones((40, 40)), beta=0).report
    assert (report.exact, report.log_z) == (True, pytest.approx(40 * np.log(2)))


def test_the_seed_fixes_the_result_whatever_the_jobs():
    one, two = (orderopt.derive(GLASS, max_terms=3, seed=5, jobs=jobs) for jobs in (1, 2))
    assert (one.report.log_z, list(one.terms)) == (two.report.log_z, list(two.terms))
    assert max(len(message.coefficients) for message in one._target.messages) == 3


def test_ctrl_c_keeps_the_best_model_so_far():
    def interrupt(line):
        if "up to 3 terms" in line and not sent:
            sent.append(os.kill(os.getpid(), signal.SIGINT))

    sent = []
    with pytest.raises(orderopt.DerivationInterrupted) as caught:
        orderopt.derive(GLASS, beta=[0, 1, 2], max_terms=3, progress=interrupt)
    assert [model.beta for model in caught.value.models] == [0, 1]
    assert np.exp(caught.value.models[1].log_prob(enumerated(GLASS, 1)[0])).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("stage", "max_terms", "note"),
    [
        ("eliminating exactly", None, "before one pass"),
        ("annealing", 3, "before one pass"),
        ("fitting messages", 3, "before one pass"),
        ("measuring", 3, "before the model was measured"),
        ("finding the exact averages", None, "the averages were cut short"),
    ],
)
def test_work_that_is_cut_short_warns_and_leaves_a_whole_model(stage, max_terms, note, monkeypatch, tmp_path):
    with pytest.warns(orderopt.ConvergenceWarning, match=note):
        model = orderopt.derive(GLASS, max_terms=max_terms, progress=cut_off_at(monkeypatch, stage))
    spins, probabilities, log_z, averages = enumerated(GLASS, 1)
    report = model.report
    assert not report.converged
    assert report.log_z == pytest.approx(log_z, abs=4 * report.log_z_error + 1e-9)
    for name, value in averages.items():
        assert getattr(report, name) == pytest.approx(value, abs=4 * getattr(report, f"{name}_error") + 1e-12)

    orderopt.write_model(model, tmp_path / "model.npz")
    stored = orderopt.read_model(tmp_path / "model.npz")
    log_q = stored.log_prob(spins)
    assert np.exp(log_q).sum() == pytest.approx(1)
    assert report.kl == pytest.approx(np.exp(log_q) @ (log_q - np.log(probabilities)), abs=0.15)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        corrected = stored.sample(30_000, seed=0, corrected=True)
    assert bool(caught) != report.exact
    assert corrected.mean(axis=0) == pytest.approx(probabilities @ spins, abs=0.04)


@pytest.mark.parametrize("max_terms", [None, 3])
def test_the_draws_so_far_are_kept_when_measuring_is_cut_short(max_terms, monkeypatch):
    tune(monkeypatch, MEASURING, most_draws=2**16)
    tune(monkeypatch, MEASURING, plain_is_enough=np.inf)
    monkeypatch.setattr(spin_run, "_SPARE_SECONDS", 0)
    monkeypatch.setattr(spin_run, "_AVERAGES_SHARE", -1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", orderopt.ConvergenceWarning)
        report = orderopt.derive(GLASS, max_terms=max_terms, progress=cut_off_at(monkeypatch, "32,768 draws")).report
    assert report.notes[:1] == (() if report.exact else ("not converged: cut short before the checks",))
    assert abs(report.energy - enumerated(GLASS, 1)[3]["energy"]) < 4 * report.energy_error < 0.02


def test_the_errors_of_a_large_model_that_is_cut_short_cover_the_truth(monkeypatch):
    """Its few draws agree with each other far better than with the truth."""
    graph = graph_of("torus:40 ferromagnet")
    with pytest.warns(orderopt.ConvergenceWarning, match="each error spans"):
        model = orderopt.derive(graph, beta=0.6, order="sequential", progress=cut_off_at(monkeypatch, "annealing"))
    report = model.report
    assert report.log_z == report.log_z_lower > 0.6 * 3200 + np.log(2)  # above the weight of the two lowest states
    assert 1 < kaufman(40, 0.6) - report.log_z < report.log_z_error
    energy = (kaufman(40, 0.599) - kaufman(40, 0.601)) / (0.002 * 1600)
    assert 0.1 < report.energy - energy < report.energy_error
    with pytest.warns(orderopt.ConvergenceWarning, match="answers may be biased: not converged: cut short"):
        model.average(lambda spins: spins[:, 0], count=1, seed=0)


def test_an_interrupt_ends_a_pass_that_would_take_long(monkeypatch):
    ticks = iter(np.arange(10_000) / 100)
    monkeypatch.setattr("orderopt.support.budget.clock", lambda: next(ticks))
    lines = []

    def interrupt(line):
        if "fitting messages" in line:
            lines.append(line)
            if len(lines) == 1:
                os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(orderopt.DerivationInterrupted) as caught:
        orderopt.derive(graph_of("grid:12 glass"), order="sequential", max_terms=2, progress=interrupt)
    assert len(lines) < 50
    assert "cut short" in caught.value.models[0].report.notes[0]


def test_too_many_spins_to_project_are_refused_after_a_glance(monkeypatch):
    for module in approximation, derivation, orders:
        monkeypatch.setattr(module, "MAX_PROJECTED_SPINS", 50)
    monkeypatch.setattr(orders, "_GLANCE_NODES", 45)
    monkeypatch.setattr(orders, "_HOPELESS_WIDTH", 5)
    search, searched = orders.narrow_order, []

    def watched(graph, seed, budget):
        searched.append(graph.n)
        return search(graph, seed, budget)

    monkeypatch.setattr(orders, "narrow_order", watched)
    with pytest.raises(orderopt.InputError, match="too wide for exact tables"):
        orderopt.derive(np.ones((60, 60)))
    assert searched == [45]
    narrow = nx.disjoint_union_all([graph_of("grid:2x20 glass")] + [graph_of("grid:1x2 glass")] * 40)
    assert orderopt.derive(narrow).report.exact


@pytest.mark.parametrize("max_terms", [None, 2])
def test_an_interruption_pickles_with_its_models(max_terms):
    model = orderopt.derive(GLASS, max_terms=max_terms)
    terms = list(model.terms)
    (copy,) = pickle.loads(pickle.dumps(orderopt.DerivationInterrupted([model]))).models
    assert (copy.report, list(copy.terms)) == (model.report, terms)
    assert (copy.sample(50, seed=0, corrected=True) == model.sample(50, seed=0, corrected=True)).all()


def test_numbers_may_come_in_any_form():
    model = orderopt.derive(GLASS, beta=np.array(0.5), seed=None, max_terms=1e3)
    assert model.report.log_z == pytest.approx(enumerated(GLASS, 0.5)[2])
    assert (model.sample(1e3, seed=np.array(3)) == model.sample(1000, seed=3)).all()
    assert (model.sample(9, seed=np.random.default_rng(3)) == model.sample(9, seed=3.0)).all()
    assert sum(map(len, model.sample_blocks(1e3, seed=None))) == 1000
    assert model.average(lambda spins: spins[:, 0], 1e4, seed=1.0) == model.average(lambda x: x[:, 0], 10_000, seed=1)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.sample(2.5),
        lambda model: model.sample(None),
        lambda model: model.sample(3, seed=-1),
        lambda model: model.sample(3, seed="a"),
        lambda model: model.sample(3, given=[1]),
        lambda model: model.sample(3, given={1: np.ones(2)}),
        lambda model: model.sample_blocks(2.5),
        lambda model: model.average(np.sum, count=2.5),
        lambda model: model.average(np.sum, seed=0.5),
        lambda model: model.average("energy"),
    ],
)
def test_a_model_refuses_bad_arguments(call):
    with pytest.raises(orderopt.InputError):
        call(orderopt.derive(graph_of("grid:2 glass")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beta": -1}, "0 or more"),
        ({"beta": float("nan")}, "finite"),
        ({"beta": []}, "at least one"),
        ({"beta": 1e15}, "add up"),
        ({"beta": "hot"}, "must be a number"),
        ({"beta": np.ones((2, 2))}, "must be a number"),
        ({"max_terms": 0}, "most terms"),
        ({"max_terms": 2.5}, "whole number"),
        ({"time_limit": 0}, "time limit"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.derive(GLASS, **options)


def test_evaluation_falls_back_on_corrected_draws(monkeypatch):
    options = {"model_order": 2, "train_count": 100_000, "count": 5000}
    exact = orderopt.compare(GLASS, {"rows": "sequential"}, **options).orders["rows"]
    monkeypatch.setattr("orderopt.exact.spins.MAX_SAMPLED_WIDTH", 1)
    comparison = orderopt.compare(GLASS, {"rows": "sequential"}, **options)
    assert "corrected draws of a derived sampler" in comparison.note
    assert comparison.orders["rows"].kl == pytest.approx(exact.kl, abs=0.002)
