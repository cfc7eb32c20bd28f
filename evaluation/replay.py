"""Schedules of the race, on one core and on many, by replaying whole searches that were recorded once."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from evaluation.harness import Experiment, Row, grouped, ratio_interval
from evaluation.instances import level
from evaluation.variants import trace_solver
from orderopt.solvers.local.race import RaceTuning
from orderopt.solvers.methods import local

_GRAPHS = "qubits:800", "gates:1500", "unrolled:1500", "clauses:2000", "mesh:2500", "nearest:3000"
_SEARCHES = 20
_SECONDS = 2.0
"""The length of each recorded search, and of each replayed race."""
_READINGS = 40
_REPLAYS = 2000
_SCHEDULES = [(1, 1), (1, 3), (1, 4), (1, 6), (1, 8), (1, 12), (2, 6), (4, 8), (16, 16)]
"""Cores and trials."""


def recorded(path: str, instance: str, seed: int, seconds: float) -> Row:
    """The level of one search at evenly spaced times."""
    trace = trace_solver(local, path, seconds, seed)
    times = np.linspace(0, seconds, _READINGS + 1)[1:]
    widths = [min(width for at, width in trace if at <= max(time, trace[0][0])) for time in times]
    return {"rows": [{"levels": [level(*width) for width in widths]}]}


def _replayed(levels: np.ndarray, cores: int) -> float:
    """The end of a race between these (trials, readings). A search has one core at most, which is pessimistic."""
    done = 0.0
    for start, end in zip((0, *RaceTuning.stage_ends), (*RaceTuning.stage_ends, 1), strict=True):
        if end == 1:
            levels = levels[:cores]
        done += (end - start) * min(1, cores / len(levels))
        reading = max(round(done * _READINGS), 1) - 1
        levels = levels[np.argsort(levels[:, reading], kind="stable")][: math.ceil(len(levels) / RaceTuning.thinning)]
    return float(levels[0, reading])


def _summary(rows: list[Row]) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    searches = [np.array([run["levels"] for run in runs]) for runs in grouped(rows, "instance").values()]
    for cores, trials in _SCHEDULES:
        ratios = []
        for levels in searches:
            ends = [_replayed(rng.permutation(levels)[:trials], cores) for _ in range(_REPLAYS)]
            ratios.append(math.exp(np.log(ends).mean() - np.log(levels[:, -1]).mean()))
        yield {"cores": cores, "trials": trials, **ratio_interval(ratios)}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    graphs, searches, seconds = (["grid:10"], 2, 0.02) if experiment.quick else (_GRAPHS, _SEARCHES, _SECONDS)
    cases = [
        {"path": name, "instance": name, "seed": seed, "seconds": seconds}
        for seed in range(searches)
        for name in graphs
    ]
    experiment.write("replay", list(_summary(experiment.run(recorded, cases))))


if __name__ == "__main__":
    main()
