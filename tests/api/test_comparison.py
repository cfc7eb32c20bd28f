import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice
from orderopt.core.conditionals import draw_samples
from orderopt.files.stored.orders import read_learned_graph


def test_the_standard_errors_cover_the_truth():
    """The fitted models stay the same, while the held-out reads and the generated sets are drawn again."""
    lattice, rng, orders = Lattice(3, "glass"), np.random.default_rng(0), {"a": "sequential", "b": "checkerboard"}
    train, options = lattice.draw(20_000), {"model_order": 2, "count": 500}
    kl = [lattice.kl(orderopt.fit(train, lattice.graph, order, model_order=2)) for order in orders.values()]
    entries = [
        orderopt.compare(
            lattice.graph,
            orders,
            train,
            test_samples=draw_samples(lattice.conditionals, 1000, rng),
            seed=seed,
            **options,
        ).orders["b"]
        for seed in range(60)
    ]
    for key, truth in ("nll_test_gap", kl[1] - kl[0]), ("nll_test", None), ("epsilon", None):
        values, errors = (np.array([getattr(entry, name) for entry in entries]) for name in (key, f"{key}_error"))
        misses = np.abs(values - (values.mean() if truth is None else truth)) / errors
        assert 0.5 < np.mean(misses < 1) < 0.85, key
        assert np.mean(misses < 2) > 0.84, key


def test_the_found_order_is_the_best_sampler_of_the_main_job(cli):
    result = cli("search", "--graph", "dwave", "--evaluate", "--count", 1000, "--json").json
    found, *baselines = result["evaluation"]["orders"].values()
    assert (result["d"], result["K"], result["optimal"], result["notes"]) == (10, 2, {"d": True, "K": True}, [])
    assert all(found["kl"] < 0.75 * other["kl"] and other["nll_test_gap"] > 0 for other in baselines)


def test_a_result_keeps_the_graph_that_its_search_learned(cli, write, tmp_path):
    rows = np.cumprod(np.random.default_rng(0).choice([1, -1], (5000, 4), p=[0.75, 0.25]), axis=1)
    rows[:, 0] *= np.random.default_rng(1).choice([1, -1], 5000)
    samples, result = (
        write("x.csv", "d,a,b,c\n" + "\n".join(",".join(map(str, row)) for row in rows)),
        tmp_path / "r.json",
    )
    cli("search", "--samples", samples, "--threshold", 0.3, "--out", result)
    graph = read_learned_graph(result)
    assert (sorted(graph), sorted(map(sorted, graph.edges))) == (list("abcd"), [["a", "b"], ["b", "c"]])
    result.write_text(result.read_text().replace('"learned_edges": [["a"', '"learned_edges": [["z"'))
    with pytest.raises(orderopt.InputError, match="not in the order"):
        read_learned_graph(result)
    cli("search", "--graph", "grid:2", "--out", result)
    assert read_learned_graph(result) is None


def test_flags_that_do_nothing_are_reported(cli):
    assert "--max-d has no effect" in cli("search", "--graph", "grid:3", "--max-d", 1).err
    assert "no effect" not in cli("search", "--graph", "grid:3", "--max-d", 3, "--objective", "fit").err
