"""Models of formats 2 and 3, and a batch of derivations of format 1. They must open for ever: never regenerate them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import orderopt

STORED = Path(__file__).parent / "derived"


@pytest.mark.parametrize("name", ["tables_v2", "terms_v2"])
def test_models(name):
    model = orderopt.read_model(STORED / f"{name}.npz")
    rows = np.loadtxt(STORED / f"{name}_samples.csv", delimiter=",", skiprows=1)
    assert (model.sample(8, seed=0, corrected=False) == rows).all()
    assert model.log_prob(rows) == pytest.approx(np.loadtxt(STORED / f"{name}_log_prob.csv"))
    assert (model.beta, model.report.exact) == (0.8, name == "tables_v2")
    weights = np.exp(model.log_weights(model.sample(20_000, seed=0, corrected=False)))
    assert np.log(weights.mean()) == pytest.approx(model.report.log_z, abs=0.01)
    assert model.sample(8, seed=0, corrected=True).shape == (8, 9)


def test_a_mixture_of_valleys():
    model = orderopt.read_model(STORED / "mixture_v3.npz")
    rows, log_probabilities = np.hsplit(np.loadtxt(STORED / "mixture_v3.csv", delimiter=","), [-1])
    assert (model.sample(8, seed=0, corrected=False) == rows).all()
    assert model.log_prob(rows) == pytest.approx(log_probabilities.ravel())
    assert model.log_weights(rows) == pytest.approx(model.report.log_z, abs=0.5)


def test_batch_folders(cli, tmp_path):
    folder = shutil.copytree(STORED / "batch_v1", tmp_path / "batch")
    assert "1 jobs, 0 to run" in cli("batch", STORED / "plan.toml", "--out", folder).err
