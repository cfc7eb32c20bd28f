"""Optuna beside the default recipes and beside random parameters, on four large PACE instances."""

from collections.abc import Sequence
from functools import partial

from evaluation.harness import Experiment, Row
from evaluation.instances import LARGE_FOUR, median_ratios, pace_files
from evaluation.variants import trace_solver
from orderopt.solvers import methods
from orderopt.solvers.problem import Solver

_SOLVERS: dict[str, Solver] = {
    "local": methods.local,
    "optuna": methods.optuna,
    "random parameters": partial(methods.optuna, at_random=True),
}
_CHECKS_BY_SEED: list[list[float]] = [[4, 30], [4], [4]]


def long_run(path: str, instance: str, variant: str, seed: int, checks: list[float]) -> Row:
    """The searches do not plan by their limit, so one run also shows what a shorter one would find."""
    trace = trace_solver(_SOLVERS[variant], path, checks[-1], seed)
    widths = [min(width for at, width in trace if at <= max(check, trace[0][0])) for check in checks[:-1]]
    widths.append(trace[-1][1])
    return {"rows": [{"seconds": check, "d": d, "K": count} for check, (d, count) in zip(checks, widths, strict=True)]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    files = pace_files(experiment.data, "heuristic")
    paths = {"grid:10": "grid:10"} if experiment.quick or not files else {name: files[name] for name in LARGE_FOUR}
    plan = [[0.02, 0.05]] if experiment.quick else _CHECKS_BY_SEED
    cases = [
        {"path": path, "instance": name, "variant": variant, "seed": seed, "checks": checks}
        for seed, checks in enumerate(plan)
        for variant in _SOLVERS
        for name, path in paths.items()
    ]
    rows = [{key: row[key] for key in row if key != "checks"} for row in experiment.run(long_run, cases)]
    experiment.write("long_runs", rows)
    for check in plan[0]:
        print(f"d over local's at {check} s:", median_ratios([row for row in rows if row["seconds"] == check], "local"))


if __name__ == "__main__":
    main()
