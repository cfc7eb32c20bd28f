import json
import os
import subprocess
import sys
from dataclasses import fields, replace

import networkx as nx
import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice
from orderopt import OrderEvaluation
from orderopt.commands.parser import build_parser
from orderopt.solvers.methods import METHODS
from orderopt.support.settings.search import Settings


@pytest.fixture
def rows(tmp_path):
    samples = Lattice(3, "uniform-glass").draw(20_000)
    np.save(tmp_path / "rows.npy", np.repeat(samples.to_array(), samples.counts, axis=0))
    return tmp_path / "rows.npy"


def test_the_json_contract(cli):
    flags = "--evaluate", "--train-count", 5000, "--count", 5000, "--json"
    result = cli("search", "--graph", "dwave", "--no-tie-break", *flags).json
    assert list(result)[:5] == ["format", "graph", "order", "d", "K"]
    assert result["graph"] == {"name": "dwave", "nodes": 62, "edges": 142}
    assert sorted(result["order"]) == list(range(1, 63))
    assert (result["lower_bound"], result["optimal"]) == ({"d": 10, "K": 2}, {"d": True, "K": True})
    assert result["evaluation"]["source"] == "model"
    assert list(result["evaluation"]["orders"]) == ["found", "sequential", "cross"]
    found = result["evaluation"]["orders"]["found"]
    assert all(found[key] > 0 for key in ("epsilon", "epsilon_exact", "kl", "nll_train", "nll_test"))


def test_the_report_says_what_was_used_and_proved(cli):
    out = cli("search", "--graph", "grid:4", "--evaluate", "--couplings", "glass", "--count", 1000).out
    assert all(text in out for text in ("(4, 4), optimal", "samples of a glass", "sampling floor"))
    assert "d is open" in cli("search", "--graph", "grid:12", "--steps", 1000).out


def test_the_report_leads_with_what_separates_the_orders_and_ends_with_a_verdict(cli):
    flags = "search", "--graph", "grid:5", "--no-tie-break", "--evaluate", "--count", 2000, "--train-count", 50_000
    lines, measured = cli(*flags).out.splitlines(), cli(*flags, "--json").json["evaluation"]["orders"]
    assert lines[2].split() == ["order", "d", "K", "KL", "terms", "ε", "exact", "ε"]
    assert all(any(line.startswith(f"{column}  ") for line in lines) for column in ("d", "K", "KL", "terms", "ε"))
    assert any("cannot tell them apart" in line for line in lines)
    rival = min(measured.keys() - {"found"}, key=lambda name: measured[name]["kl"])
    assert lines[-2].startswith("(5, 3), optimal") and rival in lines[-1]


@pytest.mark.parametrize(
    ("rival", "sentence"),
    [
        (OrderEvaluation(kl=0.04), "The found order is best: its KL is 0.25 times that of sequential."),
        (OrderEvaluation(kl=0.005), "The sequential order is best: its KL is 0.5 times that of the found order."),
        (OrderEvaluation(kl=0.0101), "The found order and sequential fit equally well"),
        (OrderEvaluation(kl=0.04, kl_error=0.02), "The found order and sequential fit equally well"),
        (OrderEvaluation(nll_test_gap=0.3, nll_test_gap_error=0.1), "The found order is best: it beats sequential"),
        (OrderEvaluation(note="too wide"), "The found order is best: (d, K) = (1, 3), against (2, 1) for sequential."),
    ],
)
def test_the_verdict_names_a_winner_only_beyond_noise(rival, sentence):
    result = orderopt.find_order(nx.Graph([(1, 3), (2, 3), (2, 4)]))
    comparison = orderopt.Comparison("model", 0.1, {"found": OrderEvaluation(kl=0.01), "sequential": rival})
    assert str(replace(result, comparison=comparison)).splitlines()[-1].startswith(sentence)


def test_help_has_every_setting_and_the_common_ones_first():
    text = build_parser()._subparsers._group_actions[0].choices["search"].format_help()
    assert all(f"--{setting.name.replace('_', '-')}" in text for setting in fields(Settings))
    first_group = text.split("common options:")[1].split("\n\n")[0]
    assert "--graph " in first_group and "--time-limit" in first_group and "--l1" not in first_group


def test_an_order_too_wide_is_reported_and_not_attempted(cli):
    assert "too wide" in cli("search", "--graph", "grid:30", "--steps", 1000, "--evaluate", "--model-order", 5).out
    flags = "search --graph grid:2x13 --steps 1e6 --evaluate --model-order 14 --train-count 1000 --count 1000 --json"
    orders = cli(*flags.split()).json["evaluation"]["orders"]
    assert orders["found"]["epsilon"] > 0
    assert (orders["sequential"]["epsilon"], "too wide to fit" in orders["sequential"]["note"]) == (None, True)


def test_past_the_exact_width_kl_is_estimated_and_says_so(cli):
    flags = "search --graph grid:2x18 --steps 1e6 --evaluate --model-order 2 --train-count 5000 --count 1000 --json"
    entry = cli(*flags.split()).json["evaluation"]["orders"]["sequential"]
    assert (0 < entry["kl"] < 1, entry["epsilon_exact"], "estimated" in entry["note"]) == (True, None, True)


