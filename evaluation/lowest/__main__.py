"""Lowest states beside dwave-samplers' simulated annealing, on one core each, in the same time."""

import lzma
import math
import warnings
from collections.abc import Sequence
from csv import DictReader
from pathlib import Path

import dimod
import numpy as np
from dimod.serialization import coo
from dwave.samplers import SimulatedAnnealingSampler

import orderopt
from evaluation.harness import Experiment, Row
from evaluation.lowest.instances import GENERATED, Model
from orderopt.support.compiling import clock

_KNOWN_SECONDS = 30
_GENERATED_SECONDS = 3
_CUT_SECONDS = 10
_DIGITS = 9
"""Energies in the thousands differ by as little as 1/75."""
_TIMING_SHARE = 0.03
"""Of the peer's time: a run this long is enough to tell the cost of a sweep."""


def _model(instance: str, path: str | None) -> Model:
    if path is None:
        return GENERATED[instance](np.random.default_rng(0)).change_vartype(dimod.SPIN, inplace=False)
    with lzma.open(path, "rt") as file:
        return coo.load(file, vartype=dimod.SPIN)


def lowest_derived(instance: str, seconds: float, path: str | None = None) -> Row:
    """The energy is dimod's own, of the state reported."""
    model = _model(instance, path)
    started = clock()
    gains = [started]

    def watch(line: str) -> None:
        if line.startswith("lowest energy"):
            gains.append(clock())

    with warnings.catch_warnings(action="ignore", category=orderopt.InputWarning):
        report = orderopt.derive(model, beta=math.inf, time_limit=seconds, progress=watch).report
    row = {
        "orderopt": float(model.energy(dict(report.lowest_state or {}))),
        "orderopt_last_gain": round(gains[-1] - started, 1),
        "orderopt_seconds": round(clock() - started, 1),
    }
    return {"rows": [row]}


def lowest_annealed(instance: str, seconds: float, path: str | None = None) -> Row:
    """Single reads with its default range of β: ever longer until one can be timed, and then as long as will fit."""
    model = _model(instance, path)
    sampler = SimulatedAnnealingSampler()
    # Finding the range is slow, and is left out of its time.
    first = sampler.sample(model, num_sweeps=1, seed=0)
    lowest, sweeps = first.first.energy, 100
    started = clock()
    while (left := seconds - (clock() - started)) > _TIMING_SHARE * seconds:
        before = clock()
        read = sampler.sample(model, num_sweeps=sweeps, beta_range=first.info["beta_range"], seed=sweeps)
        taken = clock() - before
        lowest = min(lowest, read.first.energy)
        # The clock's own time includes setting up, which would leave the next read short.
        sampling = taken * read.info["timing"]["sampling_ns"] / sum(read.info["timing"].values())
        is_timed = sampling > _TIMING_SHARE * seconds
        sweeps = max(1, int(sweeps * (left - taken) / sampling)) if is_timed else 4 * sweeps
    return {"rows": [{"annealing": float(lowest), "annealing_seconds": round(clock() - started, 1)}]}


def largest_cut(instance: str, seed: int, path: str) -> Row:
    graph = orderopt.read_graph(path, format="maxcut")
    report = orderopt.derive(graph, beta=math.inf, time_limit=_CUT_SECONDS, seed=seed).report
    return {"rows": [{"cut": report.cut, "proved": report.lowest_proved, "seconds": round(report.seconds, 1)}]}


def _cuts(experiment: Experiment, folder: Path) -> list[Row]:
    with (folder / "cuts.csv").open() as file:
        known = {row["instance"]: int(row["best_known_cut"]) for row in DictReader(file)}
    cases = [
        {"instance": name, "seed": seed, "path": str(folder / f"{name}.xz")} for name in known for seed in range(4)
    ]
    return [row | {"known": known[row["instance"]]} for row in experiment.run(largest_cut, cases)]


def _compared(experiment: Experiment, cases: list[Row]) -> list[Row]:
    annealed = experiment.run(lowest_annealed, cases)
    return [ours | peer for ours, peer in zip(experiment.run(lowest_derived, cases), annealed, strict=True)]


def _beside_known(experiment: Experiment, folder: Path) -> list[Row]:
    with (folder / "ground_states.csv").open() as file:
        known = {row["instance"]: float(row["energy"]) for row in DictReader(file)}
    cases = [{"instance": name, "seconds": _KNOWN_SECONDS, "path": str(folder / f"{name}.coo.xz")} for name in known]
    return [row | {"known": known[row["instance"]]} for row in _compared(experiment, cases)]


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    names, seconds = (["knapsack 60"], 0.1) if experiment.quick else (list(GENERATED), _GENERATED_SECONDS)
    cases = [{"instance": name, "seconds": seconds} for name in names]
    experiment.write("lowest", _compared(experiment, cases), _DIGITS)
    if not experiment.quick and (folder := experiment.data / "chimera").is_dir():
        experiment.write("lowest_known", _beside_known(experiment, folder), _DIGITS)
    if not experiment.quick and (folder := experiment.data / "gset").is_dir():
        experiment.write("lowest_cuts", _cuts(experiment, folder))


if __name__ == "__main__":
    main()
