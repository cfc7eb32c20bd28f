"""What to tell a user whose found order loses to a baseline."""

import math

from orderopt.api.comparison import Comparison, OrderEvaluation
from orderopt.api.results import SearchResult
from orderopt.fitting.orders import MAX_FIT_WIDTH
from orderopt.support.settings.search import Settings

_SURE = 2.0
"""Standard errors."""
_KL_MARGIN = 0.05
"""An exact KL still varies by about this share from one training set to the next."""


def advice(settings: Settings, result: SearchResult, comparison: Comparison) -> list[str]:
    """One line if a baseline has the better likelihood beyond noise, and otherwise none."""
    found = comparison.orders["found"]
    leads = {name: _lead(comparison.orders[name], found) for name in result.baselines}
    winner = max(leads, key=lambda name: leads[name])
    if not leads[winner]:
        return []
    remedy = _remedy(settings, result, result.baselines[winner].d)
    return [f"{winner} fits better, by {leads[winner]:.2g} nats; {remedy}"]


def _lead(baseline: OrderEvaluation, found: OrderEvaluation) -> float:
    """In nats a sample, or 0 where there is none beyond noise."""
    if baseline.kl is not None and found.kl is not None:
        lead = found.kl - baseline.kl
        noise = _KL_MARGIN * abs(found.kl) + _SURE * math.hypot(found.kl_error or 0, baseline.kl_error or 0)
    elif baseline.nll_test_gap is not None and baseline.nll_test_gap_error is not None:
        lead, noise = -baseline.nll_test_gap, _SURE * baseline.nll_test_gap_error
    else:
        return 0.0
    return lead if lead > noise else 0.0


def _remedy(settings: Settings, result: SearchResult, winner_d: int) -> str:
    """The fit objective starts from every baseline that `--max-d` admits, so it ends no worse by its estimate."""
    allowed_d = (settings.objective == "fit" and settings.max_d) or result.d
    flags = ["--objective fit"] * (settings.objective != "fit")
    if settings.conditionals == "full" and result.d > MAX_FIT_WIDTH:
        flags.append("--conditionals selected")
    elif settings.conditionals == "full" and allowed_d < winner_d <= MAX_FIT_WIDTH:
        flags.append(f"--max-d {winner_d}")
    if flags:
        return f"search with {' '.join(flags)}"
    more = "a lower --holdout" if settings.samples else "a higher --train-count"
    return f"the search's estimate of the loss missed that, and more reads ({more}) sharpen it"
