"""Models of format 4, and a derivation's JSON with and without its constant. Never write these files again."""

import csv
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import orderopt

STORED = Path(__file__).parent


def test_a_qubo():
    model = orderopt.read_model(STORED / "models_v4" / "qubo.npz")
    assert (model.values, model.report.lowest_state) == ({"a": (0, 1), "b": (0, 1)}, {"a": 1, "b": 1})
    assert model.log_prob([[0, 0], [1, 1]]) + model.report.log_z == pytest.approx([5, 7])


def test_full_polynomials():
    model = orderopt.read_model(STORED / "models_v4" / "full.npz")
    assert np.exp(model.log_prob([[1, 1], [1, -1]])) == pytest.approx([0.4, 0.1])


def test_merged_clusters():
    """Three cliques of six spins, whose log Z is 25.21135."""
    model = orderopt.read_model(STORED / "models_v4" / "clusters.npz")
    likely = [-1, -1, -1, 1, -1, -1, -1, -1, 1, -1, -1, -1, 1, -1, -1, -1, 1, 1]
    assert model.log_prob([[1] * 18, likely]) == pytest.approx([-19.85437, -1.62529], abs=1e-4)
    assert model.log_weights([likely]) == pytest.approx(25.21135, abs=0.05)


def test_intervals_and_dates():
    model = orderopt.read_model(STORED / "models_v4" / "table.npz")
    drawn = model.sample_frame(200, seed=0, given={"age": pd.Interval(0, 18)})
    assert (drawn["age"].cat.ordered, drawn["day"].dtype) == (True, "datetime64[s]")
    assert (drawn["day"] == "2020-01-01").mean() > 0.8


def test_numbers_and_dates():
    """The height is 170 ± 5 or 180 ± 5, by the team."""
    model = orderopt.read_model(STORED / "models_v4" / "numbers.npz")
    drawn = model.sample_frame(500, seed=0, given={"team": "b"})
    assert (drawn["height"].mean(), drawn["day"].dtype) == (pytest.approx(180, abs=1), "datetime64[s, UTC]")
    middle = model.log_prob(pd.DataFrame({"team": "b", "height": np.linspace(175, 185, 101)}))
    assert 10 * np.exp(middle).mean() == pytest.approx(0.5 * 0.683, abs=0.05)


@pytest.mark.parametrize("stored", ["batch_v1", "batch_v2"])
def test_a_batch_has_one_log_z_whichever_release_ran_it(stored, cli, tmp_path):
    folder = shutil.copytree(STORED / "qubo" / stored, tmp_path / "batch")
    assert "1 jobs, 0 to run" in cli("batch", STORED / "qubo" / "plan.toml", "--out", folder).err
    (row,) = csv.DictReader((folder / "summary.csv").read_text(encoding="utf-8").splitlines())
    assert float(row["log_z"]) == pytest.approx(math.log(sum(math.exp(-energy) for energy in (0, -1, 2, -2))))
