"""The estimates that every route shares: the annealed population's, and the model's, which is held to the others."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from orderopt.core.population import Population
from orderopt.core.softplus import DOUBLE_CLIP
from orderopt.core.weighted import WeightedSampler
from orderopt.deriving.annealing import FITTING_GROUPS
from orderopt.deriving.checks import ANNEALED, CHECKS, MODEL, Witness
from orderopt.deriving.derivation import Derivation
from orderopt.deriving.estimates import Draws, quick_words
from orderopt.deriving.gauge import Gauge
from orderopt.deriving.metropolis import Landscape
from orderopt.support.budget import Budget

_ROUNDING = {np.float32: 2e-7, np.float64: 1e-15}
"""Derived: a few units in the last place."""


def independent_witnesses(derivation: Derivation, gauge: Gauge, budget: Budget) -> list[Witness]:
    """The annealed population's and the routes'."""
    if not derivation.problem:
        return []
    best = derivation.candidates[0] if derivation.candidates else None
    of_routes = [witness for route in derivation.routes for witness in route.witnesses(gauge, best, budget)]
    population = derivation.problem.annealed.population(quick_words(gauge.ising.exponent, gauge.ising.n))
    annealed = Witness.of_annealing(gauge.draws(population), gauge.beta)
    figures, states = annealed.figures, population.merged(CHECKS.compared_words)
    for route in derivation.routes:
        figures, _ = route.examine(figures, states, math.inf, gauge)
    return [replace(annealed, figures=figures), *of_routes]


def checked_model(
    derivation: Derivation, draws: Draws, others: Sequence[Witness], gauge: Gauge, budget: Budget
) -> Witness:
    """From the best model's `draws`, with errors and faults for the states that others have found and it lacks."""
    problem, best = derivation.problem, derivation.candidates[0]
    assert problem and draws.last
    sampler = best.sampler(budget)
    witness = gauge.witness(MODEL, draws, best.spread)
    log_z, faults = witness.log_z.value, list(witness.faults)
    figures = witness.figures.with_log_z(widening=_ROUNDING[sampler.precision] * abs(log_z) / math.sqrt(sampler.n))
    tolerance = max(CHECKS.negligible_nats, CHECKS.clear_errors * figures.log_z.error)

    # Weighing a state takes about as long as drawing one, and as many annealed ones are weighed.
    affordable_words = budget.seconds_to_cutoff() / (CHECKS.caution * 2 * 64 * best.seconds_per_draw)
    own = draws.last.merged(int(np.clip(affordable_words, CHECKS.fewest_words, CHECKS.compared_words)))
    unseen = {ANNEALED: problem.annealed.population(own.shape[1], first_group=FITTING_GROUPS)}
    unseen |= {other.name: other.unseen for other in others if other.unseen}
    losses = _beyond_reach(sampler, problem, own, unseen, log_z)
    # However many the draws, a flip that the model never makes is ruled out only as far as other states were weighed.
    unchecked = 1 / unseen[ANNEALED].log_weights.size
    figures = figures.allowing_for_excitations(unchecked + max(losses.values()), gauge.beta)
    for name, lost in losses.items():
        figures = figures.with_log_z(widening=lost)
        if lost > tolerance:
            faults.append(f"{name} holds states that the model all but never draws")
    for route in derivation.routes:
        figures, found = route.examine(figures, own, tolerance, gauge)
        faults += found
    return Witness(MODEL, figures, tuple(faults), needs_support=best.is_fitted)


def _beyond_reach(
    sampler: WeightedSampler, landscape: Landscape, own: np.ndarray, sources: Mapping[str, Population], log_z: float
) -> dict[str, float]:
    """What log Z lacks in each source's states whose weights lie beyond those of the model's `own` corrected draws."""
    parts = [own, *(population.words for population in sources.values())]
    words = np.concatenate(parts, axis=1)
    log_weights = landscape.depths_at(words) - sampler.log_probabilities_at(words)
    own_weights, *others = np.split(log_weights, np.cumsum([64 * part.shape[1] for part in parts[:-1]]))

    reach = max(log_z, float(np.quantile(own_weights, CHECKS.reach_quantile))) + CHECKS.reach_margin
    lost = {}
    for (name, population), weights in zip(sources.items(), others, strict=True):
        masses = np.exp(np.minimum(population.log_weights.ravel() - log_z, DOUBLE_CLIP))
        lost[name] = math.log1p(max(0.0, (masses * (weights > reach)).mean() - (own_weights > reach).mean()))
    return lost
