"""Draws from a derived model, in the time that is left, and the report on them."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from orderopt.deriving.checks import FEW_DRAWS, judge
from orderopt.deriving.cutoff import MEASURING, Cutoff, OutOfTimeError
from orderopt.deriving.derivation import Derivation
from orderopt.deriving.estimates import Averages, Draws, Estimate, pooled
from orderopt.deriving.least import least_draws
from orderopt.deriving.thermodynamics import Average, Thermodynamics
from orderopt.models.population import Population, population_size
from orderopt.models.weighted import GROUPS, WeightedSampler
from orderopt.models.words import to_words, whole_words
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

_MOST_DRAWS = 2**18
_MOST_DRAWN_SPINS = 2**27
_DRAWS_RANGE = 16
"""With no time limit, the draws of a large model shrink by up to this factor, and with one, all may grow by it.

None of the three is tuned: they trade the errors against a few seconds.
"""
_MOST_EXACT_DRAWS = 2**20
"""Not tuned: the averages are then good to a thousandth of their spread."""
_FEWEST_DRAWS = 64 * GROUPS
"""Derived: a word for each group."""
_SECONDS_PER_EXACT_SPIN = 2e-8
"""Of one draw. A rough figure, which only sets the size of the groups."""
_FASTER_IN_BULK = 0.7
"""The time of a draw here, beside that of one which scored a pass. A rough figure too."""
_PLAIN_IS_ENOUGH = 0.3
"""Below this KL divergence the weights hardly ever call for resampling, so the same draws serve for the bound."""
_EXACT_SHARE = 0.9
_SECOND_SHARE = 0.15
_PLAIN_SHARE = 0.1
"""Of the time that is left. Not tuned: the second build and the bound need less precision than log Z."""
_CHECK_DRAWS = 2**15
_CHECK_SECONDS_PER_SPIN = 1e-4
"""The checks take about as long as this many draws, and this for each spin. Rough figures."""


class Measured(NamedTuple):
    report: Thermodynamics
    """Without its lowest state, which needs the labels and the file's constant."""
    down: Average
    """The probability of −1 for each spin, with its error."""
    lowest: np.ndarray
    """(states, spins) bits of a few of the lowest states that were met, the lowest first. A set bit is −1."""


class _Findings(NamedTuple):
    draws: Draws
    log_z: Estimate
    bound: float
    effective_share: float
    averages: Averages
    doubts: list[str]


def measure(derivation: Derivation, rng: np.random.Generator, budget: Budget, held_total: int = 0) -> Measured:
    """`held_total` is Σ x of spins outside the model. The magnetisation counts it, but not their number."""
    findings = _Measurement(derivation, rng, budget, held_total).findings()
    if derivation.is_exact:
        terms = sum(1 << len(conditional.parents) for conditional in derivation.conditionals)
    else:
        terms = sum(conditional.term_count for conditional in derivation.conditionals)
    bound = min(findings.bound, findings.log_z.value)
    averages = findings.averages
    report = Thermodynamics(
        beta=derivation.beta,
        exact=derivation.is_exact,
        converged=not findings.doubts,
        terms=terms,
        log_z=findings.log_z.value,
        log_z_error=findings.log_z.error,
        log_z_bound=bound,
        kl=findings.log_z.value - bound,
        ess=findings.effective_share,
        energy=averages.energy.value,
        energy_error=averages.energy.error,
        heat_capacity=averages.heat_capacity.value,
        heat_capacity_error=averages.heat_capacity.error,
        abs_magnetisation=averages.abs_magnetisation.value,
        abs_magnetisation_error=averages.abs_magnetisation.error,
        order=derivation.order_name,
        notes=tuple(f"not converged: {doubt}" for doubt in findings.doubts),
        entropy=averages.entropy.value,
        entropy_error=averages.entropy.error,
        susceptibility=averages.susceptibility.value,
        susceptibility_error=averages.susceptibility.error,
        binder=averages.binder.value,
        binder_error=averages.binder.error,
    )
    states = np.unique(findings.draws.lowest, axis=0)
    exponents = derivation.ising.exponent.values_at(to_words(states.T))[: len(states)]
    return Measured(report, findings.draws.marginals(), states[np.argsort(-exponents, kind="stable")])


