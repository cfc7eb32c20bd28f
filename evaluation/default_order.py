"""The order that `orderopt search --evaluate` finds with no flags but the model: the main job, and glasses."""

from collections.abc import Sequence
from typing import Any

import orderopt
from evaluation.harness import Experiment, Row, without

_MODELS = (("dwave", None), ("grid:10", "glass"))
_QUICK: dict[str, Any] = {"graph": "grid:4", "couplings": "glass", "steps": 2_000_000, "train_count": 1000}


def default_order(graph: str, couplings: str | None, seed: int, quick: bool) -> Row:
    settings: dict[str, Any] = {"graph": graph, "couplings": couplings} | (_QUICK if quick else {})
    result = orderopt.find_order(evaluate=True, count=100, seed=seed, **settings)
    assert result.comparison
    kl = {name: entry.kl for name, entry in result.comparison.orders.items() if entry.kl}
    found, of_least, least = kl.pop("found"), kl.pop("dk", None), result.baselines.get("dk", result)
    about = {"d": result.d, "K": result.K, "least_K": least.K, "proved": result.lower_bound == (least.d, least.K)}
    ratios = {
        "kl_over_best_paper_order": found / min(kl.values()),
        "kl_over_dk": of_least and found / of_least,
        "estimated_over_dk": result.divergence_ratio,
    }
    return {"rows": [about | {"seconds": result.seconds, "kl": found} | ratios]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    quick = experiment.quick
    cases = [
        {"graph": graph, "couplings": couplings, "seed": seed, "quick": quick}
        for graph, couplings in _MODELS[: 1 if quick else None]
        for seed in range(1 if quick else 10)
    ]
    experiment.write("default_order", without(experiment.run(default_order, cases), "quick"))


if __name__ == "__main__":
    main()
