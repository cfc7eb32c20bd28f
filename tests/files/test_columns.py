"""No column is lost or reweighted on a guess: numbers, dates, weights and surveys, with two inputs of each kind."""

import stat
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

import orderopt
from orderopt.commands.main import main
from tests.files.test_tables import as_data, rows_of

DAYS = [date(2024, 1, 31), date(2024, 2, 1), date(2023, 12, 5)]


def column_of(write, cells, separator=",", **arguments):
    text = f"key{separator}x\n" + "".join(f'{key}{separator}"{cell}"\n' for key in "uv" for cell in cells)
    return [row[1] for row in rows_of(orderopt.read_table(write("t.csv", text), **arguments))[: len(cells)]]


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        ("(1)|2|3.5", ",", [-1, 2, 3.5]),
        ("1-|2|−3", ",", [-1, 2, -3]),
        ("1,234.5|7|NA", ",", [1234.5, 7, None]),
        ("1.234,5|(7,25)", ";", [1234.5, -7.25]),
        ("1\xa0234,5|1 000", "\t", [1234.5, 1000]),
        ("3.125|4.250", ",", [3.125, 4.25]),
        ("0,5|1|2,5", ",", [0.5, 1, 2.5]),
        ("1,2|1|1,10|2", ",", ["1,2", "1", "1,10", "2"]),
        ("2,3,4|3|1,3", ",", ["2,3,4", "3", "1,3"]),
        ("1,2|1|1,10", ";", [1.2, 1, 1.1]),
        ("Adelie|ADELIE|Adelie.|Ａdelie|Adelie ", ",", ["Adelie"] * 5),
        ("(1)|(2)", ",", ["(1)", "(2)"]),
        ("1-|1|1+", ",", ["1-", "1", "1+"]),
        ("25%|50%", ",", ["25%", "50%"]),
        ("1.2.10|1.3.11", ",", ["1.2.10", "1.3.11"]),
        ("2024-01-31|2024-02-01|2023-12-05", ",", DAYS),
        ("2024/01/31|2024/2/1|2023/12/05", ",", DAYS),
        ("31.01.2024|01.02.2024|5.12.2023", ";", DAYS),
        ("1/31/2024|2/1/2024|12/5/2023", ",", DAYS),
        ("31 Jan 2024|February 1, 2024|2023-12-05", ",", DAYS),
        ("31/01/2024 13:05|01/02/2024 1:05 PM", ",", [datetime(2024, 1, 31, 13, 5), datetime(2024, 2, 1, 13, 5)]),
        ("2024-01-31T13:05:00+01:00|", ",", [datetime(2024, 1, 31, 12, 5, tzinfo=UTC), None]),
    ],
)
def test_how_cells_are_written(write, cells, separator, values):
    assert column_of(write, cells.split("|"), separator) == values


@pytest.mark.parametrize("gap", ["", "NA", "?", "nan", "#N/A", "-", "None"])
@pytest.mark.parametrize("form", ["{!r}", "{:.3f}", "{:.0f}", "{:.3e}", "{:+.2f}"])
def test_many_numbers_with_gaps_are_read_as_python_reads_them(write, form, gap):
    cells = list(map(form.format, (np.random.default_rng(0).normal(size=40) * np.logspace(-7, 9, 40)).tolist()))
    assert column_of(write, [*cells, gap]) == [*map(float, cells), None]


@pytest.mark.parametrize("stray", ["1.5.2", "1_0", "2.5\n3.5", "1e", "twelve"])
def test_one_stray_among_many_plain_numbers_is_refused(write, stray):
    with pytest.raises(orderopt.InputError, match="holds numbers or dates"):
        column_of(write, [*np.arange(0.5, 40), stray])


@pytest.mark.parametrize("form", ["${:,.2f}", "{} kg", "{}%"])
def test_many_numbers_may_share_a_unit(write, form):
    numbers = (np.arange(30) * 101.25).tolist()
    assert column_of(write, list(map(form.format, numbers))) == numbers


