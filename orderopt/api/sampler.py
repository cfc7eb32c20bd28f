"""`DerivedSampler`: derived models and lowest states, as a dimod sampler."""

import math
from typing import NamedTuple

import dimod
import numpy as np

from orderopt.api.deriving import check_derivation, derive
from orderopt.api.model import MAX_ARRAY_BYTES
from orderopt.core.graph import check_size
from orderopt.core.ising import IsingModel
from orderopt.deriving.lowest import seek_low_states
from orderopt.support.arguments import real_number, seed_of, whole_number
from orderopt.support.budget import Budget
from orderopt.support.cores import cores
from orderopt.support.errors import require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.settings.deriving import DeriveOptions

_MAX_STRENGTH = 1e30
"""A stated limit: the search holds couplings in single precision."""


class _Reads(NamedTuple):
    spins: np.ndarray
    """(reads, variables) ±1."""
    info: dict[str, object]


class DerivedSampler(dimod.Sampler):
    """A `dimod.Sampler` of Boltzmann draws, or of the lowest states found.

    >>> import dimod, orderopt
    >>> bqm = dimod.BQM({"a": 1, "b": -2}, {("a", "b"): -3}, 0.5, "BINARY")
    >>> lowest = orderopt.DerivedSampler().sample(bqm)
    >>> float(lowest.first.energy), lowest.info["lowest_proved"]
    (-3.5, True)
    >>> draws = orderopt.DerivedSampler().sample(bqm, beta=1, num_reads=100, seed=0)
    >>> len(draws), draws.info["exact"]
    (100, True)
    """

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: [] for name in ("num_reads", "beta", "time_limit", "seed", "jobs")}

    @property
    def properties(self) -> dict[str, object]:
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        *,
        num_reads: int | None = None,
        beta: float | None = None,
        time_limit: float | None = None,
        seed: int | None = None,
        jobs: int = 1,
        **unknown: object,
    ) -> dimod.SampleSet:
        """Reads of `bqm`, with its own labels, values and energies.

        Args:
            bqm: SPIN or BINARY.
            num_reads: The number of rows, by default 1.
            beta: For corrected draws from p ∝ exp(−β energy). `info` then has `exact`, `converged`, `notes`, `log_z`
                and `log_z_error`. With none, or infinity, the rows are the few lowest states found, the lowest first,
                and repeats of it fill the rest. `info` then has `lowest_proved`.
            time_limit: Seconds for deriving or searching. With none it stops when it stalls.
            seed: Fixes the reads where there is no time limit. None takes a fresh one.
            jobs: Threads, or −1 for one a core.
            unknown: Ignored with a warning, as dimod expects.
        """
        self.remove_unknown_kwargs(**unknown)
        require(isinstance(bqm, dimod.BinaryQuadraticModel), f"expected a dimod BQM, not {type(bqm).__name__}")
        count = 1 if num_reads is None else whole_number(num_reads, "num_reads")
        require(count > 0, f"num_reads must be 1 or more, not {count}")
        require(count * bqm.num_variables <= MAX_ARRAY_BYTES, "that is over 4 GB of reads")
        beta = math.inf if beta is None else real_number(beta, "β")
        options = DeriveOptions(time_limit=time_limit, seed=seed_of(seed), jobs=jobs)
        check_derivation([beta], options)
        budget = Budget.of(options.time_limit, jobs=cores(options.jobs))
        ising, offset = _over_spins(bqm)
        if beta == math.inf:
            spins, info = _lowest(ising, count, options.seed, budget)
        else:
            spins, info = _drawn(ising, offset, count, beta, options)
        rows = spins if bqm.vartype is dimod.SPIN else (spins + 1) // 2
        return dimod.SampleSet.from_samples_bqm((rows, list(bqm.variables)), bqm, info={"beta": beta, **info})


def _over_spins(bqm: dimod.BinaryQuadraticModel) -> tuple[IsingModel, float]:
    """The model with its variables in their own sequence, and the constant of its energy."""
    check_size(bqm.num_variables, bqm.num_interactions)
    # dimod's own change to spins keeps the model's precision, which may round an objective away beside a penalty.
    linear, (rows, columns, quadratic), offset = bqm.to_numpy_vectors(list(bqm.variables))[:3]
    linear, quadratic, offset = linear.astype(float), quadratic.astype(float), float(offset)
    edges = np.column_stack([rows, columns]).astype(np.int64)
    if bqm.vartype is dimod.BINARY:
        linear, quadratic = linear / 2, quadratic / 4
        offset += linear.sum() + quadratic.sum()
        linear += np.bincount(edges.ravel(), quadratic.repeat(2), len(linear))
    ising = IsingModel(-linear, edges, -quadratic)
    require(ising.strength < _MAX_STRENGTH, f"the biases must be finite, and add up to under {_MAX_STRENGTH:g}")
    return ising, offset


def _lowest(ising: IsingModel, count: int, seed: int, budget: Budget) -> _Reads:
    if not ising.n:
        return _Reads(np.zeros((count, 0), np.int8), {"lowest_proved": True})
    with stopping_on_interrupt(budget.stop):
        found = seek_low_states(ising, None, np.random.default_rng(seed), budget)[:count]
    if budget.stop.is_set():
        raise KeyboardInterrupt
    spins = np.tile(found[0].state, (count, 1))
    spins[: len(found)] = [each.state for each in found]
    return _Reads(spins, {"lowest_proved": found[0].proved})


def _drawn(ising: IsingModel, offset: float, count: int, beta: float, options: DeriveOptions) -> _Reads:
    if not ising.n:
        info = {"exact": True, "converged": True, "notes": (), "log_z": -beta * offset, "log_z_error": 0.0}
        return _Reads(np.zeros((count, 0), np.int8), info)
    graph = ising.to_networkx(tuple(range(ising.n)))
    model = derive(graph, beta=beta, time_limit=options.time_limit, seed=options.seed, jobs=options.jobs)
    figures = {name: getattr(model.report, name) for name in ("exact", "converged", "notes", "log_z", "log_z_error")}
    figures["log_z"] -= beta * offset
    return _Reads(model.sample(count, options.seed, corrected=True), figures)
