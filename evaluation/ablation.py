"""What each part of the search adds, at equal time, on instances that the tuning never saw."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from evaluation.harness import Experiment, Row, grouped, interval
from evaluation.instances import level, pace_files
from evaluation.variants import HELD_OUT_SET, RANGES, local_with, run_solver
from orderopt.solvers import methods
from orderopt.solvers.problem import Solver
from orderopt.solvers.seeds.seeders import SEEDERS

_REFERENCE = "local, fixed defaults"
_LARGE_SET = ("ex169", "he140", "grid:48", "grid:64")
"""Graphs of thousands of nodes, on which a short search cannot anneal every part."""


def _variants() -> dict[str, Solver]:
    return {
        _REFERENCE: local_with(),
        "local, two cores": local_with(),
        "untuned parameters": local_with(**{name: math.sqrt(low * high) for name, (low, high) in RANGES.items()}),
        "optuna": methods.optuna,
        "random parameters": partial(methods.optuna, at_random=True),
        "no recombination": local_with(recombine=False),
        "no focus on the widest part": local_with(window_share=0),
        "no quenches": local_with(quench_share=0),
        "no momentum": local_with(momentum=0),
        "greedy seeds only": local_with(seeds=tuple(name for name in SEEDERS if name.startswith("min_"))),
        "half the time in CP-SAT windows": methods.cpsat,
    }


def ablated_run(path: str, instance: str, variant: str, seed: int, seconds: float, cores: int) -> Row:
    d, count = run_solver(_variants()[variant], path, seconds, seed, cores)
    return {"rows": [{"d": d, "K": count}]}


def _summary(rows: list[Row]) -> list[Row]:
    reference = {(row["instance"], row["seed"]): (row["d"], row["K"]) for row in rows if row["variant"] == _REFERENCE}
    table = []
    for (variant,), runs in grouped(rows, "variant").items():
        pairs = [((run["d"], run["K"]), reference[run["instance"], run["seed"]]) for run in runs]
        excess = interval(100 * np.array([level(*own) / level(*other) - 1 for own, other in pairs]))
        tally = {"better": sum(own < other for own, other in pairs), "worse": sum(own > other for own, other in pairs)}
        table.append(
            {
                "variant": variant,
                "runs": len(runs),
                **tally,
                **dict(zip(("percent_wider", "low", "high"), excess, strict=True)),
            }
        )
    return table


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    files = pace_files(experiment.data, "exact") | pace_files(experiment.data, "heuristic")
    at_hand = [name for name in HELD_OUT_SET + _LARGE_SET if name in files or ":" in name]
    instances, seconds, seeds = (["grid:10"], 0.1, 1) if experiment.quick else (at_hand, 2, 4)
    rows = []
    for cores in 1, 2:
        cases = [
            {
                "path": files.get(name, name),
                "instance": name,
                "variant": variant,
                "seed": seed,
                "seconds": seconds,
                "cores": cores,
            }
            for name in instances
            for seed in range(seeds)
            for variant in _variants()
            if variant.endswith("two cores") == (cores == 2)
        ]
        rows += experiment.run(ablated_run, cases, workers=1 if cores == 2 else None)
    experiment.write("ablation", rows)
    experiment.write("ablation_summary", _summary(rows))


if __name__ == "__main__":
    main()
