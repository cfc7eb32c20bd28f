"""Sums over gaps against enumeration, for every kind of model."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt
from tests.exact.gaps.networks import KINDS, agreeing, derived_tables, enumerated

pytestmark = pytest.mark.filterwarnings("error:the answer is an estimate")
cases = given(seed=st.integers(0, 10**6), n=st.integers(2, 6))


def rows_with_gaps(states, rng):
    """Some are impossible."""
    rows = states.sample(8, replace=True, random_state=rng).astype(object)
    return rows.mask(rng.random(rows.shape) < rng.random((8, 1)))


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=10)
@cases
def test_answers_agree_with_enumeration(kind, seed, n):
    rng = np.random.default_rng(seed)
    model = kind(rng, n)
    states, shares = enumerated(model)
    assert shares.sum() == pytest.approx(1)
    rows = rows_with_gaps(states, rng)
    label = model.labels[rng.integers(n)]
    answers = zip(
        rows.iterrows(),
        np.exp(model.log_prob(rows)),
        np.exp(model.log_prob(rows.drop(columns=label))),
        model.probabilities(rows, label).to_numpy(),
        model.impute(rows).iterrows(),
        strict=True,
    )
    for (_, row), of_row, of_rest, of_values, (_, filled) in answers:
        weights, without = shares * agreeing(states, row), shares * agreeing(states, row.drop(label))
        assert (of_row, of_rest) == pytest.approx((weights.sum(), without.sum()), rel=1e-9, abs=0)
        expected = [without @ (states[label] == value) for value in model.values[label]]
        assert of_values == pytest.approx(np.divide(expected, without.sum() or np.nan), nan_ok=True)
        assert filled[row.notna()].tolist() == row.dropna().tolist()
        assert filled.notna().all() if weights.any() else filled.isna().equals(row.isna())
        assert weights @ agreeing(states, filled) == pytest.approx(weights.max(), rel=1e-9, abs=0)
    for (_, row), (_, filled) in zip(rows.iterrows(), model.impute(rows.drop(columns=label)).iterrows(), strict=True):
        weights = pd.Series(shares * agreeing(states, row.drop(label)))
        best = weights.groupby([states[each].to_numpy() for each in filled.index]).sum().max()
        assert weights @ agreeing(states, filled) == pytest.approx(best, rel=1e-9, abs=0)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=6)
@cases
def test_given_draws_agree_with_enumeration(kind, seed, n):
    rng = np.random.default_rng(seed)
    model = kind(rng, n)
    states, shares = enumerated(model)
    row = states.iloc[rng.integers(len(states))].sample(2, random_state=rng)
    weights = shares * agreeing(states, row)
    if not weights.any():
        with pytest.raises(orderopt.InputError, match="probability 0"):
            model.sample(1, given=row.to_dict())
        return
    count = 4000
    imputed = model.impute(pd.DataFrame([row] * (count // 2)).reindex(columns=model.labels), draws=2, seed=seed)
    expected = count * weights / weights.sum()
    for frame in model.sample_frame(count, seed, row.to_dict()), pd.concat(imputed):
        drawn = frame.value_counts().to_dict()
        counts = np.array([drawn.get(state, 0) for state in states.itertuples(index=False, name=None)])
        assert counts[weights > 0].sum() == count
        assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 2).all()


@mock.patch("orderopt.exact.gaps.sums._gains_by_sharing", lambda *_: True)
@settings(max_examples=10)
@cases
def test_a_row_by_itself_gets_the_answer_of_enumeration(seed, n):
    """A wide model's rows share one plan, which sweeps a lone row in its own way."""
    rng = np.random.default_rng(seed)
    model = derived_tables(rng, n)
    states, shares = enumerated(model)
    for _, row in rows_with_gaps(states, rng).drop(columns="v0").iterrows():
        weights, case = shares * agreeing(states, row), row.dropna().to_dict()
        assert np.exp(model.log_prob([case])) == pytest.approx([weights.sum()], rel=1e-9, abs=0)
        if weights.any():
            expected = [weights @ (states["v0"] == value) / weights.sum() for value in model.values["v0"]]
            assert model.probabilities([case], "v0").to_numpy()[0] == pytest.approx(expected)
            assert weights @ agreeing(states, pd.Series(case | model.likeliest(case))) == pytest.approx(weights.max())
