import json
import pickle

import dimod
import numpy as np
import pandas as pd
import pytest

import orderopt
from tests.files.resaved import RESAVINGS

ROWS = [[1, -1, 1], [-1, -1, 1], [1, 1, -1], [1, -1, 1]]


def content(samples):
    return samples.to_array().tolist(), samples.counts.tolist(), samples.labels


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
@pytest.mark.parametrize("names", [None, ("b", "é", "c"), (0, 1, 2)])
@pytest.mark.parametrize("counts", [None, [7, 1, 3, 2]])
def test_resaved_tables_read_the_same(write, resave, names, counts):
    rows = [[f"{value:+.1f}" for value in row] for row in ROWS]
    header = [[str(name) for name in names]] if names else []
    if counts:
        rows, header = (
            [[str(count), *row] for count, row in zip(counts, rows, strict=True)],
            [["Count", *row] for row in header],
        )
    samples = orderopt.read_samples(write("s.csv", resave(header + rows)))
    assert content(samples) == (ROWS, counts or [1] * 4, names or (1, 2, 3))


@pytest.mark.parametrize("values", [np.array(ROWS), (np.array(ROWS) + 1) // 2, np.array(ROWS) > 0])
@pytest.mark.parametrize("index", [False, True])
def test_what_pandas_writes(tmp_path, values, index):
    frame = pd.DataFrame(values)
    frame.to_csv(tmp_path / "s.csv", index=index)
    samples = orderopt.read_samples(tmp_path / "s.csv")
    assert content(samples) == (values.tolist(), [1] * 4, (0, 1, 2))
    assert samples.variables.coding == orderopt.as_samples(frame).variables.coding


def test_a_header_that_numpy_comments_out(tmp_path):
    np.savetxt(tmp_path / "s.txt", ROWS, header="b a c")
    assert content(orderopt.read_samples(tmp_path / "s.txt")) == (ROWS, [1] * 4, tuple("bac"))


def test_names_match_in_another_letter_case():
    samples = orderopt.as_samples(ROWS, labels="CAB")
    assert samples.matched("abc").to_array().tolist() == np.roll(ROWS, -1, axis=1).tolist()
    with pytest.raises(orderopt.InputError, match="unknown node 'C'"):
        samples.matched("aAc")


def test_sample_sets_are_matched_by_label(tmp_path, write):
    sample_set = dimod.SampleSet.from_samples(
        (ROWS, list("bac")), "SPIN", energy=[0.5] * 4, num_occurrences=[7, 1, 3, 2]
    )
    sample_set.to_pandas_dataframe().to_csv(tmp_path / "s.csv")
    from_files = map(
        orderopt.read_samples, [tmp_path / "s.csv", write("s.json", json.dumps(sample_set.to_serializable()))]
    )
    for samples in *from_files, orderopt.as_samples(sample_set), orderopt.as_samples(sample_set.to_pandas_dataframe()):
        assert content(samples.matched("bac")) == (ROWS, [7, 1, 3, 2], tuple("bac"))


def test_numpy_files(tmp_path):
    images = np.random.default_rng(0).integers(2, size=(5, 3, 3), dtype=np.uint8)
    np.save(tmp_path / "s.npy", images)
    assert orderopt.read_samples(tmp_path / "s.npy").to_array().tolist() == images.reshape(5, 9).tolist()
    np.savez(tmp_path / "s.npz", spins=ROWS, counts=[7, 1, 3, 2])
    assert content(orderopt.read_samples(tmp_path / "s.npz")) == (ROWS, [7, 1, 3, 2], (1, 2, 3))
    np.save(tmp_path / "s.npy", 2 * images.reshape(5, 9) - 1)
    with pytest.raises(orderopt.InputError, match="wrapped in uint8"):
        orderopt.read_samples(tmp_path / "s.npy")


def test_nothing_is_unpickled(tmp_path, write):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    for path in tmp_path / "objects.npy", write("pickle.npz", pickle.dumps(ROWS)):
        with pytest.raises(orderopt.InputError, match="never loaded"):
            orderopt.read_samples(path)


def test_counts_that_are_all_one(write):
    path = write("s.csv", "1,1,-1\n1,-1,1\n1,1,1\n")
    with pytest.raises(orderopt.InputError, match="--column-roles"):
        orderopt.read_samples(path)
    assert [orderopt.read_samples(path, roles={1: role}).n for role in ("count", "variable")] == [2, 3]
    assert [orderopt.read_samples(path, spins=spins).n for spins in (2, 3)] == [2, 3]
    assert orderopt.read_samples(write("s.csv", "1,1,-1\n1,-1,1\n1,-1,1\n")).n == 3


def test_a_count_above_one_far_down_the_file(write):
    samples = orderopt.read_samples(write("s.csv", "1,1,-1\n" * 500 + "9,-1,1\n"))
    assert (samples.n, samples.reads) == (2, 509)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,-1\n1,nan\n-1,1\n", "line 2: column 2 is missing"),
        ("1,-1,1\n1,,1\n-1,1,1\n", "line 2: column 2 is missing"),
        ("1,-1\n1,2\n-1,1\n", "line 2: column 2 holds 2, which is not a spin"),
        ("1,-1\n-1,1\n2,1\n-1,-1\n", "line 3: column 1 holds 2, which is not a spin"),
        ("1,x,-1\n1,1,1\n-1,1,1\n", "line 1 could be names or data"),
        ("5,1,-1\n-3,1,1\n", "column 1 holds 5.*--column-roles"),
        ("count,a\n5,1\n-3,-1\n", "line 3: the count -3 is negative"),
        ("0.5,1,-1\n0.5,1,1\n", "column 1 holds 0.5"),
        ("2.000;1;-1\n3;1;1\n", "ambiguous"),
        ("1,-1,1\n-1,1,1\n1,-1\n", "line 3 has 2 values"),
        ("1,-1\n1,-1,1\n-1,1,1\n", "line 1 has 2 values"),
        ("a,b\n#DIV/0!,1\n1,-1\n", "line 2: the column 'a' is missing"),
        ("a,b,c\n1,-1,\n-1,1,\n", "the column 'c' is missing"),
        ("-1,1\n1,0\n", "mix"),
        ("0,1,-1\n1,1,1\n2,-1,1\n", "--column-roles"),
        ("a,a\n1,-1\n-1,1\n", "repeats"),
        (", ,3\n,3;", "2 names for 1 columns"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.read_samples(write("s.csv", text))
