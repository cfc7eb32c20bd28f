"""The race, and a second core, beside one local search on the large PACE instances. It needs two idle cores."""

from collections.abc import Sequence

from evaluation.harness import Experiment, Row
from evaluation.instances import large_graphs, ratio_summary
from evaluation.variants import run_solver
from orderopt.solvers.methods import METHODS

_SECONDS = 10
_SEEDS = 2


def long_run(path: str, instance: str, variant: str, seed: int, seconds: float) -> Row:
    method, jobs = ("local", 2) if variant == "two cores" else (variant, 1)
    d, count = run_solver(METHODS[method], path, seconds, seed, jobs)
    return {"rows": [{"d": d, "K": count}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    seconds, seeds = (0.05, 1) if experiment.quick else (_SECONDS, _SEEDS)
    runs = [
        {"path": path, "instance": name, "seed": seed, "seconds": seconds}
        for seed in range(seeds)
        for name, path in large_graphs(experiment).items()
    ]
    rows = experiment.run(long_run, [run | {"variant": name} for run in runs for name in ("local", "optuna")])
    rows += experiment.run(long_run, [run | {"variant": "two cores"} for run in runs], workers=1)
    experiment.write("race", rows)
    experiment.write("race_summary", [ratio_summary(rows, name, "local") for name in ("optuna", "two cores")], digits=4)


if __name__ == "__main__":
    main()
