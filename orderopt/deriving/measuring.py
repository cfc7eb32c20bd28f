"""The report on a derived model, from its draws in the time that is left, and from every other estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.weighted import FEWEST_DRAWS, WeightedSampler
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.checks import MODEL, Witness, judge
from orderopt.deriving.derivation import BUILDING_OVERRUN, Derivation
from orderopt.deriving.drawer import Drawer
from orderopt.deriving.estimates import Draws, Estimate, Figures
from orderopt.deriving.gauge import Gauge
from orderopt.deriving.least import closing_seconds, least_draws
from orderopt.deriving.lowest import LowState
from orderopt.deriving.point import FreePoint, by_bit
from orderopt.deriving.thermodynamics import Thermodynamics, with_figures
from orderopt.deriving.witnesses import checked_model, independent_witnesses
from orderopt.support.budget import Budget, OutOfTimeError


@dataclass(frozen=True)
class MeasuringTuning:
    """None is tuned: they trade the errors against a few seconds."""

    most_draws: int = 2**18
    most_drawn_spins: int = 2**27
    fewest_draws: int = 2**14
    """Of a model that is not exact, however large it is, since log Z rests on them."""
    timed_growth: int = 16
    """With a time limit, the draws may grow by this factor."""
    most_exact_draws: int = 2**20
    """The averages are then good to a thousandth of their spread."""
    most_sweeps: int = 4
    """Of each draw. On a sparse model they take a small part of its time, and a dense one gets fewer."""
    plain_is_enough: float = 0.3
    """Below this KL divergence the weights hardly ever call for resampling, so the same draws serve for the bound."""
    exact_share: float = 0.9
    second_share: float = 0.15
    plain_share: float = 0.1
    """Of the time that is left. The second build and the bound need less precision than log Z."""
    seconds_per_exact_spin: float = 1.4e-8
    faster_in_bulk: float = 0.7
    """The time of a draw: of exact tables, and beside one that scored a candidate. They set the size of the groups."""
    check_draws: int = 2**15
    check_seconds_per_spin: float = 1e-4
    """The checks take about as long as this many draws, and this for each spin."""


MEASURING = MeasuringTuning()


Measured = tuple[FreePoint, LowState]
"""With the lowest of the states that were known or drawn."""


def measure(
    derivation: Derivation,
    rng: np.random.Generator,
    budget: Budget,
    held_total: int = 0,
    lowest: LowState | None = None,
) -> Measured:
    """`held_total` is Σ x of spins outside the model. `lowest` is the lowest state known, which log Z is held to."""
    problem, closing = derivation.problem, closing_seconds(derivation.ising)
    gauge = Gauge(derivation.ising, derivation.beta, held_total, lowest)
    budget = budget.stage(closing=closing)
    # The earlier cutoff leaves the rest of the overrun to the model's own draws.
    others = independent_witnesses(derivation, gauge, budget.stage(BUILDING_OVERRUN, closing))
    if derivation.candidates:
        witnesses, plain = _drawn_witnesses(derivation, others, gauge, rng, budget)
    else:
        plain = _least_draws(gauge, derivation.conditionals, rng)
        doubt = "cut short before one pass over the spins, so each feels only its earlier neighbours"
        witnesses = [_unchecked(gauge, plain, doubt), *others]

    shared = tuple(doubt for route in derivation.routes for doubt in route.doubts)
    witnesses = [replace(witness, faults=witness.faults + shared) for witness in witnesses]
    # All that starts from a frozen annealing may lack the same valleys, even the deepest.
    is_frozen = problem is not None and problem.annealed.is_frozen
    verdict = judge(witnesses, gauge.floor(), may_share_losses=is_frozen and not (lowest and lowest.proved))

    figures = verdict.figures if verdict.is_sound else gauge.spanning(verdict.figures)
    if not others:
        # Nothing shows what the model's draws have missed.
        figures = replace(figures, log_z=gauge.spanning_log_z(figures.log_z.value))
    terms = sum(conditional.term_count for conditional in derivation.conditionals)
    report = Thermodynamics(gauge.beta, False, not verdict.doubts, terms, order=derivation.order_name)
    report = with_estimates(replace(report, ess=plain.effective_share(), notes=verdict.notes), figures, plain.bound())
    return FreePoint(report, derivation.conditionals, by_bit(figures.down), derivation.messages), gauge.lowest_met()


def drawn_averages(exact: FreePoint, log_z: float, gauge: Gauge, rng: np.random.Generator, budget: Budget) -> Measured:
    """From the draws of exact tables, whose `log_z` is known."""
    ising, beta, report, conditionals = gauge.ising, gauge.beta, exact.report, exact.conditionals
    # No least model is built here, which is over half of the closing.
    budget = budget.stage(closing=closing_seconds(ising) / 2)
    try:
        draws = Drawer(gauge.draws, rng).draw(
            WeightedSampler(conditionals, checkpoint=budget.checkpoint),
            budget.part(MEASURING.exact_share),
            count=min(draw_count(ising.n, budget, FEWEST_DRAWS), MEASURING.most_exact_draws),
            seconds_per_draw=MEASURING.seconds_per_exact_spin * ising.n,
            resampling=False,
        )
        figures = draws.figures(beta)
    except OutOfTimeError:
        figures = gauge.spanning(_least_draws(gauge, conditionals, rng).figures(beta))
        note = "not converged: log Z is exact, but the averages were cut short"
        report = replace(report, converged=False, notes=(note,))
    figures = figures.with_log_z(lift=log_z - figures.log_z.value, widening=0.0)
    report = with_estimates(report, replace(figures, log_z=Estimate(log_z, 0.0)), bound=log_z)
    return FreePoint(report, conditionals, by_bit(figures.down)), gauge.lowest_met()


def _drawn_witnesses(
    derivation: Derivation, others: Sequence[Witness], gauge: Gauge, rng: np.random.Generator, budget: Budget
) -> tuple[list[Witness], Draws]:
    """The best model's witness, then the `others` and the second best's. Beside them, the best model's plain draws."""
    assert derivation.problem
    ising, (best, *second) = derivation.ising, derivation.candidates
    terms = sum(conditional.term_count for conditional in best.conditionals)
    sweeps = int(np.clip(terms / max(1, len(ising.exponent.coefficients)), 1, MEASURING.most_sweeps))
    metropolis = derivation.problem.metropolis
    sweeping_seconds = sweeps * metropolis.seconds_per_sweep(rng) if budget.timed else 0.0
    drawer, count = Drawer(gauge.draws, rng, derivation.problem, sweeps), draw_count(ising.n, budget)

    def draw(model: Candidate, part: Budget, count: int, *, resampling: bool) -> Draws:
        pace = MEASURING.faster_in_bulk * model.seconds_per_draw + sweeping_seconds
        return drawer.draw(model.sampler(part), part, count=count, seconds_per_draw=pace, resampling=resampling)

    try:
        if second and budget.seconds_left():
            draws = draw(second[0], budget.part(MEASURING.second_share), count // 4, resampling=True)
            witness = gauge.witness("a second build", draws, second[0].spread)
            others = [*others, replace(witness, faults=("it is not checked",))]
        resampling = best.spread > MEASURING.plain_is_enough
        plain = draw(best, budget.part(MEASURING.plain_share), count // 8, resampling=False) if resampling else None
        checking_seconds = MEASURING.check_draws * best.seconds_per_draw + MEASURING.check_seconds_per_spin * ising.n
        draws = draw(best, budget.sparing(checking_seconds), count, resampling=resampling)
    except OutOfTimeError:
        scored = gauge.draws(best.scored)
        return [_unchecked(gauge, scored, "cut short before the model was measured and checked"), *others], scored
    try:
        model = checked_model(derivation, draws, others, gauge, budget)
    except OutOfTimeError:
        model = _unchecked(gauge, draws, "cut short before the checks")
    return [model, *others], plain or draws


def draw_count(variables: int, budget: Budget, fewest: int = MEASURING.fewest_draws) -> int:
    count = int(np.clip(MEASURING.most_drawn_spins // variables, fewest, MEASURING.most_draws))
    return count * MEASURING.timed_growth if budget.timed else count


def _least_draws(gauge: Gauge, conditionals: Sequence[Conditional], rng: np.random.Generator) -> Draws:
    order = np.array([conditional.node for conditional in conditionals], np.int64)
    return gauge.draws(least_draws(gauge.ising, gauge.beta, order, rng))


def _unchecked(gauge: Gauge, draws: Draws, doubt: str) -> Witness:
    witness = gauge.witness(MODEL, draws)
    return replace(witness, faults=(doubt, *witness.faults))


def with_estimates(report: Thermodynamics, figures: Figures, bound: float) -> Thermodynamics:
    bound = min(bound, figures.log_z.value)
    report = replace(report, log_z_bound=bound, kl=figures.log_z.value - bound)
    return with_figures(report, {"log_z": figures.log_z, **figures.averages._asdict()})
