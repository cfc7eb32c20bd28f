"""Models with factors, evidence and exact averages, against the sum over every state."""

import itertools
import math
import os
import pickle
import signal

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, xlogy

import orderopt
from evaluation.derive.tasks import graph_of
from orderopt.deriving.annealing import ANNEALING
from orderopt.deriving.measuring import MEASURING
from orderopt.exact import averages, bags, plan
from orderopt.exact.factor_plans import order_worth_finding
from orderopt.files.objects.carried import Carried, Clause, Factor, SpinTerm, carried_by, carry
from orderopt.files.objects.factors import graph_of_factors
from orderopt.files.objects.models import index_graph
from orderopt.support.budget import Budget, OutOfTimeError
from tests.tuning import tune

WEATHER = orderopt.factor_graph(
    [(["rain"], [0.8, 0.2]), (["rain", "grass"], [[0.7, 0.3, 0.0], [0.0, 0.3, 0.7]])],
    values={"rain": ["no", "yes"], "grass": ["dry", "damp", "wet"]},
)


@pytest.fixture(autouse=True)
def _little_work(monkeypatch):
    tune(monkeypatch, ANNEALING, untimed_sweeps=40)
    tune(monkeypatch, MEASURING, most_draws=2**15)


def tiny_chunks(patch):
    """So that small models are cut into chunks, and merge their tables, as large ones do."""
    patch.setattr(bags, "_CHUNK_ENTRIES", 4)
    patch.setattr(bags, "_FEW_ENTRIES", 2)
    patch.setattr(plan, "_LEAST_MERGING_BAG", 8)
    patch.setattr(plan, "_MERGED_SHARE", 2)


def random_factors(cardinalities, rng):
    """Small whole weights, so that states tie."""
    n = len(cardinalities)
    factors = []
    for _ in range(1 + rng.integers(2 * n + 1)):
        scope = tuple(rng.permutation(n)[: rng.integers(4)].tolist())
        shape = [cardinalities[variable] for variable in scope]
        if set(shape) == {2} and rng.random() < 0.4:
            factors.append(Clause(scope, tuple(rng.integers(2, size=len(scope)).tolist())))
        else:
            factors.append(Factor(scope, np.asarray(rng.choice(5, shape, p=[0.1, 0.3, 0.2, 0.2, 0.2]), float)))
    return factors


def weight_of(factors, state):
    product = 1.0
    for factor in factors:
        entry = tuple(state[variable] for variable in factor.scope)
        product *= entry != factor.forbidden if isinstance(factor, Clause) else factor.table[entry]
    return product


def assert_frequencies(rows, states, probabilities):
    """Each state's count is within five standard deviations, and no impossible state is drawn."""
    counts = (rows[:, None] == states).all(axis=2).sum(axis=0)
    expected = len(rows) * probabilities
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 2 * (expected > 0)).all()


