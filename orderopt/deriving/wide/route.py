"""From a product of tables to a measured model at one β.

It is no member of `ROUTES`, which all start from an annealing of spins, but it ends in the same witnesses and verdict.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orderopt.core.barren import TOLERANCE, without_barren
from orderopt.core.conditionals import TableProduct
from orderopt.core.factors import FactorModel, ImpossibleError, Table
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.tables import log_table_size
from orderopt.core.population import Population
from orderopt.core.weighted import FEWEST_DRAWS, GROUPS
from orderopt.deriving.annealing import anneal
from orderopt.deriving.candidates import TICK
from orderopt.deriving.checks import ANNEALED, CHECKS, MODEL, Witness, judge
from orderopt.deriving.corrected import SWEEPS
from orderopt.deriving.drawer import Drawer
from orderopt.deriving.lowest import LowState
from orderopt.deriving.measuring import draw_count, with_estimates
from orderopt.deriving.point import FreePoint, TableTarget
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.deriving.wide.gauge import TableGauge
from orderopt.deriving.wide.landscape import TABLE_ANNEALING, TableLandscape
from orderopt.deriving.wide.sampler import TableSampler
from orderopt.deriving.wide.sums import DEAD
from orderopt.deriving.wide.tuning import WIDE
from orderopt.exact.minibuckets import SECONDS_PER_ENTRY, Relaxed, mini_buckets
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.solvers.side_orders import small_table_order
from orderopt.support.budget import STEPS_PER_SECOND, Budget, OutOfTimeError
from orderopt.support.compiling import clock
from orderopt.support.settings.deriving import DeriveOptions

_RIVAL = "a second build"


class WideRoute:
    def __init__(
        self, model: FactorModel, order: np.ndarray, options: DeriveOptions, budget: Budget, *, is_given: bool
    ) -> None:
        """The model has no bans. The order stays as it is if it `is_given`."""
        self._model, self._order, self._options, self._is_given = model, order, options, is_given
        self._rng = np.random.default_rng(options.seed)
        self._budget = budget
        self._gauge = TableGauge(model, self._rng, budget)
        self._upper = math.inf

    def point(self, beta: float, known: LowState) -> tuple[FreePoint, LowState]:
        """`known` is the lowest state so far. `OutOfTimeError` only before there is a model."""
        if known.energy < math.inf:
            self._gauge.met.append(known.bits)
        point = self._measured(beta, known) if beta < math.inf else self._frozen(known)
        terms = sum(each.term_count for each in point.conditionals)
        report = replace(point.report, terms=terms, order="given" if self._is_given else "found")
        return point._replace(report=report), known if known.proved else self._gauge.lowest()

    def _measured(self, beta: float, known: LowState) -> FreePoint:
        budget, model = self._budget, self._scaled(beta)
        landscape, count = TableLandscape(model, budget.checkpoint), draw_count(model.n, budget)
        # The rival is built first, so that there is soon a model, and so that the two never share the memory.
        part = budget.part(WIDE.first_share)
        relaxed = self._build(model, part.part(WIDE.building_share), WIDE.rival_entries, is_rival=not self._is_given)
        self._upper = relaxed.log_z_upper
        found: dict[str, Witness | None] = {}
        plain = valley = None
        with suppress(OutOfTimeError):
            found[_RIVAL], plain = self._drawn(_RIVAL, relaxed, landscape, beta, part, count // 4)
            if model.n <= WIDE.most_annealed and not budget.expired():
                found[ANNEALED] = self._annealed(landscape, beta, budget.part(WIDE.annealing_share))
            self._seek_lowest(known, budget.part(WIDE.lowest_share))
            if lowest := self._gauge.lowest_or_solved(budget.part(WIDE.solving_share)):
                valley = np.tile(lowest.bits[:, None], 64)
                landscape.sweep(valley, 1.0, SWEEPS, self._rng)
            if budget.expired():
                raise OutOfTimeError
            # Where annealing has done better than the rival, it may beat the model too, and then gets the most time.
            annealing_leads = budget.timed and _error(found.get(ANNEALED)) < _error(found[_RIVAL])
            part = budget.part(WIDE.doubted_share if annealing_leads else 1.0)
            relaxed, plain = self._build(model, part.part(WIDE.building_share), 1.0), None
            self._upper = min(self._upper, relaxed.log_z_upper)
            found[MODEL], plain = self._drawn(MODEL, relaxed, landscape, beta, part, count)
            if annealing_leads and _error(found[ANNEALED]) < 2 * _error(found[MODEL]):
                found[ANNEALED] = self._annealed(landscape, beta, budget.part(0.95))
            elif annealing_leads:
                found[MODEL], plain = self._drawn(MODEL, relaxed, landscape, beta, budget, count)
        return self._judged(beta, relaxed, found, plain, valley)

    def _judged(
        self,
        beta: float,
        relaxed: Relaxed,
        found: Mapping[str, Witness | None],
        plain: Population | None,
        valley: np.ndarray | None,
    ) -> FreePoint:
        lowest = self._gauge.lowest()
        floor = -beta * lowest.energy
        alone = self._gauge.draws(Population.of(np.tile(lowest.bits[:, None], 64), np.full((GROUPS, 2), floor)))
        witnesses = [witness for name in (MODEL, _RIVAL, ANNEALED) if (witness := found.get(name))]
        last_resort = Witness("the lowest state", alone.figures(beta), faults=("it is one state",))
        verdict = judge(witnesses or [last_resort], floor, may_share_losses=True)
        lack = "zeros ended every draw of the model" if MODEL in found else "cut short before the model was measured"
        doubts = verdict.doubts if found.get(MODEL) else [lack]
        figures, is_sound = verdict.figures, verdict.is_sound
        if not doubts and figures.log_z.error > WIDE.largest_error:
            doubts = ["the error of log Z is too large to rule out a lost valley"]
        if is_sound and valley is not None and self._gauge.is_beyond_reach(valley, beta, relaxed, figures):
            doubts, is_sound = [*doubts, "the draws do not reach the valley of the lowest state"], False
        # A share of the weight that log Z cannot resolve may be missing from any marginal.
        errors = np.hypot(figures.down.error, WIDE.unresolved_share * figures.log_z.error)
        figures = replace(figures, down=figures.down._replace(error=errors))
        if not is_sound:
            figures = self._gauge.spanning(figures, beta)
        notes = verdict._replace(is_sound=is_sound, doubts=doubts).notes
        bound, ess = floor, 0.0
        if plain and len(alive := _alive(plain)):
            # Of the plain draws that are possible, since with the others the KL divergence is infinite.
            bound = alive.mean() + math.log(len(alive) / plain.log_weights.size)
            ess = self._gauge.draws(plain).effective_share()
        report = Thermodynamics(beta, False, not doubts, 0, ess=ess, notes=notes, log_z_upper=self._upper)
        constant = beta * sum(float(table.log_weights) for table in self._model.tables if not table.scope)
        target = TableTarget(relaxed.senders, relaxed.log_scale - constant, constant)
        return FreePoint(with_estimates(report, figures, bound), relaxed.conditionals, figures.down, target=target)

    def _frozen(self, known: LowState) -> FreePoint:
        """The conditionals keep their own tables for later questions, and a message holds each to the lowest state."""
        relaxed = self._build(self._model, self._budget.part(WIDE.first_share), WIDE.rival_entries)
        with suppress(OutOfTimeError):
            self._seek_lowest(known, self._budget.part(0.9))
        codes = self._gauge.lowest().bits
        pinned = []
        for each in relaxed.conditionals:
            holding = Table((each.node,), np.where(np.arange(each.cardinality) == codes[each.node], 0, -np.inf))
            pinned.append(replace(each, messages=[holding]))
        report = Thermodynamics(math.inf, exact=False, converged=True, terms=0)
        return FreePoint(report, pinned, target=TableTarget(np.zeros(len(pinned), np.int64)))

    def _scaled(self, beta: float) -> FactorModel:
        return FactorModel(self._model.cardinalities, [table.scaled(beta) for table in self._model.tables])

    def _build(self, model: FactorModel, budget: Budget, untimed_share: float, *, is_rival: bool = False) -> Relaxed:
        """Barren variables come last, each with its own table alone. A rival has an order of its own."""
        budget.report("building mini-buckets")
        core, forward = (model, []) if self._is_given else without_barren(model)
        counts = np.array(core.cardinalities)
        order = self._order
        if is_rival:
            order = greedy_order(core.graph, FILL, 0.3, self._rng, budget.part(0.3), counts)
            sizes = [log_table_size(eliminate(core.graph, each), counts) for each in (order, self._order)]
            if sizes[0] - sizes[1] > math.log(WIDE.rival_excess):
                search = budget.part(0.4, untimed_steps=STEPS_PER_SECOND // 10)
                order = small_table_order(core.graph, counts, int(self._rng.integers(2**32)), search)
        affordable = budget.seconds_left() / (WIDE.passes * SECONDS_PER_ENTRY)
        entries = affordable if budget.timed else untimed_share * WIDE.untimed_entries
        relaxed = mini_buckets(
            core,
            np.array([*order[counts[order] > 1], *(table.scope[0] for table in forward)]),
            1.0,
            budget,
            entries=min(entries, WIDE.entries_per_variable * model.n),
            megabytes=self._options.table_memory,
            passes=WIDE.passes,
            max_terms=self._options.max_terms,
        )
        if relaxed.log_z_upper == -math.inf:
            raise ImpossibleError(has_evidence=False)
        for place, table in enumerate(forward, model.n - len(forward)):
            node, *parents = table.scope
            relaxed.conditionals[place] = TableProduct(node, np.array(parents, int), len(table.log_weights), [table])
        return relaxed._replace(log_z_upper=relaxed.log_z_upper + TOLERANCE * len(forward))

    def _drawn(
        self, name: str, relaxed: Relaxed, landscape: TableLandscape, beta: float, budget: Budget, count: int
    ) -> tuple[Witness | None, Population]:
        """With a few plain draws."""
        sampler, started = TableSampler(relaxed, budget.checkpoint), clock()
        plain = sampler.draw(groups=GROUPS, size=64, rng=self._rng, resampling=False)
        pace = 4 * (clock() - started + TICK) / FEWEST_DRAWS
        drawer = Drawer(self._gauge.draws, self._rng, landscape, sweeps=1)
        draws = drawer.draw(sampler, budget, count=count, seconds_per_draw=pace, resampling=True)
        alive = _alive(plain)
        spread = alive.var() / 2 + math.log(FEWEST_DRAWS / len(alive)) if len(alive) else math.inf
        witness = Witness.of(name, draws, beta, spread)
        # No weight is above the bound, so this is the most that states too rare to be drawn can add to log Z.
        unseen = relaxed.log_z_upper - witness.log_z.value - math.log(draws.count)
        if unseen < math.log(CHECKS.negligible_nats):
            return replace(witness, figures=witness.figures.with_log_z(widening=math.exp(unseen))), plain
        return _supported(witness), plain

    def _annealed(self, landscape: TableLandscape, beta: float, budget: Budget) -> Witness | None:
        tuning = replace(TABLE_ANNEALING, group_size=1024) if budget.timed else TABLE_ANNEALING
        annealed = anneal(landscape, self._rng, budget, tuning)
        log_weights = np.repeat(annealed.log_z[:, None], annealed.cold[0].shape[1], axis=1)
        population = Population.of(np.hstack(annealed.cold), log_weights)
        return _supported(Witness.of_annealing(self._gauge.draws(population), beta))

    def _seek_lowest(self, known: LowState, budget: Budget) -> None:
        """Among the draws of cold builds, which are all but max-product, and by cooling the best states so far."""
        landscape, met = self._gauge.unscaled, self._gauge.met
        ranges = [np.ptp(each[each > -np.inf]) for _, each in self._model.tables]
        unit = np.count_nonzero(ranges) / (sum(ranges) or 1.0)
        for left, chill in zip(range(len(WIDE.chills), 0, -1), WIDE.chills, strict=True):
            if known.proved or budget.expired() or (not unit and self._gauge.lowest_met()):
                return
            part = budget.part(WIDE.building_share / left)
            sampler = TableSampler(self._build(self._scaled(chill * unit), part, WIDE.rival_entries), budget.checkpoint)
            codes = sampler.draw(groups=4, size=FEWEST_DRAWS // 4, rng=self._rng).words
            deepest = codes[:, np.argsort(-landscape.depths_at(codes))[:256:4]]
            codes = np.ascontiguousarray(np.column_stack([deepest, *met[-64:]]), landscape.dtype)
            for colder in chill * unit * 2.0 ** np.arange(12):
                landscape.sweep(codes, max(1.0, colder), 2, self._rng)
                met.append(codes[:, landscape.depths_at(codes).argmax()].copy())


def _supported(witness: Witness) -> Witness | None:
    """None if the zeros ended all its draws."""
    return replace(witness, needs_support=True) if witness.log_z.value > DEAD / 2 else None


def _error(witness: Witness | None) -> float:
    return witness.log_z.error if witness else math.inf


def _alive(population: Population) -> np.ndarray:
    return population.log_weights[population.log_weights > DEAD / 2]
