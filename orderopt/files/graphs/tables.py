"""Reads a text table as a matrix, a list of edges or terms, or an energy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx

from orderopt.files.columns.matrices import is_matrix
from orderopt.files.graphs.edge_lists import EdgeList, Sizes
from orderopt.files.graphs.energies import ENERGIES, WHICH_ENERGY, energy_graph, qubo_of_matrix, settings_in
from orderopt.files.graphs.lists import Listing
from orderopt.files.graphs.matrix_tables import read_matrix
from orderopt.files.graphs.term_tables import graph_of_listed_terms
from orderopt.files.table import Table, is_text
from orderopt.graphs.indexed import check_size
from orderopt.graphs.matrices import from_matrix
from orderopt.support.errors import InputError, require

_QUBO_OR_MATRIX = "say --graph-format qubo-matrix for the matrix Q, or --edge-columns 1,2,3 for terms 'i j value'"


@dataclass(frozen=True)
class Choices:
    """What the user said, with None for what is left open."""

    format: str | None
    header: bool | None
    columns: Sequence[object] | None
    repeats: str | None


def read_table_as(format: str | None, table: Table, choices: Choices) -> tuple[str, nx.Graph]:
    """What the report calls it, and the graph. `format` is the user's, or else that of the suffix."""
    declared = re.search(r"(?i)vartype\s*[:=]\s*(spin|binary)", "\n".join(table.comments()))
    vartype = declared[1].upper() if declared else None
    if vartype and not choices.format and (format not in ENERGIES or ENERGIES[format].vartype != vartype):
        format = "coo"
    sizes = Sizes.of(table.head[0])
    is_narrower = len(table.head[0].cells) < table.width and choices.header is not False
    has_sizes = format in ("gset", "qubist", "mqlib", "biqmac") or bool(sizes and is_narrower)
    if not has_sizes and choices.columns is None:
        format = _matrix_format(format, table) or format
    if format == "matrix":
        return "matrix", from_matrix(*read_matrix(table, choices.header))
    if format == "qubo-matrix":
        return "QUBO matrix", qubo_of_matrix(*read_matrix(table, choices.header), settings_in(table.path))
    if has_sizes:
        if sizes is None:
            raise InputError(f"line {table.head[0].line} should hold the numbers of nodes and edges")
        check_size(sizes.nodes, sizes.edges)
        table.skip_row()
    listing = Listing.read(table, False if has_sizes else choices.header)
    roles = listing.roles(choices.columns)
    if len(roles.ends) > 2:
        require(format is None, "its header names terms of three or more spins; say --graph-format terms")
        return "table of terms", graph_of_listed_terms(listing, roles, choices.repeats)
    edges, energy = EdgeList.of(listing, roles), ENERGIES.get(format or "")
    if sizes and has_sizes:
        edges.declare(sizes, energy.first_label if energy else 1)
        # A max-cut instance has no loops. QUBOs with a line of sizes differ in their sense and in how pairs count.
        is_qubo = format == "qubo" or edges.count_loops() or re.search("(?i)qubo|maximi", " ".join(table.comments()))
        is_settled = choices.format or format in ("coo", "qubist") or not is_qubo
        require(is_settled, f"several formats have a line of sizes above 'i j value'; {WHICH_ENERGY}")
        if format == "qubo":
            edges.notes.append("the sum is minimised, and each pair counts once; MQLib's files need the format mqlib")
    elif sizes and choices.header is not False:
        edges.settle(sizes, choices.header)
    if energy is None:
        return "Gset graph" if has_sizes else "edge list", edges.graph(choices.repeats)
    if format == "coo" and vartype:
        energy = energy._replace(vartype=vartype)
    elif format == "coo":
        edges.notes.append("the COO file has no '# vartype=' line, and is read as SPIN, not BINARY")
    return energy.name, energy_graph(edges, energy, settings_in(table.path))


def _matrix_format(format: str | None, table: Table) -> str | None:
    if format is None and is_matrix(table, "say --graph-format matrix or edges"):
        return "matrix"
    if format != "qubo":
        return None
    rows = [cells for _, cells in table.head]
    is_bare_square = len(rows) == table.width and not any(map(is_text, rows[0]))
    if (is_bare_square and table.width != 3) or is_matrix(table, _QUBO_OR_MATRIX):
        return "qubo-matrix"
    if is_bare_square:
        # Any square is a valid Q, so three terms must stand as the format lists them.
        are_terms = all(u.isdigit() and v.isdigit() and int(u) <= int(v) for _, (u, v, _) in table.rows())
        require(are_terms, f"this 3×3 table could be a matrix or 3 terms; {_QUBO_OR_MATRIX}")
    return None
