"""Input past a limit is refused before a graph is built. The limits are lowered, so that the files are small."""

import networkx as nx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

import orderopt
from orderopt.core import graph as indexed
from orderopt.files.graphs import lists
from orderopt.files.objects import factors, matrices

FULL = np.ones((60, 60))
WRITERS = {
    "nodes.csv": lambda path: path.write_text("u,v\n" + "".join(f"{k},{k + 1}\n" for k in range(100))),
    "edges.txt": lambda path: path.write_text("1 2\n" * 1200),
    "one-edge-over.txt": lambda path: np.savetxt(path, np.argwhere(np.triu(FULL, 1))[:1001] + 1, "%d"),
    "one-edge-over.csv": lambda path: np.savetxt(
        path, np.argwhere(np.triu(FULL, 1))[:1001], "%d", ",", header="source,target", comments=""
    ),
    "one-name-over.txt": lambda path: path.write_text("".join(f"n{k} n{(k + 1) % 101}\n" for k in range(101))),
    "gset.txt": lambda path: path.write_text("101 1\n1 2 1\n"),
    "metis.graph": lambda path: path.write_text("101 2\n2\n1 3\n2\n"),
    "clause.cnf": lambda path: path.write_text(f"p cnf 60 1\n{' '.join(map(str, range(1, 61)))} 0\n"),
    "factor.uai": lambda path: path.write_text(f"MARKOV 60 {'2 ' * 60} 1 60 {' '.join(map(str, range(60)))}"),
    "nodes.graphml": lambda path: nx.write_graphml(nx.empty_graph(101), path),
    "dense.csv": lambda path: np.savetxt(path, FULL, "%d"),
    "dense.npy": lambda path: np.save(path, FULL),
    "dense.mat": lambda path: scipy.io.savemat(path, {"J": FULL}),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csr_array(FULL)),
    "sparse.mtx": lambda path: scipy.io.mmwrite(path, sparse.coo_array(FULL)),
}


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    for module in indexed, matrices, lists, factors:
        monkeypatch.setattr(module, "MAX_NODES", 100, raising=False)
        monkeypatch.setattr(module, "MAX_EDGES", 1000)


@pytest.mark.parametrize("above", ["", "source target\n", "A title of many words\n"])
def test_a_list_at_the_limit_is_read(write, above):
    text = "".join(f"{u} {v}\n" for u, v in np.argwhere(np.triu(FULL, 1))[:1000] + 1)
    assert orderopt.read_graph(write("edges.txt", above + text)).number_of_edges() == 1000


@pytest.mark.parametrize("name", WRITERS)
def test_it_is_refused_before_a_graph_is_built(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(nx.Graph, "__init__", lambda *_, **__: pytest.fail("a graph was built"))
    with pytest.raises(orderopt.InputError, match="the limit"):
        orderopt.read_graph(tmp_path / name)
