import gzip
import json
import signal
from pathlib import Path

import pytest

from evaluation.paths.networks import literal_costs
from orderopt.commands.terminal import Progress

STORED = Path(__file__).parents[1] / "formats" / "paths"
RING = {
    "inputs": [[site, (site + 1) % 20] for site in range(20)],
    "output": [],
    "size_dict": dict.fromkeys(range(20), 3),
}


@pytest.mark.parametrize(("version", "flags"), [(1, []), (2, ["--max-size", 9, "--slice"])])
def test_each_format_keeps_its_keys_and_their_meaning(cli, tmp_path, version, flags):
    printed = cli("path", "--network", STORED / "network.json", *flags, "--json", "--out", tmp_path / "path.json").json
    assert printed == json.loads((tmp_path / "path.json").read_text())
    stored = json.loads((STORED / f"path-v{version}.json").read_text())
    del stored["seconds"]
    assert (stored | {"format": 2}).items() <= printed.items()


def test_an_equation_with_shapes_is_sliced_to_the_memory(cli, write):
    file = write("einsum.json", json.dumps({"equation": "ab,bc,ca", "shapes": [[30, 30]] * 3}))
    printed = cli("path", "--network", file, "--memory", "1kB", "--itemsize", 8, "--json").json
    assert (printed["slices"], printed["largest"], printed["flops"]) == (30, 30, 30**3 + 30**2)
    assert "Slices: 30, " in cli("path", "--network", file, "--memory", 1000).out


def test_the_report_says_what_is_proved(cli, write):
    assert "No path has fewer flops" in cli("path", "--network", STORED / "network.json").out
    ring = write("ring.json.gz", gzip.compress(json.dumps(RING).encode()))
    out = cli("path", "--network", ring, "--steps", "1e5").out
    assert "Flops: 495 " in out and "not proved" in out


def test_huge_costs_are_given_as_logarithms(cli, write):
    content = {"inputs": ["ab", "ba"], "output": "ab", "size_dict": {"a": 2**9000, "b": 2**9000}}
    file = write("huge.json", json.dumps(content))
    printed = cli("path", "--network", file, "--json").json
    assert (printed["log2_flops"], "flops" in printed) == (18000, False)
    assert "2^18000.00" in cli("path", "--network", file).out


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_prints_and_saves_the_best_path(cli, write, tmp_path, monkeypatch, how):
    signals = [how]
    monkeypatch.setattr(Progress, "__call__", lambda *_: signals and signal.raise_signal(signals.pop()))
    flags = "--time-limit", 300, "--json", "--out", tmp_path / "best.json"
    printed = cli("path", "--network", write("ring.json", json.dumps(RING)), *flags, status=130).json
    assert printed == json.loads((tmp_path / "best.json").read_text())
    assert literal_costs(list(RING.values()), printed["ssa_path"]) == (printed["flops"], printed["largest"])


def test_no_file_is_written_if_no_path_fits(cli, write, tmp_path):
    flags = "--max-size", 8, "--steps", 1000, "--out", tmp_path / "path.json"
    assert "slicing" in cli("path", "--network", write("ring.json", json.dumps(RING)), *flags, status=2).err
    assert not (tmp_path / "path.json").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"inputs": [', "not valid JSON"),
        ("[]", "not an object"),
        ('{"inputs": [["a"]], "size_dict": {"a": 2}}', "no key 'output'"),
        ('{"inputs": "ab,bc", "output": [], "size_dict": {}}', "'inputs' must be a list"),
        ('{"inputs": [[["a"]]], "output": [], "size_dict": {}}', "tensor 0 must be a list of indices"),
        ('{"equation": "ab,bc"}', "a shape for each tensor"),
        ('{"equation": ["ab"], "shapes": [[2, 2]]}', "shapes go with an equation"),
        ('{"inputs": [["a"]], "output": null, "size_dict": {}}', "'output' must be a list"),
        ('{"inputs": [["a"]], "output": [], "size_dict": [2]}', "'size_dict' must be an object"),
        ('{"inputs": [[1], ["1"]], "output": [], "size_dict": {"1": 2}}', "both as a number and as text"),
        ('{"inputs": [["a"]], "output": [], "size_dict": {"b": 2}}', "'a' has no size"),
        ('{"inputs": [["a"]], "output": [], "size_dict": {"a": NaN}}', "whole number"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(cli, write, content, message):
    (line,) = cli("path", "--network", write("bad.json", content), status=2).err.splitlines()
    assert message in line
