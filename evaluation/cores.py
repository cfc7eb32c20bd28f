"""Two cores beside one, on four large PACE instances. It needs two idle cores."""

import time
from collections.abc import Sequence

from evaluation.harness import Experiment, Row
from evaluation.instances import LARGE_FOUR, median_ratios, pace_files
from evaluation.variants import run_solver
from orderopt.solvers.methods import auto

_VARIANTS = {"one core, 4 s": (1, 4), "one core, 2 s": (1, 2), "two cores, 2 s": (2, 2)}


def cores_run(path: str, instance: str, variant: str, seed: int, scale: float) -> Row:
    jobs, seconds = _VARIANTS[variant]
    run_solver(auto, path, 0.001, seed)  # This reads the graph, which is not timed.
    started = time.process_time()
    d, count = run_solver(auto, path, scale * seconds, seed, jobs)
    return {"rows": [{"d": d, "K": count, "cpu_seconds": time.process_time() - started}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    files = pace_files(experiment.data, "heuristic")
    paths = {"grid:10": "grid:10"} if experiment.quick or not files else {name: files[name] for name in LARGE_FOUR}
    scale, seeds = (0.01, 1) if experiment.quick else (1, 3)
    cases = [
        {"path": path, "instance": name, "variant": variant, "seed": seed, "scale": scale}
        for name, path in paths.items()
        for seed in range(seeds)
        for variant in _VARIANTS
    ]
    rows = [{key: row[key] for key in row if key != "scale"} for row in experiment.run(cores_run, cases, workers=1)]
    experiment.write("cores", rows)
    print("d over that of one core for 4 s:", median_ratios(rows, "one core, 4 s"))


if __name__ == "__main__":
    main()
