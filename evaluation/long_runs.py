"""The race beside one local search, and beside an earlier release, on the large PACE instances."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from evaluation.harness import Experiment, Row, without
from evaluation.instances import large_graphs, ratio_summary
from evaluation.variants import run_solver
from orderopt.solvers.methods import METHODS

SECONDS = 16
SEEDS = 5
_EARLIER = "earlier auto"
_IN_A_CHECKOUT = """
import sys
from evaluation.variants import run_solver
from orderopt.solvers.methods import auto
print([int(count) for count in run_solver(auto, sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))])
"""


def long_run(path: str, instance: str, variant: str, seed: int, seconds: float) -> Row:
    d, count = run_solver(METHODS[variant], path, seconds, seed)
    return {"rows": [{"d": d, "K": count}]}


def earlier_run(path: str, instance: str, variant: str, seed: int, seconds: float, checkout: str) -> Row:
    command = [sys.executable, "-c", _IN_A_CHECKOUT, os.path.abspath(path), str(seconds), str(seed)]
    d, count = json.loads(subprocess.run(command, cwd=checkout, check=True, capture_output=True).stdout)
    return {"rows": [{"d": d, "K": count}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv, folders={"earlier": "a checkout of another release, to run its `auto` too"})
    seconds, seeds = (0.05, 1) if experiment.quick else (SECONDS, SEEDS)
    runs = [
        {"path": path, "instance": name, "seed": seed, "seconds": seconds}
        for seed in range(seeds)
        for name, path in large_graphs(experiment).items()
    ]
    rows = experiment.run(long_run, [run | {"variant": name} for run in runs for name in ("local", "optuna", "auto")])
    pairs = [("optuna", "local")]
    checkout: Path | None = experiment.options.earlier
    if checkout:
        cases = [run | {"variant": _EARLIER, "checkout": str(checkout)} for run in runs]
        rows += without(experiment.run(earlier_run, cases), "checkout")
        pairs += [("local", _EARLIER), ("auto", _EARLIER)]
    experiment.write("long_runs", rows)
    experiment.write("long_runs_summary", [ratio_summary(rows, *pair) for pair in pairs], digits=4)


if __name__ == "__main__":
    main()
