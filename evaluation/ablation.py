"""What each part of the search adds, at equal time, on instances that the tuning never saw."""

from collections.abc import Sequence

import numpy as np

from evaluation.harness import Experiment, Row, grouped, interval
from evaluation.instances import level, pace_files
from evaluation.variants import local_with, run_solver
from orderopt.solvers.local.recipes import Tuning
from orderopt.solvers.seeds.seeders import SEEDERS

_REFERENCE = "defaults"
_INSTANCES = {
    **dict.fromkeys(["ex031", "ex087", "ex155", "ex161", "Promedus_20_13", "Pedigree_13_12", "pegasus:5-broken"], 0.25),
    "he084": 1.0,
}
"""With their seconds, which are few enough that runs still differ."""


def _seeds_without(*kinds: str) -> tuple[str, ...]:
    return tuple(kind for kind in SEEDERS if kind not in kinds)


_VARIANTS = {
    _REFERENCE: Tuning(),
    "greedy seeds only": Tuning(seeds=("min_fill", "min_degree")),
    "no METIS seeds": Tuning(seeds=_seeds_without("dissection", "separator")),
    "no flows": Tuning(recut_share=0, seeds=_seeds_without("flow")),
    "no refills": Tuning(refill_share=0),
    "no recombination": Tuning(recombine=False),
    "no extension": Tuning(extension_share=0),
    "no quenches": Tuning(quench_share=0, seed_quench_share=0),
    "no momentum": Tuning(momentum=0),
}


def ablated_run(path: str, instance: str, variant: str, seed: int, seconds: float) -> Row:
    d, count = run_solver(local_with(_VARIANTS[variant]), path, seconds, seed)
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
    files = {
        name: path
        for track in ("exact", "bonus", "heuristic")
        for name, path in pace_files(experiment.data, track).items()
    }
    at_hand = {name: seconds for name, seconds in _INSTANCES.items() if name in files or ":" in name}
    instances, seeds = ({"grid:10": 0.02}, 1) if experiment.quick else (at_hand, 3)
    cases = [
        {"path": files.get(name, name), "instance": name, "variant": variant, "seed": seed, "seconds": seconds}
        for name, seconds in instances.items()
        for seed in range(seeds)
        for variant in _VARIANTS
    ]
    rows = experiment.run(ablated_run, cases)
    experiment.write("ablation", rows)
    experiment.write("ablation_summary", _summary(rows))


if __name__ == "__main__":
    main()
