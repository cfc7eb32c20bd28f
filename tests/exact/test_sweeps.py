import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from orderopt.core.conditionals.categorical import log_probabilities_of
from orderopt.core.factors import FactorModel, Table
from orderopt.exact.plan import Plan
from orderopt.exact.sweeps import sum_up
from orderopt.support.budget import carry_on


def eliminated(tables, cardinalities, order):
    return sum_up(Plan.of_factors(FactorModel(cardinalities, tables), np.array(order), carry_on), 1.0, carry_on)


def log_weight(tables, state):
    return sum(table.log_weights[tuple(state[variable] for variable in table.scope)] for table in tables)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5), st.integers(0, 999))
def test_any_axes_and_zeros_match_enumeration(cardinalities, seed):
    rng = np.random.default_rng(seed)
    n = len(cardinalities)
    tables = []
    for _ in range(rng.integers(7)):
        scope = tuple(rng.permutation(n)[: rng.integers(4)].tolist())
        shape = [cardinalities[variable] for variable in scope]
        tables.append(Table(scope, np.where(rng.random(shape) < 0.1, -np.inf, rng.normal(0, 3, shape))))
    states = list(itertools.product(*map(range, cardinalities)))
    log_weights = np.array([log_weight(tables, state) for state in states], float)

    summed = eliminated(tables, cardinalities, rng.permutation(n).tolist())
    assert summed.log_z == pytest.approx(np.logaddexp.reduce(log_weights))
    is_possible = log_weights > -np.inf
    log_probabilities = log_probabilities_of(summed.conditionals(), np.transpose(states))
    assert log_probabilities[is_possible] == pytest.approx(log_weights[is_possible] - summed.log_z, abs=1e-9)


def test_a_large_table_with_extreme_weights_and_impossible_columns():
    """It is summed in several chunks."""
    log_weights = np.random.default_rng(0).normal(0, 2000, (7, 300, 41))
    log_weights[:, ::3] = -np.inf
    summed = eliminated([Table((0, 1, 2), log_weights)], log_weights.shape, [2, 1, 0])
    assert summed.log_z == pytest.approx(logsumexp(log_weights))
    (message,) = summed.conditionals()[1].messages
    np.testing.assert_allclose(message.log_weights, np.logaddexp.reduce(log_weights, axis=0))


def test_a_thinned_plan_gives_the_same_marginals_in_the_memory_that_it_states():
    rng, n = np.random.default_rng(0), 120
    tables = [
        Table((node, node - back), rng.normal(size=(2, 2))) for node in range(n) for back in (1, 14) if node >= back
    ]
    whole, thinned = (Plan.of_factors(FactorModel([2] * n, tables), np.arange(n), carry_on) for _ in range(2))
    expected = np.array(sum_up(whole, 1.0, carry_on).marginals(carry_on).probabilities)
    assert thinned.thinned().bytes_needed(0) < whole.bytes_needed(0) / 4
    summed = sum_up(thinned, 1.0, carry_on)
    held = [sum(each.nbytes for each in summed.messages.values()) for _ in summed.steps_down(carry_on)]
    assert max(held) <= thinned.bytes_needed(0)
    assert np.array(sum_up(thinned, 1.0, carry_on).marginals(carry_on).probabilities) == pytest.approx(expected)
