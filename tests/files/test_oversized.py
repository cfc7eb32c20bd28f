"""Every reader refuses a file past a limit on its size. The limits are lowered, so that the files are small."""

import gzip
import lzma
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

import orderopt
from orderopt.commands.batches.plan import read_plan
from orderopt.files import access, arrays
from orderopt.files.graphs.evidence import read_evidence
from orderopt.files.samples import libraries

GRAPH = nx.Graph([(1, 2, {"coupling": 1.0})])
READERS = {
    **dict.fromkeys(["g.txt", "g.gr", "g.uai", "g.bif", "g.cnf", "g.mtx", "g.graphml", "g.json"], orderopt.read_graph),
    **dict.fromkeys(["s.csv", "s.json", "s.npy", "s.fasta"], orderopt.read_samples),
    **dict.fromkeys(["o.txt", "o.elim", "o.td", "o.json"], lambda path: orderopt.read_order(path, GRAPH)),
    "e.evid": lambda path: read_evidence(path, GRAPH),
    "n.json": orderopt.find_path,
    "m.npz": orderopt.read_model,
    "b.toml": read_plan,
}


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    for name, limit in {"EXPANDED_BYTES": 2**20, "LINE_BYTES": 2**21, "LINES": 2**21, "DOCUMENT_BYTES": 2**23}.items():
        monkeypatch.setattr(access, f"MAX_{name}", limit)
    for module in arrays, libraries:
        monkeypatch.setattr(module, "MAX_ARRAY_BYTES", 2**20)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(("suffix", "unit"), [(".gz", b"1 2\n"), (".xz", b"\n"), (".zip", b"1,")])
def test_a_file_that_expands_too_far(tmp_path, name, suffix, unit):
    path, content = tmp_path / f"{name}{suffix}", unit * (2**21 // len(unit))
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)
    else:
        path.write_bytes(gzip.compress(content) if suffix == ".gz" else lzma.compress(content, preset=0))
    with pytest.raises(orderopt.InputError, match="expands past the limit"):
        READERS[name](path)


def test_real_data_may_expand_further(write):
    rows = np.random.default_rng(0).choice([b"1,-1,1,1\n", b"-1,1,1,-1\n"], 150_000)
    assert orderopt.read_samples(write("s.csv.gz", gzip.compress(b"".join(rows), 1))).reads == 150_000


@pytest.mark.parametrize("name", ["g.txt", "g.gr", "g.mtx", "s.csv", "o.txt", "o.td"])
@pytest.mark.parametrize(("unit", "cause"), [(b"x", "longer"), (b"\n", "more lines"), (b"\r", "more lines")])
def test_a_long_line_or_endless_lines(write, name, unit, cause):
    with pytest.raises(orderopt.InputError, match=f"{cause} than the limit"):
        READERS[name](write(name, unit * 2**22))


def test_json_is_limited_by_its_size_and_not_by_its_lines(write):
    assert READERS["o.json"](write("o.json", f"[2,{' ' * 2**22}1]")) == [2, 1]
    with pytest.raises(orderopt.InputError, match="larger than the limit"):
        READERS["o.json"](write("o.json", f"[2,{' ' * 2**23}1]"))


@pytest.mark.parametrize("name", ["g.txt", "s.csv"])
@pytest.mark.parametrize("text", [",".join("1" * 500_000), "1 1\n" * 99 + "1 " * 100_001], ids=["first", "later"])
def test_too_many_columns(write, name, text):
    with pytest.raises(orderopt.InputError, match="more columns than the limit"):
        READERS[name](write(name, text))


def test_an_order_on_one_line_has_no_columns(write):
    order = list(range(100_010))[::-1]
    assert orderopt.read_order(write("o.txt", " ".join(map(str, order))), nx.empty_graph(100_010)) == order


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npz", np.savez_compressed),
        ("a.mat", lambda path, array: scipy.io.savemat(path, {"a": array}, do_compression=True)),
        ("b.mat", lambda path, array: scipy.io.savemat(path, {"s": {"a": array}}, do_compression=True)),
        ("a.parquet", lambda path, array: pd.DataFrame(array).rename(columns=str).to_parquet(path)),
    ],
)
def test_arrays_that_expand_too_far(tmp_path, name, save):
    save(tmp_path / name, np.zeros((200_000, 2)))
    with pytest.raises(orderopt.InputError, match="expands past the limit"):
        orderopt.read_samples(tmp_path / name)


def test_an_unused_array_is_never_loaded(tmp_path):
    """It declares a terabyte, and holds nothing."""
    orderopt.write_model(orderopt.derive(GRAPH), tmp_path / "m.npz")
    orderopt.write_order(orderopt.score_order(GRAPH, [2, 1]), tmp_path / "o.npz")
    for name in "m.npz", "o.npz":
        with zipfile.ZipFile(tmp_path / name, "a") as archive, archive.open("unused.npy", "w") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (2**40,)})
    assert orderopt.read_model(tmp_path / "m.npz").labels == (1, 2)
    assert orderopt.read_order(tmp_path / "o.npz", GRAPH) == [2, 1]
