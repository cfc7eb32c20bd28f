"""Products of tables that are kept from the exact route, against the sum over every state."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp, xlogy

import orderopt
from orderopt.api import wide_answers
from orderopt.deriving import measuring, shrinking
from orderopt.deriving.wide import route
from tests.api.test_discrete import potts
from tests.deriving.test_factor_run import Enumerated, dense, gates, network

CARDINALITIES = [3, 2, 3, 4, 3, 2, 3]


@pytest.fixture(autouse=True)
def _few_draws(monkeypatch):
    monkeypatch.setattr(measuring, "MEASURING", replace(measuring.MEASURING, most_draws=2**14))


def derived(truth, path, **options):
    """The model as it is read back."""
    orderopt.write_model(orderopt.derive(truth.graph, max_terms=4, seed=0, **truth.options, **options), path / "m.npz")
    model = orderopt.read_model(path / "m.npz")
    assert not model.report.exact
    return model


def check_figures(truth, model):
    report, states, chances = model.report, truth.states, truth.chances
    assert report.converged and report.log_z_lower <= truth.log_z <= report.log_z_upper
    assert abs(report.log_z - truth.log_z) <= 4 * report.log_z_error < 0.1
    energies = -np.log(np.where(truth.weights > 0, truth.weights, 1))
    for name, total in ("energy", chances @ energies), ("entropy", -xlogy(chances, chances).sum()):
        assert abs(getattr(report, name) - total / states.shape[1]) <= 4 * getattr(report, f"{name}_error") < 0.05
    for node, marginal in model.marginals().items():
        errors = np.array(list(model.marginal_errors()[node].values()))
        assert (abs(list(marginal.values()) - np.bincount(states[:, node], chances)) <= 1e-9 + 5 * errors).all()
    assert truth.weights[truth.agree(report.lowest_state)] == pytest.approx([truth.weights.max()])
    assert report.lowest_energy == pytest.approx(-math.log(truth.weights.max()))


def check_draws(truth, rows, chances):
    """Resampled rows have copies, so only their marginals are compared."""
    assert {*map(tuple, rows.tolist())} <= {*map(tuple, truth.states[chances > 0].tolist())}
    for drawn, values in zip(rows.T, truth.states.T, strict=True):
        shares = np.bincount(drawn, minlength=values.max() + 1) / len(rows)
        assert shares == pytest.approx(np.bincount(values, chances) / chances.sum(), abs=0.04)


def check_questions(truth, model):
    states, chances = truth.states, truth.chances
    best = dict(enumerate(states[chances.argmax()].tolist()))
    given = {6: best[6]}
    further = chances * truth.agree(given)
    check_draws(truth, model.sample(4000, seed=0), chances)
    check_draws(truth, model.sample(4000, seed=0, given=given), further)
    for row in given, {node: code for node, code in best.items() if node}:
        shares = np.bincount(states[:, 0], chances * truth.agree(row))
        assert model.probabilities(row, 0).to_numpy()[0] == pytest.approx(shares / shares.sum(), abs=0.02)
    assert chances[truth.agree(model.impute(best | {0: None, 1: None}))] == pytest.approx([chances.max()])
    assert chances[truth.agree(model.impute(best | {0: None, 1: None}, draws=2, seed=0)[1])] > 0
    assert chances[truth.agree(model.likeliest(given))] == pytest.approx([chances.max()])
    joint = np.zeros(states.max(axis=0)[:2] + 1)
    np.add.at(joint, tuple(states.T[:2]), further / further.sum())
    assert model.probabilities(given, [0, 1]).to_numpy()[0] == pytest.approx(joint.ravel(), abs=0.02)
    assert joint[*map(model.likeliest(given, [0, 1]).get, (0, 1))] > joint.max() - 0.02
    check_draws(truth, model.sample(4000, seed=0, given={0: {0: 1, 1: 3}}), chances * np.array([1, 3, 0])[states[:, 0]])
    with pytest.raises(orderopt.InputError, match="give sets and likelihoods to `derive`"):
        model.probabilities({0: {0: 1, 1: 3}}, 1)
    mean, error = model.average(lambda rows: rows[:, 0] == rows[:, 2], count=4000, seed=0)
    assert abs(mean - chances @ (states[:, 0] == states[:, 2])) < 4 * error < 0.1


@pytest.mark.parametrize(("seed", "beta"), list(enumerate([1, 1, 0, 0.4, 3])))
def test_estimates_draws_and_weights_agree_with_enumeration(seed, beta, tmp_path):
    rng = np.random.default_rng(seed)
    truth = Enumerated(CARDINALITIES, dense(rng, CARDINALITIES), {5: 0} if seed == 1 else {}, beta)
    model = derived(truth, tmp_path, order=rng.permutation(7).tolist() if seed == 3 else None)
    check_figures(truth, model)
    check_questions(truth, model)
    log_q = model.log_prob(truth.states)
    assert np.exp(model.log_weights(truth.states) + log_q - truth.log_z) == pytest.approx(truth.chances)
    weights = np.exp(model.log_weights(model.sample(4000, seed=0, corrected=False)) - truth.log_z)
    assert abs(weights.mean() - 1) < 4 * weights.std() / 4000**0.5


@pytest.mark.filterwarnings("ignore:the answer is an estimate")
def test_questions_that_are_too_wide_themselves(monkeypatch, tmp_path):
    monkeypatch.setattr(wide_answers, "_OPTIONS", replace(wide_answers._OPTIONS, max_terms=4))
    truth = Enumerated(CARDINALITIES, dense(np.random.default_rng(0), CARDINALITIES), {})
    check_questions(truth, derived(truth, tmp_path))


def test_chains_stay_hidden(monkeypatch, tmp_path):
    monkeypatch.setattr(shrinking, "seconds_needed", lambda _, steps: -steps)
    truth = Enumerated([2] * 8, gates(np.random.default_rng(0)), {})
    model = derived(truth, tmp_path)
    assert len(model.conditionals) > 12
    check_figures(truth, model)
    check_questions(truth, model)
    assert ((model.log_prob(truth.states) > -np.inf) == (truth.chances > 0)).all()
    with pytest.raises(orderopt.InputError, match="has no weights"):
        model.log_weights(truth.states)


def test_barren_variables_keep_their_tables(tmp_path):
    truth = Enumerated([3] * 6, network(np.random.default_rng(0), 6), {3: 1})
    check_figures(truth, derived(truth, tmp_path))


def test_at_infinite_beta_the_model_gives_its_lowest_state(tmp_path):
    truth = Enumerated(CARDINALITIES, dense(np.random.default_rng(0), CARDINALITIES), {}, math.inf)
    model = derived(truth, tmp_path)
    assert truth.weights[truth.agree(model.report.lowest_state)] == truth.weights.max()
    assert model.sample(3, seed=0).tolist() == [list(model.report.lowest_state.values())] * 3
    with pytest.raises(orderopt.InputError, match="finite β"):
        model.marginals()


def test_no_possible_state_is_proved():
    """Six pigeons in five holes, which no small mini-bucket can tell."""
    graph = orderopt.factor_graph((pair, 1 - np.eye(5)) for pair in itertools.combinations(range(6), 2))
    with pytest.raises(orderopt.InputError, match="unsatisfiable"):
        orderopt.derive(graph, max_terms=5)


def potts_log_z(n, values, coupling):
    """On a complete graph, the weight depends only on how many variables have each value."""
    sizes = np.arange(n + 1)
    each = total = coupling * sizes * (sizes - 1) / 2 - gammaln(sizes + 1)
    for _ in range(values - 1):
        total = np.array([logsumexp(total[: size + 1] + each[size::-1]) for size in sizes])
    return total[n] + gammaln(n + 1)


def test_a_model_far_beyond_any_memory_agrees_with_its_sum_over_counts():
    log_z = potts_log_z(20, 10, math.log(2))
    report = orderopt.derive(potts(20, 10), table_memory=1, seed=0).report
    assert report.log_z_lower <= log_z <= report.log_z_upper
    assert abs(report.log_z - log_z) <= 4 * report.log_z_error


def test_a_phase_that_no_draw_reaches_is_not_converged(monkeypatch):
    """Just past a first-order transition, where every estimate agrees on the disordered phase alone."""
    monkeypatch.setattr(measuring, "MEASURING", replace(measuring.MEASURING, most_draws=2**12))
    monkeypatch.setattr(route, "WIDE", replace(route.WIDE, untimed_entries=1e5, chills=(4.0,)))
    monkeypatch.setattr(route, "TABLE_ANNEALING", replace(route.TABLE_ANNEALING, group_size=64, untimed_sweeps=1))
    table = np.exp(0.073 * np.eye(10))
    graph = orderopt.factor_graph((pair, table) for pair in itertools.combinations(range(70), 2))
    with pytest.warns(orderopt.ConvergenceWarning, match="valley of the lowest state"):
        report = orderopt.derive(graph, seed=0).report
    assert not report.converged and abs(report.log_z - potts_log_z(70, 10, 0.073)) < report.log_z_error
