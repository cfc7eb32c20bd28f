"""`DerivedSampler`, against dimod's own checks and its exact solver."""

import math
import unittest
import warnings
from functools import partial

import dimod
import dimod.testing
import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.special import logsumexp

import orderopt

LABELS = ["b", 3, (0, "x"), "3", frozenset({1}), -1.5]


class AtUnitTemperature(orderopt.DerivedSampler):
    def sample(self, bqm, **parameters):
        return super().sample(bqm, beta=1, **parameters)


@dimod.testing.load_sampler_bqm_tests(orderopt.DerivedSampler)
class TestLowestStatesPassDimodsChecks(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(orderopt.DerivedSampler())


@dimod.testing.load_sampler_bqm_tests(AtUnitTemperature)
class TestDrawsPassDimodsChecks(unittest.TestCase):
    pass


def random_model(variables, vartype, seed=0):
    normal = partial(np.random.default_rng(seed).normal, 0, 1)
    return dimod.generators.gnp_random_bqm(variables, 1.0, vartype, random_state=seed, bias_generator=normal)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_the_lowest_state_is_that_of_the_exact_solver(vartype):
    bqm = random_model(LABELS, vartype)
    before = bqm.copy()
    with warnings.catch_warnings(action="error"):
        reads = orderopt.DerivedSampler().sample(bqm, num_reads=3)
    dimod.testing.assert_sampleset_energies(reads, bqm)
    assert reads.first.sample == dimod.ExactSolver().sample(bqm).first.sample
    assert (len(reads), reads.vartype, reads.info["lowest_proved"]) == (3, bqm.vartype, True)
    assert bqm == before


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_draws_and_log_z_are_those_of_the_models_own_energies(vartype):
    bqm = random_model(LABELS, vartype)
    bqm.offset = 2.5
    every = dimod.ExactSolver().sample(bqm).record.energy
    log_z = logsumexp(-0.7 * every)
    with warnings.catch_warnings(action="error"):
        reads = orderopt.DerivedSampler().sample(bqm, beta=0.7, num_reads=20_000, seed=0)
    assert (reads.info["exact"], reads.info["converged"]) == (True, True)
    assert [reads.info[name] for name in ("log_z", "log_z_lower", "log_z_upper")] == pytest.approx([log_z] * 3)
    shares = np.isclose(reads.record.energy[:, None], every).mean(axis=0)
    assert shares == pytest.approx(np.exp(-0.7 * every - log_z), abs=0.015)


def test_a_wide_model_gives_its_lowest_states_first_and_claims_no_proof():
    bqm = random_model(60, "SPIN")
    reads = orderopt.DerivedSampler().sample(bqm, num_reads=20, time_limit=0.2, seed=0)
    dimod.testing.assert_sampleset_energies(reads, bqm)
    assert len(reads) == 20
    assert reads.record.energy[0] == pytest.approx(reads.record.energy.min())
    assert not reads.info["lowest_proved"]


@pytest.mark.parametrize("limits", [1, 2])
def test_a_knapsack_reaches_the_optimum_of_its_integer_program(limits):
    rng = np.random.default_rng(5)
    weights, values = rng.integers(1, 20, (limits, 28)), rng.uniform(1, 20, 28)
    bqm = dimod.BQM(dict(enumerate(-values)), {}, 0, "BINARY")
    for number, row in enumerate(weights.tolist()):
        bqm.add_linear_inequality_constraint(list(enumerate(row)), 25, f"limit {number}", ub=90)
    best = milp(-values, constraints=LinearConstraint(weights, ub=90), integrality=1, bounds=Bounds(0, 1)).fun
    reads = orderopt.DerivedSampler().sample(bqm, seed=0)
    assert reads.first.energy == pytest.approx(best)
    assert reads.info["lowest_proved"] == (limits == 1)


@pytest.mark.parametrize("bias", [math.nan, math.inf, 1e40])
def test_biases_out_of_range_are_refused(bias):
    with pytest.raises(orderopt.InputError, match="biases"):
        orderopt.DerivedSampler().sample_ising({"a": bias}, {})


def test_a_model_with_no_variables_has_its_offset():
    reads = orderopt.DerivedSampler().sample(dimod.BQM({}, {}, 1.5, "SPIN"), num_reads=2, beta=2)
    assert (reads.record.energy.tolist(), reads.info["log_z"]) == ([1.5, 1.5], -3)


def test_an_unknown_argument_is_a_warning():
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="num_sweeps"):
        orderopt.DerivedSampler().sample_ising({"a": 1}, {}, num_sweeps=10)


@pytest.mark.parametrize(
    "bad",
    [{"num_reads": 0}, {"num_reads": 1.5}, {"beta": -1}, {"beta": math.nan}, {"time_limit": -1}, {"jobs": 0}],
    ids=str,
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(orderopt.InputError):
        orderopt.DerivedSampler().sample_ising({"a": 1}, {}, **bad)
