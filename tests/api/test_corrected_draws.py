"""Every default answer of a derived model is of the distribution that was asked for, against enumeration."""

import math
import warnings
from collections import Counter
from itertools import combinations, product

import dimod
import networkx as nx
import numpy as np
import pytest

import orderopt
from evaluation.derive.exact_answers import kaufman
from evaluation.derive.tasks import graph_of
from orderopt.core import population
from orderopt.core.blocks import resampled
from orderopt.core.weighted import WeightedSampler
from orderopt.deriving import boltzmann
from orderopt.deriving.annealing import ANNEALING
from orderopt.deriving.lowest import search
from orderopt.deriving.measuring import MEASURING
from orderopt.files.objects.models import ising_of
from tests.oracles import enumerate_ising
from tests.tuning import cut_off_at, tune

pytestmark = pytest.mark.filterwarnings("ignore::orderopt.ConvergenceWarning")
GLASS = graph_of("torus:4 uniform-glass 0.5")
SPINS, SHARES, _ = enumerate_ising(ising_of(GLASS))


@pytest.fixture(autouse=True)
def _little_work(monkeypatch):
    tune(monkeypatch, ANNEALING, untimed_sweeps=100, group_size=512)
    tune(monkeypatch, MEASURING, most_draws=2**14)
    monkeypatch.setattr(search, "_LEAST_STEPS", 10**6)


def stored(model, folder):
    orderopt.write_model(model, folder / "model.npz")
    return orderopt.read_model(folder / "model.npz")


@pytest.fixture
def poor(tmp_path):
    return stored(orderopt.derive(GLASS, max_terms=1, order="sequential"), tmp_path)


@pytest.mark.parametrize("megabytes", [0, 128], ids=["drawn", "eliminated"])
def test_answers_given_some_spins_are_those_of_the_couplings(poor, monkeypatch, megabytes):
    monkeypatch.setattr(boltzmann, "_TABLE_MEGABYTES", megabytes)
    agrees = (SPINS[:, 15] == 1) & (SPINS[:, 6] == -1)
    means, given = SHARES[agrees] @ SPINS[agrees] / SHARES[agrees].sum(), {16: 1, 7: -1}
    assert np.abs(poor.sample(20_000, 0, given, corrected=False).mean(axis=0) - means).max() > 0.06
    assert poor.sample_frame(20_000, 0, given).mean().to_numpy() == pytest.approx(means, abs=0.035)
    tolerance = 1e-9 if megabytes else 0.025
    assert poor.probabilities(given, 3).loc[0, 1] == pytest.approx((1 + means[2]) / 2, abs=tolerance)
    filled = poor.impute(dict.fromkeys(poor.labels) | given)
    assert list(filled.values()) == SPINS[(SHARES * agrees).argmax()].tolist()
    drawn = poor.impute(dict.fromkeys(poor.labels) | given, draws=2000, seed=0)
    assert np.mean([list(each.values()) for each in drawn], axis=0) == pytest.approx(means, abs=0.1)


def test_a_column_that_the_derivation_was_given_need_not_be_there_to_impute():
    """So hot that no number of draws would agree on the likeliest state."""
    model = orderopt.derive(GLASS, beta=0.05, given={16: 1}, max_terms=1, order="sequential")
    with warnings.catch_warnings(action="error", category=orderopt.InputWarning):
        filled = model.impute(dict.fromkeys(range(1, 16)))
    assert list(filled.values()) == SPINS[(SHARES * (SPINS[:, 15] == 1)).argmax(), :15].tolist()


def test_likeliest_values_that_are_not_proved_come_with_a_warning(poor, monkeypatch):
    with pytest.warns(orderopt.InputWarning, match="estimate for 2 of the rows"):
        poor.likeliest([{16: 1}] * 2, [1, 2])
    monkeypatch.setattr(boltzmann, "_TABLE_MEGABYTES", 0)
    with pytest.warns(orderopt.InputWarning, match="estimate for 1 of the rows"):
        poor.likeliest({16: 1})


def test_a_spin_given_all_the_others_follows_its_field(poor):
    rows, ising = SPINS[::997], ising_of(GLASS)
    fields = (rows @ ising.matrix + ising.fields)[:, 4]
    assert poor.probabilities(rows, 5)[1].to_numpy() == pytest.approx(1 / (1 + np.exp(-2 * fields)))


def test_the_error_of_an_average_is_its_spread(poor):
    averages = [poor.average(np.asarray, count=20_000, seed=seed) for seed in range(12)]
    misses = np.array([(mean - SHARES @ SPINS) / error for mean, error in averages])
    assert 0.7 < np.sqrt((misses**2).mean()) < 1.3


def test_the_command_draws_plainly_only_when_asked(poor, cli, tmp_path):
    for flags, is_right in ([], True), (["--plain"], False):
        cli("sample", "--model", tmp_path / "model.npz", "--count", 40_000, "--out", tmp_path / "rows.npy", *flags)
        rows = np.load(tmp_path / "rows.npy").astype(float)
        assert (np.abs(rows.T @ rows / 40_000 - SPINS.T * SHARES @ SPINS).max() < 0.04) == is_right


