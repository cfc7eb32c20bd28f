"""No command replaces what it reads, or lets more people read it."""

import os
import stat
from datetime import date
from pathlib import Path

import networkx as nx
import numpy as np
import optuna
import pytest

import orderopt
from orderopt.commands import named_files
from orderopt.commands.parser import build_parser


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    umask = os.umask(0o022)
    Path("g.csv").write_text("source,target,weight\na,b,1\nb,c,-1\n")
    Path("t.csv").write_text("a,b,c\n" + "1,-1,1\n-1,1,1\n1,1,-1\n" * 9)
    Path("o.json").write_text('["a", "b", "c"]')
    Path("n.json").write_text('{"inputs": ["ab", "bc"], "output": "ac", "size_dict": {"a": 2, "b": 2, "c": 2}}')
    Path("b.toml").write_text('[[job]]\ngraph = "g.csv"\n')
    np.savez("m.npz", np.ones((3, 3)))
    yield
    os.umask(umask)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def mode_of(name):
    return stat.S_IMODE(Path(name).stat().st_mode)


@pytest.mark.parametrize(
    "command",
    [
        "log-prob --model m.npz --samples t.csv --out t.csv",
        "impute --model m.npz --samples t.csv --out ./t.csv",
        "search --graph g.csv --out g.csv",
        "search --graph g.csv --start o.json --out o.json",
        "search --graph g.csv --method optuna --storage new.json --out new.json",
        "search --graph g.csv --method optuna --storage sqlite:///g.csv",
        "score --graph g.csv --order o.json --out o.json",
        "derive --graph m.npz --out m.npz",
        "derive --graph g.csv --marginals g.csv",
        "path --network n.json --out n.json",
        "fit --samples t.csv --valid m.npz --out m.npz",
        "learn --samples t.csv --refitted t.csv",
        "learn --samples t.csv --out new.csv --refitted ./new.csv",
        "learn --samples t.csv --out soft.csv",
        "learn --samples soft.csv --out t.csv",
        "learn --samples t.csv --out hard.csv",
        "learn --samples t.csv --out here/t.csv",
        "batch b.toml --out .",
    ],
)
def test_an_output_never_replaces_an_input(cli, command):
    Path("soft.csv").symlink_to("t.csv")
    Path("hard.csv").hardlink_to("t.csv")
    Path("summary.csv").hardlink_to("g.csv")
    Path("here").symlink_to(".")
    before = contents()
    assert "it would replace the" in cli(*command.split(), status=2).err
    assert contents() == before


def test_every_flag_that_names_a_file_is_protected():
    (commands,) = (action.choices for action in build_parser()._actions if action.dest == "command")
    flags = {each.dest for parser in commands.values() for each in parser._actions if "FILE" in str(each.metavar)}
    assert flags == {*named_files.INPUTS, *named_files.OUTPUTS, "storage"}


@pytest.mark.parametrize(("given", "made"), [(0o600, 0o600), (0o400, 0o600), (0o640, 0o640), (0o666, 0o644)])
def test_an_output_is_as_private_as_its_inputs(cli, given, made):
    Path("g.csv").chmod(given)
    cli("derive", "--graph", "g.csv", "--out", "model.npz", "--marginals", "p.csv")
    Path("old.csv").touch()
    cli("impute", "--model", "model.npz", "--samples", "t.csv", "--out", "old.csv")
    cli("search", "--graph", "g.csv", "--method", "optuna", "--steps", "1", "--storage", "study.log")
    assert {mode_of(name) for name in ("model.npz", "p.csv", "old.csv", "study.log")} == {made}


def test_a_private_output_stays_so_and_the_next_command_starts_afresh(cli):
    Path("old.txt").touch(0o600)
    cli("score", "--graph", "g.csv", "--out", "old.txt")
    cli("score", "--graph", "g.csv", "--order", "old.txt", "--out", "second.txt")
    cli("score", "--graph", "g.csv", "--out", "third.txt")
    assert list(map(mode_of, ("old.txt", "second.txt", "third.txt"))) == [0o600, 0o600, 0o644]


def test_a_batch_is_as_private_as_the_files_of_its_jobs(cli):
    Path("g.csv").chmod(0o600)
    Path("b.toml").write_text('[[job]]\ngraph = "g.csv"\nmethod = "none"\n')
    cli("batch", "b.toml", "--out", "results", status=1)
    assert mode_of("results/summary.csv") == 0o600


@pytest.mark.parametrize("suffix", [".json", ".txt", ".elim", ".npz", ".td"])
@pytest.mark.parametrize("labels", [[date(2020, 1, 1), "2020-01-01"], [1, "1"], ["a\nb", " c", ""]])
def test_an_order_is_read_back_or_not_saved(labels, suffix):
    graph, path = nx.path_graph(labels), Path(f"order{suffix}")
    try:
        orderopt.write_order(orderopt.score_order(graph, labels), path)
    except orderopt.InputError as error:
        assert "could not be read back" in str(error) and suffix != ".td" and not path.exists()
    else:
        assert orderopt.read_order(path, graph) == labels


@pytest.mark.parametrize("labels", [[date(2020, 1, 1), "2020-01-01"], [1, "1"]])
def test_a_model_keeps_labels_that_print_alike(labels):
    model = orderopt.derive(nx.Graph([(*labels, {"coupling": 1.0})]))
    orderopt.write_model(model, "model.npz")
    assert orderopt.read_model("model.npz").labels == model.labels


@pytest.mark.parametrize("sign", ["trial", "attribute", "direction"])
def test_a_study_of_another_program_is_left_alone(cli, sign):
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend("study.log"))
    study = optuna.create_study(storage=storage, study_name="x", direction="maximize" if sign == "direction" else None)
    if sign == "trial":
        study.tell(study.ask(), 1.0)
    if sign == "attribute":
        study.set_user_attr("format", "csv")
    before = study.trials, study.user_attrs
    flags = "--method", "optuna", "--storage", "study.log", "--study", "x"
    assert "another program" in cli("search", "--graph", "grid:8", *flags, status=2).err
    assert (study.trials, study.user_attrs) == before
