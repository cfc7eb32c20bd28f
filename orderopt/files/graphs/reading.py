"""Reads a graph by name or from a file of any format, and writes couplings."""

import logging
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.files.access import PathLike, reading, suffix_of
from orderopt.files.graphs import energies, graph_libraries, network_lists
from orderopt.files.graphs.bif import read_bif
from orderopt.files.graphs.changes import break_nodes, drop_weak_couplings, make_max_cut, with_couplings
from orderopt.files.graphs.choices import Choices
from orderopt.files.graphs.cnf import read_cnf
from orderopt.files.graphs.metis import metis_if_it_is, read_metis
from orderopt.files.graphs.named import is_graph_name, named_graph
from orderopt.files.graphs.pace import problem_kind, read_pace
from orderopt.files.graphs.tables import read_table_as, read_terms
from orderopt.files.graphs.uai import read_uai
from orderopt.files.objects.carried import count_shown_terms
from orderopt.files.objects.matrices import from_matrix, from_undeclared_matrix
from orderopt.files.objects.models import has_couplings
from orderopt.files.objects.packed import PackedGraph
from orderopt.files.objects.terms import add_notes, notes_of
from orderopt.files.samples.writing import write_table
from orderopt.files.signatures import known_format
from orderopt.files.table import TextTable
from orderopt.support.errors import InputError, require, warn_of_input
from orderopt.support.settings import GRAPH_NAMES

_READERS: dict[str, tuple[str, Callable[..., nx.Graph]]] = {
    "pace": ("PACE graph", read_pace),
    "dimacs": ("DIMACS graph", read_pace),
    "cnf": ("CNF", read_cnf),
    "qbsolv": ("qbsolv QUBO", energies.read_qbsolv),
    "metis": ("METIS graph", read_metis),
    "adjlist": ("adjacency list", network_lists.read_adjacency_list),
    "uai": ("UAI model", read_uai),
    "bif": ("Bayesian network in BIF", read_bif),
    "json": ("binary quadratic model", graph_libraries.read_json_model),
    "graphml": ("GraphML", graph_libraries.read_graphml),
    "konect": ("KONECT network", network_lists.read_konect),
}
"""For each format that is neither a table nor a matrix: what the report calls it, and its reader."""
_MATRICES: dict[str, tuple[str, Callable[[Path, graph_libraries.Builder], nx.Graph]]] = {
    "matrix-market": ("Matrix Market matrix", graph_libraries.read_matrix_market),
    "numpy": ("NumPy matrix", graph_libraries.read_numpy),
    "matlab": ("MATLAB matrix", graph_libraries.read_matlab_graph),
}
_BY_PROBLEM_LINE = {"tw": "pace", "cnf": "cnf", "pcnf": "cnf", "qubo": "qbsolv"}
_BY_SUFFIX = {
    **{".gr": "pace", ".col": "dimacs", ".cnf": "cnf", ".adjlist": "adjlist"},
    **{".coo": "coo", ".qubo": "qubo", ".qh": "qubist"},
}
_SAVE_AS = "save a graph as an edge list, a matrix or GraphML, and a model with tables as BIF or UAI"
_RESIDUE = 1e-6
"""Of the strongest coupling. A judgement, which only decides whether the report gives advice."""
_log = logging.getLogger(__name__)


def names_a_graph(source: PathLike) -> bool:
    return isinstance(source, str) and is_graph_name(source) and (source == "dwave" or not Path(source).is_file())


def read_graph(
    source: PathLike,
    *,
    format: str | None = None,
    header: bool | None = None,
    columns: Sequence[object] | None = None,
    repeats: str | None = None,
    problem: int | None = None,
    threshold: float | None = None,
    broken: float = 0.0,
    couplings: str | None = None,
    seed: int = 0,
) -> nx.Graph:
    """A named graph, or the graph in a file, with `coupling` on its edges and `field` on its nodes if it has them.

    `format`, `header`, `columns`, `repeats` and `problem` settle a file that is refused as ambiguous.

    Args:
        source: A name such as "grid:5", or the path of a file in a format of docs/formats.md.
        format: One that `--graph-format` takes, such as "edges", "matrix", "maxcut", "qubo" or "mqlib".
        header: Whether the first row holds names or sizes.
        columns: The two ends of an edge list and perhaps its weight, each by name or by number from 1.
            With the format "terms", the spins and then the coupling.
        repeats: "sum" or "mean", for the weights of a pair or a term that is listed more than once.
        problem: Which of an OR-Library file's problems, from 1.
        threshold: Couplings and terms that are no stronger than this are dropped.
        broken: The share of the nodes to remove, always the same ones.
        couplings: "ferromagnet", "glass" or "uniform-glass", in place of any model that the graph has.
        seed: Fixes the couplings of a glass.

    Returns:
        A graph whose nodes are the file's labels. `graph.graph["notes"]`, if it is there, lists whatever changed
        the file's meaning, and each note is also an `InputWarning`. An energy has its constant in
        `graph.graph["energy_offset"]`. A UAI, BIF or CNF file gives a graph like that of `factor_graph`.

    >>> graph = read_graph("grid:2x3")
    >>> sorted(graph[2])
    [1, 3, 5]
    """
    graph = graph_with_notes(source, Choices(format, header, columns, repeats, threshold, problem), broken)
    if couplings is not None:
        graph = with_couplings(graph, couplings, seed)
    count_shown_terms(graph)
    warn_of_input(notes_of(graph))
    return graph