@pytest.mark.parametrize(
    ("cells", "separator", "readings"),
    [
        ("01/02/2024|01/03/2024", ",", {"day-first": date(2024, 2, 1), "month-first": date(2024, 1, 2)}),
        ("13.02.24|14.02.24", ";", {"day-first": date(2024, 2, 13), "text": "13.02.24"}),
        ("13/01/2024|01/13/2024", ",", {"text": "13/01/2024"}),
        ("1,234|56", ",", {"decimal-comma": 1.234, "decimal-point": 1234}),
        ("3.750|4.100", ";", {"decimal-comma": 3750, "decimal-point": 3.75}),
        ("NA|Europe|Asia", ",", {"text": "NA", "variable": None}),
        ("NA|LATAM|Other", ";", {"text": "NA"}),
        ("|".join(["about 3", *map(str, range(40))]), ",", {"text": "about 3"}),
        ("about 1|1|-1", ",", {"text": "about 1"}),
        ("2024-02-31|2024-02-01", ",", {"text": "2024-02-31"}),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_way_out(write, cells, separator, readings):
    for role, first in readings.items():
        with pytest.raises(orderopt.InputError, match=f"'x' holds.*--column-roles x=.*{role}"):
            column_of(write, cells.split("|"), separator)
        assert column_of(write, cells.split("|"), separator, roles={"x": role})[0] == first


@pytest.mark.parametrize("text", ["dose,n\n10,4\n100,5\n10,4\n", "when\n2024-01-31 12:00\n2024-02-01 13:30\n"])
def test_cells_are_not_split_into_bits_or_words(write, text):
    assert orderopt.read_table(write("t.csv", text)).labels == tuple(text.split()[0].split(","))


def test_the_other_columns_settle_a_doubt(write):
    text = "sex;mass;bill\nmale;3.750;39,1\nNA;3.800;NA\nmale;3.250;40,3\n"
    assert rows_of(orderopt.read_table(write("t.csv", text)))[:2] == [["male", 3750, 39.1], [None, 3800, None]]


@pytest.mark.parametrize("name", ["weight", "count", "size", "energy", "step", "index"])
def test_numbers_and_dates_are_variables_under_any_name(tmp_path, name):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(2000, size=400), "D")
    frame = pd.DataFrame({"mpg": rng.normal(25, 5, 400).round(3), name: rng.integers(1600, 5000, 400), "day": days})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in as_data(frame), as_data(pd.read_csv(tmp_path / "t.csv")), orderopt.read_table(tmp_path / "t.csv"):
        assert (data.labels, data.measured, data.reads, data.notes) == (tuple(frame), [0, 1, 2], 400, ())
        assert [[*row[:2], pd.Timestamp(row[2])] for row in rows_of(data)] == frame.to_numpy().tolist()


@pytest.mark.parametrize(
    ("top", "labels"),
    [
        ("RespondentID,Cycle?,Drink?\n,Response,Response", ("Cycle?", "Drink?")),
        ("Respondent ID,Why?,\n,Open-Ended Response,Other", ("Why?", "Why?: Other")),
        ("ResponseId,Q1,Q2\nResponse ID,Cycle?,Drink?\n" + ",".join(['"{""ImportId"":""Q""}"'] * 3), ("Q1", "Q2")),
        ("id,A,B\nid,A,B?\n" + ",".join(['"{""ImportId"":""_recordId"",""a"":1}"'] * 3), ("A", "B")),
    ],
)
@pytest.mark.parametrize("header", [None, True])
def test_the_extra_headers_of_surveys_are_never_fitted(write, top, labels, header):
    rows = [[["Yes", "No"][row % 2], ["Tea", "Milk", "Gin"][row % 3]] for row in range(12)]
    text = top + "".join(f"\n{9100 + 7 * at**2},{a},{b}" for at, (a, b) in enumerate(rows))
    data = orderopt.read_table(write("t.csv", text), header=header)
    assert (data.labels, rows_of(data), data.others[0][1]) == (labels, rows, "identifier")


@pytest.mark.parametrize(
    ("name", "text", "rows", "values"),
    [
        ("a.fasta", ">a\nACGTNACGTACG\n>b\nACGTAACGTACX\n", ["ACGT?ACGTACG", "ACGTAACGTAC?"], "ACGT-"),
        ("b.fasta", ">a\nACXX\n>b\nAUGX\n", ["AC??", "AUG?"], "ACGU-"),
        ("c.fasta", ">a\nMKV*\n>b\nMKL-\n>c\nMRV*\n", ["MKV-", "MKL-", "MRV-"], "ACDEFGHIKLMNPQRSTVWY-"),
        ("d.fasta", ">a\nMKV*\n>b\nMKL\n", ["MKV", "MKL"], "ACDEFGHIKLMNPQRSTVWY-"),
        ("a.sto", "# STOCKHOLM 1.0\na ACGT\nb ACGA\n//\n", ["ACGT", "ACGA"], "ACGT-"),
        ("b.txt", "# STOCKHOLM 1.0\n#=GF ID x\na AC\nb A.\n\na GU\nb GU\n//\n", ["ACGU", "A-GU"], "ACGU-"),
    ],
)
def test_alignments(write, name, text, rows, values):
    data = orderopt.read_table(write(name, text))
    assert (["".join(cell or "?" for cell in row) for row in rows_of(data)], "".join(data.values[0])) == (rows, values)


def test_the_report_starts_with_the_columns():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(60), "age": rng.choice(["young", "old"], 60), "vote": rng.choice([*"abc"], 60)})
    model = orderopt.fit(frame.assign(w=np.where(frame.age == "young", 1.35, 0.45)), weights="w")
    assert str(model).splitlines()[1:4] == ["Categories: age, vote", "Identifier, not fitted: id", "Weights: w"]
    assert model.to_json()["columns"][-1] == {"name": "w", "role": "weights"}
    assert (model.sample_frame(4000).age == "young").mean() > 0.6


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_a_model_is_no_more_readable_than_its_file(write, tmp_path, mode):
    (path := write("t.csv", "a,b\n" + "1,-1\n-1,1\n" * 5)).chmod(mode)
    orderopt.write_model(orderopt.fit(path, model_order=1), tmp_path / "m.npz")
    orderopt.write_model(orderopt.read_model(tmp_path / "m.npz"), tmp_path / "copy.npz")
    (path := write("g.txt", "1 2 0.5\n")).chmod(mode)
    orderopt.write_model(orderopt.derive(path), tmp_path / "derived.npz")
    usual = stat.S_IMODE(write("other", "").stat().st_mode)
    for name in "m.npz", "copy.npz", "derived.npz":
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == (usual if mode == 0o644 else mode)


