"""Draws from a derived model, in the time that is left, and the report on them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from orderopt.core.population import Population, population_size
from orderopt.core.weighted import GROUPS, WeightedSampler
from orderopt.core.words import to_words, whole_words
from orderopt.deriving.checks import Witness, judge
from orderopt.deriving.cutoff import BUILDING, MEASURING, Cutoff, OutOfTimeError
from orderopt.deriving.derivation import Derivation
from orderopt.deriving.estimates import Draws, Estimate, Figures
from orderopt.deriving.least import least_draws
from orderopt.deriving.lowest import Lowest
from orderopt.deriving.thermodynamics import Average, Thermodynamics
from orderopt.deriving.valleys.search import valley_draws
from orderopt.deriving.valleys.valley import Target
from orderopt.deriving.witnesses import MODEL, Witnesses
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
_MOST_SWEEPS = 4
"""Of each draw. Not tuned: on a sparse model they take a small part of its time, and a dense one gets fewer."""
_COLD_NATS = 40.0
"""Not tuned: a valley with more entropy than this is too wide to be weighed by a few draws."""
_CHECK_CAUTION = 3
"""The checks plan to take the time until the cutoff over this. Not tuned."""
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
    figures: Figures
    bound: float
    effective_share: float
    doubts: Sequence[str] = ()
    remarks: Sequence[str] = ()


def measure(
    derivation: Derivation,
    rng: np.random.Generator,
    budget: Budget,
    held_total: int = 0,
    lowest: Lowest | None = None,
) -> Measured:
    """`held_total` is Σ x of spins outside the model. The magnetisation counts it, but not their number.

    `lowest` is the lowest state that is known, which the figures are held to.
    """
    measurement = _Measurement(derivation, rng, budget, held_total, lowest)
    findings = measurement.findings()
    if derivation.is_exact:
        terms = sum(1 << len(conditional.parents) for conditional in derivation.conditionals)
    else:
        terms = sum(conditional.term_count for conditional in derivation.conditionals)
    log_z, averages = findings.figures.log_z, findings.figures.averages
    bound = min(findings.bound, log_z.value)
    report = Thermodynamics(
        beta=derivation.beta,
        exact=derivation.is_exact,
        converged=not findings.doubts,
        terms=terms,
        log_z=log_z.value,
        log_z_error=log_z.error,
        log_z_bound=bound,
        kl=log_z.value - bound,
        ess=findings.effective_share,
        energy=averages.energy.value,
        energy_error=averages.energy.error,
        heat_capacity=averages.heat_capacity.value,
        heat_capacity_error=averages.heat_capacity.error,
        abs_magnetisation=averages.abs_magnetisation.value,
        abs_magnetisation_error=averages.abs_magnetisation.error,
        order=derivation.order_name,
        notes=(*(f"not converged: {doubt}" for doubt in findings.doubts), *findings.remarks),
        entropy=averages.entropy.value,
        entropy_error=averages.entropy.error,
        susceptibility=averages.susceptibility.value,
        susceptibility_error=averages.susceptibility.error,
        binder=averages.binder.value,
        binder_error=averages.binder.error,
    )
    return Measured(report, findings.figures.down, measurement.lowest()[0])


class _Measurement:
    def __init__(
        self,
        derivation: Derivation,
        rng: np.random.Generator,
        budget: Budget,
        held_total: int,
        lowest: Lowest | None,
    ) -> None:
        self._derivation = derivation
        self._rng = rng
        self._budget = budget
        self._held_total = held_total
        self._spins = derivation.ising.n
        self._cutoff = Cutoff(budget, self._spins, MEASURING)
        count = int(np.clip(_MOST_DRAWN_SPINS // self._spins, _MOST_DRAWS // _DRAWS_RANGE, _MOST_DRAWS))
        self._count = count * _DRAWS_RANGE if budget.timed else count
        self._sweeps, self._seconds_per_sweeps = self._plan_sweeps()
        self._lowest_proved = bool(lowest and lowest.proved)
        self._met = [] if lowest is None else [(lowest.state < 0).astype(np.uint8)]
        """The lowest state of every population."""
        self._witnesses = Witnesses(derivation, self._summary, self._around_lowest())

    def _plan_sweeps(self) -> tuple[int, float]:
        """How many each draw gets, and their time."""
        derivation = self._derivation
        if derivation.metropolis is None:
            return 0, 0.0
        terms = sum(conditional.term_count for conditional in derivation.conditionals)
        sweeps = int(np.clip(terms / max(1, len(derivation.ising.exponent.coefficients)), 1, _MOST_SWEEPS))
        return sweeps, sweeps * derivation.metropolis.seconds_per_sweep(self._rng) if self._budget.timed else 0.0

    def _around_lowest(self) -> Population | None:
        """Only where the model is so cold that one valley may count."""
        derivation = self._derivation
        if not (self._met and derivation.metropolis):
            return None
        states, exponents = self.lowest()
        if derivation.beta * exponents[0] < derivation.candidates[0].bound - _COLD_NATS:
            return None
        # Its own cutoff leaves the rest of the overrun to the model's draws.
        checkpoint = Cutoff(self._budget, self._spins, BUILDING).check
        try:
            target = Target(derivation.ising, derivation.beta, derivation.metropolis, checkpoint)
            return valley_draws(states[0], target, self._rng)
        except OutOfTimeError:
            return None

    def findings(self) -> _Findings:
        derivation = self._derivation
        if derivation.is_least:
            doubt = "cut short before one pass over the spins, so each feels only its earlier neighbours"
            return self._unchecked(self._least_draws(), doubt, self._witnesses.of_others())
        if derivation.is_exact:
            return self._of_exact()
        others = self._witnesses.of_others()
        try:
            return self._of_projected(others)
        except OutOfTimeError:
            scored = self._summary(derivation.candidates[0].scored)
            return self._unchecked(scored, "cut short before the model was measured and checked", others)

    def lowest(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct states among those met, with their mirror images if those are as low, and their exponents."""
        ising = self._derivation.ising
        met = self._met + [1 - state for state in self._met if ising.is_symmetric]
        states = np.array(list({state.tobytes(): state for state in met}.values()))
        exponents = ising.exponent.values_at(to_words(states.T))[: len(states)]
        by_energy = np.argsort(-exponents, kind="stable")
        return states[by_energy], exponents[by_energy]

    def _of_exact(self) -> _Findings:
        derivation = self._derivation
        doubts = []
        try:
            figures = self._draw(
                WeightedSampler(derivation.conditionals, checkpoint=self._cutoff.check),
                self._budget.part(_EXACT_SHARE),
                count=min(self._count, _MOST_EXACT_DRAWS),
                seconds_per_draw=_SECONDS_PER_EXACT_SPIN * self._spins,
                resampling=False,
            ).figures(derivation.beta)
        except OutOfTimeError:
            figures = self._spanning(self._least_draws().figures(derivation.beta))
            doubts.append("log Z is exact, but the averages were cut short")
        log_z = derivation.exact_log_z
        figures = figures.with_log_z(lift=log_z - figures.log_z.value, widening=0.0)
        return _Findings(replace(figures, log_z=Estimate(log_z, 0.0)), bound=log_z, effective_share=1.0, doubts=doubts)

    def _of_projected(self, others: list[Witness]) -> _Findings:
        derivation = self._derivation
        budget = self._budget
        best = derivation.candidates[0]
        sampler = best.sampler(self._cutoff)
        pace = best.seconds_per_draw

        if len(derivation.candidates) > 1 and budget.seconds_left():
            other = derivation.candidates[1]
            second = self._draw(
                other.sampler(self._cutoff),
                budget.part(_SECOND_SHARE),
                count=self._count // 4,
                seconds_per_draw=other.seconds_per_draw,
                resampling=True,
            )
            witness = self._witnesses.of_draws("a second build", second, other.spread)
            others.append(replace(witness, faults=("it is not checked",)))
        resampling = best.spread > _PLAIN_IS_ENOUGH
        plain = None
        if resampling:
            part = budget.part(_PLAIN_SHARE)
            plain = self._draw(sampler, part, count=self._count // 8, seconds_per_draw=pace, resampling=False)
        part = budget.sparing(_CHECK_DRAWS * pace + _CHECK_SECONDS_PER_SPIN * self._spins)
        draws = self._draw(sampler, part, count=self._count, seconds_per_draw=pace, resampling=resampling)
        plain = plain or draws

        try:
            model = self._witnesses.of_model(
                sampler, draws, best.spread, self._cutoff.seconds_left() / (_CHECK_CAUTION * pace)
            )
        except OutOfTimeError:
            return self._unchecked(draws, "cut short before the checks", others, plain=plain)
        return self._judged([model, *others], plain)

    def _draw(
        self, sampler: WeightedSampler, budget: Budget, *, count: int, seconds_per_draw: float, resampling: bool
    ) -> Draws:
        """About `count` draws, or as many as the time allows. `OutOfTimeError` if there is time for none."""
        affordable = (
            budget.jobs * budget.seconds_left() / (_FASTER_IN_BULK * seconds_per_draw + self._seconds_per_sweeps)
        )
        planned = max(_FEWEST_DRAWS, min(count, affordable) if budget.timed else count)
        largest = population_size(self._spins)
        # Twice the groups that are needed are planned for, in case the draws are slower than expected.
        size = whole_words(min(planned / (2 * GROUPS), largest / 2))
        groups = int(min(largest, planned) // size)

        def population(rng: np.random.Generator) -> tuple[Population, np.ndarray]:
            drawn = sampler.draw(groups=groups, size=size, rng=rng, resampling=resampling)
            return drawn, self._swept(drawn)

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
            for drawn, swept in populations:
                draws.add(drawn, swept)
            seconds_per_round = clock() - started
        self._met += draws.lowest
        return draws

    def _swept(self, population: Population) -> np.ndarray:
        """A model draws some excitations far too seldom, and the few that it does draw have huge weights.

        Sweeps make them as often as they should be, and leave the weights valid. Each group is swept apart, since
        draws that share a sweep share some noise.
        """
        metropolis = self._derivation.metropolis
        if metropolis is None:
            return population.words
        groups = [words.copy() for words in np.split(population.words, len(population.log_weights), axis=1)]
        for words in groups:
            self._cutoff.check()
            metropolis.sweep(words, self._derivation.beta, self._sweeps, population.rng)
        return np.concatenate(groups, axis=1)

    def _least_draws(self) -> Draws:
        order = np.array([conditional.node for conditional in self._derivation.conditionals], np.int64)
        return self._summary(least_draws(self._derivation.ising, self._derivation.beta, order, self._rng))

    def _summary(self, population: Population) -> Draws:
        draws = Draws(self._derivation.ising.exponent, self._held_total)
        draws.add(population)
        self._met += draws.lowest
        return draws

    def _unchecked(
        self, draws: Draws, doubt: str, others: Sequence[Witness], *, plain: Draws | None = None
    ) -> _Findings:
        """`plain` are needed if `draws` were resampled."""
        model = self._witnesses.of_draws(MODEL, draws)
        findings = self._judged([replace(model, faults=(doubt, *model.faults)), *others], plain or draws)
        if others:
            return findings
        # Nothing shows what these draws have missed, so log Z is only known to lie between its values at the limits.
        uniform = self._spins * math.log(2)
        most = uniform + self._derivation.beta * self._derivation.ising.strength
        value = findings.figures.log_z.value
        log_z = Estimate(value, max(value - uniform, most - value))
        return findings._replace(figures=replace(findings.figures, log_z=log_z))

    def _judged(self, witnesses: Sequence[Witness], plain: Draws) -> _Findings:
        derivation = self._derivation
        if derivation.annealed and not derivation.valleys:
            doubt = "cut short, with no time to look for valleys that annealing misses"
            witnesses = [replace(witness, faults=(*witness.faults, doubt)) for witness in witnesses]
        floor = float(logsumexp(derivation.beta * self.lowest()[1]))
        # All that starts from a frozen annealing may lack the same valleys, even the deepest.
        verdict = judge(witnesses, floor, may_share_losses=derivation.is_frozen and not self._lowest_proved)
        figures = verdict.figures
        remarks = [] if verdict.source == MODEL else [f"log Z and the averages are from {verdict.source}"]
        if not verdict.is_sound:
            figures = self._spanning(figures)
            remarks.append("no estimate passed its checks, so each error spans the whole range of its average")
        return _Findings(figures, plain.bound(), plain.effective_share(), verdict.doubts, remarks)

    def _spanning(self, figures: Figures) -> Figures:
        """Draws that have missed a valley agree with each other far better than with the truth.

        The exponent lies within ± the strength, and its mean is never below 0, its value at β = 0. The Binder ratio has
        no lower limit: the one here is that of a magnetisation that is 0 but for a share of one in N.
        """
        beta, strength, spins = self._derivation.beta, self._derivation.ising.strength, self._spins
        largest = 1 + abs(self._held_total) / spins
        ranges = [
            (-strength / spins, 0.0),
            (0.0, (beta * strength) ** 2 / spins),
            (0.0, largest),
            (0.0, math.log(2)),
            (0.0, beta * spins * largest**2 / 4),
            (1 - spins / 3, 2 / 3),
        ]
        least, most = np.transpose(ranges)
        return figures.spanning(least, most)
