import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from orderopt.deriving.buckets import Table, TableBuckets


def eliminated(tables, cardinalities, order):
    """log Z, and the product of each variable's bucket."""
    ranks = np.argsort(order).tolist()
    buckets = TableBuckets(ranks, cardinalities)
    for table in tables:
        buckets.add(table)
    scopes = [set(table.scope) for table in tables]
    products = []
    for variable in reversed(order):
        bag = {variable}.union(*(scope for scope in scopes if variable in scope))
        scopes = [scope for scope in scopes if variable not in scope] + [bag - {variable}]
        products.append(buckets.sum_out(tuple(sorted(bag, key=ranks.__getitem__, reverse=True))))
    return buckets.log_z, products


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

    log_z, products = eliminated(tables, cardinalities, rng.permutation(n).tolist())
    assert log_z == pytest.approx(np.logaddexp.reduce(log_weights))
    with np.errstate(invalid="ignore"):
        conditionals = [Table(bag, table - np.logaddexp.reduce(table, axis=0)) for bag, table in products]
    for state, weight in zip(states, log_weights, strict=True):
        if weight > -np.inf:
            assert log_weight(conditionals, state) == pytest.approx(weight - log_z, abs=1e-9)


def test_a_large_table_with_extreme_weights_and_impossible_columns():
    """It is summed in several chunks."""
    log_weights = np.random.default_rng(0).normal(0, 2000, (7, 300, 41))
    log_weights[:, ::3] = -np.inf
    log_z, products = eliminated([Table((0, 1, 2), log_weights)], log_weights.shape, [2, 1, 0])
    assert log_z == pytest.approx(logsumexp(log_weights))
    np.testing.assert_allclose(products[1].log_weights, np.logaddexp.reduce(log_weights, axis=0))
