"""Two cores beside one, on four large PACE instances. It needs two idle cores."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from evaluation.harness import Experiment, Row, without
from evaluation.instances import large_four, median_ratios
from evaluation.variants import run_solver
from orderopt.solvers.methods import auto


class _Variant(NamedTuple):
    jobs: int
    seconds: float


_VARIANTS = {
    "one core, 4 s": _Variant(jobs=1, seconds=4),
    "one core, 2 s": _Variant(jobs=1, seconds=2),
    "two cores, 2 s": _Variant(jobs=2, seconds=2),
}
"""Two cores should beat one in the same time, and at best match one in twice the time."""


def cores_run(path: str, instance: str, variant: str, seed: int, scale: float) -> Row:
    jobs, seconds = _VARIANTS[variant]
    run_solver(auto, path, 0.001, seed)  # This reads the graph, which is not timed.
    started = time.process_time()
    d, count = run_solver(auto, path, scale * seconds, seed, jobs)
    return {"rows": [{"d": d, "K": count, "cpu_seconds": time.process_time() - started}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    paths = large_four(experiment)
    scale, seeds = (0.01, 1) if experiment.quick else (1, 3)
    cases = [
        {"path": path, "instance": name, "variant": variant, "seed": seed, "scale": scale}
        for name, path in paths.items()
        for seed in range(seeds)
        for variant in _VARIANTS
    ]
    rows = without(experiment.run(cores_run, cases, workers=1), "scale")
    experiment.write("cores", rows)
    print("d over that of one core for 4 s:", median_ratios(rows, "one core, 4 s"))


if __name__ == "__main__":
    main()
