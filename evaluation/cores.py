"""Two cores beside one, on the large PACE instances. It needs two idle cores."""

import time
from collections.abc import Sequence

from evaluation.harness import Experiment, Row
from evaluation.instances import large_graphs, ratio_summary
from evaluation.long_runs import SECONDS, SEEDS, long_run
from evaluation.variants import run_solver
from orderopt.solvers.methods import auto


def two_core_run(path: str, instance: str, variant: str, seed: int, seconds: float) -> Row:
    run_solver(auto, path, 0.001, seed)  # This reads the graph, which is not timed.
    started = time.process_time()
    d, count = run_solver(auto, path, seconds, seed, jobs=2)
    return {"rows": [{"d": d, "K": count, "cpu_seconds": time.process_time() - started}]}


def main(argv: Sequence[str] | None = None) -> None:
    """Two cores should beat one in the same time, and at best match one in twice the time."""
    experiment = Experiment(__doc__, argv)
    seconds, seeds = (0.05, 1) if experiment.quick else (SECONDS, SEEDS)
    runs = [
        {"path": path, "instance": name, "variant": "auto", "seed": seed}
        for name, path in large_graphs(experiment).items()
        for seed in range(seeds)
    ]
    halved = [run | {"seconds": seconds / 2} for run in runs]
    variants = {
        "two cores": experiment.run(two_core_run, halved, workers=1),
        "one core": experiment.run(long_run, halved),
        "one core, twice the time": experiment.run(long_run, [run | {"seconds": seconds} for run in runs]),
    }
    rows = [{"cpu_seconds": None} | row | {"variant": name} for name, found in variants.items() for row in found]
    experiment.write("cores", rows)
    experiment.write("cores_summary", [ratio_summary(rows, "two cores", name) for name in [*variants][1:]], digits=4)


if __name__ == "__main__":
    main()
