"""The default search with couplings or samples: the least (d, K), unless an order of that d samples clearly better."""

import math
from typing import NamedTuple

from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.fitting.orders import DataSearch
from orderopt.fitting.scored.sources import TableSource
from orderopt.support.budget import STEPS_PER_SECOND, Budget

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
"""What they spend with no budget, in seconds' worth of steps. A judgement of how long a user will wait."""


class Choice(NamedTuple):
    tree: EliminationTree
    narrowest: EliminationTree | None = None
    """The best order by (d, K), where `tree` has taken its place."""
    divergence_ratio: float | None = None
    """The estimated divergence of `tree` over that of `narrowest`."""


def choose_order(search: DataSearch, starts: list[EliminationTree], data: TableSource) -> Choice:
    whole, on_graph, n = search.budget, search.on_graph, starts[0].graph.n

    def phase(share: float, seconds: float) -> Budget:
        return whole.part(share, steps=seconds * STEPS_PER_SECOND if whole.until_stalled else math.inf)

    def best_of_ties(tree: EliminationTree, budget: Budget) -> EliminationTree:
        return search.improve([tree, *starts], data, width_of(tree.sizes), budget)

    def ratio(tree: EliminationTree) -> float:
        ours, theirs = search.divergences([tree, least], data)
        return max(ours, 0) / theirs if theirs - ours > _LEAST_GAIN and 0 < theirs < math.inf else 1.0

    def better_starts() -> list[EliminationTree]:
        """The first call scores them all, so that the last takes no time."""
        allowed = [] if whole.stop.is_set() else [start for start in starts if width_of(start.sizes) <= ceiling]
        return [start for start in allowed if ratio(start) < 1]

    wants_proof = search.options.method in ("exact", "cpsat")
    least = on_graph.narrowest(starts, whole.part(_PROVING_SHARE if wants_proof else _WIDTH_SHARE))
    if not search.can_score(least, data, phase(_TIES_SHARE, _TIES_SECONDS)):
        return Choice(search.narrower(least, whole))
    least = best_of_ties(least, phase(_TIES_SHARE, _TIES_SECONDS))
    ceiling = Width(width_of(least.sizes).d, K=n)
    seconds = min(_RIVAL_SECONDS_PER_NODE * n, _MOST_RIVAL_SECONDS)
    rival = search.improve([least, *starts], data, ceiling, phase(_TRIAL_SHARE, _TRIAL_FRACTION * seconds))
    is_promising = bool(better_starts()) or ratio(rival) < _PROMISING
    if is_promising:
        share = 1.0 if ratio(rival) < _DECISIVE else _RIVAL_SHARE
        rival = search.improve([rival, least, *starts], data, ceiling, phase(share, seconds))
    if ratio(rival) >= _DECISIVE and (is_promising or not whole.until_stalled):
        least = best_of_ties(search.narrower(least, whole.part(_SECOND_WIDTH_SHARE)), phase(1.0, 2 * _TIES_SECONDS))
    rival = min([rival, *better_starts()], key=ratio)
    least_width, rival_width = width_of(least.sizes), width_of(rival.sizes)
    if rival_width < least_width or (rival_width == least_width and ratio(rival) < 1):
        return Choice(rival)
    # However small the gain, an order that loses to a baseline of its own d is not returned.
    if rival_width.d == least_width.d and ratio(rival) < (1 if better_starts() else _CLEARLY_BETTER):
        return Choice(rival, least, ratio(rival))
    return Choice(least)