@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=5),
    st.sampled_from([0, 0.4, 1, 30, math.inf]),
    st.integers(0, 9999),
)
@settings(max_examples=200)
def test_factor_models_agree_with_enumeration(cardinalities, beta, seed):
    rng = np.random.default_rng(seed)
    n = len(cardinalities)
    factors = random_factors(cardinalities, rng)
    graph = graph_of_factors({variable: tuple(range(count)) for variable, count in enumerate(cardinalities)}, factors)
    evidence = {variable: int(rng.integers(cardinalities[variable])) for variable in range(n) if rng.random() < 0.2}
    states = np.array(list(itertools.product(*map(range, cardinalities))))
    agrees = (states[:, list(evidence)] == list(evidence.values())).all(axis=1)
    weights = agrees * np.array([weight_of(factors, state) for state in states.tolist()])
    options = {"beta": beta, "given": evidence, "order": rng.permutation(n).tolist() if seed % 8 else None}
    with pytest.MonkeyPatch.context() as patch:
        if seed % 2:
            tiny_chunks(patch)
        if not weights.any():
            with pytest.raises(orderopt.InputError, match="probability 0" if evidence else "unsatisfiable"):
                orderopt.derive(graph, **options)
            return
        model = orderopt.derive(graph, **options)

    report = model.report
    powers = (weights > 0) * (weights / weights.max()) ** beta
    probabilities = powers / powers.sum()
    tolerance = 1e-5 if beta == math.inf else 1e-10
    assert report.exact and report.converged and report.lowest_proved
    assert report.lowest_energy == pytest.approx(-math.log(weights.max()))
    assert weight_of(factors, report.lowest_state) == weights.max()
    assert evidence.items() <= report.lowest_state.items()
    assert np.exp(model.log_prob(states)) == pytest.approx(probabilities, abs=tolerance)
    assert ((model.log_prob(states) == -np.inf) == (weights == 0)).all()
    for variable, marginal in model.marginals().items():
        exact = np.bincount(states[:, variable], probabilities)
        assert list(marginal.values()) == pytest.approx(exact, abs=tolerance)
        assert [value == 0 for value in marginal.values()] == (exact == 0).tolist()
    assert_frequencies(model.sample(2000, seed=seed), states, probabilities)
    if beta == math.inf:
        assert report.log_z is None
        return
    energies = -np.log(np.where(weights > 0, weights, 1))
    mean = probabilities @ energies
    assert report.log_z == pytest.approx(math.log(powers.sum()) + beta * math.log(weights.max()), abs=1e-10)
    assert report.energy == pytest.approx(mean / n, abs=1e-10)
    assert report.heat_capacity == pytest.approx(beta**2 * probabilities @ (energies - mean) ** 2 / n, abs=1e-10)
    assert report.entropy == pytest.approx(-xlogy(probabilities, probabilities).sum() / n, abs=1e-10)
    assert (report.log_z_error, report.energy_error, report.heat_capacity_error, report.entropy_error) == (0, 0, 0, 0)

    variable = int(rng.integers(n))
    further = probabilities * (states[:, variable] == 0)
    if further.any():
        assert_frequencies(model.sample(2000, seed=seed, given={variable: 0}), states, further / further.sum())
    else:
        with pytest.raises(orderopt.InputError, match="probability 0"):
            model.sample(1, given={variable: 0})


def random_spins(n, rng):
    graph = nx.gnp_random_graph(n, 0.6, seed=int(rng.integers(99)))
    if n > 3:
        carry(graph, Carried(terms=[SpinTerm((0, 2, 3), 0.7)]))
    nx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "coupling")
    nx.set_node_attributes(graph, {node: rng.normal() for node in graph}, "field")
    return graph


def enumerated_spins(graph, beta, evidence):
    """The states, their probabilities, and the figures of a report."""
    n = len(graph)
    states = np.array(list(itertools.product([-1, 1], repeat=n)))
    terms = [((u, v), coupling) for u, v, coupling in graph.edges(data="coupling")]
    terms += [((node,), field) for node, field in graph.nodes(data="field")] + list(carried_by(graph).terms)
    energies = -sum(coupling * states[:, list(scope)].prod(axis=1) for scope, coupling in terms)
    agrees = (states[:, list(evidence)] == list(evidence.values())).all(axis=1)
    log_z = logsumexp(-beta * energies[agrees])
    probabilities = np.exp(np.where(agrees, -beta * energies - log_z, -np.inf))
    size, second, fourth = (probabilities @ np.abs(states.mean(axis=1)) ** power for power in (1, 2, 4))
    mean = probabilities @ energies
    figures = {
        "log_z": log_z,
        "energy": mean / n,
        "heat_capacity": beta**2 * probabilities @ (energies - mean) ** 2 / n,
        "entropy": (log_z + beta * mean) / n,
        "abs_magnetisation": size,
        "susceptibility": beta * n * (second - size**2),
        "binder": 1 - fourth / (3 * second**2) if second else None,
    }
    return states, probabilities, figures, energies[agrees].min()


