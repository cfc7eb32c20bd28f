"""The last lines of a search's report: what was proved, and which order is best."""

from decimal import ROUND_DOWN, localcontext

from orderopt.api.comparison import Comparison
from orderopt.api.results import OrderScore, ProvedSize, SearchResult, is_about_tables
from orderopt.commands.jobs.advice import Lead, lead_over_found
from orderopt.commands.order_table import count_text, table_size_text


def proof_sentence(result: SearchResult) -> str:
    lower, width = result.lower_bound, _width(result)
    if result.table_size_bound is not None:
        proof = _about_size(result, result.table_size_bound)
    elif result.optimal.K and is_about_tables(result):
        proof = f"{width}: d and K are both proved least. That proves nothing about the table size."
    elif result.optimal.K:
        proof = f"{width}, optimal: d and K are both proved."
    elif result.optimal.d:
        proof = f"{width}: d is proved; K is open, at least {lower.K}."
    else:
        proof = f"{width}: d is open, at least {lower.d}; K is open, at least {lower.K}."
    return f"{proof} Searched for {result.seconds:.1f} s."


def _about_size(result: SearchResult, bound: int) -> str:
    if isinstance(result.optimal, ProvedSize) and result.optimal.table_size:
        return f"Table size {table_size_text(result)}, optimal: it is proved least."
    # A bound is rounded down, so that what is printed holds.
    with localcontext(rounding=ROUND_DOWN):
        least = count_text(bound)
    return f"Table size {table_size_text(result)}: the least is open, at least {least}."


def verdict(result: SearchResult, comparison: Comparison | None, objective: str) -> str:
    """By the measured likelihoods where there are any, and otherwise by what was searched for."""
    leads = {name: lead_over_found(comparison, name) for name in result.baselines} if comparison else {}
    measured = {name: lead for name, lead in leads.items() if lead is not None}
    if comparison and measured:
        rival = max(measured, key=lambda name: measured[name].nats)
        sentence = _by_likelihood(comparison, rival, measured[rival])
        return sentence if len(measured) == len(leads) else f"Of the orders that could be fitted, {_lowered(sentence)}"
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
    ours, theirs = table_size_text(result), table_size_text(rival)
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


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
