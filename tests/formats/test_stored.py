"""Files written by earlier releases, one folder a format version. They must open for ever: never regenerate them."""

import json
import shutil
from pathlib import Path

import optuna
import pytest

import orderopt

VERSIONS = sorted(Path(__file__).parent.glob("v*"))


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


@pytest.mark.parametrize("name", ["order.json", "order.npz", "order.txt", "order.td"])
def test_orders(stored, name):
    assert orderopt.read_order(stored / name, "grid:3") == json.loads((stored / "order.json").read_text())["order"]


def test_models(stored):
    model, samples = orderopt.read_model(stored / "model.npz"), orderopt.read_samples(stored / "samples.csv")
    assert (model.sample(8, seed=0) == samples.to_array()).all()
    assert model.log_prob(samples) == pytest.approx(list(map(float, (stored / "log_prob.csv").read_text().split())))


def test_batch_folders(stored, cli):
    assert "2 jobs, 0 to run" in cli("batch", stored / "plan.toml", "--out", stored / "batch").err


def test_studies(stored):
    journal = str(stored / "study.log")
    result = orderopt.find_order("torus:6", method="optuna", storage=journal, steps=1)
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(journal))
    assert len(optuna.get_all_study_names(storage)) == 1
    assert result.d < 12
