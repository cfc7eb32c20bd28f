"""Elimination of a model's own conditionals, in chunks as small as those of a wide model are beside its tables."""

import numpy as np
import pytest

from orderopt.exact import bags
from orderopt.exact.gaps.network import Network
from orderopt.exact.given import draws_given, exact_marginals
from tests.exact.gaps.networks import KINDS, enumerated

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_marginals_and_given_draws_agree_with_enumeration(kind, seed, monkeypatch):
    model = kind(np.random.default_rng(seed), 7)
    states, shares = enumerated(model)
    monkeypatch.setattr(bags, "_CHUNK_ENTRIES", 4)
    monkeypatch.setattr(bags, "_FEW_ENTRIES", 2)
    variables = model.variables
    network = Network(model.conditionals, pinned={1: 1} if kind.__name__ == "derived_spins" else None)
    holds = [
        states[label] == value
        for label, values in zip(model.labels, variables.by_code, strict=True)
        for value in values
    ]
    assert exact_marginals(network) == pytest.approx(np.array(holds) @ shares, abs=1e-12)

    last = int(model.order[-1])
    shares *= states[model.labels[last]] == variables.by_code[last][0]
    codes = np.hstack([block for block, _ in draws_given(network, {last: 0}, 20_000, np.random.default_rng(0))])
    drawn = np.concatenate(
        [np.bincount(each, minlength=count) for each, count in zip(codes, variables.cardinalities, strict=True)]
    )
    assert drawn / 20_000 == pytest.approx(np.array(holds) @ shares / shares.sum(), abs=0.015)
