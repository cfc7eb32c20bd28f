"""The rows of a table of terms, each a coupling and any number of ±1 spins, as a graph."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from orderopt.core.graph import check_size, sorted_labels
from orderopt.files.objects.factors import SpinTerm, add_cliques, more_pairs, set_spin_terms
from orderopt.files.objects.terms import REPEATS, add_notes
from orderopt.support.errors import InputError


class TermRow(NamedTuple):
    place: str
    """Such as "line 3", for messages."""
    spins: Sequence[Hashable]
    """With None for a blank cell."""
    coupling: float | None
    """None in a table that has no couplings."""


def graph_of_terms(listed: Sequence[TermRow], repeats: str | None = None) -> nx.Graph:
    """Terms of one spin become fields, and pairs couplings. The nodes come in the sequence of the rows."""
    rows = [TermRow(place, tuple(spin for spin in spins if spin is not None), value) for place, spins, value in listed]
    labels = dict.fromkeys(spin for row in rows for spin in row.spins)
    check_size(len(labels))
    pairs = 0
    for row in rows:
        pairs = more_pairs(pairs, len(set(row.spins)))
    notes = _padding_notes(rows, labels) + _gap_notes(listed)
    graph: nx.Graph = nx.empty_graph(labels)
    if all(row.coupling is None for row in rows):
        add_cliques(graph, (tuple(dict.fromkeys(row.spins)) for row in rows))
        return add_notes(graph, *notes)
    terms = []
    for scope, coupling in _cancelled(_merged(rows, repeats or "same", notes), notes).items():
        if not scope:
            graph.graph["energy_offset"] = 0 - coupling
            notes.append(f"the terms with no spin add the constant {0 - coupling:.10g} to the energy")
        elif len(scope) == 1:
            graph.nodes[scope[0]]["field"] = coupling
        elif coupling and len(scope) == 2:
            graph.add_edge(scope[0], scope[1], coupling=coupling)
        elif coupling:
            terms.append(SpinTerm(scope, coupling))
    set_spin_terms(graph, terms)
    if zeros := sum(row.coupling == 0 and len(row.spins) > 1 for row in rows):
        notes.append(f"a weight of 0 makes no edge, and {zeros:,} of the rows have it")
    return add_notes(graph, *notes)


def _gap_notes(rows: Sequence[TermRow]) -> list[str]:
    """Blanks come last, as a rule."""
    gaps = (row.place for row in rows for first, second in pairwise(row.spins) if first is None and second is not None)
    place = next(gaps, None)
    return [f"a blank before a spin, as in {place}, is read as a shorter term, not as a lost spin"] if place else []


def _term_name(spins: Iterable[Hashable]) -> str:
    return "–".join(map(str, spins)) or "with no spin"


def _merged(rows: Sequence[TermRow], repeats: str, notes: list[str]) -> dict[tuple[Hashable, ...], float]:
    """Rows with the same spins, in any sequence, are joined as those of an edge are."""
    listings: dict[tuple[Hashable, ...], list[float]] = {}
    for place, spins, coupling in rows:
        if coupling is None or not math.isfinite(coupling):
            raise InputError(f"{place}: the term {_term_name(spins)} has no finite coupling")
        couplings = listings.setdefault(sorted_labels(spins), [])
        if coupling == 0 and len(spins) > 1:
            continue
        if repeats == "same" and couplings and couplings[0] != coupling:
            raise InputError(
                f"{place}: the term {_term_name(spins)} is listed with two weights, {couplings[0]:g} and "
                f"{coupling:g}; to join them, say --repeats sum or mean"
            )
        couplings.append(coupling)
    if repeated := [spins for spins, couplings in listings.items() if len(couplings) > 1]:
        advice = " (--repeats sum adds them)" if repeats == "same" else ""
        notes.append(
            f"repeated terms, such as {_term_name(repeated[0])}, were merged ({len(repeated):,} in all), "
            f"with the weights {REPEATS[repeats]}{advice}"
        )
    if repeats == "same":
        return {spins: couplings[0] for spins, couplings in listings.items() if couplings}
    return {spins: sum(each) / (1 if repeats == "sum" else len(each)) for spins, each in listings.items() if each}


def _cancelled(terms: dict[tuple[Hashable, ...], float], notes: list[str]) -> dict[tuple[Hashable, ...], float]:
    """A spin squared is 1. Terms that only then become the same were written as different ones, so they add up."""
    totals: dict[tuple[Hashable, ...], float] = {}
    example = None
    for spins, coupling in terms.items():
        scope = tuple(spin for spin, power in Counter(spins).items() if power % 2)
        totals[scope] = totals.get(scope, 0.0) + coupling
        if scope != spins:
            example = example or spins
    if example:
        notes.append(f"a spin that stands twice in a term cancels, as in {_term_name(example)}")
    return totals


def _padding_notes(rows: Sequence[TermRow], labels: Iterable[Hashable]) -> list[str]:
    """Arrays of integers have no blanks, so their writers fill the end of a short term with −1, or with 0."""
    filler = min((label for label in labels if isinstance(label, int)), default=None)
    if filler not in (-1, 0):
        return []
    filled = [row for row in rows if filler in row.spins]
    if any(set(row.spins[row.spins.index(filler) :]) != {filler} or row.spins[0] == filler for row in filled):
        return []
    advice = "if it stands for no spin, leave its cells blank"
    if filler == -1 or any(row.spins.count(filler) > 1 for row in filled):
        raise InputError(f"{filled[0].place}: {filler} only ever ends a term; {advice}, and if not, put it first")
    return [f"0 only ever ends a term, and is read as a spin; {advice}"]
