"""Lowest states beside dwave-samplers' simulated annealing, on one core each, in the same time."""

import lzma
import math
from collections.abc import Sequence
from csv import DictReader
from pathlib import Path
from threading import Event

import dimod
import numpy as np
from dimod.serialization import coo
from dwave.samplers import SimulatedAnnealingSampler

from evaluation.harness import Experiment, Row
from evaluation.lowest.instances import GENERATED, Model
from orderopt.deriving.lowest import seek_lowest
from orderopt.graphs.indexed import sorted_labels
from orderopt.graphs.terms import from_energies
from orderopt.models.ising import IsingModel
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

_KNOWN_SECONDS = 30
_GENERATED_SECONDS = 3
_TOLERANCE = 1e-3
"""The files round their couplings to six places, and different energies are at least 1/75 apart."""
_TIMING_SHARE = 0.03
"""Of the peer's time: a run this long is enough to tell the cost of a sweep."""


def _ours(model: Model, seconds: float, seed: int, target: float = -math.inf) -> Row:
    """The run is stopped, as a user would with Ctrl-C, when its progress shows the target."""
    ising = IsingModel.from_networkx(from_energies(model))
    stop = Event()

    def watch(line: str) -> None:
        if line.startswith("lowest energy") and float(line.split()[-1]) < target + _TOLERANCE:
            stop.set()

    budget = Budget.of(seconds, stop=stop, progress=watch)
    state = seek_lowest(ising, None, np.random.default_rng(seed), budget).state
    taken = clock() - budget.started
    energy = float(model.energy((state, sorted_labels(model.variables))))
    return {"orderopt": _text(energy), "orderopt_seconds": round(taken, 1)}


def _annealing(model: Model, seconds: float, seed: int, target: float = -math.inf) -> Row:
    """Single reads with its default range of β: ever longer until one can be timed, and then as long as will fit."""
    sampler = SimulatedAnnealingSampler()
    # Finding the range is slow, and is left out of its time.
    first = sampler.sample(model, num_sweeps=1, seed=seed)
    lowest, sweeps = first.first.energy, 100
    started = clock()
    while lowest > target + _TOLERANCE and (left := seconds - (clock() - started)) > _TIMING_SHARE * seconds:
        before = clock()
        read = sampler.sample(model, num_sweeps=sweeps, beta_range=first.info["beta_range"], seed=seed + sweeps)
        taken = clock() - before
        lowest = min(lowest, read.first.energy)
        # The clock's own time includes setting up, which would leave the next read short.
        sampling = taken * read.info["timing"]["sampling_ns"] / sum(read.info["timing"].values())
        is_timed = sampling > _TIMING_SHARE * seconds
        sweeps = max(1, int(sweeps * (left - taken) / sampling)) if is_timed else 4 * sweeps
    return {"annealing": _text(lowest), "annealing_seconds": round(clock() - started, 1)}


def _text(energy: float) -> str:
    """A table would round a number to six digits."""
    return f"{energy:.3f}"


def known(path: str, instance: str, energy: str, seconds: float) -> Row:
    with lzma.open(path, "rt") as file:
        model = coo.load(file, vartype=dimod.SPIN)
    return {"rows": [_ours(model, seconds, 0, float(energy)) | _annealing(model, seconds, 0, float(energy))]}


def generated(instance: str, seconds: float) -> Row:
    model = GENERATED[instance](np.random.default_rng(0))
    spins = model.change_vartype(dimod.SPIN, inplace=False)
    return {"rows": [_ours(spins, seconds, 0) | _annealing(spins, seconds, 0)]}


def _known_cases(folder: Path) -> list[Row]:
    with (folder / "ground_states.csv").open() as file:
        return [
            {
                "path": str(folder / f"{row['instance']}.coo.xz"),
                "instance": row["instance"],
                "energy": row["energy"],
                "seconds": _KNOWN_SECONDS,
            }
            for row in DictReader(file)
        ]


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    names, seconds = (["knapsack 60"], 0.1) if experiment.quick else (list(GENERATED), _GENERATED_SECONDS)
    experiment.write("lowest", experiment.run(generated, [{"instance": name, "seconds": seconds} for name in names]))
    if not experiment.quick and (folder := experiment.data / "chimera").is_dir():
        experiment.write("lowest_known", experiment.run(known, _known_cases(folder)))


if __name__ == "__main__":
    main()
