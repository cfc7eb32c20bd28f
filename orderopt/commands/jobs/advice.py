"""What to tell a user whose found order loses to a baseline."""

import math
from typing import NamedTuple

from orderopt.api.comparison import Comparison
from orderopt.api.results import SearchResult
from orderopt.fitting.orders import MAX_FIT_WIDTH
from orderopt.support.settings.search import Settings

_SURE = 2.0
"""Standard errors, as is usual for 95% confidence."""
_KL_MARGIN = 0.05
"""An exact KL still varies by about this share from one training set to the next."""


class Lead(NamedTuple):
    nats: float
    """By how much a baseline's likelihood is the better, for one sample. Below 0, the found order's is."""
    beyond_noise: bool


def lead_over_found(comparison: Comparison, name: str) -> Lead | None:
    """None where the two were not both measured."""
    baseline, found = comparison.orders[name], comparison.orders["found"]
    if baseline.kl is not None and found.kl is not None:
        nats, error = found.kl - baseline.kl, math.hypot(found.kl_error or 0, baseline.kl_error or 0)
        noise = _KL_MARGIN * max(abs(found.kl), abs(baseline.kl)) + _SURE * error
    elif baseline.nll_test_gap is not None and baseline.nll_test_gap_error is not None:
        nats, noise = -baseline.nll_test_gap, _SURE * baseline.nll_test_gap_error
    else:
        return None
    return Lead(nats, abs(nats) > noise)


def advice(settings: Settings, result: SearchResult, comparison: Comparison) -> list[str]:
    """One line if a baseline has the better likelihood beyond noise, and otherwise none."""
    leads = {name: lead_over_found(comparison, name) for name in result.baselines}
    winners = {name: lead.nats for name, lead in leads.items() if lead and lead.beyond_noise and lead.nats > 0}
    if not winners:
        return []
    winner = max(winners, key=lambda name: winners[name])
    remedy = _remedy(settings, result, result.baselines[winner].d)
    return [f"{winner} fits better, by {winners[winner]:.2g} nats; {remedy}"]


def _remedy(settings: Settings, result: SearchResult, winner_d: int) -> str:
    """The fit objective starts from every baseline that `--max-d` admits, so it ends no worse by its estimate."""
    allowed_d = settings.max_d if settings.objective == "fit" and settings.max_d else result.d
    flags = [] if settings.objective == "fit" else ["--objective fit"]
    if settings.conditionals == "full" and result.d > MAX_FIT_WIDTH:
        flags.append("--conditionals selected")
    elif settings.conditionals == "full" and allowed_d < winner_d <= MAX_FIT_WIDTH:
        flags.append(f"--max-d {winner_d}")
    if flags:
        return f"search with {' '.join(flags)}"
    more = "a lower --holdout" if settings.samples else "a higher --train-count"
    return f"the search's estimate of the loss missed that, and more reads ({more}) sharpen it"
