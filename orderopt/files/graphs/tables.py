"""Reads a text table as a matrix, a list of edges or terms, or an energy."""

import re

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.files.cells import is_text
from orderopt.files.graphs import energies
from orderopt.files.graphs.choices import Choices
from orderopt.files.graphs.edges import EdgeRoles, named_ends
from orderopt.files.graphs.energies import QUBO, Energy
from orderopt.files.graphs.headers import Sizes
from orderopt.files.graphs.lists import Listing
from orderopt.files.graphs.matrix_tables import holds_matrix, read_matrix
from orderopt.files.objects.matrices import from_matrix, from_undeclared_matrix
from orderopt.files.objects.term_lists import TermList, graph_of_edges, graph_of_terms
from orderopt.files.objects.terms import in_doubt
from orderopt.files.table import TextTable, count_lines
from orderopt.support.errors import InputError, require

_MATRIX_OR_EDGES = "say --graph-format matrix or edges, or qubo-matrix for a QUBO's Q"
_CUT_OR_COUPLINGS = (
    "is laid out as Gset, whose weights may have either sign as couplings; say --graph-format maxcut for the largest "
    "cut, or gset for couplings as they are written (in Python, format= of read_graph)"
)
_QUBO_OR_MATRIX = "say --graph-format qubo-matrix for the matrix Q, or --edge-columns 1,2,3 for terms 'i j value'"


def read_table_as(format: str | None, table: TextTable, choices: Choices) -> tuple[str, nx.Graph]:
    """What the report calls it, and the graph. `format` is the user's, or else that of the suffix."""
    energy = energies.energy_of(table, format, is_chosen=choices.format is not None)
    is_bare = format is None and energy is None
    sizes = Sizes.of(table.head[0])
    is_narrower = len(table.head[0].cells) < table.width and choices.header is not False
    has_sizes = format == "gset" or bool(energy and energy.has_sizes) or bool(sizes and is_narrower)
    may_be_matrix = not has_sizes and choices.columns is None
    if format == "matrix" or (may_be_matrix and is_bare and holds_matrix(table, choices.header, _MATRIX_OR_EDGES)):
        choices.note_unused("matrix", "format", "header")
        build = from_matrix if choices.format else from_undeclared_matrix
        return "matrix", build(*read_matrix(table, choices.header))
    if format == "qubo-matrix" or (may_be_matrix and energy is QUBO and _holds_qubo_matrix(table, choices.header)):
        choices.note_unused("QUBO matrix", "format", "header")
        settings = energies.settings_in(table.path)
        return "QUBO matrix", energies.qubo_of_matrix(*read_matrix(table, choices.header), settings)

    if has_sizes:
        if sizes is None:
            raise InputError(f"line {table.head[0].line} should hold the numbers of nodes and edges")
        check_size(sizes.nodes, sizes.edges)
        table.skip_row()
    listing = Listing.read(table, False if has_sizes else choices.header, choices.columns)
    # An energy's rows are `i j value`, whatever the third column is called.
    has_value = bool(energy) and table.width == 3 and len(named_ends(listing.names or [])) == 2
    roles = listing.roles(choices.columns, are_terms=has_value and choices.columns is None)
    if len(roles.ends) > 2:
        require(is_bare, "its header names terms of three or more spins; say --graph-format terms")
        return "table of terms", graph_of_terms(listing.terms(roles, has_blanks=True), choices.repeats)
    edges = listing.terms(roles)
    del listing  # This frees its cells before the graph is built.
    if sizes and has_sizes:
        sizes.declare(edges, energy.first_label if energy else 1)
        _settle_energy(table, edges, energy, is_chosen=choices.format is not None)
    elif sizes and choices.header is not False:
        sizes.settle(edges, choices.header)
    if energy is None:
        doubt = f"{table.path.name} {_CUT_OR_COUPLINGS}" if has_sizes and choices.format is None else None
        return "Gset graph" if has_sizes else "edge list", in_doubt(graph_of_edges(edges, choices.repeats), doubt)
    choices.note_unused("energy, whose terms add up", "format", "header", "columns")
    return energy.name, energies.energy_graph(edges, energy, energies.settings_in(table.path))


def _holds_qubo_matrix(table: TextTable, header: bool | None) -> bool:
    """Any square is a valid Q, so three terms must stand as the format lists them, with 0 ≤ i ≤ j."""
    rows = [cells for _, cells in table.head]
    is_bare_square = len(rows) == table.width and not any(map(is_text, rows[0]))
    if (is_bare_square and table.width != 3) or holds_matrix(table, header, _QUBO_OR_MATRIX):
        return True
    for row in rows if is_bare_square else ():
        is_term = len(row) == 3 and row[0].isdecimal() and row[1].isdecimal() and int(row[0]) <= int(row[1])
        require(is_term, f"this 3×3 table could be a matrix or 3 terms; {_QUBO_OR_MATRIX}")
    return False


def _settle_energy(table: TextTable, edges: TermList, energy: Energy | None, is_chosen: bool) -> None:
    """A max-cut instance has no loops. QUBOs with a line of sizes differ in their sense and in how pairs count."""
    is_like_qubo = energy is None and (edges.is_loop.any() or re.search("(?i)qubo|maximi", " ".join(table.comments())))
    doubt = f"several formats have a line of sizes above 'i j value'; {energies.WHICH_ENERGY}"
    require(is_chosen or not (energy is QUBO or is_like_qubo), doubt)
    if energy is QUBO:
        edges.notes.append("the sum is minimised, and each pair counts once; MQLib's files need the format mqlib")


def read_terms(table: TextTable, choices: Choices) -> nx.Graph:
    """At the user's word, from a ragged table. With no names, each row is its spins and then its coupling."""
    ends_in_text = any(is_text(cells[-1]) for _, cells in table.head)
    has_names = ends_in_text or any(named_ends(table.cells(comment)) for comment in table.comments()[-1:])
    if choices.columns or (has_names if choices.header is None else choices.header):
        listing = Listing.read(TextTable(table.path), choices.header, choices.columns)
        if choices.columns or listing.names:
            roles = listing.roles(choices.columns, are_terms=True)
            return graph_of_terms(listing.terms(roles, has_blanks=True), choices.repeats)
    check_size(edges=count_lines(table.path, enough=MAX_EDGES + 1))
    lines, rows = zip(*table.rows(), strict=True)
    width = max(map(len, rows))
    padded = np.array([[*row[:-1], *[""] * (width - len(row)), row[-1]] for row in rows], object)
    roles = EdgeRoles([*range(width - 1)], width - 1, [])
    return graph_of_terms(Listing(np.array(lines), padded).terms(roles, has_blanks=True), choices.repeats)
