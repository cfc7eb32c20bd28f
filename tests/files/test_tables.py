"""Real tables: categories, gaps and answers, and columns whose meaning must not change in silence."""

import csv
import io
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt
from orderopt.api.data_input import as_training_data
from orderopt.core.variables import GAP
from orderopt.files.samples.named_values import read_rows, read_rows_to_score
from tests.files.resaved import RESAVINGS

pytestmark = pytest.mark.filterwarnings("error::orderopt.InputWarning")

NAMES = ("pet", "legs", "indoors")
PETS = [["cat", 4, "yes"], ["hen", 2, None], ["cat", None, "no"], ["dog", 4, "yes"], [None, 2, "no"], ["dog", 4, "no"]]


def as_data(rows, **choices):
    return as_training_data(rows, **choices)[0]


def rows_of(data):
    data = data.unpacked()
    return [[None if code == GAP else data.values[at][code] for at, code in enumerate(row)] for row in data.codes.T]


def as_text(rows, gap=""):
    return [[gap if cell is None else str(cell) for cell in row] for row in rows]


def survey(rows=200, kind="spins", **more):
    """Three columns whose rows repeat, or with the kind "wide" thirty whose rows do not."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(rows, 30 if kind == "wide" else 3))).add_prefix("q")
    if kind == "words":
        frame["q0"] = rng.choice(["red", "green", "blue"], rows)
    return frame.assign(**{name: make(rng, rows) for name, make in more.items()})


@pytest.fixture(params=["file", "frame"])
def read(request, tmp_path):
    def read_file(frame, **arguments):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return orderopt.read_table(tmp_path / "table.csv", **arguments)

    return read_file if request.param == "file" else as_data


def whole(low, high):
    return lambda rng, rows: rng.integers(low, high + 1, rows)


def normal(mean, spread, digits=1):
    return lambda rng, rows: rng.normal(mean, spread, rows).round(digits)


def words(*choices):
    return lambda rng, rows: rng.choice(choices, rows)


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
@pytest.mark.parametrize("names", [NAMES, None])
def test_resaved_tables_read_the_same(write, resave, names):
    rows = PETS[2:] + PETS
    data = orderopt.read_table(write("pets.csv", resave(([list(names)] if names else []) + as_text(rows))))
    assert (rows_of(data), data.labels) == (rows, names or (1, 2, 3))
    assert data.values == (("cat", "dog", "hen"), (2, 4), ("no", "yes"))


CELLS = [
    "a",
    "b c",
    "Type 1 or 2",
    "x;y",
    "p|q",
    'say "hi"',
    "two\nlines",
    "#1",
    "item # 3",
    "50%",
    "(0, 1]",
    "None",
    "",
]


@settings(max_examples=60)
@given(
    pool=st.lists(st.tuples(*[st.sampled_from(CELLS)] * 3), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_comes_back(write, pool, separator):
    rows = [["a", "a", "a"], *(list(row) for row in pool if any(row[1:]))] * 3
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([["first one", "second", "third"], *rows])
    data = orderopt.read_table(write("t.csv", text.getvalue()))
    assert (data.labels, as_text(rows_of(data))) == (("first one", "second", "third"), rows)


@pytest.mark.parametrize(
    ("text", "labels", "rows"),
    [
        ("0,1,2\n0,1,1\n1,1,0\n", (0, 1, 2), 2),
        ("128,130\n1,-1\n-1,1\n", (128, 130), 2),
        ("3,0,2\n1,1,0\n0,2,2\n3,0,0\n", (1, 2, 3), 4),
        ("yes,no\nno,no\nyes,yes\n", (1, 2), 3),
    ],
)
def test_a_header_is_told_from_data(write, text, labels, rows):
    data = orderopt.read_table(write("t.csv", text))
    assert (data.labels, data.reads) == (labels, rows)


@pytest.mark.parametrize(
    "text",
    [
        "A,B,C\nA,A,C\nA,B,C\nB,C,A\n",
        "2019,2020,2021\n1,2,3\n2,2,1\n",
        "0,1,2\n0,2,1\n1,1,2\n2,0,0\n",
        "0,1,class\n0,1,u\n1,0,v\n1,1,u\n0,0,v\n",
        "3,0,2\n1,1,0\n0,2,1\n3,0,0\n",
        "pet,hue\n" + "cat,red\nhen,red\n" * 2 + "pet,hue\ncat,grey\n",
    ],
)
def test_a_first_row_that_could_be_either_is_refused(write, text):
    path, (first, *rows) = write("t.csv", text), text.split()
    with pytest.raises(orderopt.InputError, match=r"line 1 could be names or data.*--header"):
        orderopt.read_table(path)
    data = orderopt.read_table(path, header=True)
    assert (",".join(map(str, data.labels)), data.reads) == (first, len(rows))


@pytest.mark.parametrize("separator", ";\t ")
def test_a_decimal_comma_is_no_separator(write, separator):
    text = "x;level;y\n1;2,5;0\n0;1,5;0\n1;0,5;1\n".replace(";", separator)
    assert rows_of(orderopt.read_table(write("t.csv", text))) == [[1, 2.5, 0], [0, 1.5, 0], [1, 0.5, 1]]


def test_masked_cells_are_gaps():
    assert rows_of(as_data(np.ma.masked_equal([[0, 1], [9, 1], [1, 0]], 9))) == [[0, 1], [None, 1], [1, 0]]


@pytest.mark.parametrize("second", ["[-],[pairs],(y/n)", "Which pet?,How many legs?,Indoors?"])
def test_a_second_row_of_names_or_units_is_refused(write, second):
    text = RESAVINGS["clean"]([NAMES, [second], *as_text(PETS)])
    with pytest.raises(orderopt.InputError, match=r"line 2 may be a second row of names or units.*--header yes"):
        orderopt.read_table(write("pets.csv", text))


@pytest.mark.parametrize("at", [0, 2])
def test_a_column_that_is_blank_for_a_long_way_down(write, at):
    rows = [["u" if at else "", "x", "" if at else "u"]] * 100 + [["v", "y", "w"]]
    text = "first one,second,last one\n" + "".join(",".join(row) + "\n" for row in rows)
    assert as_text(rows_of(orderopt.read_table(write("t.csv", text)))) == rows


def test_rows_past_the_first_block_count(write):
    rows = "".join(f"u{row}@x,{row % 2},{1 + row % 2000 / 7},a\n" for row in range(34_000))
    path = write("t.csv", f"mail,x,w,hue\n{rows}z@x,2,1,\n")
    with pytest.warns(orderopt.InputWarning, match="'mail' is ignored"):
        data = orderopt.read_table(path, roles={"w": "count"})
    assert (len(data.counts), rows_of(data.taken([-1]))) == (34_001, [[2, None]])
    assert data.counts[7] / data.counts[0] == pytest.approx(2)


def test_a_table_that_is_sorted_by_class_keeps_it(write):
    data = orderopt.read_table(write("t.csv", "x,y,class\n" + "1,0,a\n0,1,a\n" * 17_000 + "0,1,b\n"))
    assert data.values[2] == ("a", "b")


def test_a_gap_far_down_among_spins(write):
    data = orderopt.read_table(write("t.csv", "1,-1\n-1,1\n" * 17_000 + "1,\n"))
    assert (data.values, rows_of(data.taken([-1]))) == (((-1, 1), (-1, 1)), [[1, None]])


def test_a_frames_values_stay_as_they_were_given():
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["L", "S", None], ["S", "M", "L"], ordered=True),
            "ok": pd.array([True, pd.NA, True], "boolean"),
            "legs": [4, np.nan, 2],
            "code": ["1", "NA", "north"],
        }
    )
    data = as_data(frame)
    assert repr(data.values) == repr((("S", "M", "L"), (False, True), (2, 4), ("1", "NA", "north")))
    assert rows_of(data) == [["L", True, 4, "1"], ["S", None, None, "NA"], [None, True, 2, "north"]]
    assert data.variables.dtypes[:3] == ("ordered", "boolean", "float64")
    levels = as_data(frame, missing="level")
    assert (rows_of(levels), (levels.codes == GAP).any()) == (rows_of(data), False)
    assert [values[-1] for values in levels.values] == [None, None, None, "north"]


@pytest.mark.parametrize("rows", [PETS, np.array(PETS, object), [[3, 0], [9, 1], [3, 2]], np.array([["a", "b"]])])
def test_every_column_of_an_array_is_a_variable(rows):
    data = as_data(rows)
    assert (rows_of(data), data.variables.named) == (np.array(rows, object).tolist(), False)


@pytest.mark.parametrize("values", [(-1, 1), (0, 1), (False, True)])
def test_spins_stay_packed(read, values):
    frame = survey().map(values.__getitem__)
    assert read(frame).to_array().tolist() == frame.to_numpy().tolist()


def test_yes_and_no_in_any_letter_case(write):
    path = write("t.csv", "rain,wind,fog\nyes,Y,NO\nNo,n,NO\nYES ,Y,no\nyes,y,NO\n")
    assert orderopt.read_table(path).values == (("No", "yes"), ("n", "Y"), ("NO", "YES"))
    spins = [[1, 1, -1], [-1, -1, -1], [1, 1, -1], [1, 1, -1]]
    for source in orderopt.read_samples(path), pd.read_csv(path), orderopt.read_table(path):
        assert orderopt.as_samples(source).to_array().tolist() == spins


@pytest.mark.parametrize(
    ("cells", "count"), [(["Red", "red", "RED", "Blue"], 2), (["AA", "Aa", "aa"], 3), (["AABB", "AaBb", "Aabb"], 3)]
)
def test_letter_case_tells_only_codes_apart(read, cells, count):
    assert len(read(survey(hue=words(*cells))).values[-1]) == count


@pytest.mark.parametrize(
    ("cells", "values", "warning"),
    [
        (["1", "3", "NA", "?", ".", "nan"], (1, 3), None),
        (["0", "1", "None"], (0, 1), None),
        (["007", "010", "12"], ("007", "010", "12"), None),
        (["None", "Weak", "-"], ("-", "None", "Weak"), None),
        (["low", "high", "null", "?"], ("high", "low"), r"'\?', 'null' is read as a gap in 'c'.*c=text"),
        (["yes", "no", "N/A"], ("no", "yes"), "'N/A' is read as a gap"),
        (["EU", "APAC", "NA"], ("APAC", "EU", "NA"), None),
    ],
)
def test_which_cells_are_gaps(write, cells, values, warning):
    path = write("t.csv", "k,c\n" + "".join(f"{key},{cell}\n" for key in "uv" for cell in cells))
    with pytest.warns(orderopt.InputWarning, match=warning) if warning else warnings.catch_warnings():
        assert orderopt.read_table(path).values[1] == values
    assert set(orderopt.read_table(path, roles={"c": "text"}).values[1]) == set(cells)


@pytest.mark.parametrize("kind", ["spins", "wide", "words"])
@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("Class", words("EI", "IE", "N")),
        ("group", whole(0, 2)),
        ("type", whole(0, 1)),
        ("weight", whole(0, 1)),
        ("children", whole(0, 6)),
        ("frequency", words("daily", "weekly")),
        ("height", normal(170, 9)),
        ("age", whole(18, 90)),
        ("ID", whole(1, 9)),
        ("dose", words(0.5, 1, 2.5)),
        ("count", lambda rng, rows: pd.Categorical(rng.choice(["few", "many"], rows))),
    ],
)
def test_variables_are_kept_without_a_word(read, kind, is_first, name, make):
    frame = survey(kind=kind, **{name: make})
    frame = frame.iloc[:, ::-1] if is_first else frame
    data = read(frame)
    assert (data.labels, data.reads, rows_of(data)) == (tuple(frame), 200, frame.to_numpy().tolist())


def test_children_beside_rows_that_never_repeat(read):
    frame = pd.DataFrame([[n, *map(int, f"{at:03b}")] for at, n in enumerate([0, 2, 6, 1, 3, 0, 4, 5])])
    frame.columns = ["children", "car", "pet", "garden"]
    assert rows_of(read(frame)) == frame.to_numpy().tolist()
    assert read(frame.replace({"children": {0: np.nan}})).labels == tuple(frame)
    with pytest.raises(orderopt.InputError, match=r"'children' holds 2.*only `fit`"):
        orderopt.learn_ising(frame)


@pytest.mark.parametrize("kind", ["spins", "words"])
@pytest.mark.parametrize(
    ("name", "make", "role"),
    [
        ("num_occurrences", whole(1, 5), "the counts"),
        ("sample_weight", normal(3, 0.5), "the rows' weights"),
    ],
)
def test_counts_are_taken_aloud(read, kind, name, make, role):
    frame = survey(kind=kind, **{name: make})
    with pytest.warns(orderopt.InputWarning, match=f"'{name}' is read as {role}.*--column-roles {name}=.*roles="):
        data = read(frame)
    assert data.counts / data.counts.sum() == pytest.approx((frame[name] / frame[name].sum()).tolist())
    assert read(frame, roles={name: "count"}).labels == read(frame, roles={name: "ignore"}).labels == data.labels


@pytest.mark.parametrize("name", ["count", "Counts"])
def test_a_table_of_frequencies(read, name):
    frame = survey(kind="words").value_counts().reset_index(name=name)
    with pytest.warns(orderopt.InputWarning, match=f"'{name}' is read as"):
        assert read(frame).reads == 200


@pytest.mark.parametrize("name", ["n", "size", "Freq", "frequency", "weight"])
def test_frequencies_under_another_name_need_their_role(read, name):
    frame = survey(kind="words").value_counts().reset_index(name=name)
    with pytest.raises(orderopt.InputError, match=f"'{name}' may hold counts.*{name}=variable.*--weights {name}"):
        read(frame)
    assert read(frame, roles={name: "count"}).reads == read(frame, weights=name).reads == 200


@pytest.mark.parametrize("name", ["size", "frequency", "step", "chain", "patient_id", "weight"])
def test_a_name_alone_gives_no_role_where_rows_repeat(read, name):
    frame = survey(kind="words", q1=words("u", "v"), **{name: whole(1, 3)})
    assert rows_of(read(frame)) == frame.to_numpy().tolist()


def test_codes_are_a_variable_where_they_recur(read):
    assert len(read(survey(1000, zip=whole(10_001, 10_040))).values[-1]) == 40


def test_a_named_index_is_a_variable(tmp_path):
    frame = survey(sex=words("f", "m")).set_index("sex")
    frame.to_parquet(tmp_path / "t.parquet")
    for data in as_data(frame), orderopt.read_table(tmp_path / "t.parquet"):
        assert data.labels == ("sex", "q0", "q1", "q2")


def test_weights_of_records_are_worth_what_those_of_spins_are():
    frame = survey(w=lambda rng, rows: rng.exponential(size=rows))
    spins, records = (as_data(f, roles={"w": "count"}) for f in (frame, frame.replace({"q0": {0: 5}})))
    assert records.reads == pytest.approx(spins.reads, abs=0.5)


@pytest.mark.parametrize(
    ("kind", "name", "make"),
    [
        ("wide", "weight", normal(70, 12)),
        ("wide", "Weight", normal(70, 12, 0)),
        ("wide", "weight", whole(1, 3)),
        ("wide", "weight", lambda rng, rows: rng.dirichlet(np.ones(rows))),
        ("spins", "weights", normal(3, 0.5)),
        ("words", "survey_weight", normal(3, 0.5)),
    ],
)
def test_two_plausible_readings_are_refused(read, kind, name, make):
    frame = survey(kind=kind, **{name: make})
    with pytest.raises(orderopt.InputError, match=f"'{name}' may hold.*--column-roles {name}=.*roles="):
        read(frame)
    assert read(frame, roles={name: "variable"}).labels[-1] == name


@pytest.mark.parametrize("kind", ["spins", "words"])
def test_a_count_beside_rows_that_repeat_is_refused(read, kind):
    with pytest.raises(orderopt.InputError, match="'count' may hold counts, or since rows repeat, a variable"):
        read(survey(kind=kind, count=whole(0, 3)))


def test_body_weights_are_refused_as_counts_of_spins_too():
    with pytest.raises(orderopt.InputError, match="'weight' may hold counts or weights"):
        orderopt.learn_ising(survey(6, "wide", weight=normal(70, 12, 0)))


@pytest.mark.parametrize("kind", ["spins", "words"])
@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("email", lambda _, rows: [f"user{row}@example.org" for row in range(rows)], "identifier"),
        ("respondent", lambda rng, rows: rng.permutation(rows), "identifier"),
        ("spare", lambda _, rows: [None] * rows, "empty"),
        ("ID", lambda rng, rows: rng.choice(10**6, rows, replace=False), "identifier"),
    ],
)
def test_columns_are_left_out_aloud(read, kind, name, make, reason):
    with pytest.warns(orderopt.InputWarning, match=f"'{name}' is ignored.*{reason}.*roles=") as caught:
        assert read(survey(kind=kind, **{name: make})).labels == ("q0", "q1", "q2")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (survey(3000, town=words(*(f"t{at}" for at in range(300)))), "'town' has 300 values.*limit is 256"),
        (pd.DataFrame({"a": [0.5, np.inf]}), "'a' holds an infinite number"),
        (pd.DataFrame({"a": range(50)}), "no column holds a variable.*identifier"),
        (pd.DataFrame({"a": [[1], [2]]}), "several values"),
        (pd.DataFrame([["x", "y"]] * 2, columns=["a", "a"]), "repeats"),
        (pd.DataFrame({"a": []}), "no samples"),
        ([["a", "b"], ["a"]], "not a table"),
    ],
)
def test_what_is_no_table_of_variables_is_refused(rows, message):
    with pytest.raises(orderopt.InputError, match=message):
        as_data(rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nx,u\ny,v\nx,v\ny\n", "line 5 has 1 values"),
        ('a,b\nx,u\ny,"v\nx,v\n', "line 3 opens a quote"),
        ("40;1;-1\n1.312;1;1\n7;-1;1\n", "column 1 holds '1.312', which is ambiguous"),
        ("40,1,-1\n,1,1\n7,-1,1\n", "column 1 stands where counts do"),
        ("a,b\n", "a header and no data"),
        ("a;b;count\n1;-1;many\n-1;1;7\n1;1;3\n", "'many', which is no count"),
        ("a,b,count\nx,u,3\ny,v,\n", "line 3: the count is missing"),
        ("a,b,count\nx,u,3\ny,v,4\nTotal,,7\n", "line 4 is a row of totals"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.read_table(write("t.csv", text))


@pytest.mark.parametrize("missing", [None, "level"])
def test_validation_rows_get_the_same_values(missing):
    held = pd.DataFrame({"indoors": ["YES", None], "legs": [1, 0], "pet": ["eel", "cat"]})
    train, valid = as_training_data(pd.DataFrame(PETS, columns=NAMES), held, missing=missing)
    assert (train.values, train.labels) == (valid.values, NAMES)
    assert (rows_of(train), rows_of(valid)) == (PETS, [["eel", 1, "yes"], ["cat", 0, None]])


def test_gaps_in_the_validation_rows_alone():
    train, valid = as_training_data([[1, -1], [-1, -1]], [[None, 1]])
    assert (rows_of(train), rows_of(valid), train.values) == ([[1, -1], [-1, -1]], [[None, 1]], ((-1, 1),) * 2)


def test_validation_rows_have_the_roles_of_the_training_rows():
    frame = survey(kind="words", row=lambda _, rows: range(rows), rooms=normal(25, 9, 3))
    with pytest.warns(orderopt.InputWarning, match="'row' is ignored"):
        train, valid = as_training_data(frame, frame[:2])
    assert train.labels == valid.labels == ("q0", "q1", "q2", "rooms")


@pytest.mark.parametrize(
    ("text", "bits", "counts"),
    [
        ("010 1\n110 0\n010 1\n", "0101 1100 0101", [1, 1, 1]),
        ("1 00 11\n0 10 01\n", "10011 01001", [1, 1]),
        ("10 1\n11 0\n10 1\n", "101 110 101", [1, 1, 1]),
        ("01 1\n01 1\n10 1\n", "011 011 101", [1, 1, 1]),
        ("010 1 37\n110 0 5\n", "0101 1100", [37, 5]),
        ("memory,count\n010 1,37\n110 0,5\n001 1,2\n", "0101 1100 0011", [37, 5, 2]),
    ],
)
@pytest.mark.parametrize("reader", [orderopt.read_samples, orderopt.read_table])
def test_registers_are_joined(write, reader, text, bits, counts):
    with pytest.warns(orderopt.InputWarning) as caught:
        samples = reader(write("memory.txt", text))
    assert "registers" in str(caught[0].message)
    assert (["".join(map(str, row)) for row in samples.to_array()], samples.counts.tolist()) == (bits.split(), counts)


@pytest.mark.parametrize("shape", [(2, 10, 3), (16, 8, 20), (4, 50, 3, 3)])
def test_chains_are_not_taken_for_lattices(tmp_path, shape):
    chains = np.random.default_rng(0).choice([-1, 1], shape)
    np.save(path := tmp_path / "chains.npy", chains)
    for reader, source in (orderopt.read_table, path), (orderopt.as_samples, chains), (orderopt.fit, chains):
        with pytest.raises(orderopt.InputError, match=rf"{shape[0]}, {shape[1]}.*\(chains, draws, spins\)"):
            reader(source)
    assert orderopt.read_samples(path, spins=chains[0].size).reads == shape[0]
    with pytest.warns(orderopt.InputWarning, match=r"read as \(chains"):
        assert np.array_equal(orderopt.read_samples(path, spins=shape[-1]).to_array(), chains.reshape(-1, shape[-1]))


def test_many_oblong_lattices_are_read_aloud():
    with pytest.warns(orderopt.InputWarning, match="lattices of 12 spins"):
        assert orderopt.as_samples(np.ones((100, 3, 4))).n == 12


@pytest.mark.parametrize("name", ["events.dets", "events.txt"])
def test_detection_events_are_refused_by_name(write, name):
    with pytest.raises(orderopt.InputError, match=r"stim's dets.*number of detectors"):
        orderopt.read_table(write(name, "shot D0 D1\nshot\nshot D1 D2 L0\n"))


@pytest.mark.parametrize("rows", [[[0, 2], [3, 1], [0, 1], [0, 2]], [["a", "b"], ["a", "c"]], [[1.0, np.nan], [0, 1]]])
def test_arrays_in_files(tmp_path, rows):
    np.save(tmp_path / "t.npy", rows)
    assert rows_of(orderopt.read_table(tmp_path / "t.npy")) == rows_of(as_data(rows))


def test_parquet_keeps_declared_categories(tmp_path):
    frame = pd.DataFrame(PETS, columns=NAMES).astype({"pet": pd.CategoricalDtype(["hen", "eel", "dog", "cat"])})
    frame.to_parquet(tmp_path / "pets.parquet")
    data = orderopt.read_table(tmp_path / "pets.parquet")
    assert (rows_of(data), data.values[0]) == (PETS, ("hen", "eel", "dog", "cat"))
    assert list(read_rows(tmp_path / "pets.parquet", data.variables, None)[0]) == list(NAMES)


@pytest.mark.parametrize(
    ("name", "text", "rows", "values", "warning"),
    [
        ("a.fasta", ">one, two\nMK\nV-\n>b\nmrl.\n", ["MKV-", "MRL-"], 21, None),
        ("a.txt", ">a\nACGT\n>b\nAC-N\n", ["ACGT", "AC-?"], 5, "'N' are read as gaps"),
        ("a.a3m", ">ss_pred\nCCH\n>a\nMKV\n>b\nMaaR-\n", ["MKV", "MR-"], 21, "insertions"),
    ],
)
def test_alignments(write, name, text, rows, values, warning):
    with pytest.warns(orderopt.InputWarning, match=warning) if warning else warnings.catch_warnings():
        data = orderopt.read_table(write(name, text))
    assert (["".join(row) for row in as_text(rows_of(data), "?")], set(data.variables.cardinalities)) == (
        rows,
        {values},
    )


def test_sequences_that_are_not_aligned_are_refused(write):
    with pytest.raises(orderopt.InputError, match=r"'b' has 2 positions.*align"):
        orderopt.read_table(write("a.fasta", ">a\nMKV\n>b\nMK\n"))


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.parquet", "pyarrow.parquet", "parquet"), ("a.fa", "Bio.SeqIO.FastaIO", "alignments")],
)
def test_a_missing_library_is_named(write, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(orderopt.InputError, match=rf"orderopt\[{extra}\]"):
        orderopt.read_table(write(name, "x"))


def test_spins_for_a_model_keep_a_row_of_gaps(write):
    variables = orderopt.as_samples([[1, -1]], labels=["count", "id"]).variables
    data = read_rows_to_score(write("t.csv", "count,id\n1,-1\n,\n1,\n"), variables)
    assert rows_of(data) == [[1, -1], [None, None], [1, None]]


def test_cells_for_a_model_keep_every_row(write):
    variables = as_data(pd.DataFrame(PETS, columns=NAMES)).variables
    frame, _ = read_rows(write("t.csv", "tag,id,pet\n#1,7,'=cat\n,,\n\n#2,8,NA\n#1, 9 ,dog\n"), variables, None)
    assert (list(frame), frame.to_numpy().tolist()) == (
        ["tag", "id", "pet"],
        [["#1", "7", "'=cat"], ["", "", ""], ["#2", "8", "NA"], ["#1", " 9 ", "dog"]],
    )
