"""A mixture of independent spins as conditionals, against its formula."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp

from orderopt.core.conditionals.mixture import MixtureConditional
from orderopt.core.ising import IsingModel
from orderopt.core.words import to_words
from orderopt.deriving.valleys.mixture import mixture_sampler
from orderopt.support.budget import carry_on
from orderopt.support.errors import InputError
from tests.oracles import enumerate_ising


def random_mixture(spins, valleys, seed):
    rng = np.random.default_rng(seed)
    edges = np.transpose(np.triu_indices(spins, 1))
    ising = IsingModel(rng.normal(size=spins), edges, rng.normal(size=len(edges)))
    fields, log_shares = 2 * rng.normal(size=(valleys, spins)), log_softmax(rng.normal(size=valleys))
    return ising, fields, log_shares, mixture_sampler(fields, log_shares, ising.exponent, carry_on)


@given(st.integers(2, 6), st.integers(1, 4), st.integers(0, 99))
@settings(max_examples=20)
def test_probabilities_and_weights_follow_the_formula(count, valleys, seed):
    ising, fields, log_shares, sampler = random_mixture(count, valleys, seed)
    spins, probabilities, _ = enumerate_ising(ising)
    # The last spin has its true conditional.
    by_valley = spins[:, :-1] @ fields[:, :-1].T - np.log(2 * np.cosh(fields[:, :-1])).sum(axis=1) + log_shares
    same_start = (spins[:, None, :-1] == spins[None, :, :-1]).all(axis=2)
    expected = logsumexp(by_valley, axis=1) + np.log(probabilities / (same_start @ probabilities))
    assert sampler.log_probabilities_at(to_words(spins.T < 0))[: len(spins)] == pytest.approx(expected)

    drawn = sampler.draw(groups=1, size=64, rng=np.random.default_rng(0), resampling=False)
    log_weights = ising.exponent.values_at(drawn.words) - sampler.log_probabilities_at(drawn.words)
    assert drawn.log_weights[0] == pytest.approx(log_weights)


def test_damaged_arrays_are_refused():
    conditional = random_mixture(4, 2, seed=0)[-1].conditionals[2]
    integers, reals = conditional.to_arrays()
    assert MixtureConditional.from_arrays(2, conditional.parents, integers, reals).table() == pytest.approx(
        conditional.table()
    )
    for damaged in (integers[:-1], reals), (integers, reals[:-1]), (integers, 1e6 * reals):
        with pytest.raises(InputError, match="damaged"):
            MixtureConditional.from_arrays(2, conditional.parents, *damaged)
