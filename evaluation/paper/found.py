"""The KL of the found orders over the diagonal order's, on the first training sets of the paper's experiments."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

import orderopt
from evaluation.fitted import AUTHORS_L1, Lattice
from evaluation.gibbs import gibbs
from evaluation.harness import Experiment, Row, grouped
from evaluation.paper import tables, tasks
from evaluation.paper.tasks import FIT_STEPS, TRAINING_SIZES
from orderopt.support.errors import TooWideError


class _Setting(NamedTuple):
    case: str
    graph: str
    model_order: int
    fit_steps: int = 0


class _Plan(NamedTuple):
    side: int
    family: str
    sizes: Sequence[int]
    repeats: int
    settings: list[_Setting]


def found_on(side: int, family: str, reads: int, repeat: int, settings: list[_Setting]) -> Row:
    lattice, rows = Lattice(side, family, repeat), []
    by_gibbs = (side, family) == (10, "ferromagnet")
    samples = (
        gibbs(lattice.model, reads, np.random.default_rng([reads, repeat])).samples if by_gibbs else lattice.draw(reads)
    )
    graphs = {"learned": orderopt.learn_ising(samples).graph, "true": lattice.graph}
    for case, which, model_order, steps in settings:
        graph, diagonal = graphs[which], {"diagonal": lattice.paper_orders["diagonal"]}
        for name, order in tasks.orders_for(graph, diagonal, model_order, steps, samples=samples, seed=repeat).items():
            with suppress(TooWideError):
                kl = lattice.kl(orderopt.fit(samples, graph, order, model_order=model_order, l1=AUTHORS_L1))
                rows.append({"case": case, "graph": which, "model_order": model_order, "order": name, "kl": kl})
    return {"rows": rows}


def _cases() -> list[Row]:
    plans = [
        _Plan(5, family, TRAINING_SIZES, repeats, settings=[_Setting(f"Fig. 3, {family}", "learned", model_order=6)])
        for family, repeats in (("ferromagnet", 10), ("glass", 5))
    ]
    large = [_Setting("Fig. 5", "learned", model_order, FIT_STEPS) for model_order in (2, 4)]
    large += [_Setting("Fig. 5 on the true graph", "true", model_order) for model_order in (2, 4)]
    glass = [_Setting(f"10×10 glass, O = {order}", "learned", order, 5 * FIT_STEPS) for order in (2, 4)]
    plans.append(_Plan(10, "ferromagnet", TRAINING_SIZES[:3], repeats=4, settings=large))
    plans.append(_Plan(10, "glass", TRAINING_SIZES[:2], repeats=3, settings=glass))
    return [
        {"side": side, "family": family, "reads": reads, "repeat": repeat, "settings": settings}
        for side, family, sizes, repeats, settings in plans
        for repeat, reads in product(range(repeats), sizes)
    ]


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    rows = experiment.run(found_on, _cases()[: 1 if experiment.quick else None])
    if not experiment.quick:
        cases = [{"model_order": order, "counts": [1], "repeats": 1, "fit_steps": 3 * FIT_STEPS} for order in (2, 4, 6)]
        rows += [row | {"case": "Fig. 4"} for row in experiment.run(tasks.true_distribution, cases)]
    table = [
        {"case": case, "order": order, "repeats": len({row["repeat"] for row in group}), **ratio}
        for (case,), group in grouped(rows, "case").items()
        for order in ("found", "fit")
        if (ratio := tables.paired(group, "kl", "order", order, "diagonal"))
    ]
    experiment.write("found_orders", table)


if __name__ == "__main__":
    main()
