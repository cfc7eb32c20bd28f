"""Which c makes the best default L1 weight c / √reads, by exact KL over models, sizes and model orders."""

from collections.abc import Sequence
from itertools import product

from scipy import stats

import orderopt
from evaluation.fitted import SEARCH_STEPS, Lattice
from evaluation.harness import Experiment, Row, grouped
from orderopt.core.ising import FAMILIES

_SCALES = (0.01, 0.03, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
"""The values of c that are tried: two decades, with the finest steps in the middle."""


def weight_sweep(side: int, family: str, reads: int, model_order: int, instance: int) -> Row:
    lattice = Lattice(side, family, instance)
    samples, order = lattice.draw(reads), orderopt.find_order(lattice.graph, steps=SEARCH_STEPS // 10)
    models = (orderopt.fit(samples, lattice.graph, order, model_order=model_order, l1=c / reads**0.5) for c in _SCALES)
    kl = [lattice.kl(model) for model in models]
    return {"rows": [{"c": c, "regret": value / min(kl)} for c, value in zip(_SCALES, kl, strict=True)]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    grid = (
        ([4], FAMILIES, [2000], [3], [0])
        if experiment.quick
        else ([5, 8], FAMILIES, [2000, 50_000, 1_000_000], [3, 6], [0, 1])
    )
    keys = ("side", "family", "reads", "model_order", "instance")
    rows = experiment.run(weight_sweep, [dict(zip(keys, case, strict=True)) for case in product(*grid)])
    table = []
    for (c,), group in grouped(rows, "c").items():
        parts = {"all": group} | {f"reads_{reads}": part for (reads,), part in grouped(group, "reads").items()}
        regrets = {name: float(stats.gmean([row["regret"] for row in part])) for name, part in parts.items()}
        table.append({"c": c, **regrets, "worst": max(row["regret"] for row in group)})
    experiment.write("l1_weight", table)


if __name__ == "__main__":
    main()
