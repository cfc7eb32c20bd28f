"""An offline Optuna study that proposes defaults for `orderopt.solvers.local.recipes.LocalTuning`.

Short runs are noisy, so the answer is the geometric mean of the best fifth of the trials and not the single best.
Check a proposal with `python -m evaluation.ablation`, whose graphs this study never sees.
"""

import math
from collections.abc import Sequence

import numpy as np
import optuna

from evaluation.harness import Experiment, Row
from evaluation.instances import level, pace_files
from evaluation.variants import local_with, run_solver
from orderopt.solvers.local.recipes import LocalTuning

TUNING_SET = ("ex019", "ex035", "ex079", "ex129", "ex159", "ex171", "he039", "he110", "grid:32", "pegasus:3")
RANGES = {
    "fresh_share": (0.1, 0.8),
    "regroup_share": (0.3, 1.0),
    "regroup_heat": (0.3, 2.0),
    "window_share": (0.1, 1.0),
    "sweeps": (100, 3000),
    "window": (3, 30),
    "gentlest": (1, 12),
    "steepest": (0.5, 4),
    "hot": (0.5, 8),
    "cold": (0.1, 2),
}
"""What the study may choose, on a logarithmic scale."""
_TRIALS = 60
_RANDOM_TRIALS = 20
"""Not tuned: with a second for each instance, the study takes ten minutes."""


def tuning_run(path: str, instance: str, seconds: float, trial: int, parameters: dict[str, float]) -> Row:
    tuning = LocalTuning(**parameters)  # type: ignore[arg-type]  # The study chooses only fields that are floats.
    d, count = run_solver(local_with(tuning), path, seconds, seed=trial)
    return {"rows": [{"level": level(d, count)}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    files = pace_files(experiment.data, "exact") | pace_files(experiment.data, "heuristic")
    instances = [name for name in TUNING_SET if name in files or ":" in name]
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=_RANDOM_TRIALS))
    rows = []
    seconds = 0.05 if experiment.quick else 1.0
    for _ in range(2 if experiment.quick else _TRIALS):
        trial = study.ask()
        parameters = {name: trial.suggest_float(name, low, high, log=True) for name, (low, high) in RANGES.items()}
        shared = {"seconds": seconds, "trial": trial.number, "parameters": parameters}
        runs = experiment.run(
            tuning_run, [{"path": files.get(name, name), "instance": name, **shared} for name in instances]
        )
        # A unit of width counts for less on a wide graph, where runs differ by several.
        loss = float(np.mean([2 * math.sqrt(run["level"]) for run in runs]))
        study.tell(trial, loss)
        rows.append({"trial": trial.number, "loss": loss, **parameters})
    best = sorted(rows, key=lambda row: row["loss"])[: max(1, len(rows) // 5)]
    chosen = {name: float(np.exp(np.mean([math.log(row[name]) for row in best]))) for name in RANGES}
    experiment.write("tuning", [*rows, {"trial": "chosen", **chosen}])
    print(", ".join(f"{name}={value:.2g}" for name, value in chosen.items()))


if __name__ == "__main__":
    main()
