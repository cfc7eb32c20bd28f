"""From couplings and candidate orders to a model at one β."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from orderopt.core.conditionals import Conditional, column_blocks
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.weighted import WeightedSampler
from orderopt.core.words import Polynomial
from orderopt.deriving.annealing import Annealed, Annealer
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.constraints.layout import layout_of
from orderopt.deriving.cutoff import BUILDING, Cutoff, OutOfTimeError
from orderopt.deriving.exact import exact_conditionals, table_entries, tables_fit
from orderopt.deriving.frozen import is_frozen, low_states
from orderopt.deriving.least import least_conditionals
from orderopt.deriving.metropolis import Metropolis
from orderopt.deriving.projection.passes import Passes
from orderopt.deriving.projection.states import StateSource
from orderopt.deriving.projection.terms import NO_TERMS
from orderopt.deriving.valleys.mixture import mixture_of
from orderopt.deriving.valleys.search import Valleys, find_valleys
from orderopt.deriving.valleys.valley import Target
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
_VALLEYS_SHARE = 0.4
"""The most of what is left then. Not tuned: it is only used up where a few valleys hold all the weight."""
_LOW_STATES_SHARE = 0.2
"""Not tuned: in a derivation of half a minute, it is about what the lowest state of 2,000 Chimera spins takes."""
_GOOD_MIXTURE = 0.1
_SHARE_BESIDE_MIXTURE = 0.6
"""For the passes, where a mixture of valleys is within that many nats. Not tuned: its draws are slow to measure."""
_DENSE_DEGREE = 64
"""With more neighbours than this, no pass is tried beside such a mixture. Derived: a first pass has fewer terms."""
_MIXTURE_LEAD = 0.02
"""Nats by which a mixture must beat a pass, which is smaller, quicker, and can list its terms. Not tuned."""
_LEAD_OF_LACKING = 3.0
"""Nats by which a pass that lacks a valley must beat a mixture. Not tuned: such a mixture seldom converges."""
_TIMED_SWEEPS = 4000
_UNTIMED_SWEEPS = 400
"""Chosen on the TwoBo glasses."""
_PARTING_SWEEPS = 10
"""Not tuned: more sweeps make corrected draws more independent, and slower."""


@dataclass(frozen=True, eq=False)
class Derivation:
    """An exact model has `exact_log_z`, and any other `candidates`, unless it is the least model."""

    ising: IsingModel
    beta: float
    order_name: str
    conditionals: Sequence[Conditional]
    messages: Sequence[Polynomial] = ()
    exact_log_z: float = math.nan
    candidates: Sequence[Candidate] = ()
    """The best, which is this model, and perhaps the second best."""
    annealed: Annealed | None = None
    valleys: Valleys | None = None
    """None if there was no time to look for any."""
    metropolis: Metropolis | None = None
    is_frozen: bool = False
    """Whether the annealed groups ended in different valleys."""
    low: np.ndarray | None = None
    """Packed states from a search for the lowest, where the annealing froze."""

    @property
    def is_exact(self) -> bool:
        return not math.isnan(self.exact_log_z)

    @property
    def is_least(self) -> bool:
        """Whether the time ran out before any pass over the spins was whole. The model is then a poor one."""
        return not self.is_exact and not self.candidates

    @property
    def met(self) -> list[np.ndarray]:
        """Packed states at β from every source, for a search of the lowest."""
        met = [candidate.scored.words for candidate in self.candidates]
        if self.low is not None:
            met.append(self.low)
        if self.valleys and self.valleys.population:
            met.append(self.valleys.population.words)
        return met + (self.annealed.cold if self.annealed else [])

    def boltzmann_blocks(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Corrected draws as (spins, rows) bits. A few sweeps part the copies that resampling makes."""
        metropolis = self.metropolis or Metropolis(self.ising)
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
    megabytes: float = math.inf,
) -> Derivation:
    """Exactly where the tables fit, and otherwise in the order of `trees` that gives the highest bound."""
    name = min(trees, key=lambda name: table_entries(trees[name]))
    tree = trees[name]
    may_tabulate = tables_fit(tree, megabytes) and _keeps_to(max_terms, tree)
    may_project = ising.n <= MAX_PROJECTED_SPINS
    # An interrupted search proves nothing, and a model of that size then meets the cutoff at once.
    if not (may_tabulate or may_project or budget.stop.is_set()):
        raise TooWideError(TOO_LARGE)
    has_time_for_tables = table_entries(tree) * _SECONDS_PER_ENTRY < budget.seconds_left() + _SPARE_SECONDS
    cutoff = Cutoff(budget, ising.n, BUILDING)
    annealed = valleys = None
    try:
        cutoff.check(seconds_needed=_LEAST_SECONDS_PER_SPIN * ising.n)
        if may_tabulate and (has_time_for_tables or not may_project):
            budget.report("eliminating exactly")
            tables, log_z = exact_conditionals(ising.scaled(beta), tree, cutoff.check)
            return Derivation(ising, beta, name, tables, exact_log_z=log_z)
        annealer = Annealer(ising, cutoff.check)
        sweeps = _TIMED_SWEEPS if budget.timed else _UNTIMED_SWEEPS
        annealed = annealer.anneal(beta, rng, budget.part(_ANNEALING_SHARE), sweeps=sweeps)
        target = Target(ising, beta, annealer.metropolis, cutoff.check)
        valleys = find_valleys(target, annealed, rng, budget.part(_VALLEYS_SHARE))
        froze = is_frozen(target, annealed)
        # A penalty model is fitted on feasible states of its own.
        needs_low = froze and not annealer.metropolis.constraints
        low = low_states(ising, rng, budget.part(_LOW_STATES_SHARE), megabytes) if needs_low else None
        source = StateSource(annealer, annealed, valleys, low, beta, cutoff)
        models = _candidates(source, trees, max_terms, rng, budget)
    except OutOfTimeError:
        least, no_messages = least_conditionals(ising, beta, tree.order), [NO_TERMS.polynomial()] * ising.n
        return Derivation(ising, beta, name, least, no_messages, annealed=annealed, valleys=valleys)
    best = models[0]
    return Derivation(
        ising,
        beta,
        best.order_name,
        best.conditionals,
        best.messages,
        candidates=models,
        annealed=annealed,
        valleys=valleys,
        metropolis=annealer.metropolis,
        is_frozen=froze,
        low=low,
    )


