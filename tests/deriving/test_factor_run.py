"""Chains, barren variables and cutsets, against the sum over every state."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy

import orderopt
from orderopt.api.labelled import LabelledGraph
from orderopt.core.conditionals import Forward, Unsummed
from orderopt.deriving import factor_run, shrinking
from orderopt.exact import factor_plans, slices
from orderopt.files.objects.carried import Clause, Factor
from orderopt.files.objects.factors import graph_of_factors
from orderopt.support.budget import Budget
from orderopt.support.settings.deriving import DeriveOptions
from tests.api.test_discrete import assert_frequencies, weight_of
from tests.api.test_questions import check_answers


class Enumerated:
    def __init__(self, cardinalities, factors, evidence, beta=1):
        self.graph = graph_of_factors({node: tuple(range(count)) for node, count in enumerate(cardinalities)}, factors)
        self.states = np.array(list(itertools.product(*map(range, cardinalities))))
        self.options = {"beta": beta, "given": evidence}
        self.weights = self.agree(evidence) * np.array([weight_of(factors, state) for state in self.states.tolist()])
        powers = (self.weights > 0) * (self.weights / self.weights.max()) ** beta
        self.chances = powers / powers.sum()
        self.log_z = math.log(powers.sum()) + beta * math.log(self.weights.max()) if beta < math.inf else None

    def agree(self, given):
        return (self.states[:, list(given)] == list(given.values())).all(axis=1)

    def check(self, derived, path):
        """Of the model as it is read back. A figure with an error may be off by five of them."""
        orderopt.write_model(derived, path / "model.npz")
        model, states, chances = orderopt.read_model(path / "model.npz"), self.states, self.chances
        report, n, beta = model.report, states.shape[1], model.beta
        tolerance = 1e-3 if beta == math.inf else 1e-10
        assert report.exact and report.converged and list(model.labels) == sorted(model.order) == list(range(n))
        assert all(set(model.parents[node]) <= set(model.order[:rank]) for rank, node in enumerate(model.order))
        (weight,) = self.weights[self.agree(report.lowest_state)]
        assert len(report.lowest_state) == n and report.lowest_energy == pytest.approx(-math.log(weight))
        assert weight == pytest.approx(self.weights.max()) or not report.lowest_proved
        assert np.exp(model.log_prob(states)) == pytest.approx(chances, abs=tolerance)
        for node, marginal in model.marginals().items():
            errors = np.array(list(model.marginal_errors()[node].values()))
            assert (
                abs(list(marginal.values()) - np.bincount(states[:, node], chances)) <= tolerance + 5 * errors
            ).all()
        assert_frequencies(model.sample(2000, seed=0), states, chances)
        if beta == math.inf:
            return
        assert (report.log_z, report.log_z_error) == (pytest.approx(self.log_z, abs=1e-10), 0)
        energies = -np.log(np.where(self.weights > 0, self.weights, 1))
        figures = {
            "energy": chances @ energies,
            "entropy": -xlogy(chances, chances).sum(),
            "heat_capacity": beta**2 * chances @ (energies - chances @ energies) ** 2,
        }
        for name, total in figures.items():
            assert getattr(report, name) == pytest.approx(total / n, abs=1e-10 + 5 * getattr(report, f"{name}_error"))
        self.check_questions(model)

    def check_questions(self, model):
        states, last = self.states, self.states.shape[1] - 1
        given = {last: int(states[self.chances.argmax(), last])}
        further = self.chances * self.agree(given)
        assert_frequencies(model.sample(2000, seed=0, given=given), states, further / further.sum())
        assert np.exp(model.log_prob(given)) == pytest.approx([further.sum()])
        assert model.probabilities(given, 0).to_numpy()[0] == pytest.approx(
            np.bincount(states[:, 0], further) / further.sum()
        )
        row = dict(enumerate(states[self.chances.argmax()].tolist())) | {0: None, 1: None}
        assert self.chances[self.agree(model.impute(row))] == pytest.approx([self.chances.max()])
        cases = [{last: {0: 0.2, 1: 0.7}}, {0: {0: 3, 1: 1}, last: {0, 1}}]
        check_answers(model, pd.DataFrame(states), self.chances, cases, [2, 1])


def gates(rng, n=8):
    """Over two-valued variables: clauses, an OR, a count, a noisy-OR that is off, and a table that is no gate."""
    scopes = [tuple(rng.permutation(n)[: rng.integers(5, 8)].tolist()) for _ in range(6)]
    codes = [np.indices((2,) * len(scope)) for scope in scopes]
    return [
        *(Clause(scope, tuple(rng.integers(2, size=len(scope)).tolist())) for scope in scopes[:2]),
        Factor(scopes[2], 1.0 * (codes[2][1:].any(axis=0) == codes[2][0])),
        Factor(scopes[3], 1 + 0.5 * codes[3].sum(axis=0)),
        Factor(scopes[4], np.exp(-np.tensordot(rng.random(len(scopes[4])), codes[4], 1))),
        Factor(scopes[5][:5], rng.random((2,) * 5)),
    ]


@pytest.mark.parametrize(("seed", "beta"), [(0, 1), (1, 1), (2, 0), (3, 0.4), (4, 7), (6, math.inf)])
def test_chains_agree_with_enumeration(seed, beta, monkeypatch, tmp_path):
    # The more variables, the quicker it seems, so every gate becomes a chain.
    monkeypatch.setattr(shrinking, "seconds_needed", lambda _, steps: -steps)
    rng = np.random.default_rng(seed)
    truth = Enumerated([2] * 8, gates(rng), {3: 1} if seed % 2 else {}, beta)
    model = orderopt.derive(truth.graph, order=rng.permutation(8).tolist() if seed % 3 == 1 else None, **truth.options)
    assert model.variables.hidden > 1 and model.report.lowest_proved
    truth.check(model, tmp_path)


def test_a_clause_of_hundreds_of_literals_crosses_a_shuffled_path():
    """Each variable implies the next, which leaves n + 1 states, and the clause bans one."""
    path = np.random.default_rng(0).permutation(300).tolist()
    factors = [*(Clause(pair, (1, 0)) for pair in itertools.pairwise(path)), Clause(tuple(range(300)), (0,) * 300)]
    model = orderopt.derive(graph_of_factors(dict.fromkeys(range(300), (0, 1)), factors), table_memory=1)
    assert model.report.exact and model.report.log_z == pytest.approx(math.log(300))
    assert model.report.entropy == pytest.approx(math.log(300) / 300)
    assert model.log_prob([[0] * 300, [1] * 300]) == pytest.approx([-np.inf, -math.log(300)])


def with_memory(monkeypatch, size):
    """For `table_memory=1`, in bytes."""
    monkeypatch.setattr(factor_plans, "_MEGABYTE", size)
    monkeypatch.setattr(factor_plans, "_TRIFLING_ENTRIES", 0)
    monkeypatch.setattr("orderopt.exact.gaps.sums.MAX_ENTRIES", 400)


def dense(rng, cardinalities):
    pairs = itertools.combinations(range(len(cardinalities)), 2)
    shaped = ((pair, [cardinalities[node] for node in pair]) for pair in pairs)
    return [Factor((), np.array(3.0))] + [
        Factor(pair, 1.0 * rng.choice(4, shape, p=[0.07, 0.31, 0.31, 0.31])) for pair, shape in shaped
    ]


@pytest.mark.parametrize(("seed", "beta"), list(enumerate([1, 1, 0, 0.4, 30, math.inf])))
def test_slices_agree_with_enumeration(seed, beta, monkeypatch, tmp_path):
    with_memory(monkeypatch, 4000)
    cardinalities = [3, 2, 3, 4, 3, 2, 3]
    truth = Enumerated(
        cardinalities, dense(np.random.default_rng(seed), cardinalities), {5: 0} if seed == 1 else {}, beta
    )
    model, threaded = (orderopt.derive(truth.graph, table_memory=1, jobs=jobs, **truth.options) for jobs in (1, 2))
    assert isinstance(model.conditionals[-1], Unsummed) and model.report.lowest_proved
    assert model.report.log_z == threaded.report.log_z and (model.sample(9, seed=0) == threaded.sample(9, seed=0)).all()
    truth.check(model, tmp_path)


def test_slices_that_fall_behind_give_way_to_an_estimate(monkeypatch):
    with_memory(monkeypatch, 4000)
    monkeypatch.setattr(slices, "clock", itertools.count(0, 100).__next__)
    truth = Enumerated([3] * 6, dense(np.random.default_rng(0), [3] * 6), {})
    factors = LabelledGraph.of(truth.graph).model.factors
    run = factor_run.FactorRun(factors, None, DeriveOptions(table_memory=1), 1.0, has_evidence=False)
    with pytest.raises(factor_plans.BeyondTablesError):
        run.point(1.0, Budget.of(300).stage())
    assert run.point(1.0, Budget()).report.log_z == pytest.approx(truth.log_z)


def plan_unless_whole(model, order, *arguments, **options):
    """As if there were no time for the last variable."""
    if model.cardinalities[-1] > 1:
        raise factor_plans.BeyondTablesError(order)
    return factor_plans.factor_plan(model, order, *arguments, **options)


def network(rng, n):
    """Each variable has all the earlier ones for parents."""
    return [Factor(tuple(range(node + 1)), rng.dirichlet([0.7] * 3, (3,) * node)) for node in range(n)]


@pytest.mark.parametrize(
    ("evidence", "memory", "is_sliced"), [({}, 300, False), ({2: 1}, 2000, False), ({5: 0}, 3000, True)]
)
def test_barren_variables_are_drawn_forwards(evidence, memory, is_sliced, monkeypatch, tmp_path):
    truth = Enumerated([3] * 7, network(np.random.default_rng(memory), 7), evidence)
    with monkeypatch.context() as patch:
        with_memory(patch, memory)
        patch.setattr(factor_run, "factor_plan", plan_unless_whole)
        model = orderopt.derive(truth.graph, table_memory=1, **truth.options)
    assert isinstance(model.conditionals[-1], Forward) and not model.report.lowest_proved
    assert any(isinstance(each, Unsummed) for each in model.conditionals) == is_sliced
    assert model.marginal_errors()[6][0] > 0 == (model.marginal_errors()[0][0] if evidence else 0)
    truth.check(model, tmp_path)


def test_no_variable_is_barren_at_another_beta(monkeypatch):
    with_memory(monkeypatch, 2000)
    truth = Enumerated([3] * 5, network(np.random.default_rng(0), 5), {}, beta=0.5)
    graph = truth.graph
    monkeypatch.setattr(factor_plans, "_MOST_UNTIMED_SECONDS", 0)
    run = factor_run.FactorRun(LabelledGraph.of(graph).model.factors, None, DeriveOptions(), 1.0, has_evidence=False)
    with pytest.raises(factor_plans.BeyondTablesError) as caught:
        run.point(0.5, Budget())
    assert sorted(caught.value.order) == list(range(5))
    monkeypatch.setattr(factor_plans, "_MOST_UNTIMED_SECONDS", 60)
    assert orderopt.derive(graph, beta=0.5, table_memory=1).report.log_z == pytest.approx(truth.log_z)
