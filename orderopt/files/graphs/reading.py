"""Reads a graph by name or from a file of any format, and writes couplings."""

import csv
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import networkx as nx

from orderopt.files.access import PathLike, as_cell, reading, replacing, suffix_of
from orderopt.files.graphs import graph_formats, graph_libraries
from orderopt.files.graphs.bif import read_bif
from orderopt.files.graphs.cnf import read_cnf
from orderopt.files.graphs.edge_lists import declared_vartype, read_edge_list
from orderopt.files.graphs.matrix_tables import looks_like_matrix, read_matrix
from orderopt.files.graphs.metis import metis_if_it_is, read_metis
from orderopt.files.graphs.term_tables import read_terms, terms_if_it_is
from orderopt.files.graphs.uai import read_uai
from orderopt.files.signatures import SAVE_AS_NETWORK, known_format
from orderopt.files.table import Table
from orderopt.graphs.indexed import check_size
from orderopt.graphs.named import is_graph_name, named_graph
from orderopt.graphs.terms import REPEATS, add_notes
from orderopt.learning.rise import LearnedIsing
from orderopt.support.errors import InputError, require, warn_of_input
from orderopt.support.settings import GRAPH_NAMES

_READERS: dict[str, tuple[str, Callable[[Path], nx.Graph]]] = {
    "pace": ("PACE graph", graph_formats.read_pace),
    "dimacs": ("DIMACS graph", graph_formats.read_pace),
    "cnf": ("CNF", read_cnf),
    "qbsolv": ("QUBO", graph_formats.read_qubo),
    "metis": ("METIS graph", read_metis),
    "uai": ("UAI model", read_uai),
    "bif": ("Bayesian network in BIF", read_bif),
    "matrix-market": ("Matrix Market", graph_libraries.read_matrix_market),
    "numpy": ("matrix", graph_libraries.read_numpy),
    "matlab": ("MATLAB matrix", graph_libraries.read_matlab_graph),
    "json": ("binary quadratic model", graph_libraries.read_json_model),
}
"""For each format that needs no choices: what the report calls it, and its reader."""
_TABLES = {"edges": "edge list", "gset": "edge list", "matrix": "matrix", "coo": "COO model", "qubo": "QUBO"}
"""What the report calls each format that is read as a table."""
_BY_PROBLEM_LINE = {"tw": "pace", "cnf": "cnf", "qubo": "qbsolv"}
_BY_SUFFIX = {".gr": "pace", ".col": "dimacs", ".cnf": "cnf", ".coo": "coo", ".qubo": "qubo"}
_FORMATS = (*_TABLES, "terms", "pace", "metis", "uai", "bif", "cnf")
"""Those that `--graph-format` can name. The others always show what they are."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Choices:
    format: str | None
    header: bool | None
    columns: Sequence[object] | None
    repeats: str | None

    def note_unused(self, kind: str, *used: str) -> None:
        flags = {
            "format": "--graph-format",
            "header": "--graph-header",
            "columns": "--edge-columns",
            "repeats": "--repeats",
        }
        for name, flag in flags.items():
            if getattr(self, name) is not None and name not in used:
                _log.info("note: %s has no effect on this %s", flag, kind)


def names_a_graph(source: PathLike) -> bool:
    return isinstance(source, str) and is_graph_name(source) and (source == "dwave" or not Path(source).is_file())


def read_graph(
    source: PathLike,
    *,
    format: str | None = None,
    header: bool | None = None,
    columns: Sequence[object] | None = None,
    repeats: str | None = None,
) -> nx.Graph:
    """A named graph, or the graph in a file, with `coupling` on its edges and `field` on its nodes if it has them.

    The other arguments settle a file that is refused as ambiguous.

    Args:
        source: A name such as "grid:5", or the path of a file in a format of docs/formats.md.
        format: "edges", "gset", "matrix", "coo", "qubo", "terms", "pace", "metis", "uai", "bif" or "cnf".
        header: Whether the first row holds names or sizes.
        columns: The two ends of an edge list and perhaps its weight, each by name or by number from 1.
            With the format "terms", the spins and then the coupling.
        repeats: "sum" or "mean", for the weights of a pair or a term that is listed more than once.

    Returns:
        A graph whose nodes are the file's labels. `graph.graph["notes"]`, if it is there, lists whatever changed
        the file's meaning, and each note is also an `InputWarning`. An energy has `graph.graph["energy_offset"]`, the
        constant that was left out. A UAI, BIF or CNF file gives a graph like that of `factor_graph`.

    >>> graph = read_graph("grid:2x3")
    >>> sorted(graph[2])
    [1, 3, 5]
    """
    graph = graph_with_notes(source, format=format, header=header, columns=columns, repeats=repeats)
    warn_of_input(graph.graph.get("notes", ()))
    return graph


def graph_with_notes(
    source: PathLike, *, format: str | None, header: bool | None, columns: Sequence[object] | None, repeats: str | None
) -> nx.Graph:
    """`read_graph` without the warnings, for a caller that reports the notes itself."""
    require(format in (None, *_FORMATS), f"unknown graph format {format!r}; choose from {', '.join(_FORMATS)}")
    require(repeats in (None, *REPEATS), f"--repeats takes {', '.join(REPEATS)}, not {repeats!r}")
    choices = _Choices(format=format, header=header, columns=columns, repeats=repeats)
    if names_a_graph(source):
        choices.note_unused("named graph")
        return named_graph(str(source))
    if not Path(source).exists() and not Path(source).suffix:
        raise InputError(f"unknown graph {str(source)!r}: there is no such file, and the names are {GRAPH_NAMES}")
    with reading(source) as path:
        kind, graph = _read_file(path, choices)
        require(len(graph), "the graph has no nodes")
        check_size(len(graph), graph.number_of_edges())
    graph.name, graph.graph["read_as"] = Path(source).name, kind
    return graph


def _declared_format(path: Path) -> str | None:
    """What the file's own header says, or else its suffix."""
    if known := known_format(path, "save it as an edge list, a matrix or GraphML"):
        return known
    problem = graph_formats.problem_kind(path)
    require(problem != "wcnf", f"it is a weighted CNF, which orderopt does not read; {SAVE_AS_NETWORK}")
    return _BY_PROBLEM_LINE.get(problem, "dimacs") if problem else _BY_SUFFIX.get(suffix_of(path))