def test_a_close_model_draws_no_more_than_it_needs(tmp_path, monkeypatch):
    close = stored(orderopt.derive(GLASS, max_terms=6), tmp_path)
    assert 0.25 < close.report.ess < 0.99
    monkeypatch.delattr(boltzmann, "resampled")
    rows = np.concatenate([close.sample(1000, seed) for seed in range(30)]).astype(float)
    assert np.abs(rows.T @ rows / len(rows) - SPINS.T * SHARES @ SPINS).max() < 0.04


def test_more_populations_are_drawn_until_enough_draws_are_effective(poor, monkeypatch):
    monkeypatch.setattr(population, "_LARGEST_POPULATION", 256)
    sampler = WeightedSampler(poor.conditionals, poor._target.messages)
    one, many = (resampled(sampler, np.random.default_rng(0), 256, enough) for enough in (1, 256))
    assert one.effective < 0.7 * 256 < 0.9 * 256 < many.effective


def test_draws_keep_two_constraints():
    rng = np.random.default_rng(0)
    weights, bqm = rng.integers(1, 30, 40), dimod.BQM(dict(enumerate(rng.normal(size=40))), {}, 0, "BINARY")
    bqm.add_linear_equality_constraint(list(enumerate(weights.tolist())), 10, -200)
    bqm.add_linear_equality_constraint([(spin, 1) for spin in range(40)], 10, -13)
    rows = orderopt.derive(bqm, beta=3, time_limit=0.5).sample(2000, seed=0)
    assert ((rows @ weights == 200) & (rows.sum(axis=1) == 13)).mean() > 0.999


def test_a_model_that_was_cut_short_says_so_and_still_draws_the_right_energy(monkeypatch, tmp_path):
    graph = graph_of("torus:12 ferromagnet")
    model = orderopt.derive(
        graph, beta=0.5, order="sequential", max_terms=4, progress=cut_off_at(monkeypatch, "anneal")
    )
    monkeypatch.undo()
    with pytest.warns(orderopt.ConvergenceWarning, match="cut short"):
        rows = stored(model, tmp_path).sample(4000, seed=0).astype(float)
    exponent = ((rows @ ising_of(graph).matrix) * rows).sum(axis=1).mean() / 2
    assert exponent == pytest.approx((kaufman(12, 0.501) - kaufman(12, 0.499)) / 0.002, abs=2)


@pytest.mark.parametrize("use", ["sample", "log_prob", "probabilities", "impute"])
def test_a_fit_that_was_cut_short_warns_whenever_its_file_is_used(tmp_path, use):
    rows = np.random.default_rng(0).choice([-1, 1], (2000, 60))
    model = stored(orderopt.fit(rows, time_limit=1e-6), tmp_path)
    with pytest.warns(orderopt.ConvergenceWarning, match="cut short by its time limit"):
        getattr(model, use)(*{"sample": [1], "probabilities": [rows[:1], model.labels[0]]}.get(use, [rows[:1]]))
    with warnings.catch_warnings(action="error"):
        stored(orderopt.fit(rows[:, :2]), tmp_path).sample(1)


@pytest.mark.parametrize(
    "bqm",
    [
        dimod.BQM({}, dict.fromkeys(combinations(range(3), 2), 1), 0, "SPIN"),
        dimod.BQM(dict.fromkeys(range(7), -0.1), dict.fromkeys(nx.path_graph(6).edges, 0.3), 2, "BINARY"),
        dimod.generators.combinations(6, 2, strength=1e6) + dimod.BQM({0: 0.01}, {}, 0, "BINARY"),
    ],
    ids=["triangle", "independent sets", "a small cost beside a penalty"],
)
def test_ties_are_drawn_evenly(bqm, tmp_path):
    labels = sorted(bqm.variables)
    states = np.array(list(product(bqm.vartype.value, repeat=len(labels))))
    energies = bqm.energies((states, labels))
    lowest = set(map(tuple, states[energies < energies.min() + 1e-6].tolist()))
    reads = orderopt.DerivedSampler().sample(bqm, num_reads=6000, seed=0)
    model = stored(orderopt.derive(bqm, beta=math.inf), tmp_path)
    for rows in model.sample(6000, seed=0), reads.samples()[:, labels]:
        counts = Counter(map(tuple, rows.tolist()))
        assert counts == pytest.approx(dict.fromkeys(lowest, 6000 / len(lowest)), rel=0.15)


def test_a_wide_model_varies_over_its_lowest_states(tmp_path):
    graph = nx.complete_graph(41)
    nx.set_edge_attributes(graph, -0.3, "coupling")
    model = stored(orderopt.derive(graph, beta=math.inf, given={0: 1}), tmp_path)
    assert not model.report.exact
    for given in {}, dict.fromkeys(range(1, 11), -1):
        rows = model.sample(500, seed=0, given=given)
        assert (np.abs(rows.sum(axis=1)) == 1).all()
        assert (rows[:, [0, *given]] == [1, *given.values()]).all()
        assert len(np.unique(rows, axis=0)) > 250
    with pytest.raises(orderopt.InputError, match="finite β"):
        model.marginals()
