import logging

import optuna
import pytest

import orderopt


def search(storage, graph="torus:7", **options):
    return orderopt.find_order(graph, method="optuna", storage=str(storage), **{"steps": 4_000_000} | options)


def trials(storage):
    if "://" not in str(storage):
        storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(storage)))
    (name,) = optuna.get_all_study_names(storage)
    return [trial for trial in optuna.load_study(study_name=name, storage=storage).trials if trial.params]


@pytest.mark.parametrize("template", ["{}/study.log", "sqlite:///{}/study.db"])
def test_a_study_resumes_with_its_best_order_and_new_trials(tmp_path, template):
    storage = template.format(tmp_path)
    first = search(storage)
    count = len(trials(storage))
    assert search(storage, steps=1).histogram == first.histogram
    search(storage)
    tried = [trial.user_attrs["seed"] for trial in trials(storage)]
    assert len(set(tried)) == len(tried) > count > 0


def test_a_half_written_line_is_cut_off(tmp_path):
    search(journal := tmp_path / "study.log")
    count = len(trials(journal))
    journal.write_bytes(journal.read_bytes() + b'{"op_code": 4, "wor')
    search(journal)
    assert len(trials(journal)) > count


def test_other_files_and_other_graphs_are_refused(write, tmp_path):
    with pytest.raises(orderopt.InputError, match="not an Optuna journal"):
        search(notes := write("notes.txt", "keep me"))
    assert notes.read_text() == "keep me"
    search(tmp_path / "study.log", study="mine")
    with pytest.raises(orderopt.InputError, match="another graph"):
        search(tmp_path / "study.log", "torus:6", study="mine")


@pytest.mark.parametrize("template", [None, "{}/study.log", "sqlite:///{}/study.db"])
def test_a_study_is_quiet_and_leaves_the_log_level_to_the_host(template, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("optuna"), "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, "optuna")
    for _ in range(2):
        orderopt.find_order("torus:7", method="optuna", steps=4_000_000, storage=template and template.format(tmp_path))
    assert optuna.logging.get_verbosity() == logging.INFO
    assert not caplog.records
    optuna.create_study(study_name="the host's")
    assert "the host's" in caplog.text


def test_the_storage_may_be_a_path(tmp_path):
    orderopt.find_order("torus:7", method="optuna", steps=4_000_000, storage=tmp_path / "study.log")
    assert trials(tmp_path / "study.log")
