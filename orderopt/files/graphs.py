"""Reads a graph by name or from a file of any format, and writes couplings."""

import csv
from collections.abc import Callable
from pathlib import Path

import networkx as nx

from orderopt.files import graph_formats, graph_tables
from orderopt.files.access import PathLike, as_cell, reading, replacing, suffix_of
from orderopt.files.table import Table
from orderopt.graphs.indexed import check_size
from orderopt.graphs.named import is_graph_name, named_graph
from orderopt.learning.rise import LearnedIsing
from orderopt.support.errors import InputError, require
from orderopt.support.settings import GRAPH_NAMES

_BY_SUFFIX: dict[str, tuple[str, Callable[[Path], nx.Graph]]] = {
    ".gr": ("PACE graph", graph_formats.read_pace),
    ".col": ("DIMACS graph", graph_formats.read_pace),
    ".uai": ("UAI model", graph_formats.read_uai),
    ".graphml": ("GraphML", graph_formats.read_graphml),
    ".mtx": ("Matrix Market", graph_formats.read_matrix_market),
    ".npy": ("matrix", graph_formats.read_numpy),
    ".npz": ("matrix", graph_formats.read_numpy),
    ".json": ("binary quadratic model", graph_formats.read_json_model),
}
_TABLES = {
    "edges": ("edge list", graph_tables.read_edges),
    "matrix": ("matrix", graph_tables.read_matrix),
    "coo": ("COO model", graph_tables.read_coo),
}


def names_a_graph(source: PathLike) -> bool:
    return isinstance(source, str) and is_graph_name(source) and (source == "dwave" or not Path(source).is_file())


def read_graph(source: PathLike, *, format: str | None = None, header: bool | None = None) -> nx.Graph:
    """A named graph, or the graph in a file, with `coupling` on its edges and `field` on its nodes if it has them.

    `format` ("edges", "matrix", "coo" or "pace") and `header` settle an ambiguous text file.
    """
    require(
        format in (None, "pace", *_TABLES),
        f"unknown graph format {format!r}; choose edges, matrix, coo or pace",
    )
    if names_a_graph(source):
        return named_graph(str(source))
    if not Path(source).exists() and not Path(source).suffix:
        raise InputError(f"unknown graph {str(source)!r}: there is no such file, and the names are {GRAPH_NAMES}")
    with reading(source) as path:
        kind, graph = _read_file(path, format, header)
        require(len(graph), "the graph has no nodes")
        check_size(len(graph), graph.number_of_edges())
    graph.name, graph.graph["read_as"] = path.name, kind
    return graph


def _read_file(path: Path, format: str | None, header: bool | None) -> tuple[str, nx.Graph]:
    suffix = ".gr" if format == "pace" else suffix_of(path)
    if suffix in _BY_SUFFIX and format not in _TABLES:
        kind, read = _BY_SUFFIX[suffix]
        return kind, read(path)
    if format is None:
        first_line = next(graph_formats.pace_lines(path), (0, []))[1]
        if graph_formats.PACE_HEADER.match(" ".join(first_line)):
            return _read_file(path, "pace", header)
    table = Table(path)
    if format is None:
        is_coo = suffix == ".coo" or graph_tables.declared_vartype(table)
        format = "coo" if is_coo else "matrix" if graph_tables.looks_like_matrix(table) else "edges"
    kind, read_table = _TABLES[format]
    graph = read_table(table, header)
    return kind + table.remarks(), graph


def write_couplings(learned: LearnedIsing, path: PathLike, named: bool) -> None:
    """A square CSV with the fields on its diagonal. Names, if there are any, head the rows and columns."""
    with replacing(path) as file:
        writer, rows = csv.writer(file, lineterminator="\n"), learned.couplings.tolist()
        if named:
            names = [as_cell(label) for label in learned.labels]
            rows = [["", *names], *([name, *row] for name, row in zip(names, rows, strict=True))]
        writer.writerows(rows)
