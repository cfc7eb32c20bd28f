"""How each objective that looks at data shares its budget between (d, K) and the fit, and which order it returns."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orderopt.core.data import Data
from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.fitting.orders import MAX_SCORED_NODES, TIE_BREAK_SHARE, DataSearch
from orderopt.fitting.scored.sources import SampleSource
from orderopt.solvers.phases import GraphSearch
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.errors import require
from orderopt.support.settings.learning import FitOptions
from orderopt.support.settings.search import SearchOptions

_CLEARLY_BETTER = 2 / 3
"""Of the divergence of the least (d, K). Measured: the best of its d has over 0.8 of it, or else about a quarter."""
_PROMISING, _DECISIVE = 0.8, 0.5
"""A trial that reaches the first share earns a whole search. Short of the second, the least (d, K) gets another turn,
since it may only have been searched for too briefly."""
_LEAST_GAIN = 1e-4
"""Nats a sample. A judgement: no ratio matters between orders that are both all but exact."""
_WIDTH_SHARE, _TIES_SHARE, _TRIAL_SHARE, _RIVAL_SHARE, _SECOND_WIDTH_SHARE = 1 / 3, 0.2, 0.15, 0.75, 0.7
"""Each phase's share of what is left of a budget. Not tuned."""
_PROVING_SHARE = 0.75
"""In place of the first, for a method that is chosen for its proof, which a later phase would have to begin again."""
_TIES_SECONDS, _RIVAL_SECONDS_PER_NODE, _MOST_RIVAL_SECONDS, _TRIAL_FRACTION = 2, 0.1, 25, 0.05
_FIT_SECONDS_PER_NODE, _MOST_FIT_SECONDS = 0.25, 60
"""What the phases, and the fit objective, spend with no budget. A judgement of how long a user will wait."""


class Choice(NamedTuple):
    tree: EliminationTree
    narrowest: EliminationTree | None = None
    """The best order by (d, K), where the search went on from it to `tree`."""
    divergence_ratio: float | None = None
    """The estimated divergence of `tree` over that of `narrowest`, where the score is good enough to tell."""


def _phase(whole: Budget, share: float, seconds: float) -> Budget:
    """That share of what is left, or with no budget, so many seconds' worth of steps."""
    return whole.part(share, steps=seconds * STEPS_PER_SECOND if whole.until_stalled else math.inf)


def order_for_polynomials(
    graph: Graph, baselines: Mapping[str, np.ndarray], samples: Data, options: FitOptions, budget: Budget
) -> EliminationTree:
    """The least (d, K), with ties broken on the samples."""
    settings = SearchOptions(model_order=options.model_order, l1=options.l1, seed=options.seed, jobs=budget.jobs)
    on_graph = GraphSearch(graph, settings)
    starts = [eliminate(graph, order) for order in baselines.values()]
    budget = replace(budget.part(), until_stalled=not budget.timed)
    if graph.n > MAX_SCORED_NODES:
        return on_graph.narrowest(starts, budget)
    return break_ties(DataSearch(on_graph, SampleSource(samples), budget), starts).tree


def break_ties(search: DataSearch, starts: list[EliminationTree]) -> Choice:
    """For "dk". Here and below, each of `starts` begins with the prefix."""
    whole = search.budget
    least = search.on_graph.narrowest(starts, whole.part(1 - TIE_BREAK_SHARE))
    if search.can_score(least, budget := _phase(whole, 1.0, _TIES_SECONDS)):
        return Choice(search.improve([least, *starts], width_of(least.sizes), budget))
    return Choice(search.narrower(least, whole))


