"""Optuna beside the default recipes and beside random parameters, on four large PACE instances."""

from collections.abc import Sequence
from functools import partial

from evaluation.harness import Experiment, Row, without
from evaluation.instances import large_four, median_ratios
from evaluation.variants import trace_solver
from orderopt.solvers import methods
from orderopt.solvers.problem import Solver

_SOLVERS: dict[str, Solver] = {
    "local": methods.local,
    "optuna": methods.optuna,
    "random parameters": partial(methods.optuna, at_random=True),
}
_CHECKS_BY_SEED: list[list[float]] = [[4, 30], [4], [4]]
"""The seconds at which each seed's run is read. Only one goes on for long, to keep the experiment short."""


def long_run(path: str, instance: str, variant: str, seed: int, checks: list[float]) -> Row:
    """The searches do not plan by their limit, so one run also shows what a shorter one would find."""
    trace = trace_solver(_SOLVERS[variant], path, checks[-1], seed)
    widths = [min(width for at, width in trace if at <= max(check, trace[0][0])) for check in checks[:-1]]
    widths.append(trace[-1][1])
    return {"rows": [{"seconds": check, "d": d, "K": count} for check, (d, count) in zip(checks, widths, strict=True)]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    paths = large_four(experiment)
    plan = [[0.02, 0.05]] if experiment.quick else _CHECKS_BY_SEED
    cases = [
        {"path": path, "instance": name, "variant": variant, "seed": seed, "checks": checks}
        for seed, checks in enumerate(plan)
        for variant in _SOLVERS
        for name, path in paths.items()
    ]
    rows = without(experiment.run(long_run, cases), "checks")
    experiment.write("long_runs", rows)
    for check in plan[0]:
        print(f"d over local's at {check} s:", median_ratios([row for row in rows if row["seconds"] == check], "local"))


if __name__ == "__main__":
    main()