class _Measurement:
    def __init__(self, derivation: Derivation, rng: np.random.Generator, budget: Budget, held_total: int) -> None:
        self._held_total = held_total
        self._derivation = derivation
        self._rng = rng
        self._budget = budget
        self._spins = derivation.ising.n
        self._cutoff = Cutoff(budget, self._spins, MEASURING)
        count = int(np.clip(_MOST_DRAWN_SPINS // self._spins, _MOST_DRAWS // _DRAWS_RANGE, _MOST_DRAWS))
        self._count = count * _DRAWS_RANGE if budget.timed else count

    def findings(self) -> _Findings:
        derivation = self._derivation
        if derivation.is_least:
            doubt = "cut short before one pass over the spins, so each feels only its earlier neighbours"
            return self._unchecked(self._least_draws(), doubt)
        with suppress(OutOfTimeError):
            return self._of_exact() if derivation.is_exact else self._of_projected()
        if derivation.is_exact:
            draws = self._least_draws()
            rough = self._widened(draws.averages(self._spins, derivation.beta))
            return self._exact_findings(draws, rough, doubts=["log Z is exact, but the averages were cut short"])
        scored = self._summary(derivation.passes[0].scored)
        return self._unchecked(scored, "cut short before the model was measured and checked")

    def _of_exact(self) -> _Findings:
        sampler = WeightedSampler(self._derivation.conditionals, checkpoint=self._cutoff.check)
        draws = self._draw(
            sampler,
            self._budget.part(_EXACT_SHARE),
            count=min(self._count, _MOST_EXACT_DRAWS),
            seconds_per_draw=_SECONDS_PER_EXACT_SPIN * self._spins,
            resampling=False,
        )
        return self._exact_findings(draws, draws.averages(self._spins, self._derivation.beta), doubts=[])

    def _exact_findings(self, draws: Draws, averages: Averages, doubts: list[str]) -> _Findings:
        log_z = self._derivation.exact_log_z
        return _Findings(
            draws, Estimate(log_z, 0.0), bound=log_z, effective_share=1.0, averages=averages, doubts=doubts
        )

    def _of_projected(self) -> _Findings:
        derivation = self._derivation
        assert derivation.annealed is not None
        budget = self._budget
        best = derivation.passes[0]
        sampler = best.build.sampler(self._cutoff)
        pace = best.seconds_per_draw

        second = None
        if len(derivation.passes) > 1 and budget.seconds_left():
            other = derivation.passes[1]
            second = self._draw(
                other.build.sampler(self._cutoff),
                budget.part(_SECOND_SHARE),
                count=self._count // 4,
                seconds_per_draw=other.seconds_per_draw,
                resampling=True,
            )
        resampling = best.spread > _PLAIN_IS_ENOUGH
        plain = None
        if resampling:
            part = budget.part(_PLAIN_SHARE)
            plain = self._draw(sampler, part, count=self._count // 8, seconds_per_draw=pace, resampling=False)
        part = budget.sparing(_CHECK_DRAWS * pace + _CHECK_SECONDS_PER_SPIN * self._spins)
        draws = self._draw(sampler, part, count=self._count, seconds_per_draw=pace, resampling=resampling)
        plain = plain or draws

        try:
            verdict = judge(
                sampler, draws, beta=derivation.beta, spread=best.spread, second=second, annealed=derivation.annealed
            )
        except OutOfTimeError:
            return self._unchecked(draws, "cut short before the checks", plain=plain)
        averages = draws.averages(self._spins, derivation.beta)
        return _Findings(draws, verdict.log_z, plain.bound(), plain.effective_share(), averages, verdict.doubts)

    def _draw(
        self, sampler: WeightedSampler, budget: Budget, *, count: int, seconds_per_draw: float, resampling: bool
    ) -> Draws:
        """About `count` draws, or as many as the time allows. `OutOfTimeError` if there is time for none."""
        affordable = budget.jobs * budget.seconds_left() / (_FASTER_IN_BULK * seconds_per_draw)
        planned = max(_FEWEST_DRAWS, min(count, affordable) if budget.timed else count)
        largest = population_size(self._spins)
        # Twice the groups that are needed are planned for, in case the draws are slower than expected.
        size = whole_words(min(planned / (2 * GROUPS), largest / 2))
        groups = int(min(largest, planned) // size)

        def population(rng: np.random.Generator) -> Population:
            return sampler.draw(groups=groups, size=size, rng=rng, resampling=resampling)

        draws = Draws(self._derivation.ising.exponent, self._held_total)
        seconds_per_round = 0.0
        while not draws.count or (draws.count < count and budget.seconds_left() > seconds_per_round):
            budget.report(f"measuring: {draws.count:,} draws")
            started = clock()
            populations_left = math.ceil((count - draws.count) / (groups * size))
            try:
                populations = budget.map(population, self._rng.spawn(min(budget.jobs, populations_left)))
            except OutOfTimeError:
                if draws.count:
                    break
                raise
            for drawn in populations:
                draws.add(drawn)
            seconds_per_round = clock() - started
        return draws

    def _least_draws(self) -> Draws:
        order = np.array([conditional.node for conditional in self._derivation.conditionals], np.int64)
        return self._summary(least_draws(self._derivation.ising, self._derivation.beta, order, self._rng))

    def _summary(self, population: Population) -> Draws:
        draws = Draws(self._derivation.ising.exponent, self._held_total)
        draws.add(population)
        return draws

    def _unchecked(self, draws: Draws, doubt: str, *, plain: Draws | None = None) -> _Findings:
        """`plain` are needed if `draws` were resampled. Where a few dominate, their spread is far below their miss."""
        plain = plain or draws
        log_z = pooled(draws.log_z)
        averages = draws.averages(self._spins, self._derivation.beta)
        doubts = [doubt]
        if draws.rests_on_few_groups():
            doubts.append(f"{FEW_DRAWS}, so each error spans all the values that are possible")
            uniform = self._spins * math.log(2)
            log_z = _spanning(log_z, uniform, uniform + self._derivation.beta * self._derivation.ising.strength)
            averages = self._widened(averages)
        return _Findings(draws, log_z, plain.bound(), plain.effective_share(), averages, doubts)

    def _widened(self, averages: Averages) -> Averages:
        """The exponent lies within ± the strength, and its mean is never below 0, its value at β = 0."""
        strength = self._derivation.ising.strength
        return Averages(
            energy=_spanning(averages.energy, -strength / self._spins, 0.0),
            heat_capacity=_spanning(averages.heat_capacity, 0.0, (self._derivation.beta * strength) ** 2 / self._spins),
            abs_magnetisation=_spanning(averages.abs_magnetisation, 0.0, 1.0),
            entropy=_spanning(averages.entropy, 0.0, math.log(2)),
            susceptibility=_spanning(averages.susceptibility, 0.0, self._derivation.beta * self._spins / 4),
            binder=_spanning(averages.binder, -1.0, 2 / 3),
        )


def _spanning(estimate: Estimate, least: float, most: float) -> Estimate:
    return Estimate(estimate.value, error=max(estimate.value - least, most - estimate.value))
