"""`impute`, `log-prob`, `probabilities`, `terms` and `values` on saved models."""

import csv
import io

import numpy as np
import pytest

import orderopt

NAMES = {"code": ["007", "NA", "=1+1"], "tag": ["#1", "a, b", "-"]}


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture
def model(tmp_path):
    graph = orderopt.factor_graph([(["code", "tag"], np.diag([9, 6, 3]) + 1)], NAMES)
    orderopt.write_model(orderopt.derive(graph), tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.fixture
def spins(tmp_path):
    rows = np.random.default_rng(0).integers(0, 2, (200, 3))
    rows[:, 2] = rows[:, 1]
    orderopt.write_model(orderopt.fit(orderopt.as_samples(rows, labels=["a", "b", "weight"])), tmp_path / "spins.npz")
    return tmp_path / "spins.npz"


def test_impute_changes_only_the_gaps(cli, model, write, tmp_path):
    rows = write("rows.csv", 'id,tag,code,note\n01,,NA,1.50\n02,-,?,\n03,,,-1e3\n04,"a, b",007,=x\n')
    said = cli("impute", "--model", model, "--samples", rows, "--out", tmp_path / "out.csv").err
    assert rows_of((tmp_path / "out.csv").read_text()) == [
        ["id", "tag", "code", "note"],
        ["01", "a, b", "NA", "1.50"],
        ["02", "-", "'=1+1", ""],
        ["03", "#1", "007", "-1e3"],
        ["04", "a, b", "007", "=x"],
    ]
    assert "filled 4 gaps, in 3 of the 4 rows" in said


def test_gaps_and_columns_that_are_left_out_are_summed_over(cli, model, write):
    for text in "code,tag\nNA,\n007,?\n", "code\nNA\n007\n", "NA,\n007,?\n":
        printed = cli("log-prob", "--model", model, "--samples", write("rows.csv", text)).out
        assert np.exp(np.array(printed.split(), float)) == pytest.approx([9 / 27, 12 / 27])


def test_probabilities_have_a_column_for_each_value(cli, model, write):
    rows = write("rows.csv", "tag\n-\n")
    header, shares = rows_of(cli("probabilities", "--model", model, "--samples", rows, "--label", "code").out)
    assert header == ["007", "NA", "'=1+1"] and np.array(shares, float) == pytest.approx([1 / 6, 1 / 6, 4 / 6])


def test_terms_and_values_are_listed_by_name(cli, model):
    assert rows_of(cli("values", "--model", model).out)[1:4] == [["code", "007"], ["code", "NA"], ["code", "'=1+1"]]
    header, *terms = rows_of(cli("terms", "--model", model).out)
    assert header == ["variable", "value", "term", "weight"]
    heaviest = max((term for term in terms if term[2] != "constant"), key=lambda term: float(term[3]))
    assert heaviest[:3] in (["tag", "#1", "code=007"], ["code", "007", "tag=#1"])


@pytest.mark.filterwarnings("always")
def test_a_value_that_the_model_lacks_stays_and_every_gap_that_is_left_is_counted(cli, model, write):
    rows = write("rows.csv", "code,tag,+phone\n7,,+44 20\n,-,\n")
    done = cli("impute", "--model", model, "--samples", rows)
    assert done.out == "code,tag,+phone\n7,#1,+44 20\n'=1+1,-,\n"
    assert "'code' has no value '7'" in done.err and "'+phone', so its gaps stay: 1" in done.err
    assert "'code' has no value '7'" in cli("log-prob", "--model", model, "--samples", rows, status=2).err


def test_draws_come_as_numbered_tables(cli, model, write):
    command = "impute", "--model", model, "--samples", write("rows.csv", "id,code,tag\n01,NA,\n02,007,-\n"), "--draws"
    header, *rows = rows_of(cli(*command, 900).out)
    assert header == [".imp", "id", "code", "tag"] and rows[-1] == ["900", "02", "007", "-"]
    assert np.mean([row[3] == "a, b" for row in rows[::2]]) == pytest.approx(7 / 9, abs=0.05)
    assert "from 1 to" in cli(*command, 0, status=2).err


def test_a_spin_called_weight_is_no_weight(cli, spins, write):
    rows = write("rows.csv", "a,b,weight,count\n0,1,1,3\n1,0,1,1\n")
    scored = cli("log-prob", "--model", spins, "--samples", rows)
    expected = orderopt.read_model(spins).log_prob([[0, 1, 1], [1, 0, 1]])
    assert np.array(scored.out.split(), float) == pytest.approx(expected)
    assert f"{expected @ [0.75, 0.25]:.6g}" in scored.err and "over 4 reads" in scored.err


def test_spins_with_gaps_are_filled_in_their_own_coding(cli, spins, write):
    rows = write("rows.csv", "1,-1,\n-1,NA,1\n")
    assert cli("impute", "--model", spins, "--samples", rows).out == "1,-1,-1\n-1,1,1\n"


def test_a_table_comes_back_in_its_own_words(cli, write, tmp_path):
    lines = ["yes,007,=1+1,2", "no,010,plain,3", "yes,007,=1+1,2", ",007,=1+1,.", "no,,plain,3", ",,,"] * 20
    table = write("table.csv", "\n".join(["wet,code,text,legs", *lines]))
    model, drawn = tmp_path / "model.npz", tmp_path / "drawn.csv"
    cli("fit", "--samples", table, "--out", model)
    cli("sample", "--model", model, "--count", 200, "--out", drawn)
    columns = [set(column[1:]) for column in zip(*rows_of(drawn.read_text()), strict=True)]
    assert columns == [{"yes", "no"}, {"007", "010"}, {"'=1+1", "plain"}, {"2", "3"}]
    assert len(cli("log-prob", "--model", model, "--samples", drawn).out.split()) == 200
    filled = cli("impute", "--model", model, "--samples", table).out.splitlines()
    assert filled[4:7] == ["yes,007,=1+1,2", "no,010,plain,3", "yes,007,'=1+1,2"] and len(filled) == 121
