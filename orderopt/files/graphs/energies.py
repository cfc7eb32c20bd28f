"""Formats that list the terms of an energy: COO, qbsolv's QUBO, Qubist, MQLib, Biq Mac and OR-Library."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse

from orderopt.core.graph import check_size
from orderopt.core.labels import index_nodes
from orderopt.files.access import open_text
from orderopt.files.cells import number_in
from orderopt.files.graphs.edges import EdgeRoles
from orderopt.files.graphs.headers import Sizes
from orderopt.files.graphs.lists import Listing
from orderopt.files.graphs.words import pace_lines, whole_numbers
from orderopt.files.objects.energies import graph_of_bqm, sign_note
from orderopt.files.objects.matrices import Matrix, entries_of
from orderopt.files.objects.term_lists import TermList
from orderopt.files.objects.terms import add_notes, in_doubt
from orderopt.files.table import TextTable
from orderopt.support.errors import InputError, require

_SETTING = re.compile(r"""(?i)[\s"]*(?:c\s|[#%]+|//)\s*(scale|offset|sense)\s*[:=]\s*"?([^\s";]*[^\s";,])""")


class Energy(NamedTuple):
    """What a format's rows `i j value` mean."""

    name: str
    vartype: str
    sense: int = 1
    """−1 if the sum is to be maximised."""
    pairs_count: int = 1
    """2 if the rows are one triangle of a symmetric Q."""
    first_label: int = 1
    has_sizes: bool = False
    """Whether a line `nodes entries` must stand above the rows."""
    doubt: str | None = None
    """Why the file is no model as it stands."""


_WHICH_VARTYPE = (
    "the COO file has no line '# vartype='; say --graph-format ising for ±1, or qubo for 0/1 "
    "(in Python, format= of read_graph)"
)
QUBO = Energy("QUBO", "BINARY")
ENERGIES = {
    "coo": Energy("COO model", "SPIN", doubt=_WHICH_VARTYPE),
    "ising": Energy("Ising model", "SPIN"),
    "qubo": QUBO,
    "qubist": Energy("Qubist model", "SPIN", first_label=0, has_sizes=True),
    "mqlib": Energy("MQLib QUBO", "BINARY", sense=-1, pairs_count=2, has_sizes=True),
    "biqmac": Energy("Biq Mac QUBO", "BINARY", pairs_count=2, has_sizes=True),
}
WHICH_ENERGY = (
    "say --graph-format mqlib to maximise x'Qx over 0/1 as MQLib and OR-Library do, biqmac to minimise it, "
    "qubo to minimise with each pair counted once, qubist for an energy over ±1, gset for couplings and fields, "
    "or maxcut for the largest cut"
)


def energy_of(table: TextTable, format: str | None, is_chosen: bool) -> Energy | None:
    """None for a table of couplings. A comment `vartype=` overrules a suffix, but not a format that the user chose."""
    energy = ENERGIES.get(format or "")
    if declared := re.search(r"(?i)vartype\s*[:=]\s*(spin|binary)", "\n".join(table.comments())):
        vartype = declared[1].upper()
        if format == "coo" or not (is_chosen or (energy and energy.vartype == vartype)):
            return Energy("COO model", vartype)
    return energy


def settings_in(path: Path) -> dict[str, str]:
    """From comments such as `c scale : 2.0`. The first counts, since bqpjson lists free metadata below them."""
    with open_text(path) as file:
        matches = [match for line in file if (match := _SETTING.match(line))]
    return {match[1].lower(): match[2] for match in reversed(matches)}


def energy_graph(edges: TermList, energy: Energy, settings: dict[str, str]) -> nx.Graph:
    """Repeated terms add up."""
    for row in np.flatnonzero(np.isnan(edges.weights))[:1]:
        raise InputError(f"{edges.place(row)} is not 'i j value'")
    terms = edges.with_loops_as_fields().merged("sum")
    if energy.pairs_count > 1 and len(terms.lines) < len(edges.lines):
        row = int(np.isin(edges.lines, terms.lines).argmin())
        raise InputError(f"{edges.place(row)} lists {edges.name(row)} again, but this format has one triangle of Q")
    known = set(edges.labels)
    labels = [*edges.labels, *(node for node in edges.declared_nodes if node not in known)]
    if free := len(labels) - len(known):
        terms = terms.noting(
            f"of the {len(labels):,} variables that the file declares, {free:,} "
            f"{'has' if free == 1 else 'have'} no term; each such variable adds ln 2 to log Z"
        )
    pairs, singles = terms.take(terms.sizes == 2), terms.take(terms.sizes == 1)
    linear = np.bincount(singles.codes[:, 0], singles.weights, len(labels))
    quadratic = (*pairs.codes.T, energy.pairs_count * pairs.weights)
    return _graph_of(labels, linear, quadratic, energy, settings, terms.notes)


def _graph_of(
    labels: Sequence[Hashable],
    linear: np.ndarray,
    quadratic: tuple[np.ndarray, ...],
    energy: Energy,
    settings: dict[str, str],
    notes: list[str],
) -> nx.Graph:
    """The energy is scale × (terms + offset), and its negative if it is maximised. `quadratic` is as dimod takes it."""
    import dimod

    scale, offset = _number(settings, "scale", 1), _number(settings, "offset", 0)
    if (scale, offset) != (1, 0):
        notes.append(f"the energy is scale × (terms + offset), with the file's scale {scale:g} and offset {offset:g}")
    sense = {"min": 1, "max": -1}.get(settings.get("sense", "").lower()[:3], energy.sense)
    if sense < 0:
        notes.append("the file's sum is to be maximised, so the energy is its negative")
    if energy.pairs_count > 1:
        notes.append("the file lists one triangle of a symmetric Q, so each pair counts twice")
    model = dimod.BQM.from_numpy_vectors(
        linear, quadratic, offset, dimod.Vartype[energy.vartype], variable_order=list(labels)
    )
    model.scale(sense * scale)
    return add_notes(in_doubt(graph_of_bqm(model, is_maximised=sense < 0), energy.doubt), sign_note(model), *notes)


def _number(settings: dict[str, str], name: str, default: float) -> float:
    value = number_in(settings[name]) if name in settings else default
    if value is None or not math.isfinite(value):
        raise InputError(f"a comment gives the {name} as {settings[name]!r}, which is not a finite number")
    return value


def qubo_of_matrix(
    matrix: Matrix, labels: Sequence[Hashable] | None = None, settings: dict[str, str] | None = None
) -> nx.Graph:
    """The energy x'Qx over 0/1, so mirrored entries add up. Without `labels`, variables count from 0 as in a QUBO."""
    entries = entries_of(matrix)
    names = range(entries.shape[0]) if labels is None else labels
    index_nodes(names, names, "the matrix")
    pairs = sparse.triu(entries + entries.T, 1).tocoo()
    return _graph_of(names, entries.diagonal(), (pairs.row, pairs.col, pairs.data), QUBO, settings or {}, notes=[])


def read_qbsolv(path: Path) -> nx.Graph:
    lines = pace_lines(path)
    number, words = next(lines, (1, []))
    require(len(words) == 6, f"line {number} should be 'p qubo TOPOLOGY MAXNODES NODES COUPLERS'")
    most, nodes, couplers = whole_numbers(words[3:], number)
    check_size(most, couplers)
    sizes = Sizes(number, most, nodes + couplers)
    edges = _terms(islice(lines, sizes.edges + 1))
    loops = int(edges.is_loop.sum())
    require(
        (loops, len(edges.lines) - loops) == (nodes, couplers),
        f"the header declares {nodes:,} nodes and {couplers:,} couplers, but there are "
        + ("more" if next(lines, None) else f"{loops:,} and {len(edges.lines) - loops:,}; is the file cut short?"),
    )
    # Some writers give the largest id, and not the number of ids.
    sizes._replace(nodes=most + ({0, most} <= set(edges.labels))).declare(edges, first=0)
    return energy_graph(edges, QUBO, settings_in(path))


def is_or_library(path: Path) -> bool:
    """Its count of problems stands above a line of sizes and a term."""
    head = TextTable(path, ragged=True).head
    fits = [len(cells) for _, cells in head[:3]] == [1, 2, 3] and Sizes.of(head[1])
    return bool(fits and re.fullmatch(r"[1-9][0-9]{0,3}", head[0].cells[0]))


def read_or_library(path: Path, energy: Energy, problem: int | None) -> nx.Graph:
    """`problem` counts from 1."""
    rows = TextTable(path, ragged=True).rows()
    count = int(next(rows).cells[0])
    problem = 1 if problem is None and count == 1 else problem
    if problem not in range(1, count + 1):
        raise InputError(f"it holds {count} problem(s); choose with --problem, from 1 to {count} (problem= in Python)")
    fault = f"it starts as OR-Library's files do, but does not hold {count} problem(s) of the declared sizes"
    for number in range(1, count + 1):
        if not ((row := next(rows, None)) and (sizes := Sizes.of(row))):
            raise InputError(fault)
        check_size(sizes.nodes, sizes.edges)
        if number == problem:
            sizes.declare(edges := _terms(islice(rows, sizes.edges)), energy.first_label)
        else:
            require(sum(len(cells) == 3 for _, cells in islice(rows, sizes.edges)) == sizes.edges, fault)
    require(next(rows, None) is None, fault)
    return energy_graph(edges, energy, settings_in(path))


def _terms(rows: Iterable[tuple[int, list[str]]]) -> TermList:
    lines, cells = [], []
    for line, words in rows:
        if len(words) != 3:
            raise InputError(f"line {line} is not 'i j value': {' '.join(words)[:60]!r}")
        lines.append(line)
        cells += words
    return Listing(np.array(lines, int), np.array(cells, object).reshape(-1, 3)).terms(EdgeRoles([0, 1], 2, []))
