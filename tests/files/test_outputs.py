import csv
import hashlib
import logging
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import goatd
import networkx as nx
import numpy as np
import pooch
import pytest
from hypothesis import given

import orderopt
from orderopt.files.outputs import replacing
from orderopt.files.samples import download
from tests.oracles import ordered_graphs


def assert_valid_for_goatd(graph, path):
    index = {label: position for position, label in enumerate(sorted(graph))}
    decomposition = goatd.TreeDecomposition.from_td(path.read_text())
    decomposition.validate(goatd.Graph(len(graph), [(index[u], index[v]) for u, v in graph.edges]))
    assert len(decomposition.edges) == len(decomposition.bags) - 1
    return decomposition.treewidth


@pytest.mark.parametrize("suffix", [".json", ".txt", ".csv", ".npz", ".td"])
def test_orders_come_back_with_any_labels(tmp_path, suffix):
    labels = ["=1+1", "[red]", "$x$", 0, -4, (1, "a"), "a, b", "# c", "'=x", 'say "hi"', "007"]
    graph = nx.cycle_graph(labels)
    orderopt.write_order(orderopt.score_order(graph, labels), path := tmp_path / f"order{suffix}")
    assert orderopt.read_order(path, graph) == labels
    if suffix == ".csv":
        assert next(csv.reader(path.read_text().splitlines())) == ["'=1+1"]


@pytest.mark.parametrize("text", ["3 1 2", "3,1,2\n", "[3, 1, 2]", "order\n3\n1\n\n2\n", "\ufeff# best\r\n3\r\n1\r\n2"])
def test_lists_as_people_type_them(write, text):
    assert orderopt.read_order(write("order.txt", text), nx.path_graph([1, 2, 3])) == [3, 1, 2]


@given(ordered_graphs(10))
def test_goatd_validates_our_decompositions(tmp_path, case):
    score = orderopt.score_order(*case)
    orderopt.write_order(score, tmp_path / "order.td")
    assert assert_valid_for_goatd(case[0], tmp_path / "order.td") == score.d


def test_the_pace_corner_cases(shared, tmp_path):
    for path in (shared / "pace-format" / "valid").glob("*.gr"):
        if path.stem == "empty":
            with pytest.raises(orderopt.InputError, match="no nodes"):
                orderopt.read_graph(path)
            continue
        graph = orderopt.read_graph(path)
        orderopt.write_order(result := orderopt.find_order(graph), tmp_path / "order.td")
        assert assert_valid_for_goatd(graph, tmp_path / "order.td") == result.d
        if (theirs := path.with_suffix(".td")).exists():
            assert orderopt.score_order(graph, orderopt.read_order(theirs, graph)).d <= assert_valid_for_goatd(
                graph, theirs
            )


@pytest.fixture
def model():
    graph = nx.Graph([("b", (0, 1)), (7, "=x")])
    rows = np.random.default_rng(0).integers(2, size=(200, 4))
    return orderopt.fit(
        orderopt.as_samples(rows, labels=list(graph)), graph, orderopt.find_order(graph), conditionals="full"
    )


def test_a_saved_model_is_the_same_model(tmp_path, model):
    orderopt.write_model(model, tmp_path / "model.npz")
    loaded, rows = orderopt.read_model(tmp_path / "model.npz"), model.sample(20_000, seed=3)
    assert loaded.labels == model.labels
    assert (loaded.sample(20_000, seed=3) == rows).all()
    assert (loaded.log_prob(rows) == model.log_prob(rows)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "newer"),
        ({"parents": [9, 9]}, "not valid"),
        ({"coefficients": [0.0]}, "do not match"),
        ({"order": [0, 0, 1, 2]}, "permutation"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, model, change, message):
    orderopt.write_model(model, path := tmp_path / "model.npz")
    np.savez(path, **dict(np.load(path)) | change)
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.read_model(path)


def test_a_failed_write_leaves_the_old_file(write, tmp_path):
    path = write("result.json", "old")
    with pytest.raises(orderopt.InputError, match="No space"), replacing(path) as file:
        file.write("half")
        raise OSError(28, "No space left on device")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_fetching_leaves_the_log_of_pooch_as_it_was(tmp_path, monkeypatch):
    logger, heard_meanwhile = logging.Logger("pooch", logging.DEBUG), []

    def retrieve(*_, **__):
        heard_meanwhile.append(logger.isEnabledFor(logging.INFO))
        return tmp_path

    monkeypatch.setenv(download.CACHE_VARIABLE, str(tmp_path))
    monkeypatch.setattr(pooch, "get_logger", lambda: logger)
    monkeypatch.setattr(pooch, "retrieve", retrieve)
    download.dwave_samples()
    assert heard_meanwhile == [False]
    assert (logger.level, logger.isEnabledFor(logging.INFO)) == (logging.DEBUG, True)


def test_the_dwave_file_is_downloaded_once_and_checked(tmp_path, monkeypatch):
    with zipfile.ZipFile(served := tmp_path / "served.zip", "w") as archive:
        archive.writestr("samples.csv", "5,1,-1\n3,-1,-1\n")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv(download.CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(download, "DWAVE_URL", f"http://127.0.0.1:{server.server_port}/served.zip")
    try:
        with pytest.raises(orderopt.InputError, match="SHA-256"):
            orderopt.read_samples("dwave")
        monkeypatch.setattr(download, "DWAVE_SHA256", hashlib.sha256(served.read_bytes()).hexdigest())
        assert orderopt.read_samples("dwave").reads == 8
    finally:
        server.shutdown()
        server.server_close()
    assert orderopt.read_samples("dwave").reads == 8
    download.dwave_cache_path().unlink()
    with pytest.raises(orderopt.InputError, match=r"save it as .*cache.dwave_samples\.zip"):
        orderopt.read_samples("dwave")