@pytest.mark.parametrize(("separator", "decimal"), [",.", ";,"])
def test_impute_writes_a_file_that_reads_as_its_input_did(write, tmp_path, separator, decimal):
    frame = pd.DataFrame({"who": ["child", "adult"] * 30, "age": np.tile([5, 40], 30) + np.arange(60) / 32})
    frame.loc[0, "age"], frame["phone"] = np.nan, [f"+44 20 {row} x{row}" for row in range(60)]
    path, model, out = write("t.csv", frame.to_csv(sep=separator, decimal=decimal, index=False)), "m.npz", "o.csv"
    assert main(["fit", "--samples", str(path), "--out", str(tmp_path / model)]) == 0
    assert main(["impute", "--model", str(tmp_path / model), "--samples", str(path), "--out", str(tmp_path / out)]) == 0
    assert (tmp_path / out).read_text().splitlines()[2:] == path.read_text().splitlines()[2:]
    assert 4 < rows_of(orderopt.read_table(tmp_path / out))[0][1] < 9


def test_a_constant_first_spin_is_a_variable_however_late_a_row_repeats(write):
    rows = [f"1,{','.join(f'{number:012b}')}\n" for number in [*range(4000), 3999]]
    samples = orderopt.read_samples(write("t.csv", "".join(rows)))
    assert (samples.n, samples.reads) == (13, 4001)
