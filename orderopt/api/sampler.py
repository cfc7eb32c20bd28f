"""`DerivedSampler`: derived models and lowest states, as a dimod sampler."""

import math

import dimod
import numpy as np

from orderopt.api.derived_model import DerivedModels
from orderopt.api.deriving import check_derivation, derive_each
from orderopt.api.model import MAX_ARRAY_BYTES
from orderopt.api.reports.derivations import Subject
from orderopt.core.blocks import Blocks, plain_blocks
from orderopt.core.model import Model
from orderopt.deriving.boltzmann import Boltzmann
from orderopt.deriving.lowest import freeze, seek_low_states
from orderopt.deriving.lowest.ties import lowest_bits
from orderopt.deriving.point import Target
from orderopt.deriving.run import Run
from orderopt.files.objects.energies import model_of_bqm
from orderopt.support.arguments import real_number, seed_of, whole_number
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.progress import no_progress
from orderopt.support.settings.deriving import DeriveOptions

_MAX_STRENGTH = 1e30
"""A stated limit: the search holds couplings in single precision."""


_Reads = tuple[np.ndarray, dict[str, object]]
"""(reads, variables) values, and a sample set's `info`."""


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
            beta: For draws from p ∝ exp(−β energy). `info` then has `exact`, `converged`, `notes`, `log_z`,
                `log_z_error`, and the proved `log_z_lower` and `log_z_upper`. With none, or infinity, the rows are
                lowest states: even over all of them where the tables fit, and otherwise varied over those found.
                `info` then has `lowest_proved`.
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
        model = model_of_bqm(bqm)
        assert model.spins
        require(
            model.spins.strength < _MAX_STRENGTH, f"the biases must be finite, and add up to under {_MAX_STRENGTH:g}"
        )
        rows, info = _lowest(model, count, options) if beta == math.inf else _drawn(model, count, beta, options)
        return dimod.SampleSet.from_samples_bqm((rows, list(bqm.variables)), bqm, info={"beta": beta, **info})


def _lowest(model: Model, count: int, options: DeriveOptions) -> _Reads:
    ising, rng = model.spins, np.random.default_rng(options.seed)
    assert ising
    if not ising.n:
        return np.zeros((count, 0), np.int8), {"lowest_proved": True}
    budget = Budget.of(options.time_limit, jobs=cores(options.jobs))
    with stopping_on_interrupt(budget.stop):
        if count > 1:
            found, even = freeze(ising, None, rng, budget, math.inf)
        else:  # One read has no need of the tables for ties.
            found, even = seek_low_states(ising, None, rng, budget), None
    if budget.stop.is_set():
        raise KeyboardInterrupt
    tied = Boltzmann(Target(ising, ties=lowest_bits(ising, found)), math.inf)
    counted = plain_blocks(even, {}, count, rng) if even else tied.blocks({}, count, rng)
    return np.concatenate(list(Blocks(counted, model.variables))), {"lowest_proved": found[0].proved}


def _drawn(model: Model, count: int, beta: float, options: DeriveOptions) -> _Reads:
    of_log_z = ("log_z", "log_z_lower", "log_z_upper")
    if not (n := len(model.variables)):
        info = {"exact": True, "converged": True, "notes": (), "log_z_error": 0.0}
        info |= dict.fromkeys(of_log_z, -beta * model.constant)
        return np.zeros((count, 0), np.int8), info
    models = DerivedModels(Subject(name="", heading="", nodes=n))
    derive_each(Run(model, {}, None, options, betas=[beta]), [beta], options, models, no_progress, clock())
    report = models[0].report
    info = {name: getattr(report, name) for name in ("exact", "converged", "notes", *of_log_z, "log_z_error")}
    return models[0].sample(count, options.seed), info
