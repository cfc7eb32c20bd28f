"""What is proved of log Z holds against enumeration, and is told apart from what is estimated."""

import itertools
import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import orderopt
from orderopt.core.ising import NO_HIGHER_TERMS, IsingModel
from orderopt.core.model import Model
from orderopt.core.variables import Variables
from orderopt.core.words import Polynomial
from orderopt.deriving.bounds import held_to_bounds, lower_bound, mini_bucket_bound, upper_bound
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.support.budget import Budget

BITS = np.array(list(itertools.product([0, 1], repeat=8)))


def small_model(seed):
    """Eight spins, with or without fields and triples, and the exponent of each of the `BITS`."""
    rng, spins = np.random.default_rng(seed), 1 - 2 * BITS
    pairs = rng.permutation(list(itertools.combinations(range(8), 2)))[: rng.integers(29)]
    fields, couplings = seed % 2 * rng.normal(size=8), rng.normal(seed % 5 == 0, size=len(pairs))
    exponents, higher = spins @ fields + spins[:, pairs].prod(axis=2) @ couplings, NO_HIGHER_TERMS
    if seed % 3 == 0:
        higher = Polynomial(rng.permutation(list(itertools.combinations(range(8), 3)))[:9], rng.normal(size=9))
        exponents += spins[:, higher.members].prod(axis=2) @ higher.coefficients
    return IsingModel(fields, pairs, couplings, higher), exponents


@pytest.mark.parametrize("beta", [0.01, 0.5, 30])
def test_the_bounds_of_spins_hold(beta):
    for seed in range(30):
        ising, exponents = small_model(seed)
        log_z = logsumexp(beta * exponents)
        assert log_z - 1e-9 <= upper_bound(ising, beta) <= 8 * math.log(2) + beta * ising.strength + 1e-9
        # With a memory of a few hundred bytes, most bags are split.
        assert log_z - 1e-9 <= mini_bucket_bound(ising, beta, np.arange(8), 0.0005, Budget()) < math.inf
        for state in exponents.argmax(), seed:
            lower = lower_bound(ising, beta, BITS[state].astype(np.uint8))
            assert max(8 * math.log(2), beta * exponents[state]) - 1e-9 <= lower <= log_z + 1e-9


@pytest.mark.parametrize(
    ("estimate", "expected", "converged"),
    [
        ((12, 0.1), (12, 0.1), True),
        ((20.1, 0.1), (20, 0.1), True),
        ((21, 0.1), (20, 10), False),
        ((8, 0.1), (10, 10), False),
        ((12, math.inf), (12, 8), True),
    ],
)
def test_an_estimate_is_held_to_its_bounds(estimate, expected, converged):
    report = Thermodynamics(2.0, False, True, 1, *estimate, log_z_bound=7.0, lowest_energy=-5.0, log_z_upper=20.0)
    model = Model(Variables.of_spins(range(8)), spins=small_model(0)[0])
    held = held_to_bounds(replace(report, entropy=1.0), model)
    assert (held.log_z, held.log_z_error) == pytest.approx(expected)
    assert (held.kl, held.entropy) == pytest.approx((expected[0] - 7, 1 + (expected[0] - estimate[0]) / 8))
    assert (held.converged, bool(held.notes)) == (converged, not converged)
    assert held.log_z_lower < 10 and held.log_z_upper > 20


@pytest.mark.filterwarnings("ignore::orderopt.ConvergenceWarning")
def test_a_state_that_nobody_finds_is_within_the_bound(little_work, tmp_path):
    rng = np.random.default_rng(0)
    spins = np.unique([np.sort(rng.choice(120, 4, replace=False)) for _ in range(480)], axis=0)
    terms = pd.DataFrame(spins, columns=list("ijkl")).assign(J=rng.choice([-1.0, 1], 120)[spins].prod(axis=1))
    terms.loc[:19, "J"] *= -1
    model = orderopt.derive(terms, beta=0.3, time_limit=0.3)
    assert model.report.log_z_upper > 0.3 * (len(terms) - 40)
    assert "proved range" in str(model) and "is an estimate, and is not proved" in " ".join(str(model).split())
    orderopt.write_model(model, tmp_path / "model.npz")
    assert orderopt.read_model(tmp_path / "model.npz").report == model.report


@pytest.mark.filterwarnings("ignore::orderopt.ConvergenceWarning")
def test_a_hurried_run_has_its_bounds():
    graph = nx.complete_graph(60)
    nx.set_edge_attributes(graph, 0.02, "coupling")
    log_z = logsumexp([math.log(math.comb(60, up)) + 0.01 * ((2 * up - 60) ** 2 - 60) for up in range(61)])
    (point,) = orderopt.derive(graph, time_limit=1e-4).to_json()["points"]
    assert point["log_z_lower"] < log_z < point["log_z_upper"]
    assert point["log_z_error"] <= point["log_z_upper"] - point["log_z_lower"]
