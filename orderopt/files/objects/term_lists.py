"""Rows of spins and a weight, such as those of an edge list or a table of terms, as a graph."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple, Self

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.core.labels import sorted_labels
from orderopt.files.objects.carried import Carried, SpinTerm, carry
from orderopt.files.objects.factors import add_cliques, check_pairs
from orderopt.files.objects.packed import graph_of_pairs
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError

REPEATS = {"same": "counted once", "sum": "added", "mean": "averaged"}
"""What may be done with the weights of a pair or a term that is listed more than once."""
BLANK = -1
"""The code of a cell that a short term leaves over."""


class Coded(NamedTuple):
    codes: np.ndarray
    """(rows, columns) places in `labels`, or `BLANK`."""
    labels: np.ndarray
    """The distinct objects, in the sequence in which the rows first have them."""

    @classmethod
    def of(cls, cells: Iterable[Hashable], width: int = 2) -> "Coded":
        """From the cells of one row after another, with None for a blank."""
        places: dict[Hashable, int] = defaultdict(count().__next__, {None: BLANK})
        codes = np.fromiter(map(places.__getitem__, cells), np.int32)
        return cls(codes.reshape(-1, width), np.fromiter(places, object)[1:])


@dataclass
class TermList:
    codes: np.ndarray
    labels: np.ndarray
    """Both as in `Coded`."""
    weights: np.ndarray
    """Finite, or NaN for a row that has none."""
    lines: np.ndarray
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    """What `lines` counts, for messages."""
    declared_nodes: Collection[Hashable] = ()
    """These are nodes even if they have no row."""

    @cached_property
    def sizes(self) -> np.ndarray:
        return (self.codes != BLANK).sum(axis=1)

    @property
    def is_loop(self) -> np.ndarray:
        return self.codes[:, 0] == self.codes[:, 1]

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def scope(self, row: int) -> tuple[Hashable, ...]:
        return sorted_labels(self.labels[code] for code in self.codes[row].tolist() if code != BLANK)

    def name(self, row: int) -> str:
        return "–".join(map(str, self.scope(row))) or "with no spin"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, codes=self.codes[rows], weights=self.weights[rows], lines=self.lines[rows])

    def noting(self, note: str) -> Self:
        return replace(self, notes=[*self.notes, note])

    def with_loops_as_fields(self) -> Self:
        """Of edges. A loop with no weight only declares its node."""
        is_loop, codes = self.is_loop, self.codes.copy()
        codes[is_loop, 1] = BLANK
        return replace(self, codes=codes).take(~(is_loop & np.isnan(self.weights)))

    def without_zeros(self) -> Self:
        is_zero = (self.weights == 0) & (self.sizes > 1)
        note = f"a weight of 0 makes no edge, and {is_zero.sum():,} of the rows have it"
        return self.take(~is_zero).noting(note) if is_zero.any() else self

    def first_listings(self) -> np.ndarray:
        """For each row, the first that has the same spins in any sequence."""
        codes = np.sort(self.codes, axis=1)
        firsts = codes[:, 0].astype(np.int64)
        # A table of one column goes round once too.
        for column in codes.T[min(1, codes.shape[1] - 1) :]:
            _, rows, terms = np.unique(firsts * (len(self.labels) + 1) + column, return_index=True, return_inverse=True)
            firsts = rows[terms]
        return firsts

    def merged(self, repeats: str | None) -> Self:
        """Each term once, where it was first listed. `repeats` is a key of `REPEATS`."""
        firsts, repeats = self.first_listings(), repeats or "same"
        is_first = firsts == np.arange(len(firsts))
        if is_first.all():
            return self
        weighed = np.flatnonzero(~np.isnan(self.weights))
        terms, earliest, listings = np.unique(firsts[weighed], return_index=True, return_counts=True)
        weights = np.full(len(firsts), np.nan)
        if repeats == "same":
            weights[terms] = self.weights[weighed[earliest]]
            for row in weighed[self.weights[weighed] != weights[firsts[weighed]]][:1]:
                kind = {1: "node", 2: "edge"}.get(len(self.scope(row)), "term")
                raise InputError(
                    f"{self.place(row)}: the {kind} {self.name(row)} is listed with two weights, "
                    f"{weights[firsts[row]]:g} and {self.weights[row]:g}; to join them, say --repeats sum or mean"
                )
        else:
            totals = np.bincount(firsts[weighed], self.weights[weighed])[terms]
            weights[terms] = totals if repeats == "sum" else totals / listings
        repeated, example = len(np.unique(firsts[~is_first])), self.name(int(is_first.argmin()))
        noun = "pair" if self.codes.shape[1] == 2 else "term"
        note = f"{repeated:,} repeated {noun}s, such as {example}, were merged"
        note = note if repeated > 1 else f"the {noun} {example} is repeated, and was merged"
        if (listings > 1).any():
            note += f", with the weights {REPEATS[repeats]}{' (--repeats sum adds them)' * (repeats == 'same')}"
        return replace(self, weights=weights).take(is_first).noting(note)

    def graph(self) -> nx.Graph:
        """Of distinct terms: those of one spin become fields, and pairs couplings."""
        sizes, codes = self.sizes, np.sort(self.codes, axis=1)
        labels = dict.fromkeys([*self.labels, *self.declared_nodes])
        fields = np.full(len(labels), np.nan)
        fields[codes[sizes == 1, -1]] = self.weights[sizes == 1]
        graph = graph_of_pairs(labels, codes[sizes == 2, -2:], self.weights[sizes == 2], fields)
        terms = [SpinTerm(self.scope(row), float(self.weights[row])) for row in np.flatnonzero(sizes > 2).tolist()]
        constant = 0 - float(self.weights[sizes == 0].sum())
        if terms or constant:
            carry(graph, Carried(terms=terms, constant=constant))
        return add_notes(graph, *self.notes)


def graph_of_edges(listed: TermList, repeats: str | None = None, zero_is_edge: bool = False) -> nx.Graph:
    edges = listed.with_loops_as_fields()
    edges = (edges if zero_is_edge else edges.without_zeros()).merged(repeats)
    if 0 < (bare := np.isnan(edges.weights).sum()) < (edges.sizes == 2).sum():
        edges = edges.noting(f"{bare:,} of the edges have no weight, so the graph can be ordered, but is no model")
    return edges.graph()


def graph_of_terms(listed: TermList, repeats: str | None = None) -> nx.Graph:
    """Rows with no weights at all give their cliques alone."""
    check_size(len(listed.labels))
    scopes = [set(row) - {BLANK} for row in listed.codes.tolist()]
    check_pairs(map(len, scopes))
    listed = replace(listed, notes=[*_padding_notes(listed), *listed.notes])
    if np.isnan(listed.weights).all():
        graph: nx.Graph = nx.empty_graph(listed.labels.tolist())
        add_cliques(graph, [listed.labels[sorted(scope)].tolist() for scope in scopes])
        return add_notes(graph, *listed.notes)
    for row in np.flatnonzero(np.isnan(listed.weights))[:1]:
        raise InputError(f"{listed.place(row)}: the term {listed.name(row)} has no finite coupling")
    terms = _cancelled(listed.without_zeros().merged(repeats))
    for constant in terms.weights[terms.sizes == 0].tolist():
        terms = terms.noting(f"the terms with no spin add the constant {0 - constant:.10g} to the energy")
    return terms.take((terms.weights != 0) | (terms.sizes < 2)).graph()


def _cancelled(terms: TermList) -> TermList:
    """A spin squared is 1. Terms that only then become the same were written as different ones, so they add up."""
    codes = np.sort(terms.codes, axis=1)
    for column in range(codes.shape[1] - 1):
        codes[codes[:, column] == codes[:, column + 1], column : column + 2] = BLANK
    shorter = replace(terms, codes=codes)
    for row in np.flatnonzero(shorter.sizes < terms.sizes)[:1]:
        note = f"a spin that stands twice in a term cancels, as in {terms.name(row)}; a field names its spin once"
        return replace(shorter.merged("sum"), notes=[*terms.notes, note])
    return terms


def _padding_notes(terms: TermList) -> list[str]:
    """Blanks come last, as a rule. Arrays of integers have none, so their writers end a short term with −1 or 0."""
    is_blank = terms.codes == BLANK
    gaps = np.flatnonzero((is_blank[:, :-1] & ~is_blank[:, 1:]).any(axis=1))[:1]
    gap = "a blank before a spin, as in {}, is read as a shorter term, not as a lost spin"
    notes = [gap.format(terms.place(row)) for row in gaps]
    filler = min((label for label in terms.labels if isinstance(label, int)), default=None)
    if filler not in (-1, 0):
        return notes
    is_filler = terms.codes == terms.labels.tolist().index(filler)
    is_spin = ~(is_filler | is_blank)
    filled = is_filler.any(axis=1)
    if (is_spin & np.logical_or.accumulate(is_filler, axis=1)).any() or not is_spin[filled].any(axis=1).all():
        return notes
    advice = "if it stands for no spin, leave its cells blank"
    if filler == -1 or is_filler.sum(axis=1).max() > 1:
        place = terms.place(int(filled.argmax()))
        raise InputError(f"{place}: {filler} only ever ends a term; {advice}, and if not, put it first")
    return [f"0 only ever ends a term, and is read as a spin; {advice}", *notes]
