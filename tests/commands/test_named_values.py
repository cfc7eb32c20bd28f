"""`derive`, `sample` and `log-prob` on a network whose values look like numbers, gaps and formulas."""

import csv

import numpy as np
import pytest

NETWORK = """
network awkward {}
variable A { type discrete [ 3 ] { 007, 1e3, =sum }; }
variable B { type discrete [ 2 ] { 1.0, None }; }
probability ( A ) { table 0.2, 0.3, 0.5; }
probability ( B | A ) { (007) 0.5, 0.5; (1e3) 1, 0; (=sum) 0.1, 0.9; }
"""
JOINT = {
    ("007", "1.0"): 0.1,
    ("007", "None"): 0.1,
    ("1e3", "1.0"): 0.3,
    ("'=sum", "1.0"): 0.05,
    ("'=sum", "None"): 0.45,
}


@pytest.fixture
def derive(write):
    return ["derive", "--graph", write("awkward.bif", NETWORK)]


def rows_of(path):
    with path.open() as file:
        return list(csv.reader(file))


def test_evidence_gives_its_probability_and_the_marginals(cli, derive, tmp_path):
    (point,) = cli(*derive, "--given", "B=None", "--marginals", tmp_path / "marginals.csv", "--json").json["points"]
    assert (point["log_z"], point["lowest_energy"]) == pytest.approx(np.log([0.55, 1 / 0.45]))
    assert (point["lowest_state"], point["lowest_proved"]) == ({"A": "=sum", "B": "None"}, True)
    assert "binder" not in point
    header, *rows = rows_of(tmp_path / "marginals.csv")
    assert header == ["variable", "value", "probability", "error"]
    assert [row[1] for row in rows] == ["007", "1e3", "'=sum", "1.0", "None"]
    assert [float(row[2]) for row in rows] == pytest.approx([2 / 11, 0, 9 / 11, 0, 1])


def test_the_marginals_of_the_lowest_states_need_all_of_them(cli, write, tmp_path):
    frozen = ["derive", "--beta", "inf", "--marginals", tmp_path / "marginals.csv", "--graph"]
    cli(*frozen, write("triangle.csv", "i,j,J\na,b,-1\nb,c,-1\na,c,-1\n"), "--given", "a=1")
    assert [float(row[2]) for row in rows_of(tmp_path / "marginals.csv")[3:]] == pytest.approx([2 / 3, 1 / 3] * 2, 1e-4)
    assert "finite β" in cli(*frozen, "grid:30", "--couplings", "glass", "--time-limit", "0.1", status=2).err


def test_an_evidence_file_counts_variables_and_values_from_0(cli, write):
    model = write("pair.uai", "MARKOV\n2\n2 3\n2\n2 0 1\n0\n6\n1 1 1 2 3 5\n1\n7\n")
    printed = cli("derive", "--graph", model, "--evidence", write("pair.evid", "1 0 1\n"), "--json").json
    assert printed["points"][0]["log_z"] == pytest.approx(np.log(70))


def test_names_stay_text_from_sample_to_log_prob(cli, derive, tmp_path):
    model, drawn = tmp_path / "model.npz", tmp_path / "rows.csv"
    cli(*derive, "--out", model)
    cli("sample", "--model", model, "--count", 200, "--out", drawn)
    header, *rows = rows_of(drawn)
    assert header == ["A", "B"] and set(map(tuple, rows)) == set(JOINT)
    values = np.array(cli("log-prob", "--model", model, "--samples", drawn).out.split(), float)
    assert np.exp(values) == pytest.approx([JOINT[tuple(row)] for row in rows])
    assert cli("sample", "--model", model, "--count", 1, "--given", "A=1e3").out.split() == ["A,B", "1e3,1.0"]


def test_infinite_beta_has_only_the_lowest_state(cli, derive, tmp_path):
    warm, frozen = cli(*derive, "--beta", "1,inf", "--plot", tmp_path / "beta.svg", "--json").json["points"]
    assert frozen["beta"] == "inf" and "log_z" not in frozen
    assert frozen["lowest_state"] == warm["lowest_state"] == {"A": "=sum", "B": "None"}
    drawn = (tmp_path / "beta.svg").read_text()
    assert "entropy" in drawn and "Binder" not in drawn and "KL" not in drawn


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--given", "A=1e3,B=None"], "probability 0"),
        (["--given", "A=8"], "has no value"),
        (["--beta", "1,2", "--marginals", "marginals.csv"], "one β"),
        (["--table-memory", "0"], "1 MB or more"),
    ],
)
def test_bad_input_is_refused(cli, derive, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in cli(*derive, *flags, status=2).err


def test_a_negative_number_is_no_formula(cli, write, tmp_path):
    network = write("signs.bif", NETWORK.replace("1.0, None", "-1, -1+A1"))
    model, rows = tmp_path / "model.npz", tmp_path / "rows.csv"
    cli("derive", "--graph", network, "--out", model)
    cli("sample", "--model", model, "--count", "50", "--out", rows)
    assert {row[1] for row in rows_of(rows)[1:]} == {"-1", "'-1+A1"}
    assert len(cli("log-prob", "--model", model, "--samples", rows).out.split()) == 50
