"""From couplings and candidate orders to a model at one β, and to what is measured of it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from orderopt.deriving.annealing import Annealed, Annealer
from orderopt.deriving.checks import judge
from orderopt.deriving.estimates import Sampler, draw, pooled
from orderopt.deriving.exact import exact_conditionals
from orderopt.deriving.projection.passes import Pass, Passes
from orderopt.deriving.projection.states import StateSource
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.models.blocks import population_size
from orderopt.models.conditionals import Conditional, column_blocks
from orderopt.models.ising import IsingModel, exponent_of
from orderopt.models.population import Population, draw_weighted, precision_of
from orderopt.models.words import Polynomial, take_draws
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError

MAX_PROJECTED_SPINS = 65_536
_SECONDS_PER_ENTRY = 1e-7
_SECONDS_PER_EXACT_SPIN = 2e-8
_ANNEALING_SHARE = 0.2
_MOST_DRAWS = 2**18
_PARTING_SWEEPS = 10
_TIMED_SWEEPS = 4000
_UNTIMED_SWEEPS = 400
_PLAIN_IS_ENOUGH = 0.3
"""Below this KL divergence the weights hardly ever call for resampling, so the same draws serve for the bound."""


@dataclass(frozen=True, eq=False)
class Derivation:
    ising: IsingModel
    beta: float
    order_name: str
    conditionals: Sequence[Conditional]
    messages: Sequence[Polynomial] = ()
    exact_log_z: float = math.nan
    passes: Sequence[Pass] = ()
    annealed: Annealed | None = None

    def boltzmann_blocks(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Corrected draws as (spins, rows) bits. A few sweeps part the copies that resampling makes."""
        annealer, size = Annealer(self.ising), population_size(self.ising.n)
        for done in range(0, count, size):
            population = Population(self.ising.n, 1, size, rng)
            draw_weighted(population, self.conditionals, self.messages, None, precision_of(self.messages))
            population.resample()
            words = take_draws(population.words, rng.permutation(size))
            annealer.sweep(words, self.beta, _PARTING_SWEEPS, rng)
            yield from column_blocks(words, min(size, count - done))


def _may_tabulate(tree: EliminationTree, max_terms: int | None, seconds: float) -> bool:
    """With a cap on terms, a message's table must keep to it."""
    if max_terms and 1 << int(tree.sizes.max()) > max(2, max_terms):
        return False
    return _entries(tree) * _SECONDS_PER_ENTRY < seconds + 0.2


def _entries(tree: EliminationTree) -> float:
    return float(np.exp2(tree.sizes.clip(0, 99)).sum())


def derive_model(
    ising: IsingModel,
    beta: float,
    trees: Mapping[str, EliminationTree],
    max_terms: int | None,
    rng: np.random.Generator,
    budget: Budget,
) -> Derivation:
    """Exactly where the tables fit, and otherwise in the order of `trees` that gives the highest bound."""
    name, tree = min(trees.items(), key=lambda item: _entries(item[1]))
    if _may_tabulate(tree, max_terms, budget.seconds_left()):
        budget.report("eliminating exactly")
        scaled = IsingModel(beta * ising.fields, ising.edges, beta * ising.couplings)
        with suppress(TooWideError):
            tables, log_z = exact_conditionals(scaled, tree)
            return Derivation(ising, beta, name, tables, exact_log_z=log_z)
    if ising.n > MAX_PROJECTED_SPINS:
        raise TooWideError(f"too wide for exact tables, and beyond them the limit is {MAX_PROJECTED_SPINS:,} spins")
    annealer = Annealer(ising)
    annealed = annealer.anneal(
        beta, rng, budget.part(_ANNEALING_SHARE), _TIMED_SWEEPS if budget.timed else _UNTIMED_SWEEPS
    )
    passes = Passes(StateSource(annealer, annealed, beta), max_terms, rng).run(trees, budget)
    build = passes[0].build
    conditionals = [conditional.renumbered(build.tree.order) for conditional in build.conditionals]
    messages = [message.renumbered(build.tree.order).trimmed() for message in build.messages]
    return Derivation(ising, beta, passes[0].order_name, conditionals, messages, passes=passes, annealed=annealed)


def measure(derivation: Derivation, rng: np.random.Generator, budget: Budget) -> Thermodynamics:
    n, beta, exponent = derivation.ising.n, derivation.beta, exponent_of(derivation.ising)
    count = int(np.clip(2**27 // n, _MOST_DRAWS // 16, _MOST_DRAWS)) * (16 if budget.timed else 1)
    if derivation.annealed is None:
        sampler = Sampler(derivation.conditionals, (), exponent, beta, _SECONDS_PER_EXACT_SPIN * n)
        averages = draw(sampler, min(count, 2**20), False, rng, budget.part(0.9)).averages(n, beta)
        log_z, entries = derivation.exact_log_z, sum(1 << len(each.parents) for each in derivation.conditionals)
        return Thermodynamics(
            beta, True, True, entries, log_z, 0.0, log_z, 0.0, 1.0, **averages, order=derivation.order_name
        )
    best, *others = derivation.passes
    sampler = Sampler(derivation.conditionals, derivation.messages, exponent, beta, best.seconds_per_draw)
    second = (
        draw(_over_ranks(others[0], sampler), count // 4, True, rng, budget.part(0.15))
        if others and budget.seconds_left()
        else None
    )
    resampling = best.spread > _PLAIN_IS_ENOUGH
    plain = draw(sampler, count // 8, False, rng, budget.part(0.1)) if resampling else None
    # The check evaluates the model on about this many more states.
    draws = draw(sampler, count, resampling, rng, budget.sparing(2**15 * best.seconds_per_draw + 1e-4 * n))
    plain, log_z = plain or draws, pooled(draws.log_z)[0]
    error, doubts = judge(sampler, best.spread, draws, second, derivation.annealed)
    terms, bound = sum(len(each.terms.coefficients) for each in derivation.conditionals), min(plain.bound(), log_z)
    return Thermodynamics(
        beta,
        False,
        not doubts,
        terms,
        log_z,
        error,
        bound,
        log_z - bound,
        plain.effective_share(),
        **draws.averages(n, beta),
        order=derivation.order_name,
        notes=tuple(f"not converged: {doubt}" for doubt in doubts),
    )


def _over_ranks(other: Pass, sampler: Sampler) -> Sampler:
    build = other.build
    exponent = sampler.exponent.renumbered(build.tree.ranks)
    return Sampler(build.conditionals, build.messages, exponent, sampler.beta, other.seconds_per_draw)
