"""Cold glasses on which the annealing freezes, against exact elimination."""

import networkx as nx
import numpy as np
import pytest

from orderopt.core.ordering.elimination import eliminate
from orderopt.deriving import derivation, measuring, moves
from orderopt.deriving.annealing import anneal
from orderopt.deriving.lowest import lowest_state, search
from orderopt.deriving.metropolis import Landscape, Metropolis
from orderopt.exact.spins import exact_conditionals
from orderopt.files.objects.models import ising_of
from orderopt.support.budget import Budget, carry_on

COLD = 20


@pytest.fixture(autouse=True)
def _short_searches(little_work, monkeypatch):
    monkeypatch.setattr(search, "_LEAST_STEPS", 100_000)
    # Flips of whole rings would thaw these glasses, which stand for larger ones.
    monkeypatch.setattr(moves, "find_clusters", lambda *_: None)


def stiff_glass(seed):
    """Rigid rings of four spins, which no single flip can turn, with weak couplings between them."""
    rng, graph = np.random.default_rng(seed), nx.grid_2d_graph(20, 10)
    for (u, v), about in graph.edges.items():
        in_ring = (u[0] // 2, u[1] // 2) == (v[0] // 2, v[1] // 2)
        about["coupling"] = 5 if in_ring else rng.normal(0, 0.3)
    ising = ising_of(graph)
    return ising, eliminate(ising.graph, np.arange(ising.n))


@pytest.mark.parametrize(("beta", "is_frozen"), [(0.1, False), (COLD, True)])
def test_groups_that_end_in_different_valleys_have_frozen(beta, is_frozen):
    ising = stiff_glass(0)[0]
    annealed = anneal(Landscape(ising, beta, Metropolis(ising), carry_on), np.random.default_rng(0), Budget())
    assert annealed.is_frozen is is_frozen


@pytest.mark.parametrize("seed", range(3))
def test_the_model_has_the_states_that_annealing_missed_and_is_trusted_only_with_a_proof(seed):
    (ising, tree), rng = stiff_glass(seed), np.random.default_rng(seed)
    log_z = exact_conditionals(ising.scaled(COLD), tree, carry_on)[1]
    derived = derivation.derive_model(ising, COLD, {"given": tree}, 16, rng, Budget())
    assert derived.problem.annealed.log_z.max() < log_z - 20 and derived.candidates[0].bound > log_z - 2

    lowest = lowest_state(ising, [], tree, rng, Budget())
    proved = measuring.measure(derived, rng, Budget(), lowest=lowest)[0].report
    assert proved.converged and proved.log_z == pytest.approx(log_z, abs=0.1)
    unproved = measuring.measure(derived, rng, Budget(), lowest=lowest._replace(proved=False))[0].report
    assert not unproved.converged and unproved.log_z_error >= 1
