"""The KL divergence of a MADE and of a masked VAN along each order, after equal training. It needs PyTorch."""

import math
from collections.abc import Sequence

import numpy as np

import orderopt
from evaluation.harness import Experiment, Row, grouped
from evaluation.neural.glasses import glass
from evaluation.neural.networks import BATCH, train_made, train_van
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.baselines import baseline_orders
from orderopt.core.ordering.elimination import eliminate
from orderopt.files.objects.models import graph_of_ising

_FIRST_SEED = 100
"""Glasses from here on were never looked at while the search's constants were chosen."""
_MADE_STEPS, _VAN_STEPS, _TEST_BATCHES = 1500, 900, 128
_PLANS = ("12x12", 3, None), ("16x16", 2, None), ("24x24", 1, 60), ("6x6x6", 1, 60)
"""A lattice, its number of glasses, and the time limit of the search."""


def _order(model: IsingModel, name: str, seconds: float | None, seed: int) -> np.ndarray:
    if name != "found":
        return baseline_orders(model.graph)[name]
    graph = graph_of_ising(model, tuple(range(model.n)))
    return np.array(orderopt.find_order(graph, time_limit=seconds, seed=seed).order)


def along_order(lattice: str, seed: int, order: str, seconds: float | None, effort: float) -> Row:
    """`effort` scales the training. The diagonal order is for the masked network, whose parent sets it keeps small."""
    made_rows, test_rows = (BATCH * math.ceil(effort * batches) for batches in (_MADE_STEPS, _TEST_BATCHES))
    truth = glass(tuple(map(int, lattice.split("x"))), seed, made_rows, test_rows)
    tree = eliminate(truth.model.graph, _order(truth.model, order, seconds, seed))
    terms = {"van": truth.log_z - train_van(truth.model, tree, math.ceil(effort * _VAN_STEPS), test_rows, seed)}
    if order != "diagonal":
        terms["made"] = train_made(truth.model, tree, truth.train, truth.test, seed) - truth.log_z
    about = {"d": int(tree.sizes.max()), "log_z_error": truth.log_z_error}
    return {"rows": [{"network": name, "kl": float(values.mean()), **about} for name, values in terms.items()]}


def _with_ratios(rows: list[Row]) -> list[Row]:
    table = []
    for group in grouped(rows, "lattice", "network", "seed").values():
        raster = next(row["kl"] for row in group if row["order"] == "sequential")
        table += [row | {"over_raster": row["kl"] / raster} for row in group]
    return table


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    plans, effort = ((("4x4", 1, 0.1),), 0.01) if experiment.quick else (_PLANS, 1)
    cases = [
        {"lattice": lattice, "seed": seed, "order": order, "seconds": limit, "effort": effort}
        for lattice, glasses, seconds in plans
        for seed in range(_FIRST_SEED, _FIRST_SEED + glasses)
        for order, limit in (("sequential", None), ("diagonal", None), ("found", seconds))
        if order != "diagonal" or lattice.count("x") == 1
    ]
    experiment.write("neural", _with_ratios(experiment.run(along_order, cases)), digits=4)


if __name__ == "__main__":
    main()
