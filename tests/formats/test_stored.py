"""Files written by earlier releases, one folder a format version. They must open for ever: never regenerate them."""

import json
import shutil
from pathlib import Path

import optuna
import pytest

import orderopt
from orderopt.files.stored.orders import read_learned_graph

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
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(journal))
    (name,) = optuna.get_all_study_names(storage)
    study = optuna.load_study(study_name=name, storage=storage)
    trials, kept = study.trials, orderopt.score_order("torus:6", [node + 1 for node in study.user_attrs["best_order"]])
    result = orderopt.find_order("torus:6", method="optuna", storage=journal, steps=1)
    assert optuna.get_all_study_names(storage) == [name]
    assert len(study.trials) > len(trials) > 1
    assert study.trials[: len(trials)] == trials
    assert (result.d, result.K) <= (kept.d, kept.K)


def test_a_first_release_result_holds_no_learned_graph(stored):
    assert [read_learned_graph(stored / name) for name in ("order.json", "order.npz", "order.txt")] == [None] * 3


@pytest.mark.parametrize("sample", ["v2.log", "v3.log"])
def test_a_later_study_resumes_with_its_best_order(tmp_path, sample):
    journal = str(shutil.copy(Path(__file__).parent / "studies" / sample, tmp_path))
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(journal))
    (name,) = optuna.get_all_study_names(storage)
    best = optuna.load_study(study_name=name, storage=storage).user_attrs["best_order"]
    kept = orderopt.score_order("torus:6", [node + 1 for node in best])
    result = orderopt.find_order("torus:6", method="optuna", storage=journal, steps=1)
    assert optuna.get_all_study_names(storage) == [name]
    assert (result.d, result.K) <= (kept.d, kept.K)


@pytest.mark.parametrize("sample", ["v1/study.log", "studies/v2.log", "studies/v3.log"])
def test_a_race_goes_on_in_a_study_of_any_format(tmp_path, sample):
    journal = str(shutil.copy(Path(__file__).parent / sample, tmp_path))
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(journal))
    study = optuna.load_study(study_name=None, storage=storage)
    before = study.trials
    orderopt.find_order("torus:6", method="optuna", storage=journal, steps=3_000_000)
    assert study.trials[: len(before)] == before
    assert any("seeds" in trial.params for trial in study.trials[len(before) :])


def test_a_study_of_paths_resumes_with_its_best_tree(tmp_path):
    journal = str(shutil.copy(Path(__file__).parent / "studies/v4_paths.log", tmp_path))
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(journal))
    study = optuna.load_study(study_name=None, storage=storage)
    before, least = study.trials, study.best_value
    torus = [[(site, 0), (site, 1), ((site + 1) % 36, 0), ((site + 6) % 36, 1)] for site in range(36)]
    sizes = {index: 2 for tensor in torus for index in tensor}
    found = orderopt.find_path(torus, [], sizes, max_size=64, slicing=True, storage=journal, steps=1)
    assert optuna.get_all_study_names(storage) == [study.study_name]
    assert study.trials[: len(before)] == before
    assert found.log2_flops <= least + 1e-9