@given(st.integers(1, 9), st.sampled_from([0, 0.5, 2]), st.sampled_from([0, 0.3, 1]), st.integers(0, 999))
def test_exact_spin_models_give_exact_averages(n, beta, given_share, seed):
    rng = np.random.default_rng(seed)
    graph = random_spins(n, rng)
    evidence = {spin: int(rng.choice([-1, 1])) for spin in graph if rng.random() < given_share}
    is_large = seed % 3 == 0 and len(evidence) < n
    with pytest.MonkeyPatch.context() as patch:
        if seed % 2:
            tiny_chunks(patch)
        if is_large:
            patch.setattr(averages, "_MOST_COUNTING_WORK", -1)
        model = orderopt.derive(graph, beta=beta, given=evidence, order=rng.permutation(n).tolist())
    states, probabilities, figures, lowest = enumerated_spins(graph, beta, evidence)
    report = model.report
    for name, value in figures.items():
        error = getattr(report, f"{name}_error") or 0
        assert getattr(report, name) == pytest.approx(value, abs=4.5 * error + 1e-9)
        assert (error > 0) == (is_large and (name == "abs_magnetisation" or (name == "susceptibility" and beta > 0)))
    assert (report.lowest_energy, report.lowest_proved) == (pytest.approx(lowest), True)
    assert evidence.items() <= report.lowest_state.items()
    assert [each[1] for each in model.marginals().values()] == pytest.approx(probabilities @ (states == 1), abs=1e-12)
    assert np.exp(model.log_prob(states)) == pytest.approx(probabilities, abs=1e-12)
    assert ((model.log_prob(states) == -np.inf) == (probabilities == 0)).all()
    assert_frequencies(model.sample(1000, seed=0), states, probabilities)


def test_evidence_on_a_projected_model(tmp_path):
    graph = random_spins(9, np.random.default_rng(1))
    evidence = {0: -1, 5: -1}
    orderopt.write_model(orderopt.derive(graph, beta=0.5, given=evidence, max_terms=2), tmp_path / "model.npz")
    model = orderopt.read_model(tmp_path / "model.npz")
    states, probabilities, figures, lowest = enumerated_spins(graph, 0.5, evidence)
    report = model.report
    assert not report.exact and report.lowest_energy == pytest.approx(lowest)
    for name, value in figures.items():
        assert abs(getattr(report, name) - value) < 4.5 * getattr(report, f"{name}_error") < 0.05
    for spin, marginal in model.marginals().items():
        assert abs(marginal[1] - probabilities @ (states[:, spin] == 1)) <= 4.5 * model.marginal_errors()[spin][1]
    assert logsumexp(model.log_weights(states) + model.log_prob(states)) == pytest.approx(figures["log_z"])
    assert model.sample(20_000, seed=0, corrected=True).mean(axis=0) == pytest.approx(probabilities @ states, abs=0.04)
    with pytest.raises(orderopt.InputError, match="probability 0"):
        model.sample(1, given={5: 1})


def test_a_spin_that_never_flips_in_the_draws_has_its_exact_mean_and_an_error():
    graph = graph_of("grid:6 ferromagnet")
    nx.set_node_attributes(graph, 0.3, "field")
    model = orderopt.derive(graph, beta=2, order="sequential")
    exact = np.array([each[1] - each[-1] for each in model.marginals().values()])
    mean, error = model.average(lambda spins: spins, count=10_000, seed=0)
    assert mean == pytest.approx(exact, abs=1e-13) and (mean < 1).all() and (error > 0).all()
    mean, error = model.average(lambda spins: (spins[:, 14:16] == -1).all(axis=1), count=10_000, seed=0)
    assert mean == 0 < error


