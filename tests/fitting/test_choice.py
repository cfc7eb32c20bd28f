"""The default objective, judged by exact KL divergences."""

import networkx as nx
import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice

QUICK = {"steps": 6_000_000, "model_order": 2, "count": 100, "train_count": 50_000}


def test_a_clearly_better_sampler_replaces_the_least_width_and_claims_no_proof_of_its_own():
    result = orderopt.find_order("grid:5", couplings="glass", evaluate=True, **QUICK | {"steps": 20_000_000})
    kl, least = {name: entry.kl for name, entry in result.comparison.orders.items()}, result.baselines["dk"]
    assert (least.d, least.K) == result.lower_bound == (5, 3)
    assert (result.d, result.K > 3, result.optimal[:2], result.objective) == (5, True, (True, False), "fit")
    assert kl["found"] == min(kl.values())
    assert kl["found"] / kl["dk"] == pytest.approx(result.divergence_ratio, abs=0.1)
    report = " ".join(str(result).split())
    assert "The least (d, K) is (5, 3), that of dk: d and K are both proved" in report
    assert ("takes its place" in report, "optimal" in report) == (True, False)
    assert any("KL" in axes.get_xlabel() for axes in result.plot().axes)


def test_samples_alone_show_the_better_sampler():
    lattice = Lattice(5, "glass")
    result = orderopt.find_order(lattice.graph, samples=(samples := lattice.draw(100_000)), **QUICK)
    found, least = (
        lattice.kl(orderopt.fit(samples, lattice.graph, order, model_order=2, conditionals="full"))
        for order in (result, result.baselines["dk"])
    )
    assert found < 0.7 * least


@pytest.mark.parametrize("options", [{"model_order": 6}, {"tie_break": False}, {"conditionals": "derived"}])
def test_with_nothing_to_gain_the_least_width_stays(options):
    result = orderopt.find_order("grid:4", couplings="glass", **QUICK | options)
    assert (result.d, result.K, result.objective, "dk" in result.baselines) == (4, 4, "dk", False)


def test_evidence_gets_the_table_size():
    assert orderopt.find_order("grid:3", given={5: 1}).optimal.table_size


@pytest.mark.parametrize("kind", ["bare", "weights", "couplings", "samples", "learned"])
def test_an_evaluation_does_not_change_the_order(kind):
    graph, options = nx.grid_2d_graph(4, 4), QUICK | {"steps": 1_000_000, "train_count": 2000}
    if kind == "weights":
        weights = np.random.default_rng(0).normal(size=len(graph.edges))
        nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    elif kind == "couplings":
        options |= {"couplings": "glass"}
    elif kind != "bare":
        graph, options = "grid:4" if kind == "samples" else None, options | {"samples": Lattice(4, "glass").draw(2000)}
    plain, evaluated = (orderopt.find_order(graph, evaluate=flag, **options) for flag in (False, True))
    assert plain.order == evaluated.order
    assert evaluated.comparison.orders["found"].nll_test > 0


def test_the_charges_that_guard_a_search_on_samples_do_not_hide_a_better_order():
    lattice = Lattice(8, "glass", 201)
    result = orderopt.find_order(lattice.graph, samples=(samples := lattice.draw(30_000)), steps=20_000_000)
    found, sequential = (
        lattice.kl(orderopt.fit(samples, lattice.graph, order, conditionals="full")) for order in (result, "sequential")
    )
    assert found < 1.01 * sequential
