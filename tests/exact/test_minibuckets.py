"""Weighted mini-buckets, against enumeration."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from orderopt.core.factors import FactorModel, Table
from orderopt.exact.minibuckets import mini_buckets
from orderopt.support.budget import Budget


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_holds_at_every_cap_and_is_exact_with_none(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(2, 4, 7)
    scopes = [rng.choice(7, rng.integers(1, 4), replace=False) for _ in range(14)]
    tables = [Table(tuple(scope.tolist()), rng.normal(0, 2, counts[scope])) for scope in scopes]
    for table in tables[: seed % 3 * 5]:
        table.log_weights[rng.random(table.log_weights.shape) < 0.15] = -np.inf
    model, beta, order = FactorModel(counts.tolist(), tables), [1.0, 0.0, 30.0, 0.5][seed % 4], rng.permutation(7)
    weights = np.array([model.log_weight(state) for state in itertools.product(*map(range, counts))])
    log_z = logsumexp(beta * weights[weights > -np.inf])

    def bound(entries, passes):
        return mini_buckets(model, order, beta, Budget(), entries=entries, megabytes=1, passes=passes).log_z_upper

    assert min(bound(entries, passes) for entries in (1, 300, 900) for passes in (1, 2, 9)) >= log_z - 1e-9
    assert bound(1, 9) <= bound(1, 1)
    assert bound(1e9, 1) == pytest.approx(log_z)