def _read_file(path: Path, choices: _Choices) -> tuple[str, nx.Graph]:
    format = choices.format or _declared_format(path)
    if format == "qubo" and graph_formats.problem_kind(path) == "qubo":
        format = "qbsolv"
    if format == "graphml":
        choices.note_unused("GraphML file", "repeats")
        return "GraphML", graph_libraries.read_graphml(path, choices.repeats)
    if format in _READERS:
        kind, read = _READERS[format]
        choices.note_unused(kind, "format")
        return kind, read(path)
    if format == "terms":
        graph, remarks = read_terms(path, choices.header, choices.columns, choices.repeats)
        return f"table of terms{remarks}", graph
    may_be_terms = format is None and choices.header is not False and choices.columns is None
    if may_be_terms and (terms := terms_if_it_is(path, choices.repeats)):
        return f"table of terms{terms.remarks}", terms.graph
    is_open = format is None and choices.header is None and choices.columns is None
    if is_open and (graph := metis_if_it_is(path, suffix_of(path) in (".graph", ".metis"))) is not None:
        return "METIS graph", graph
    table = Table(path)
    if format is None:
        if declared_vartype(table):
            format = "coo"
        else:
            format = "matrix" if choices.columns is None and looks_like_matrix(table) else "edges"
    graph = _read_table(table, format, choices)
    return _TABLES[format] + table.remarks(), graph


def _read_table(table: Table, format: str, choices: _Choices) -> nx.Graph:
    if format == "matrix":
        choices.note_unused("matrix", "format", "header")
        return read_matrix(table, choices.header)
    edges = read_edge_list(table, choices.header, choices.columns, has_sizes=format == "gset")
    if format in ("edges", "gset"):
        return edges.graph(choices.repeats)
    choices.note_unused("energy, whose terms add up", "format", "header", "columns")
    if vartype := "BINARY" if format == "qubo" else declared_vartype(table):
        return edges.energy_graph(vartype)
    return add_notes(
        edges.energy_graph("SPIN"), "the COO file has no '# vartype=' line, and is read as SPIN, not BINARY"
    )


def write_couplings(learned: LearnedIsing, path: PathLike, named: bool) -> None:
    """A square CSV with the fields on its diagonal. Names, if there are any, head the rows and columns."""
    with replacing(path) as file:
        writer, rows = csv.writer(file, lineterminator="\n"), learned.couplings.tolist()
        if named:
            names = [as_cell(label) for label in learned.labels]
            rows = [["", *names], *([name, *row] for name, row in zip(names, rows, strict=True))]
        writer.writerows(rows)
