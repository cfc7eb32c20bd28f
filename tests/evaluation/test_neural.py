from itertools import product

import numpy as np
import pytest

from evaluation.fitted import Lattice
from orderopt.core.ordering.elimination import eliminate

torch = pytest.importorskip("torch", reason="PyTorch comes with the benchmarks extra")
networks = pytest.importorskip("evaluation.neural.networks")
benchmark = pytest.importorskip("evaluation.neural.__main__")


@pytest.mark.parametrize("kind", [networks.Made, networks.Masked])
def test_each_network_is_a_distribution(kind):
    torch.manual_seed(0)
    network = kind(eliminate(Lattice(3, "glass").model.graph, np.random.default_rng(0).permutation(9)))
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.5)
    states = torch.tensor(list(product([-1.0, 1.0], repeat=9))).T
    assert (states * network(states)).sigmoid().prod(dim=0).sum().item() == pytest.approx(1, abs=1e-4)


def test_short_training_brings_both_networks_near_a_small_glass():
    rows = benchmark.along_order("3x3", seed=0, order="found", seconds=0.05, effort=0.15)["rows"]
    assert {row["network"]: abs(row["kl"]) < 0.05 for row in rows} == {"made": True, "van": True}
