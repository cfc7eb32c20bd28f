"""Text tables of terms, such as `i,j,k,J`."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.files.columns.edges import Roles, weight_among
from orderopt.files.columns.names import ignored_columns, is_bookkeeping, is_index_name
from orderopt.files.columns.series import named_series
from orderopt.files.graphs.lists import Listing
from orderopt.files.objects.term_lists import graph_of_terms
from orderopt.files.table import Table, count_lines, is_text


def read_terms(table: Table, header: bool | None, chosen: Sequence[object] | None, repeats: str | None) -> nx.Graph:
    """At the user's word, from a ragged table. With no names, each row is its spins and then its coupling."""
    has_names = any(is_text(cells[-1]) for _, cells in table.head) or any(
        named_series(table.cells(comment)) for comment in table.comments()[-1:]
    )
    if chosen or (has_names if header is None else header):
        listing = Listing.read(Table(table.path), header)
        if chosen or listing.names:
            roles = listing.roles(chosen, are_terms=True) if chosen else _roles_of_terms(listing.names or [])
            return graph_of_terms(listing.terms(roles, has_blanks=True), repeats)
    check_size(edges=count_lines(table.path, enough=MAX_EDGES + 1))
    lines, rows = zip(*table.rows(), strict=True)
    width = max(map(len, rows))
    cells = np.array([[*row[:-1], *[""] * (width - len(row)), row[-1]] for row in rows], object)
    roles = Roles([*range(width - 1)], width - 1, [])
    return graph_of_terms(Listing(np.array(lines), cells).terms(roles, has_blanks=True), repeats)


def _roles_of_terms(names: list[str]) -> Roles:
    """The spins are a series, or else all but the bookkeeping. The coupling is known by name, or else is the last."""
    series = named_series(names)
    spins = series.columns if series and (series.certain or len(series.columns) > 2) else []
    others = [at for at, name in enumerate(names) if at not in spins and not is_bookkeeping(name)]
    known = weight_among([names[at] for at in others])
    weight = others.pop(-1 if known is None else known) if others else None
    spins = spins or others
    ignored = [name for at, name in enumerate(names) if at not in (*spins, weight) and not is_index_name(name)]
    return Roles(spins, weight, [ignored_columns(ignored)] if ignored else [])
