"""The rules for the columns of a list of edges or terms, in the sequence in which docs/formats.md states them.

A DataFrame has its names already, and follows the rules from `roles_by_name` on.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.files.columns.names import column_called, ignored_columns, is_bookkeeping, is_index_name, listed, plain
from orderopt.files.columns.series import Series, named_series, names_ends
from orderopt.files.table import Table, is_text
from orderopt.support.errors import require

CHOOSE_COLUMNS = "choose with --edge-columns SOURCE,TARGET[,WEIGHT]"
_OR_TERMS = "or say --graph-format terms if each row is some spins and their coupling"
_COUPLINGS = frozenset({"coupling", "j", "jij", "theta"})
_WEIGHTS = frozenset({"weight", "value", "w", "strength", "coeff", "coefficient"})
_LIKE_A_COUPLING = re.compile(r"j[ijklxyz]{0,4}\d?|.*(?:weight|coupling|strength).*")
_ARROWS = frozenset({"--", "->", "<->", "-", "–", "→"})
_EDGE_NUMBERS = frozenset({"id", "edge", "edgeid", "key", "no"})

Values = Callable[[int], np.ndarray]
"""Gives a column as floats, with NaN for what is no number."""


class Roles(NamedTuple):
    ends: list[int]
    """Two for an edge, or more for the spins of a term."""
    weight: int | None
    notes: list[str]


def is_header(cells: np.ndarray, line: int, has_separator: bool) -> bool:
    """Whether the first of the (rows, columns) `cells` is a header or a title, and not an edge."""
    first = cells[0].tolist()
    if len(cells) == 1:
        return names_ends(first) and all(len(name) > 1 and name.isalpha() for name in first[:2])
    if first == [str(column) for column in range(len(first))]:
        verdict = _are_pandas_names(cells[1:], has_separator)
    else:
        verdict = _are_known_names(first, cells[1].tolist()) or _are_no_nodes(cells)
    doubt = f"line {line}, {' '.join(first)!r}, could be a header or an edge; say --graph-header yes or no"
    require(verdict is not None, doubt)
    return bool(verdict)


def _are_pandas_names(below: np.ndarray, has_separator: bool) -> bool | None:
    """pandas heads unnamed columns 0, 1 and 2, which is also an edge of weight 2. None if it could be either."""
    if all(map(is_text, below[0, :2])) and {"0", "1"}.isdisjoint(below[:, :2].flat):
        return True
    has_weights = has_separator and below.shape[1] > 2 and len(below) > 2
    return None if has_weights and not any(cell.isdigit() and cell != "1" for cell in below[:, 2]) else False


def _are_known_names(first: list[str], second: list[str]) -> bool:
    """Those of an index, of two ends and something else, or of a weight above a number."""
    # Three cells must differ from those below, since `node1,node2,friend` may be an edge.
    if len(first) > 2 and (is_index_name(first[0]) or (names_ends(first) and sum(map(_is_name, first, second)) > 2)):
        return True
    weight = weight_among(first)
    # Of two columns, one headed w or j is an end.
    is_weight = weight is not None and (len(first) > 2 or len(first[weight]) > 1) and not is_text(second[weight])
    return is_weight and all(map(is_text, first))


def _are_no_nodes(cells: np.ndarray) -> bool | None:
    """Whether the two cells above the ends are unlike the nodes below them. None if they could be either."""
    series = named_series(cells[0].tolist())
    ends = series.columns[:2] if series else [0, 1]
    if not (texts := [cell for cell in cells[0, ends] if is_text(cell)]):
        return False
    # Where files were joined, the header's repeats do not make nodes of its names.
    edges = cells[(cells != cells[0]).any(axis=1)][:, ends] if series else cells[1:, ends]
    uses = Counter(edges.flat)
    if any(text in uses for text in texts):
        return False
    if len(texts) == 1:
        return False if any(map(is_text, uses)) else None
    beside = [at for at, cell in enumerate(cells[0]) if at not in ends and _is_name(cell, cells[1, at])]
    later = edges[1:] if len(edges) > 1 else edges  # The first may be a header below a title.
    if any(series or not is_text(cells[1, at]) for at in beside) or not any(map(is_text, later.flat)):
        return True
    if names_ends(cells[1].tolist()) and len(cells[1, 0]) > 1 and cells[1, 0].isalpha():
        return True  # a title above the header
    stem = texts[0].rstrip("0123456789")
    has_siblings = stem != texts[0] and any(node.rstrip("0123456789") == stem for node in uses)
    if series and (series.certain or len(stem) > 2) and not has_siblings:
        return True
    is_alone_apart = len(edges) > 2 and all(uses[u] > 1 or uses[v] > 1 for u, v in edges)
    return None if is_alone_apart else False


def _is_name(cell: str, below: str) -> bool:
    return is_text(cell) and cell != below and not cell.startswith("{")


def names_above(table: Table) -> list[str] | None:
    """Names that are no row of the table: R's, which are one short, too many for it, or NumPy's in a comment."""
    if short := table.short_header():
        # Between spaces, the blank name of pandas' index is only an indent.
        has_blank_name = table.is_indented(table.skipped[-1]) and not table.is_indented(table.head[0])
        if names_ends(short) or table.is_quoted(table.head[0]) or (has_blank_name and named_series(short)):
            return ["", *short]
    above = [table.cells(comment) for comment in table.comments()[-1:]]
    above += [cells[: table.width] for _, cells in table.skipped[-1:] if table.separator]
    return next((names for names in above if len(names) == table.width and names_ends(names)), None)


def chosen_roles(chosen: Sequence[object], names: Sequence[str] | None, width: int, are_terms: bool) -> Roles:
    columns = [column_called(column, names, width) for column in chosen]
    fits = len(set(columns)) == len(columns) > 1 and (are_terms or len(columns) < 4)
    require(fits, "--edge-columns takes two or three different columns, or for terms the spins and the coupling")
    return Roles(columns[:-1], columns[-1], []) if are_terms or len(columns) == 3 else Roles(columns, None, [])


def roles_by_place(cells: np.ndarray) -> Roles:
    rows, width = cells.shape
    if width == 3 and cells[0, 1] in _ARROWS and (cells[:, 1] == cells[0, 1]).all():
        return Roles([0, 2], None, [])
    is_dimacs = width == 3 and rows > 1 and not is_text(cells[0, 1]) and (cells[:, 0] == "e").all()
    require(not is_dimacs, f"it looks like DIMACS without its line 'p edge NODES EDGES'; {CHOOSE_COLUMNS}")
    require(
        width <= 3,
        f"a table of {rows:,} rows and {width:,} columns is not a square matrix, and an edge list with no header has "
        f"2 or 3 columns; {CHOOSE_COLUMNS}, {_OR_TERMS}",
    )
    return Roles([0, 1], 2 if width == 3 else None, [])


def roles_by_name(names: Sequence[object], values: Values, in_file: bool) -> Roles:
    series = named_series(names)
    if series and len(series.columns) > 2 and (terms := _as_terms(names, series, values, in_file)):
        return terms
    is_named = series and (series.certain or len(series.columns) == 2 or len(names) == 3)
    return _with_weight(names, series.columns[:2] if series and is_named else _first_two(names), values, in_file)


def _as_terms(names: Sequence[object], series: Series, values: Values, in_file: bool) -> Roles | None:
    """None if the third of the series is a weight, by its name as in `u,v,w` or by its fractions."""
    third, spins = series.columns[2], listed([names[at] for at in series.columns])
    is_named_as_spin, is_whole = series.certain and not names_a_weight(names[third]), not _has_fractions(values(third))
    roles = _with_weight(names, series.columns, values, any_name=in_file and is_named_as_spin and is_whole)
    if roles.weight is None or not (is_whole or is_named_as_spin):
        advice = f"{CHOOSE_COLUMNS}, {_OR_TERMS}" if in_file else "name one 'J' or 'weight'"
        fault = f"the columns {spins} look like the spins of terms, but none is a coupling; {advice}"
        require(not (is_named_as_spin and is_whole), fault)
        return None
    for at, name in enumerate(map(str, names)):
        is_like_them = at not in (*roles.ends, roles.weight) and len(name) == 1 and name.islower()
        require(not is_like_them or _has_fractions(values(at)), f"{name!r} may hold spins, as {spins} do; rename it")
    return roles


def _first_two(names: Sequence[object]) -> list[int]:
    """Of those that are not named as an index or a weight."""
    spare = [0] * is_index_name(names[0]) + [at for at in reversed(range(len(names))) if names_a_weight(names[at])]
    columns = [at for at in range(len(names)) if at not in spare[: len(names) - 2]]
    may_number = len(columns) > 2 and plain(names[columns[0]]) in _EDGE_NUMBERS
    require(not may_number, f"the column {names[columns[0]]!r} may hold nodes or number the edges; {CHOOSE_COLUMNS}")
    require(len(columns) < 4, f"it is not a square matrix, and none of {listed(names)} names an end; {CHOOSE_COLUMNS}")
    has_both = {"weight", "coupling"}.isdisjoint(plain(names[at]) for at in columns[:2])
    require(has_both, f"the columns {listed(names)} lack an end of the edges; {CHOOSE_COLUMNS}")
    return columns[:2]


def _with_weight(names: Sequence[object], ends: list[int], values: Values, any_name: bool) -> Roles:
    """With `any_name`, the only column beside the ends is the weight, unless it is bookkeeping."""
    others = [at for at, name in enumerate(names) if at not in ends and not is_index_name(name)]
    numeric = [at for at in others if not is_bookkeeping(names[at]) and np.isfinite(values(at)).any()]
    suggestive = [at for at in numeric if names_a_weight(names[at])]
    weight, notes = None, []
    if (known := weight_among([names[at] for at in numeric])) is not None:
        weight = numeric[known]
    elif len(suggestive) == 1 or (any_name and len(others) == len(numeric) == 1):
        (weight,) = suggestive or numeric
        is_clear = suggestive or plain(names[weight]).isdigit() or not _may_be_codes(values(weight))
        require(is_clear, f"the column {names[weight]!r} may hold weights, or ids or codes; {CHOOSE_COLUMNS}")
        notes.append(f"the column {names[weight]!r} is read as the couplings")
    if ignored := [names[at] for at in others if at != weight]:
        advice = "; --edge-columns can name the weight" if any_name and numeric and weight is None else ""
        notes.append(ignored_columns(ignored) + advice)
    return Roles(ends, weight, notes)


def weight_among(names: Sequence[object]) -> int | None:
    """The first that is named as a coupling, or else the first that is named as a weight."""
    plains = [plain(name) for name in names]
    return next((at for known in (_COUPLINGS, _WEIGHTS) for at, name in enumerate(plains) if name in known), None)


def names_a_weight(name: object) -> bool:
    return weight_among([name]) is not None or bool(_LIKE_A_COUPLING.fullmatch(plain(name)))


def _may_be_codes(values: np.ndarray) -> bool:
    """Whole numbers from 0, which as weights would remove edges, or numbers that count the rows."""
    counts_rows = len(values) > 2 and (np.diff(np.sort(values)) == 1).all()
    return bool((values >= 0).all() and not _has_fractions(values) and ((values == 0).any() or counts_rows))


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values[np.isfinite(values)] % 1).any())
