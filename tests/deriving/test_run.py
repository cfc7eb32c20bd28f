"""One run serves every kind of model, with one plan, and answers for the model as it was given."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from scipy.special import logsumexp

import orderopt
from orderopt.core.factors import FactorModel, Table
from orderopt.core.ising import IsingModel
from orderopt.core.model import Model
from orderopt.core.variables import Variables
from orderopt.deriving import run, spin_run
from orderopt.deriving.lowest import finding
from orderopt.exact.plan import Plan
from orderopt.support.budget import Budget
from orderopt.support.settings.deriving import DeriveOptions

STATES = np.array(list(itertools.product([0, 1], repeat=5)))
PAIRS = np.array(list(itertools.combinations(range(5), 2)))


def ring_of_spins():
    graph = nx.cycle_graph(10)
    nx.set_edge_attributes(graph, -1.0, "coupling")
    return graph


def ring_of_tables():
    return orderopt.factor_graph((edge, np.exp([[-1, 1], [1, -1]])) for edge in nx.cycle_graph(10).edges)


@pytest.mark.parametrize("ring", [ring_of_spins, ring_of_tables])
def test_one_plan_gives_everything_of_a_small_model_at_every_beta(ring, monkeypatch):
    plans, make = [], Plan.__init__
    monkeypatch.setattr(Plan, "__init__", lambda *given, **named: plans.append(make(*given, **named)))
    # The other sources of figures: the kernel for minima, draws, and the search for an order.
    monkeypatch.delattr(finding, "minimised")
    for name in "drawn_averages", "approximate", "candidate_orders":
        monkeypatch.delattr(spin_run, name)
    for model in orderopt.derive(ring(), beta=[0.5, 2]):
        report, even, odd = model.report, 2 * math.cosh(model.beta), 2 * math.sinh(model.beta)
        z = even**10 + odd**10
        assert report.log_z == pytest.approx(math.log(z))
        assert report.energy == pytest.approx(-(even**9 * odd + odd**9 * even) / z)
        assert (report.lowest_energy, report.lowest_proved) == (pytest.approx(-10), True)
        assert model.log_prob(report.lowest_state) == pytest.approx([10 * model.beta - math.log(z)])
        assert list(model.marginals()[3].values()) == pytest.approx([0.5, 0.5])
        assert model.sample(3).shape == (3, 10)
    assert len(plans) == 1


def test_tables_that_take_milliseconds_are_not_worth_a_search(monkeypatch):
    monkeypatch.delattr(spin_run, "candidate_orders")
    assert orderopt.derive("dwave").report.exact


def with_constant(kind):
    """A model of five bits, and the energy of each of the `STATES`."""
    rng = np.random.default_rng(0)
    fields, couplings, spins = rng.normal(size=5), rng.normal(size=len(PAIRS)), 1 - 2 * STATES
    energies = 7.5 - spins @ fields - spins[:, PAIRS].prod(axis=2) @ couplings
    variables = Variables.of("abcde", [("x", "y")] * 5)
    if kind == "spins":
        return Model(variables, spins=IsingModel(fields, PAIRS, couplings), constant=7.5), energies
    tables = [Table((node,), field * np.array([1, -1])) for node, field in enumerate(fields)]
    tables += [Table(tuple(PAIRS[at]), each * np.array([[1, -1], [-1, 1]])) for at, each in enumerate(couplings)]
    return Model(variables, factors=FactorModel([2] * 5, tables), constant=7.5), energies


@pytest.mark.parametrize("kind", ["spins", "factors"])
@pytest.mark.parametrize("evidence", [{}, {1: 1, 3: 0}, dict.fromkeys(range(5), 1)])
@pytest.mark.parametrize("max_terms", [None, 2])
def test_the_constant_is_in_log_z_and_in_every_energy(kind, evidence, max_terms, little_work):
    model, energies = with_constant(kind)
    energies[(STATES[:, list(evidence)] != list(evidence.values())).any(axis=1)] = 1e6
    log_z = logsumexp(-0.4 * energies)
    shares = np.exp(-0.4 * energies - log_z)
    derivation = run.Run(model, evidence, None, DeriveOptions(max_terms=max_terms))
    report = derivation.point(0.4, Budget()).report
    figures = {"log_z": log_z, "energy": shares @ energies / 5, "entropy": (log_z + 0.4 * shares @ energies) / 5}
    for name, value in figures.items():
        assert getattr(report, name) == pytest.approx(value, abs=4 * getattr(report, f"{name}_error") + 1e-12)
    assert report.log_z_lower - 1e-12 <= log_z <= report.log_z_upper + 1e-12
    assert report.log_z - report.log_z_bound == pytest.approx(report.kl)
    for each in report, derivation.point(math.inf, Budget()).report:
        assert each.lowest_energy == pytest.approx(energies.min())
        assert list(each.lowest_state.values()) == ["xy"[code] for code in STATES[energies.argmin()]]
