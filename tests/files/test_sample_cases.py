"""Kinds of sample file that are easy to misread: a file of each in `cases/`, and more of its kind written here."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

import orderopt

CASES = Path(__file__).parent / "cases"
ABC, XY = tuple("abc"), tuple("xy")


def saved(write, *arrays):
    write(file := io.BytesIO(), *arrays)
    return file.getvalue()


# A name, the content or None for the file in `cases/`, the labels, the rows as bits with their counts, and a note.
READ = [
    ("samples-id.csv", None, ABC, "101 001 110", "'id' is ignored"),
    ("id.tsv", "x\ty\tID\tcount\n0\t1\t17\t2\n1\t1\t5\t3\n", XY, "01:2 11:3", "'ID' is ignored"),
    ("sample-id.tsv", "x\ty\tSampleID\n0\t1\t17\n1\t1\t5\n", XY, "01 11", "'SampleID' is ignored"),
    ("samples-sweep.csv", None, ABC, "101 001 110 101", "'sweep' is ignored"),
    ("step.txt", "chain step x y\n0 500 1 -1\n1 500 -1 -1\n", XY, "10 00", "'chain', 'step' are ignored"),
    ("samples-frequency.csv", None, ("pain", "frequency", "fever"), "101 011 110 101", None),
    ("reads.csv", "reads;type\n1;-1\n-1;1\n", ("reads", "type"), "10 01", None),
    ("ones.csv", "x,y,count\n0,1,1\n1,1,1\n", XY, "01 11", "'count' is read as the counts"),
    ("zeros.csv", "x,y,count\n-1,1,0\n1,1,1\n", XY, "01:0 11", "'count' is read as the counts"),
    ("samples-energy.csv", None, ("sleep", "energy", "mood"), "101 011 110 101", None),
    ("energy.txt", "Energy x\nTRUE FALSE\nFALSE FALSE\n", ("Energy", "x"), "10 00", None),
    ("dimod.csv", "x,y,energy,num_occurrences\n1,1,1.0,1\n0,1,0.0,1\n", XY, "11 01", "'energy' is ignored"),
    ("samples-r.txt", None, ABC, "101 001 110", "column 1 is ignored"),
    ("r.txt", "x y\nfirst 0 1\nsecond 1 1\n", XY, "01 11", "column 1 is ignored"),
    ("samples-vector.csv", None, ABC, "011:5 101:3 110:2", "'is_feasible' are ignored"),
    ("vector.csv", ",x,y,accepted,energy,num_occurrences,valid\n0,0,1,True,2.5,4,7\n", XY, "01:4", "'valid' are"),
    ("samples-count-last.csv", None, (1, 2, 3), "101:40 001:25 110:7", "column 4 is read as the counts"),
    ("first.csv", "0,1,8\n1,1,1\n0,0,1\n", (1, 2), "01:8 11 00", "column 3 is read as the counts"),
    ("last.txt", "0 1 8\n1 1 30\n0 0 1\n", (1, 2), "01:8 11:30 00", "column 3 is read as the counts"),
    ("last.npy", saved(np.save, [[1, -1, 6], [1, 1, 1]]), (1, 2), "10:6 11", "column 3 is read as the counts"),
    ("samples-bits.txt", None, (1, 2, 3, 4), "0101 1100 0011", "from the left"),
    ("bits.csv", "bitstring,count,probability\n011,10,0.5\n110,10,0.5\n", (1, 2, 3), "011:10 110:10", "'probability'"),
    ("bits.txt", "11 001\n10 101\n", (1, 2, 3), "001:11 101:10", "from the left"),
    ("samples-zeros.txt", None, (1, 2, 3), "000 001 000 000", "from the left"),
    ("zeros.txt", "shot\n01\n00\n01\n", (1, 2), "01 00 01", "from the left"),
    ("samples-qiskit.json", None, (0, 1, 2), "000:40 110:25 011:7", "qubit 0 is the last"),
    ("registers.txt", '{"counts": {"1 00": 2, "0 01": 5}}', (0, 1, 2), "001:2 100:5", "qubit 0 is the last"),
    ("samples-row-names.csv", None, ABC, "101 001 110", "'run' is ignored"),
    ("patients.csv", "patient;x;y\nAnn Lee;0;1\nBo;1;1\n", XY, "01 11", "'patient' is ignored"),
    ("samples-count-named-last.csv", None, ("a", "b"), "01:8 11 00", "is read as the counts"),
    ("samples-weights.csv", None, ("a", "b"), "11:0.4 00:0.4 10:0.1 01:0.1", "rows' weights"),
    ("twice.csv", "x,y\n0,1\nx,y\n1,1\n", XY, "01 11", None),
    ("printed.txt", "[[ 1 -1]\n [-1 -1]]\n", (1, 2), "10 00", None),
    ("s.mat", saved(scipy.io.savemat, {"S": [[1, -1], [1, 1]], "counts": [2, 3]}), (1, 2), "10:2 11:3", None),
]

REFUSED = [
    ("mc-step.txt", "mc_step x y\n500 1 -1\n500 -1 -1\n", "'mc_step' holds 500.*--column-roles"),
    ("sorted.csv", "a,energy,num_occurrences,z\n0,2.5,4,1\n", "'z' may be a spin.*--column-roles"),
    ("n.csv", "n,x,y\n12,0,1\n3,1,1\n", "'n' may hold counts.*--column-roles"),
    ("tally.csv", "tally,x,y\n12,0,1\n3,1,1\n", "'tally' holds 12.*--column-roles"),
    ("named-last.txt", "x y Freq\n1 0 2\n0 0 1\n", "'Freq' may hold counts.*--column-roles"),
    ("probability.csv", "Probability;x;y\n0,125;1;-1\n0,875;1;1\n", "'Probability' may hold.*--column-roles"),
    ("samples-levels.csv", None, "'a' holds 2.*--column-roles"),
    ("levels.txt", "q1 q2 q3\n3 0 0\n1 0 1\n2 1 1\n1 1 0\n", "'q1' holds 3.*--column-roles"),
    ("age.csv", "x,age,y\n1,34,0\n0,51,0\n", "'age' holds 34.*--column-roles age="),
    ("subject.csv", "subject,x\n101,0\n102,1\n103,1\n", "'subject' holds 101"),
    ("sweeps.txt", "0 1 -1\n10 1 1\n20 -1 1\n", "column 1 .*as ids and steps do"),
    ("kelvin.csv", "kelvin,x,y\n300,0,1\n300,1,1\n", "'kelvin' holds 300"),
    (
        "ages.csv",
        "age,a,b,c,d,e,f\n" + "".join(f"{20 + k % 7},{','.join(f'{k:06b}')}\n" for k in range(25)),
        "holds 20",
    ),
    ("second.csv", "id,age,x\n7,34,0\n3,51,1\n", "'age' holds 34"),
    ("answers.csv", "x,smoker\n1,often\n0,never\n", "'smoker' holds 'often'.*only `fit`"),
    ("bond.csv", "x,y,energy\n1,1,-1\n1,-1,1\n", "'energy' holds only ±1"),
    ("samples-missing.csv", None, "line 10: .*'b' is missing"),
    ("missing.tsv", "x\ty\n1\t1\nNA\t-1\n", "line 3: .*'x' is missing"),
    ("missing.txt", "x y\n1 1\n-1\n1 1\n", "line 3 .*missing"),
    ("unnamed.csv", "x,y\n5,1,-1\n3,1,1\n", "2 names for 3 columns; name every column"),
    ("first.csv", "0,1,2\n1,1,3\n0,0,1\n", "--header yes or no"),
    ("lost-zeros.txt", "101\n1100\n11\n", "line 2: '1100' is not 3 bits"),
    ("hex.json", '{"0x0": 5, "0x3": 2}', "Qiskit"),
    ("first-missing.csv", "x,y,z\n,0,1\n0,0,1\n1,1,0\n", "line 2: .*'x' is missing"),
    ("total.csv", "id,x,count\n7,1,5\n3,0,2\nTotal,1,7\n", "line 4 is a row of totals"),
    ("grouped.csv", "x;count\n" + "1;5\n" * 99 + "0;1.200\n", "'count' holds '1.200', which is ambiguous"),
    ("grouped-bits.csv", 'bits,count\n01,"1,200"\n10,7\n', "ambiguous"),
    ("s.parquet", b"PAR1", "Parquet"),
]


@pytest.mark.parametrize(("name", "content", "labels", "expected", "note"), READ, ids=[case[0] for case in READ])
def test_it_is_read(write, name, content, labels, expected, note):
    samples = orderopt.read_samples(CASES / name if content is None else write(name, content))
    rows = ["".join("01"[value] for value in row) for row in (samples.to_array() == 1).tolist()]
    items = [item.partition(":") for item in expected.split()]
    assert list(zip(rows, samples.counts, strict=True)) == [(row, float(count or 1)) for row, _, count in items]
    assert samples.labels == labels
    assert note in "; ".join(samples.notes) if note else not samples.notes


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[case[0] for case in REFUSED])
def test_it_is_refused_by_cause(write, name, content, cause):
    with pytest.raises(orderopt.InputError, match=f"{name}: .*{cause}"):
        orderopt.read_samples(CASES / name if content is None else write(name, content))


def test_no_case_file_is_left_out():
    tested = {name for name, content, *_ in READ + REFUSED if content is None}
    assert tested == {path.name for path in CASES.glob("samples-*")}


@pytest.mark.parametrize(
    "name", ["id", "sweep", "frequency", "energy", "vector", "row-names", "count-named-last", "weights"]
)
def test_a_frame_is_read_as_its_file_is(name):
    path = CASES / f"samples-{name}.csv"
    from_file, from_frame = orderopt.read_samples(path), orderopt.as_samples(pd.read_csv(path))
    assert (from_frame.labels, from_frame.notes) == (from_file.labels, from_file.notes)
    assert np.array_equal(from_frame.to_array(), from_file.to_array())
    assert np.array_equal(from_frame.counts, from_file.counts)


@pytest.mark.parametrize(("name", "cause"), [("levels", "'a' holds 2"), ("missing", "row 9: .*'b' is missing")])
@pytest.mark.parametrize("types", [{}, {"dtype_backend": "numpy_nullable"}])
def test_a_frame_is_refused_as_its_file_is(name, cause, types):
    with pytest.raises(orderopt.InputError, match=cause):
        orderopt.as_samples(pd.read_csv(CASES / f"samples-{name}.csv", **types))


def test_weights_give_the_coupling_that_counts_would():
    learned = orderopt.learn_ising(orderopt.read_samples(CASES / "samples-weights.csv"), penalty=0)
    assert learned.couplings[0, 1] == pytest.approx(np.log(2), abs=1e-4)


def test_roles_settle_what_was_refused(write):
    path = write("age.csv", "x,age,y\n1,34,0\n0,51,0\n")
    assert [orderopt.read_samples(path, roles=roles).reads for roles in ({"Age": "count"}, {2: "ignore"})] == [85, 2]
    path = write("bond.csv", "x,y,energy\n1,1,-1\n1,-1,1\n")
    assert [orderopt.read_samples(path, roles={"energy": role}).n for role in ("variable", "ignore")] == [3, 2]
    assert [orderopt.read_samples(path, spins=spins).n for spins in (3, 2)] == [3, 2]
    path = write("tally.csv", "tally,x,y\n5,1,-1\n3,1,1\n")
    assert [orderopt.read_samples(path, roles={1: role}).reads for role in ("count", "ignore")] == [8, 2]


def test_a_count_above_one_past_the_first_block(write):
    samples = orderopt.read_samples(write("s.csv", "1,1,-1\n" * 40_000 + "9,-1,1\n"))
    assert (samples.n, samples.reads) == (2, 40_009)