def _candidates(
    source: StateSource,
    trees: Mapping[str, EliminationTree],
    max_terms: int | None,
    rng: np.random.Generator,
    budget: Budget,
) -> list[Candidate]:
    """The two best passes, or the mixture of the valleys if that is better."""

    def projected(source: StateSource, budget: Budget, to_beat: float) -> list[Candidate]:
        layout = layout_of(ising, constraints, beta, source.annealed.cold[0], rng, budget) if constraints else None
        return Passes(source, max_terms, rng, source.cutoff, layout).run(trees, budget, to_beat)

    ising, beta, valleys = source.annealer.ising, source.beta, source.valleys
    exponent = ising.exponent.scaled(beta)
    # A caller's own order is kept. Constraints and mixtures need one of their own, and a mixture has no cap on terms.
    constraints = [] if "given" in trees else source.annealer.metropolis.constraints
    may_mix = max_terms is None and "given" not in trees
    if not (valleys and may_mix and (mixture := mixture_of(valleys, exponent, rng, source.cutoff))):
        return projected(source, budget, to_beat=-math.inf)
    is_good = mixture.spread < _GOOD_MIXTURE
    if is_good and valleys.is_whole and not constraints and 2 * len(ising.edges) > _DENSE_DEGREE * ising.n:
        return [mixture]
    part = budget.part(_SHARE_BESIDE_MIXTURE) if is_good else budget
    # With a model to fall back on, a late pass need not be finished.
    with suppress(OutOfTimeError):
        passes = projected(replace(source, cutoff=source.cutoff.no_later_than(part.deadline)), part, mixture.bound)
        # Losing a valley with a tenth of the weight costs the bound only a tenth of a nat, so that is looked at too.
        states = passes[0].scored.words
        is_lacking = valleys.lacking(states, exponent.values_at(states), passes[0].bound)
        needed_lead = _LEAD_OF_LACKING if (is_lacking & valleys.is_heavy).any() else -_MIXTURE_LEAD
        if passes[0].bound - mixture.bound > needed_lead:
            return passes
    return [mixture]


def _keeps_to(max_terms: int | None, tree: EliminationTree) -> bool:
    """With a cap on terms, a message's table must keep to it. A table over one spin is one term."""
    return max_terms is None or 1 << int(tree.sizes.max()) <= max(2, max_terms)
