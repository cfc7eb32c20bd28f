"""What each part of the search adds. Every run lacks a random few of them, so parts that overlap show it too."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import stats

from evaluation.harness import Experiment, Row, grouped
from evaluation.instances import level, pace_files
from evaluation.variants import local_with, run_solver
from orderopt.solvers.local.recipes import LocalTuning
from orderopt.solvers.seeds.seeders import SEEDERS

_GROUPS = {
    "generated": {
        **{"qubits:800": 0.3, "gates:3000": 0.5, "unrolled:4000": 0.6},
        **{"clauses:6000": 0.7, "mesh:5000": 0.6, "nearest:8000": 0.7},
    },
    "lattices": dict.fromkeys(["grid:64", "torus:24", "cubic:10", "chimera:12-broken", "pegasus:6"], 0.25),
    "small grids": dict.fromkeys(["grid:24", "grid:31", "grid:20x40"], 0.2),
    "narrow": dict.fromkeys(
        ["ex109", "ex153", "Promedas_55_9", "Promedus_11_15", "Promedus_12_15", "Promedus_20_13"], 0.2
    ),
}
"""With their seconds, which are few enough that runs still differ."""
_WITHOUT: dict[str, dict[str, Any]] = {
    "regrouping": {"regroup_share": 0},
    "windows": {"window_share": 0, "regroup_window_share": 0},
    "pool and extension": {"recombine": False},
    "extension": {"extension_share": 0},
}
_SWEEPS = "breadth_first", "separator", "spectral"
_PARTS = [*_WITHOUT, "all sweeps", *(kind for kind in SEEDERS if kind != "min_fill")]
"""One kind of seed must stay."""
_RUNS = 120
"""Of each graph. With these, the mean over all graphs resolves about 0.5%."""
_LEFT_OUT_SHARE = 0.3
_ALONE = "regrouping", "dissection", "all sweeps"
_RUNS_ALONE = 4
"""Runs without one of these scatter widely, which would hide the other parts, so a few runs lack it and no other."""


def _left_out(seed: int, rng: np.random.Generator) -> list[str]:
    if seed < _RUNS_ALONE * len(_ALONE):
        return [_ALONE[seed % len(_ALONE)]]
    return [part for part in _PARTS if part not in _ALONE and rng.random() < _LEFT_OUT_SHARE]


def ablated_run(path: str, instance: str, group: str, without: list[str], seed: int, seconds: float) -> Row:
    changes = {name: value for part in without for name, value in _WITHOUT.get(part, {}).items()}
    dropped = [*without, *(_SWEEPS if "all sweeps" in without else ())]
    tuning = LocalTuning(seeds=tuple(kind for kind in SEEDERS if kind not in dropped), **changes)
    d, count = run_solver(local_with(tuning), path, seconds, seed)
    return {"rows": [{"d": d, "K": count}]}


def _summary(rows: list[Row]) -> Iterator[Row]:
    """Least squares of the level's logarithm on the parts that are left out, with a constant for each graph."""
    for (group,), runs in (grouped(rows, "group") | {("all",): rows}).items():
        graphs = sorted({run["instance"] for run in runs})
        lacks = [[part in run["without"] for part in _PARTS] for run in runs]
        design = np.column_stack([lacks, [[run["instance"] == graph for graph in graphs] for run in runs]]) * 1.0
        logs = np.array([100 * math.log(level(run["d"], run["K"])) for run in runs])
        solver = np.linalg.pinv(design)
        effects = solver @ logs
        # Graphs differ in their noise, so each run's own residual goes into the errors.
        freedom = max(len(runs) - design.shape[1], 1)
        errors = np.sqrt(solver**2 @ (logs - design @ effects) ** 2 * len(runs) / freedom)
        for part, effect, half in zip(_PARTS, effects, stats.t.ppf(0.975, freedom) * errors, strict=False):
            bounds = {"low": effect - half, "high": effect + half}
            yield {"group": group, "without": part, "runs": len(runs), "percent_wider": effect, **bounds}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    files = pace_files(experiment.data, "exact") | pace_files(experiment.data, "bonus")
    groups, runs = ({"lattices": {"grid:10": 0.02}}, 4) if experiment.quick else (_GROUPS, _RUNS)
    rng = np.random.default_rng(0)
    cases = [
        {"path": files.get(name, name), "instance": name, "group": group, "seed": seed, "seconds": seconds}
        | {"without": _left_out(seed, rng)}
        for seed in range(runs)
        for group, instances in groups.items()
        for name, seconds in instances.items()
        if name in files or ":" in name
    ]
    rows = experiment.run(ablated_run, cases)
    experiment.write("ablation", list(_summary(rows)), digits=3)


if __name__ == "__main__":
    main()
