import csv
import json

import dimod
import numpy as np
import pytest

import orderopt

RING = ["derive", "--graph", "torus:3", "--couplings", "glass"]


def test_from_couplings_to_corrected_samples(cli, tmp_path):
    model, rows = tmp_path / "model.npz", tmp_path / "rows.npy"
    printed = cli(*RING, "--max-terms", 2, "--time-limit", 0.3, "--out", model, "--json").json
    (point,) = printed["points"]
    assert (printed["format"], printed["graph"]["nodes"], point["beta"], point["exact"]) == (2, 9, 1.0, False)
    assert point["kl"] == pytest.approx(point["log_z"] - point["log_z_bound"])
    assert orderopt.read_model(model).report.log_z == point["log_z"]
    assert (
        "effectively independent" in cli("sample", "--model", model, "--count", 500, "--corrected", "--out", rows).err
    )
    assert np.load(rows).shape == (500, 9) and set(np.load(rows).ravel()) == {-1, 1}


def test_a_list_of_betas_gives_a_table_and_a_plot(cli, tmp_path):
    lines = cli(*RING, "--beta", "0,0.5", "--time-limit", 0.1, "--plot", tmp_path / "beta.svg").out.splitlines()
    assert [line.split()[:2] for line in lines[3:5]] == [["0", "exact"], ["0.5", "exact"]]
    assert float(lines[3].split()[2]) == pytest.approx(9 * np.log(2))
    assert "heat capacity" in (tmp_path / "beta.svg").read_text()


def test_the_constant_of_a_qubo_is_in_log_z(cli, write):
    qubo = dimod.BQM.from_qubo({(0, 0): 1, (1, 1): -3, (0, 1): 2}, offset=4)
    path, flags = write("qubo.json", json.dumps(qubo.to_serializable())), ["--beta", 0.7, "--time-limit", 0.1]
    printed = cli("derive", "--graph", path, *flags, "--json").json
    own = np.log(np.exp(-0.7 * dimod.ExactSolver().sample(qubo).record.energy).sum())
    assert printed["points"][0]["log_z"] == pytest.approx(own)
    assert f"log Z {own:.10g}" in " ".join(cli("derive", "--graph", path, *flags).out.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["derive", "--graph", "grid:3"], "--couplings"),
        ([*RING, "--beta", "-1"], "0 or more"),
        ([*RING, "--beta", "nan"], "finite"),
        ([*RING, "--beta", "hot"], "numbers"),
        ([*RING, "--beta", "1,2", "--out", "model.npz"], "one β"),
    ],
)
def test_bad_input_is_refused(cli, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in cli(*arguments, status=2).err


def test_a_batch_averages_over_disorder_and_resumes(cli, write, tmp_path):
    text = """
        [defaults]
        steps = 1000
        [[job]]
        command = "derive"
        graph = "grid:2"
        couplings = "uniform-glass"
        beta = 0.5
        time_limit = 0.1
        seed = [0, 1, 2]
        [[job]]
        graph = "grid:3"
    """
    command = ["batch", write("plan.toml", text), "--out", tmp_path / "runs", "--jobs", 1]
    printed = cli(*command).out
    with (tmp_path / "runs" / "summary.csv").open() as file:
        values = [float(row["log_z"]) for row in csv.DictReader(file) if row["method"] == "derive"]
    assert len(set(values)) == 3
    assert float(printed.splitlines()[-1].split()[5]) == pytest.approx(np.mean(values), abs=0.01)
    assert "4 jobs, 0 to run" in cli(*command).err
    refused = cli("batch", write("bad.toml", '[[job]]\ngraph = "grid:2"\nbeta = 1'), "--out", tmp_path, status=2)
    assert "does not apply to a search job" in refused.err
