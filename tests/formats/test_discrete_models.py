"""Models with named values, evidence and the longer report. They must open for ever: never regenerate them."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import orderopt

STORED = Path(__file__).parent / "discrete"
WEATHER = [(["rain"], [0.8, 0.2]), (["rain", "grass"], [[0.7, 0.3, 0.0], [0.0, 0.3, 0.7]])]


def test_a_model_of_tables():
    """That of `WEATHER`, with its values named."""
    model = orderopt.read_model(STORED / "weather_v3.npz")
    assert model.values == {"grass": ("dry", "damp", "wet"), "rain": ("no", "yes")}
    assert np.exp(model.log_prob([["dry", "no"], ["wet", "yes"], ["wet", "no"]])) == pytest.approx([0.56, 0.14, 0])
    assert model.marginals()["grass"] == pytest.approx({"dry": 0.56, "damp": 0.3, "wet": 0.14})
    assert (model.report.lowest_state, model.report.lowest_proved) == ({"grass": "dry", "rain": "no"}, True)
    assert model.sample(1, given={"grass": "wet"}).tolist() == [["wet", "yes"]]


@pytest.mark.parametrize(("name", "share"), [("chain_v2", 0.5), ("chain_given_v3", 1.0)])
def test_a_chain_of_spins(name, share):
    """Spins 0, 1 and 2 with couplings of 1. In format 3, spin 0 is given as −1."""
    model = orderopt.read_model(STORED / f"{name}.npz")
    report = model.report
    assert report.log_z == pytest.approx(np.log((2 * np.cosh(1)) ** 2 / share))
    assert report.entropy == pytest.approx(report.log_z / 3 + report.energy)
    assert (report.lowest_energy, len(set(report.lowest_state.values()))) == (-2, 1)
    assert model.marginals()[0][-1] == pytest.approx(share)
    assert model.log_weights(model.sample(5, seed=0)) == pytest.approx([report.log_z] * 5)


def test_every_model_is_written_in_one_format(tmp_path):
    chain = nx.path_graph(3)
    nx.set_edge_attributes(chain, 1.0, "coupling")
    derived = [
        orderopt.derive(chain),
        orderopt.derive(chain, given={0: -1}),
        orderopt.derive(orderopt.factor_graph(WEATHER)),
    ]
    for model in *derived, orderopt.fit([[1, 1], [-1, 1], [-1, -1]], conditionals="full"):
        orderopt.write_model(model, tmp_path / "model.npz")
        with np.load(tmp_path / "model.npz") as arrays:
            assert arrays["format"] == 4