def test_the_whole_job_from_samples_never_sees_held_out_reads(cli, rows):
    result = cli("search", "--samples", rows, "--objective", "fit", "--steps", 10**6, "--evaluate", "--json").json
    train, test = orderopt.read_samples(rows).split(0.2, 0)
    blind = orderopt.find_order(samples=train, objective="fit", steps=10**6, holdout=0).to_json()
    assert (result["learned_edges"], result["order"]) == (blind["learned_edges"], blind["order"])
    evaluation = result["evaluation"]
    assert (evaluation["train_reads"], evaluation["test_reads"]) == (train.reads, test.reads)
    assert evaluation["test_reads"] == pytest.approx(4000, rel=0.05)
    assert {"found", "dk", "sequential"} <= evaluation["orders"].keys()


def test_from_samples_to_new_samples(cli, write, tmp_path):
    table = np.random.default_rng(0).random((3000, 3)) < [0.5, 0.9, 0.1]
    table[:, 1] ^= table[:, 0]
    data = write("data.csv", "b,=1+1,a\n" + "\n".join(",".join(map(str, row)) for row in table.astype(int)))
    couplings, order, model, drawn = (tmp_path / name for name in ("j.csv", "o.json", "m.npz", "new.csv"))
    assert "← used" in cli("learn", "--samples", data, "--out", couplings).out
    assert cli("search", "--graph", couplings, "--first", "b", "--out", order, "--json").json["graph"]["edges"] == 1
    assert cli("score", "--graph", couplings, "--order", order, "--json").json["order"][0] == "b"
    assert (
        "rows, 3,000 reads, 3 spins, 0/1"
        in cli("fit", "--samples", data, "--graph", couplings, "--order", order, "--out", model).err
    )
    for path in drawn, tmp_path / "new.npy":
        cli("sample", "--model", model, "--count", 20_000, "--given", "b=1", "--out", path)
    assert drawn.read_text().startswith("b,'=1+1,a\n")
    assert (orderopt.read_samples(drawn).to_array() == np.load(tmp_path / "new.npy")).all()
    assert np.load(tmp_path / "new.npy").mean(axis=0) == pytest.approx([1, 0.1, 0.1], abs=0.03)
    values = np.array(cli("log-prob", "--model", model, "--samples", data).out.split(), float)
    assert values == pytest.approx(orderopt.read_model(model).log_prob(table))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search --graph missing.gr", "missing.gr: no such file"),
        ("search --graph moebius", "unknown graph 'moebius'"),
        ("search --graph {bad}", "line 2"),
        ("search --graph grid:4 --samples {rows}", "9 spins, but the graph has 16"),
        ("search", "--graph"),
        ("search --graph dwave --holdout 1", "held-out"),
        ("search --graph dwave --steps many", "--steps"),
        ("search --graph dwave --out order.docx", "must end in"),
        ("search --graph dwave --out nowhere/order.json", "does not exist"),
        ("score --graph dwave --order diagonal", "sequential, cross"),
        ("sample --model {rows}", "not a model file"),
    ],
)
def test_bad_input_exits_two_with_one_message(cli, write, rows, arguments, message):
    bad = write("bad.gr", "p tw 2 1\n1 two\n")
    run = cli(*arguments.format(bad=bad, rows=rows).split(), status=2)
    assert (run.out, run.err.count("error:"), message in run.err) == ("", 1, True)


def test_labels_stay_text_on_the_terminal_and_in_figures(cli, write, tmp_path):
    graph = write("$x^$.csv", "=1+1,[red]\n[red],$\\nope$\n$\\nope$,\x1b[2J\n")
    out = cli("search", "--graph", graph, "--plot", tmp_path / "plot.svg").out
    assert all(label in out for label in ("=1+1", "[red]", "$\\nope$", "\\x1b[2J"))
    assert "$\\nope$" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("graph", ["dwave", "grid:3x5", "grid:1", "chimera:2", "cubic:8"])
def test_any_graph_can_be_plotted(cli, tmp_path, graph):
    cli("score", "--graph", graph, "--plot", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_every_flag_has_help_with_its_default():
    commands = build_parser()._subparsers._group_actions[0].choices
    flags = [action for parser in commands.values() for action in parser._actions[1:] if action.option_strings]
    assert all("(default: " in flag.help or "(required" in flag.help for flag in flags)
    assert all(method in commands["search"].format_help() for method in METHODS)


def test_help_lists_each_command_under_a_task_with_examples_that_parse():
    parser = build_parser()
    for name, command in parser._subparsers._group_actions[0].choices.items():
        assert parser.format_help().count(f"\n  {name} ") == 1
        examples = [line.split()[1:] for line in command.format_help().splitlines() if line.startswith("  orderopt ")]
        assert {parser.parse_args(words).command for words in examples} == {name}


def test_help_loads_no_numerical_library():
    script = (
        "import sys, orderopt.commands.main as m; m.parse(['search']); print({'numpy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_hash_seed_changes_nothing(write):
    edges = np.random.default_rng(0).integers(40, size=(120, 2))
    command = [sys.executable, "-m", "orderopt.search", "--steps", "500000", "--json", "--graph"]
    path = write("g.txt", "".join(f"n{u} n{v}\n" for u, v in edges))
    outputs = [subprocess.check_output([*command, path], env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"]
    assert json.loads(outputs[0])["order"] == json.loads(outputs[1])["order"]