@pytest.mark.parametrize("options", [{"max_terms": 2}, {"table_memory": 1}])
def test_two_valued_tables_without_zeros_may_be_projected(options, monkeypatch, tmp_path):
    monkeypatch.setattr(plan.Plan, "bytes_needed", lambda *_: 2**21)
    rng = np.random.default_rng(0)
    factors = [Factor(tuple(rng.permutation(7)[:3].tolist()), rng.uniform(0.5, 3, (2, 2, 2))) for _ in range(9)]
    graph = orderopt.factor_graph(factors, dict.fromkeys(range(7), ("off", "on")))
    orderopt.write_model(orderopt.derive(graph, beta=0.7, given={3: "on"}, **options), tmp_path / "model.npz")
    model = orderopt.read_model(tmp_path / "model.npz")
    states = np.array(list(itertools.product([0, 1], repeat=7)))
    weights = states[:, 3] * np.array([weight_of(factors, state) for state in states]) ** 0.7
    rows = np.array(["off", "on"])[states]
    report = model.report
    assert report.exact == ("max_terms" not in options) and report.abs_magnetisation is None
    assert report.log_z == pytest.approx(np.log(weights.sum()), abs=4 * report.log_z_error + 1e-9)
    assert np.exp(model.log_weights(rows) + model.log_prob(rows)) == pytest.approx(weights)
    assert report.lowest_energy == pytest.approx(-np.log(weights.max()) / 0.7)
    assert weights[(rows == list(report.lowest_state.values())).all(axis=1)] == weights.max()
    exact = weights @ states / weights.sum()
    assert [each["on"] for each in model.marginals().values()] == pytest.approx(exact, abs=0.015)
    assert (model.sample(20_000, seed=0, corrected=True) == "on").mean(axis=0) == pytest.approx(exact, abs=0.02)
    assert model.average(lambda rows: rows == "on", count=20_000, seed=0).mean == pytest.approx(exact, abs=0.02)


def test_values_keep_their_names(tmp_path):
    orderopt.write_model(orderopt.derive(WEATHER), tmp_path / "model.npz")
    model = pickle.loads(pickle.dumps(orderopt.read_model(tmp_path / "model.npz")))
    assert model.values == {"grass": ("dry", "damp", "wet"), "rain": ("no", "yes")}
    assert model.report.lowest_state == {"grass": "dry", "rain": "no"}
    assert model.sample(2, given={"grass": "WET"}).tolist() == [["wet", "yes"]] * 2
    frame = pd.DataFrame({"rain": ["yes", "yes"], "grass": ["wet", "dry"]})
    assert np.exp(model.log_prob(frame)) == pytest.approx([0.14, 0])
    assert np.exp(model.log_prob(model.report.lowest_state)) == pytest.approx([0.56])
    assert model.sample_frame(5, seed=1).to_numpy().tolist() == model.sample(50, seed=1)[:5].tolist()
    mean, error = model.average(lambda rows: rows[:, 1] == "yes", count=10_000, seed=0)
    assert abs(mean - 0.2) < 4 * error < 0.02


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.log_prob([["dry", "maybe"]]), "no value 'maybe'"),
        (lambda model: model.log_weights([["dry", None]]), "missing"),
        (lambda model: model.log_prob([["dry"]]), "1 columns"),
        (lambda model: model.log_prob(["dry", "no"]), "shape"),
        (lambda model: model.log_prob([{"grass": "dry", "snow": "no"}]), "unknown node"),
        (lambda model: model.sample(1, given={"grass": ["dry"]}), "single"),
        (lambda model: model.sample(1, given={"grass": "dry", "rain": "yes"}), "probability 0"),
        (lambda model: model.terms[0], "made of tables"),
    ],
)
def test_bad_rows_are_refused(call, message):
    with pytest.raises(orderopt.InputError, match=message):
        call(orderopt.derive(WEATHER, order="sequential"))


def potts(n, values):
    return orderopt.factor_graph((pair, 1 + np.eye(values)) for pair in itertools.combinations(range(n), 2))


def test_what_cannot_be_derived_is_refused():
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, 3, "cardinality")
    with pytest.raises(orderopt.InputError, match="has no factors"):
        orderopt.derive(graph)
    graph = potts(3, 2)
    graph.edges[0, 1]["coupling"] = 1
    with pytest.raises(orderopt.InputError, match="also couplings"):
        orderopt.derive(graph)


def cut_off_at(monkeypatch, words, interrupt=False):
    reached = []

    def check(_):
        if reached:
            raise OutOfTimeError

    def progress(line):
        if words in line:
            reached.append(interrupt and os.kill(os.getpid(), signal.SIGINT))

    monkeypatch.setattr(Budget, "checkpoint", check)
    return progress


