"""A model of format 3 with softmax conditionals. It must open for ever: never regenerate it."""

from pathlib import Path

import pandas as pd
import pytest

import orderopt

STORED = Path(__file__).parent / "records"


def test_the_model_keeps_its_values_and_probabilities():
    model, rows = orderopt.read_model(STORED / "softmax_v3.npz"), pd.read_csv(STORED / "softmax_v3.csv")
    expected = rows.pop("log_prob").to_numpy()
    assert model.values["home"] == ("boat", "farm", "flat", None)
    assert model.log_prob(rows) == pytest.approx(expected)
    assert model.log_prob(model.sample(12, seed=0)) == pytest.approx(expected)