def graph_with_notes(source: PathLike, choices: Choices, broken: float = 0.0) -> nx.Graph:
    """`read_graph` without the warnings, for a caller that reports the notes itself."""
    graph = _read(source, choices)
    if _log.isEnabledFor(logging.INFO):  # Counting the edges takes time.
        _log.info("read %s: %s, %s", source, graph.graph.get("read_as", "named graph"), size_text(graph))
    if choices.format == "maxcut":
        make_max_cut(graph)
    if choices.threshold is not None and has_couplings(graph):
        drop_weak_couplings(graph, choices.threshold)
    elif choices.threshold is not None:
        _log.info("note: --threshold has no effect: the graph has no couplings")
    if broken:
        break_nodes(graph, broken)
    return graph


def size_text(graph: nx.Graph) -> str:
    return f"{len(graph):,} nodes, {graph.number_of_edges():,} edges"


def _read(source: PathLike, choices: Choices) -> nx.Graph:
    if names_a_graph(source):
        choices.note_unused("named graph", "format" if choices.format == "maxcut" else "")
        return named_graph(str(source))
    if not Path(source).exists() and not Path(source).suffix:
        raise InputError(f"unknown graph {str(source)!r}: there is no such file, and the names are {GRAPH_NAMES}")
    with reading(source) as path:
        kind, graph = _read_file(path, choices)
        require(len(graph), "the graph has no nodes")
        check_size(len(graph), graph.number_of_edges())
    graph.name, graph.graph["read_as"] = Path(source).name, kind
    if "matrix" in kind and choices.threshold is None:
        # A learned matrix may hold values like 10⁻¹⁰ where it means 0, and so be a complete graph.
        is_packed = isinstance(graph, PackedGraph)
        strengths = np.abs(
            graph.pairs.couplings if is_packed else [value for *_, value in graph.edges(data="coupling")]
        )
        if weak := np.count_nonzero(strengths <= (limit := _RESIDUE * strengths.max(initial=0))):
            add_notes(graph, f"{weak:,} of the edges are no stronger than {limit:.2g}; --threshold would drop them")
    return graph


def _declared_format(path: Path) -> str | None:
    """What the file's own header says, or else its suffix."""
    if known := known_format(path, _SAVE_AS):
        return known
    problem = problem_kind(path)
    return _BY_PROBLEM_LINE.get(problem, "dimacs") if problem else _BY_SUFFIX.get(suffix_of(path))


def _read_file(path: Path, choices: Choices) -> tuple[str, nx.Graph]:
    # A cut is a meaning for the weights, whatever the layout.
    format = _declared_format(path) if choices.format in (None, "maxcut") else choices.format
    if format == "qubo" and problem_kind(path) == "qubo":
        format = "qbsolv"
    if (stored := known_format(path, _SAVE_AS) if format in ("matrix", "qubo-matrix") else format) in _MATRICES:
        kind, read_matrix = _MATRICES[stored]
        choices.note_unused(kind, "format")
        build = from_matrix if choices.format else from_undeclared_matrix
        return kind, read_matrix(path, energies.qubo_of_matrix if format == "qubo-matrix" else build)
    if format in _READERS:
        kind, read = _READERS[format]
        arguments = {"repeats": choices.repeats} if format in ("graphml", "konect") else {}
        choices.note_unused(kind, "format", *arguments)
        return kind, read(path, **arguments)
    if format == "terms":
        return "table of terms", read_terms(TextTable(path, ragged=True), choices)
    is_open = choices.header is None and choices.columns is None
    if is_open and format is None and (graph := metis_if_it_is(path, suffix_of(path) in (".graph", ".metis"))):
        return "METIS graph", graph
    if is_open and choices.format in (None, "mqlib", "biqmac") and energies.is_or_library(path):
        energy = energies.ENERGIES[choices.format or "mqlib"]
        return "OR-Library QUBO", energies.read_or_library(path, energy, choices.problem)
    require(choices.problem is None, "--problem is for OR-Library's files, which start with a count of problems")
    table = TextTable(path)
    kind, graph = read_table_as(format, table, choices)
    return kind + table.remarks(), graph


def write_couplings(matrix: np.ndarray, labels: Sequence[Hashable] | None, path: PathLike) -> None:
    """A square CSV with the fields on its diagonal. Labels, if there are any, head the rows and columns."""
    rows = matrix.tolist()
    if labels:
        rows = [["", *labels], *([label, *row] for label, row in zip(labels, rows, strict=True))]
    write_table(rows, path)