@pytest.mark.parametrize(("stage", "is_proved"), [("lowest state", False), ("marginals", True)])
def test_later_sweeps_may_be_cut_short(stage, is_proved, monkeypatch):
    with pytest.warns(orderopt.ConvergenceWarning, match="cut short"):
        model = orderopt.derive(WEATHER, progress=cut_off_at(monkeypatch, stage))
    report = model.report
    assert (report.log_z, report.energy, report.lowest_proved) == (pytest.approx(0), None, is_proved)
    assert model.log_prob(report.lowest_state) == pytest.approx([-report.lowest_energy])
    assert model.marginals()["rain"]["yes"] == pytest.approx(0.2)


def test_the_first_sweep_leaves_nothing_if_it_is_cut_short(monkeypatch):
    with pytest.raises(orderopt.InputError, match="the time ran out"):
        orderopt.derive(WEATHER, progress=cut_off_at(monkeypatch, "eliminating"))
    with pytest.raises(orderopt.DerivationInterrupted) as caught:
        orderopt.derive(WEATHER, progress=cut_off_at(monkeypatch, "eliminating", interrupt=True))
    assert len(caught.value.models) == 0


def test_at_infinite_beta_a_model_of_spins_is_its_lowest_state(tmp_path):
    graph = random_spins(8, np.random.default_rng(2))
    graph.graph["energy_offset"] = 10.0
    orderopt.write_model(orderopt.derive(graph, beta=math.inf, given={1: -1}), tmp_path / "model.npz")
    model = orderopt.read_model(tmp_path / "model.npz")
    states, probabilities, _, lowest = enumerated_spins(graph, 1, {1: -1})
    report = model.report
    assert (report.beta, report.log_z, report.lowest_proved) == (math.inf, None, True)
    assert report.lowest_energy == pytest.approx(lowest + 10)
    assert list(report.lowest_state.values()) == model.sample(1)[0].tolist() == states[probabilities.argmax()].tolist()
    assert [each[1] for each in model.marginals().values()] == (states[probabilities.argmax()] == 1).tolist()


@pytest.mark.parametrize(("values", "is_searched"), [(2, False), (7, True)])
def test_only_large_tables_are_worth_a_search_for_their_order(values, is_searched):
    grid, _ = index_graph(nx.grid_2d_graph(7, 7))
    budget = Budget(steps=500_000)
    assert sorted(order_worth_finding(grid, np.full(grid.n, values), 0, budget)) == list(range(grid.n))
    assert (budget.spent > 100_000) == is_searched


@pytest.mark.parametrize("names", [("down", "up"), (1, -1), (None, "None")])
def test_spins_with_names_are_reported_by_them(tmp_path, names):
    pair = nx.Graph([("a", "b", {"coupling": -1.0})])
    nx.set_node_attributes(pair, {"a": names, "b": names}, "values")
    pair.nodes["b"]["field"] = 0.5
    derived = orderopt.derive(pair, given={"a": names[0]})
    orderopt.write_model(derived, tmp_path / "model.npz")
    for model in derived, orderopt.read_model(tmp_path / "model.npz"):
        assert model.report.lowest_state == {"a": names[0], "b": names[1]}
        assert model.marginals()["b"][names[1]] == pytest.approx(1 / (1 + math.exp(-3)))
        assert set(model.sample(5)[:, 0]) == {names[0]}
        assert model.log_prob({"a": names[0], "b": names[0]}) == pytest.approx(-math.log1p(math.exp(3)))


@pytest.mark.filterwarnings("ignore::orderopt.ConvergenceWarning")
@pytest.mark.parametrize("beta", [1, math.inf])
def test_the_memory_limit_holds_for_tables_that_are_rewritten_as_spins(beta):
    rng = np.random.default_rng(0)
    pairs = itertools.combinations(range(18), 2)
    graph = orderopt.factor_graph([(pair, np.exp(rng.normal(0, 0.1, (2, 2)))) for pair in pairs])
    exact = orderopt.derive(graph, beta=beta).report
    # A given order is never sliced.
    capped = orderopt.derive(graph, beta=beta, order=list(range(18)), table_memory=1, time_limit=0.5).report
    assert exact.exact and exact.lowest_proved
    assert not (capped.exact or capped.lowest_proved)
    assert capped.lowest_energy >= exact.lowest_energy - 1e-9