def best_fit(search: DataSearch, starts: list[EliminationTree]) -> Choice:
    """For "fit"."""
    whole, on_graph, options, n = search.budget, search.on_graph, search.options, starts[0].graph.n
    if is_derived := options.conditionals == "derived":
        on_graph.notes.append(
            "derived conditionals fit equally well in every order whose tables fit in memory, "
            "so the search was for the least (d, K), which keeps the tables small"
        )
    least = on_graph.narrowest(starts, whole) if is_derived else on_graph.opening(starts, whole)
    d, max_d = width_of(least.sizes).d, options.max_d
    if whole.stop.is_set():
        return Choice(least)
    require(max_d is None or max_d >= d, f"--max-d is {max_d}, but the best order found has d = {d}")
    if is_derived:
        return Choice(least)
    starts, ceiling = [least, *starts], Width(min(max_d or d, n - 1), K=n)
    if options.conditionals in ("selected", "auto"):
        return Choice(search.on_selected_terms(starts), least)
    if obstacle := search.too_wide(least, ceiling.d):
        on_graph.notes.append(
            f"the order is for --conditionals selected, as it is too wide to score full polynomials: {obstacle}"
        )
        return Choice(search.on_selected_terms(starts), least)
    seconds = min(_FIT_SECONDS_PER_NODE * n, _MOST_FIT_SECONDS)
    return Choice(search.improve(starts, ceiling, _phase(whole, 1.0, seconds)), least)


def choose_order(search: DataSearch, starts: list[EliminationTree]) -> Choice:
    """For "auto": the least (d, K), unless an order of that d samples clearly better."""
    whole, on_graph, n = search.budget, search.on_graph, starts[0].graph.n

    def best_of_ties(tree: EliminationTree, budget: Budget) -> EliminationTree:
        return search.improve([tree, *starts], width_of(tree.sizes), budget)

    def ratio(tree: EliminationTree) -> float:
        ours, theirs = search.divergences([tree, least])
        return max(ours, 0) / theirs if theirs - ours > _LEAST_GAIN and 0 < theirs < math.inf else 1.0

    def better_starts() -> list[EliminationTree]:
        """The first call scores them all, so that the last takes no time."""
        allowed = [] if whole.stop.is_set() else [start for start in starts if width_of(start.sizes) <= ceiling]
        return [start for start in allowed if ratio(start) < 1]

    wants_proof = search.options.method in ("exact", "cpsat")
    least = on_graph.narrowest(starts, whole.part(_PROVING_SHARE if wants_proof else _WIDTH_SHARE))
    if not search.can_score(least, _phase(whole, _TIES_SHARE, _TIES_SECONDS)):
        return Choice(search.narrower(least, whole))
    least = best_of_ties(least, _phase(whole, _TIES_SHARE, _TIES_SECONDS))
    ceiling = Width(width_of(least.sizes).d, K=n)
    seconds = min(_RIVAL_SECONDS_PER_NODE * n, _MOST_RIVAL_SECONDS)
    rival = search.improve([least, *starts], ceiling, _phase(whole, _TRIAL_SHARE, _TRIAL_FRACTION * seconds))
    is_promising = bool(better_starts()) or ratio(rival) < _PROMISING
    if is_promising:
        share = 1.0 if ratio(rival) < _DECISIVE else _RIVAL_SHARE
        rival = search.improve([rival, least, *starts], ceiling, _phase(whole, share, seconds))
    if ratio(rival) >= _DECISIVE and (is_promising or not whole.until_stalled):
        narrower = search.narrower(least, whole.part(_SECOND_WIDTH_SHARE))
        least = best_of_ties(narrower, _phase(whole, 1.0, 2 * _TIES_SECONDS))
    rival = min([rival, *better_starts()], key=ratio)
    least_width, rival_width = width_of(least.sizes), width_of(rival.sizes)
    if rival_width < least_width or (rival_width == least_width and ratio(rival) < 1):
        return Choice(rival)
    # However small the gain, an order that loses to a baseline of its own d is not returned.
    if rival_width.d == least_width.d and ratio(rival) < (1 if better_starts() else _CLEARLY_BETTER):
        return Choice(rival, least, ratio(rival) if search.sees_all_parents else None)
    return Choice(least)
