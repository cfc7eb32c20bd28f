"""What the fit objective gains over the paper's orders, and over a (d, K) order that never saw the data."""

from collections.abc import Sequence

import networkx as nx

import orderopt
from evaluation.dwave_model import learn_as_the_authors
from evaluation.fitted import AUTHORS_L1, Lattice
from evaluation.harness import Experiment, Row, grouped, interval, ratio_interval

# Instances from here on were never looked at while the search's constants were chosen.
_FIRST_FRESH_INSTANCE = 100


def _searched(
    graph: nx.Graph, samples: orderopt.Samples, model_order: int, seconds: float, seed: int = 0
) -> dict[str, orderopt.OrderScore]:
    result = orderopt.find_order(
        graph,
        objective="fit",
        samples=samples,
        model_order=model_order,
        l1=AUTHORS_L1,
        time_limit=seconds,
        seed=seed,
        holdout=0,
    )
    return {"fit": result, **result.baselines}


def on_lattice(side: int, family: str, instance: int, reads: int, model_order: int, seconds: float) -> Row:
    lattice = Lattice(side, family, instance)
    samples = lattice.draw(reads)
    kl = {
        name: lattice.kl(orderopt.fit(samples, lattice.graph, order, model_order=model_order, l1=AUTHORS_L1))
        for name, order in _searched(lattice.graph, samples, model_order, seconds).items()
    }
    return {"rows": [kl | {"best_paper_order": min(kl[name] for name in lattice.paper_orders)}]}


def on_dwave(path: str, holdout: float, seconds: float, seed: int) -> Row:
    """The graph, too, is learned from the training reads alone."""
    train, test = orderopt.read_samples(path).split(holdout)
    graph = learn_as_the_authors(train).graph
    tie_break = orderopt.find_order(graph, objective="dk", samples=train, holdout=0, l1=AUTHORS_L1, seed=seed)
    orders = {"tie-break": tie_break, **_searched(graph, train, model_order=3, seconds=seconds, seed=seed)}
    comparison = orderopt.compare(graph, orders, train, test_samples=test, l1=AUTHORS_L1, count=1_000_000)
    keys = ("nll_train", "nll_test", "nll_test_gap", "nll_test_gap_error", "epsilon", "epsilon_error", "epsilon_exact")
    return {
        "rows": [
            {"order": name, "d": orders[name].d, "K": orders[name].K, **{key: getattr(entry, key) for key in keys}}
            for name, entry in comparison.orders.items()
        ]
    }


def _lattice_summary(rows: list[Row]) -> list[Row]:
    table, keys = [], ("side", "family", "reads", "model_order")
    for setting, group in grouped(rows, *keys).items():
        for against in "best_paper_order", "diagonal", "dk":
            ratios = [row["fit"] / row[against] for row in group]
            difference = interval([row["fit"] - row[against] for row in group])[0]
            about = dict(zip(keys, setting, strict=True)) | {"instances": len(group), "against": against}
            table.append(about | ratio_interval(ratios) | {"worst_ratio": max(ratios), "kl_difference": difference})
    return table


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    seconds, repeats, scale = (0.2, 2, 0.5) if experiment.quick else (3, 10, 1)
    fresh = range(_FIRST_FRESH_INSTANCE, _FIRST_FRESH_INSTANCE + repeats)
    plans = [(8, "glass", instance, 250_000, 2) for instance in fresh]
    plans += [(10, "ferromagnet", fresh[0], 250_000, model_order) for model_order in (2, 4)]
    plans += [(8, family, instance, 2000, 3) for family in ("glass", "ferromagnet") for instance in fresh[-6:]]
    keys: tuple[str, ...] = ("side", "family", "instance", "reads", "model_order", "seconds")
    rows = experiment.run(
        on_lattice, [dict(zip(keys, (int(side * scale), *rest, seconds), strict=True)) for side, *rest in plans]
    )
    experiment.write("fit_lattices", rows)
    experiment.write("fit_summary", _lattice_summary(rows))
    if not experiment.quick and (path := experiment.dwave_samples()):
        cases = [{"path": path, "holdout": 0.2, "seconds": seconds, "seed": seed} for seed in range(3)]
        experiment.write("fit_dwave", experiment.run(on_dwave, cases))


if __name__ == "__main__":
    main()
