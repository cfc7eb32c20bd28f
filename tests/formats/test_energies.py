"""Models of format 3, with constraints and with higher terms. They must open for ever: never regenerate them."""

from pathlib import Path

import numpy as np
import pytest

import orderopt

STORED = Path(__file__).parent / "energies"


@pytest.mark.parametrize("name", ["lookahead_v3", "higher_v3"])
def test_models(name):
    model = orderopt.read_model(STORED / f"{name}.npz")
    rows, log_probabilities = np.hsplit(np.loadtxt(STORED / f"{name}.csv", delimiter=","), [-1])
    assert (model.sample(8, seed=0, corrected=False) == rows).all()
    assert model.log_prob(rows) == pytest.approx(log_probabilities.ravel())
    weights = np.exp(model.log_weights(model.sample(20_000, seed=0, corrected=False)) - model.report.log_z)
    assert weights.mean() == pytest.approx(1, abs=0.01)
    given = {model.labels[-1]: rows[0, -1]}
    assert (model.sample(8, seed=0, corrected=True, given=given)[:, -1] == rows[0, -1]).all()
