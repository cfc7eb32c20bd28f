"""From couplings and candidate orders to a model at one β."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from orderopt.deriving.annealing import Annealed, Annealer
from orderopt.deriving.constraints.layout import layout_of
from orderopt.deriving.cutoff import BUILDING, Cutoff, OutOfTimeError
from orderopt.deriving.exact import exact_conditionals, table_entries, tables_fit
from orderopt.deriving.least import least_conditionals
from orderopt.deriving.metropolis import Metropolis
from orderopt.deriving.projection.passes import Pass, Passes
from orderopt.deriving.projection.states import StateSource
from orderopt.deriving.projection.terms import NO_TERMS
from orderopt.models.conditionals import Conditional, column_blocks
from orderopt.models.ising import IsingModel
from orderopt.models.weighted import WeightedSampler
from orderopt.models.words import Polynomial
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError

MAX_PROJECTED_SPINS = 65_536
"""A stated limit."""
TOO_LARGE = f"too wide for exact tables, and beyond them the limit is {MAX_PROJECTED_SPINS:,} spins"
_LEAST_SECONDS_PER_SPIN = 3e-5
"""Of any pass. Measured: a third of what the quickest, that of exact tables, took on grid:8x9000."""
_SECONDS_PER_ENTRY = 1e-7
"""For filling exact tables. A rough figure, on the high side."""
_SPARE_SECONDS = 0.2
"""Tables that take this long are filled however little time is left. Derived: a `Cutoff` always allows it."""
_ANNEALING_SHARE = 0.2
_TIMED_SWEEPS = 4000
_UNTIMED_SWEEPS = 400
"""Chosen on the TwoBo glasses."""
_PARTING_SWEEPS = 10
"""Not tuned: more sweeps make corrected draws more independent, and slower."""


@dataclass(frozen=True, eq=False)
class Derivation:
    """An exact model has `exact_log_z`, and a projected one `passes` and `annealed`. The least model has neither."""

    ising: IsingModel
    beta: float
    order_name: str
    conditionals: Sequence[Conditional]
    messages: Sequence[Polynomial] = ()
    exact_log_z: float = math.nan
    passes: Sequence[Pass] = ()
    """The best, which is this model, and perhaps the second best."""
    annealed: Annealed | None = None

    @property
    def is_exact(self) -> bool:
        return not math.isnan(self.exact_log_z)

    @property
    def is_least(self) -> bool:
        """Whether the time ran out before any pass over the spins was whole. The model is then a poor one."""
        return not self.is_exact and not self.passes

    def boltzmann_blocks(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Corrected draws as (spins, rows) bits. A few sweeps part the copies that resampling makes."""
        metropolis = Metropolis(self.ising)
        for population, rows in WeightedSampler(self.conditionals, self.messages).equally_weighted(count, rng):
            metropolis.sweep(population.words, self.beta, _PARTING_SWEEPS, rng)
            yield from column_blocks(population.words, rows)


def derive_model(
    ising: IsingModel,
    beta: float,
    trees: Mapping[str, EliminationTree],
    max_terms: int | None,
    rng: np.random.Generator,
    budget: Budget,
) -> Derivation:
    """Exactly where the tables fit, and otherwise in the order of `trees` that gives the highest bound."""
    name = min(trees, key=lambda name: table_entries(trees[name]))
    tree = trees[name]
    may_tabulate = tables_fit(tree) and _keeps_to(max_terms, tree)
    may_project = ising.n <= MAX_PROJECTED_SPINS
    # An interrupted search proves nothing, and a model of that size then meets the cutoff at once.
    if not (may_tabulate or may_project or budget.stop.is_set()):
        raise TooWideError(TOO_LARGE)
    has_time_for_tables = table_entries(tree) * _SECONDS_PER_ENTRY < budget.seconds_left() + _SPARE_SECONDS
    cutoff = Cutoff(budget, ising.n, BUILDING)
    try:
        cutoff.check(seconds_needed=_LEAST_SECONDS_PER_SPIN * ising.n)
        if may_tabulate and (has_time_for_tables or not may_project):
            budget.report("eliminating exactly")
            scaled = ising.scaled(beta)
            tables, log_z = exact_conditionals(scaled, tree, cutoff.check)
            return Derivation(ising, beta, name, tables, exact_log_z=log_z)
        annealer = Annealer(ising, cutoff.check)
        sweeps = _TIMED_SWEEPS if budget.timed else _UNTIMED_SWEEPS
        annealed = annealer.anneal(beta, rng, budget.part(_ANNEALING_SHARE), sweeps=sweeps)
        source = StateSource(annealer, annealed, beta, cutoff)
        # A caller's own order is kept, and the constraints need one of their own.
        constraints = [] if "given" in trees else annealer.metropolis.constraints
        layout = layout_of(ising, constraints, beta, annealed.cold[0], rng, budget) if constraints else None
        passes = Passes(source, max_terms, rng, cutoff, layout).run(trees, budget)
    except OutOfTimeError:
        no_messages = [NO_TERMS.polynomial()] * ising.n
        return Derivation(ising, beta, name, least_conditionals(ising, beta, tree.order), no_messages)
    best = passes[0]
    return Derivation(
        ising, beta, best.order_name, best.build.conditionals, best.build.messages, passes=passes, annealed=annealed
    )


def _keeps_to(max_terms: int | None, tree: EliminationTree) -> bool:
    """With a cap on terms, a message's table must keep to it. A table over one spin is one term."""
    return max_terms is None or 1 << int(tree.sizes.max()) <= max(2, max_terms)
