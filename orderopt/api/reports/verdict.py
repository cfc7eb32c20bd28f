"""The conclusions of a search: what was proved, why the order was chosen, and which order is best."""

from __future__ import annotations

import math
from decimal import ROUND_DOWN, localcontext
from typing import TYPE_CHECKING, NamedTuple

from orderopt.api.reports.order_table import count_text, size_text

if TYPE_CHECKING:
    from orderopt.api.comparison import Comparison
    from orderopt.api.results import OrderScore, SearchResult
    from orderopt.core.ordering.criterion import Width

_SURE = 2.0
"""Standard errors, as is usual for 95% confidence."""
_KL_MARGIN = 0.05
"""An exact KL still varies by about this share from one training set to the next."""
_LEAST_SHOWN_RATIO = 0.1
"""Below it, the error of the estimate is as large as the estimate."""


class Lead(NamedTuple):
    nats: float
    """By how much a baseline's likelihood is the better, for one sample. Below 0, the found order's is."""
    beyond_noise: bool


def _leads(comparison: Comparison) -> dict[str, Lead]:
    """Of each baseline that was measured along with the found order."""
    (_, found), *baselines = comparison.orders.items()
    leads = {}
    for name, baseline in baselines:
        if baseline.kl is not None and found.kl is not None:
            nats, error = found.kl - baseline.kl, math.hypot(found.kl_error or 0, baseline.kl_error or 0)
            noise = _KL_MARGIN * max(abs(found.kl), abs(baseline.kl)) + _SURE * error
            leads[name] = Lead(nats, abs(nats) > noise)
        elif baseline.nll_test_gap is not None and baseline.nll_test_gap_error is not None:
            gap = baseline.nll_test_gap
            leads[name] = Lead(-gap, abs(gap) > _SURE * baseline.nll_test_gap_error)
    return leads


def proof_sentence(result: SearchResult) -> str:
    lower, width = result.lower_bound, _width(result)
    if result.table_size_bound is not None:
        proof = _about_size(result, result.table_size_bound)
    elif _replaces_least(result):
        proof = _about_least(result.baselines["dk"], lower)
    elif result.optimal.K and result.is_about_tables:
        proof = f"{width}: d and K are both proved least. That proves nothing about the table size."
    elif result.optimal.K:
        proof = f"{width}, optimal: d and K are both proved."
    elif result.optimal.d:
        proof = f"{width}: d is proved; K is open, at least {lower.K}."
    else:
        proof = f"{width}: d is open, at least {lower.d}; K is open, at least {lower.K}."
    return f"{proof} Searched for {result.seconds:.1f} s."


def _replaces_least(result: SearchResult) -> bool:
    least = result.baselines.get("dk")
    return least is not None and least.d == result.d and least.K < result.K


def _about_least(least: OrderScore, lower: Width) -> str:
    if lower == (least.d, least.K):
        return f"The least (d, K) is {_width(least)}, that of dk: d and K are both proved."
    d = "d is proved" if lower.d == least.d else f"d is open, at least {lower.d}"
    return f"The least (d, K) found is {_width(least)}, that of dk: {d}; K is open, at least {lower.K}."


def reason(result: SearchResult) -> list[str]:
    """One sentence if a search on the fit returned another order than the least (d, K), of the same d."""
    if not _replaces_least(result):
        return []
    why = "its estimated loss is lower than dk's"
    if (ratio := result.divergence_ratio) is not None:
        share = f"{ratio:.0%}" if ratio >= _LEAST_SHOWN_RATIO else f"under {_LEAST_SHOWN_RATIO:.0%}"
        why = f"its estimated KL divergence is {share} of dk's"
    return [f"The found order, {_width(result)}, takes its place as the better sampler of the same d: {why}."]


def _about_size(result: SearchResult, bound: int) -> str:
    if result.optimal.table_size:
        return f"Table size {size_text(result)}, optimal: it is proved least."
    # A bound is rounded down, so that what is printed holds.
    with localcontext(rounding=ROUND_DOWN):
        least = count_text(bound)
    return f"Table size {size_text(result)}: the least is open, at least {least}."


def verdict(result: SearchResult) -> str:
    """By the measured likelihoods where there are any, and otherwise by what was searched for."""
    comparison, objective = result.comparison, result.objective
    if comparison and (leads := _leads(comparison)):
        rival = max(leads, key=lambda name: leads[name].nats)
        sentence = _by_likelihood(comparison, rival, leads[rival])
        are_all_fitted = len(leads) == len(result.baselines)
        return sentence if are_all_fitted else f"Of the orders that could be fitted, t{sentence[1:]}"
    if objective == "terms":
        return _by_terms(result)
    if objective == "size":
        return _by_table_size(result)
    if objective == "fit":
        return "The found order has the least estimated loss that the search met; --evaluate measures by how much."
    return _by_width(result)


def _by_likelihood(comparison: Comparison, rival: str, lead: Lead) -> str:
    found_kl, rival_kl = comparison.orders["found"].kl, comparison.orders[rival].kl
    if not lead.beyond_noise:
        return f"The found order and {rival} fit equally well, within noise: they differ by {abs(lead.nats):.2g} nats."
    winner, loser = (f"The {rival} order", "the found order") if lead.nats > 0 else ("The found order", rival)
    if found_kl is not None and rival_kl is not None and min(found_kl, rival_kl) > 0:
        share = min(found_kl, rival_kl) / max(found_kl, rival_kl)
        return f"{winner} is best: its KL is {share:.2g} times that of {loser}."
    return f"{winner} is best: it beats {loser} by {abs(lead.nats):.2g} nats a sample."


def _by_terms(result: SearchResult) -> str:
    name, rival = min(result.baselines.items(), key=lambda item: item[1].terms)
    if rival.terms <= result.terms:
        return f"The found order is no better than {name}, which has {count_text(rival.terms)} terms."
    return f"The found order is best: {count_text(result.terms)} terms, against {count_text(rival.terms)} for {name}."


def _by_table_size(result: SearchResult) -> str:
    name, rival = min(result.baselines.items(), key=lambda item: item[1].log10_table_size)
    ours, theirs = size_text(result), size_text(rival)
    if ours == theirs:
        return f"The found order is level with {name}, which has a table size of {theirs} too."
    return f"The found order is best: a table size of {ours}, against {theirs} for {name}."


def _by_width(result: SearchResult) -> str:
    name, rival = min(result.baselines.items(), key=lambda item: (item[1].d, item[1].K))
    if (rival.d, rival.K) <= (result.d, result.K):
        return f"The found order is level with {name}, which has (d, K) = {_width(rival)} too."
    return f"The found order is best: (d, K) = {_width(result)}, against {_width(rival)} for {name}."


def _width(score: OrderScore) -> str:
    return f"({score.d}, {score.K})"
