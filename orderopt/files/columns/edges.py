"""Which columns of an edge list, in a file or a DataFrame, hold the ends and the weight."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.files.columns.names import (
    column_called,
    ignored_columns,
    is_bookkeeping,
    is_index_name,
    listed,
    plain,
    words_of,
)
from orderopt.files.table import is_text, numbers_in
from orderopt.support.errors import require

CHOOSE_COLUMNS = "choose with --edge-columns SOURCE,TARGET[,WEIGHT]"
_SIDES = [("source", "target"), ("src", "dst"), ("from", "to"), ("i", "j"), ("u", "v"), ("tail", "head")]
"""Pairs of words that mark the two ends, the surest first. These need no other word beside them."""
_COUNTED_SIDES = [("1", "2", "3"), ("0", "1", "2"), ("a", "b", "c")]
"""A third name that goes on counting shows a series of variables, and not two ends."""
_LOOSE_SIDES = [("start", "end"), ("parent", "child"), ("row", "col"), ("row", "column")]
"""Pairs that could also be the names of two nodes."""
NODE_WORDS = frozenset({"node", "vertex", "site", "spin", "qubit", "variable", "id", "index", "idx", "name"})
"""Words that may stand beside a side, as in `source_node`, and leave no doubt."""
_SOURCES = frozenset({"source", "src", "from", "tail", "start", "u", "i", "node1", "nodea", "qubit1", "spin1"})
_TARGETS = frozenset({"target", "dst", "dest", "to", "head", "end", "v", "j", "node2", "nodeb", "qubit2", "spin2"})
"""Whole names that mark an end even if the other end is named in another style."""
_COUPLINGS = frozenset({"coupling", "j", "jij", "theta"})
_WEIGHTS = frozenset({"weight", "value", "w", "strength", "coeff", "coefficient"})
_LIKE_A_COUPLING = re.compile(r"j[xyz]{0,2}\d?|.*(?:weight|coupling|strength).*")
"""Names such as `Jzz` or `edge_weight`, which are taken with a note."""
_ARROWS = frozenset({"--", "->", "<->", "-", "–", "→"})
_EDGE_NUMBERS = frozenset({"id", "edge", "edgeid", "key", "no"})
"""On a first column, these may number the edges or head their first end."""

Values = Callable[[int], np.ndarray]
"""Gives a column as floats, with NaN for what is no number."""


class Ends(NamedTuple):
    source: int
    target: int
    certain: bool
    """Whether no node would be called so. "gene1" and "gene2" may head columns, or be an edge."""

    @property
    def columns(self) -> tuple[int, int]:
        return self.source, self.target


class EdgeColumns(NamedTuple):
    source: int
    target: int
    weight: int | None


class _Pairing(NamedTuple):
    """Two columns that could be the ends. The fields are in the sequence of their importance, and the least wins."""

    is_doubtful: bool
    other_words: int
    rank_of_sides: int
    source: int
    target: int


def named_ends(names: Sequence[object]) -> Ends | None:
    """Two names that differ only in a pair of words such as source and target, i and j, or 1 and 2."""
    best = min(_pairings(names), default=None)
    if best and not best.is_doubtful:
        return Ends(best.source, best.target, certain=True)
    plains = [plain(name) for name in names]
    sources = [] if "node3" in plains else [column for column, name in enumerate(plains) if name in _SOURCES]
    targets = [column for column, name in enumerate(plains) if name in _TARGETS]
    for source in sources:
        if (target := _partner(names, source, targets)) is not None:
            return Ends(source, target, certain=True)
    return Ends(best.source, best.target, certain=False) if best else None


def _pairings(names: Sequence[object]) -> Iterator[_Pairing]:
    words = [[] if plain(name).isdigit() else words_of(name) for name in names]
    for rank, sides in enumerate(_SIDES + _COUNTED_SIDES + _LOOSE_SIDES):
        first = sides[0]
        for source in (column for column, its_words in enumerate(words) if first in its_words):
            renamed = [[side if word == first else word for word in words[source]] for side in sides]
            if len(sides) == 3 and renamed[2] in words:
                break  # a series, as the variables of a matrix are named
            targets = [column for column, its_words in enumerate(words) if its_words == renamed[1]]
            rest = set(words[source]) - {first}
            certain = rest <= NODE_WORDS and bool(rest or sides in _SIDES or first == "start")
            if (target := _partner(names, source, targets)) is not None:
                yield _Pairing(not certain, len(rest), rank, source, target)


def _partner(names: Sequence[object], source: int, targets: list[int]) -> int | None:
    """The best of `targets`, if any. Beside a small i, a capital J is the coupling."""
    fitting = [target for target in targets if not (names[target] == "J" and str(names[source]).islower())]
    return min(fitting, key=lambda target: target < source, default=None)


def edge_columns(
    names: Sequence[str] | None, columns: Sequence[Sequence[str]], chosen: Sequence[object] | None, notes: list[str]
) -> EdgeColumns:
    """The roles in a file, from the user's `chosen` columns, or else from the names, or else from the width."""
    width = len(columns)
    if chosen is not None:
        roles = [column_called(column, names, width) for column in chosen]
        require(len(set(roles)) == len(roles) in (2, 3), "--edge-columns takes two or three different columns")
        return EdgeColumns(source=roles[0], target=roles[1], weight=roles[2] if len(roles) == 3 else None)
    if names is None:
        return _unnamed_columns(columns)
    source, target = _end_columns(names)
    weight, remarks = weight_column(names, (source, target), lambda at: numbers_in(columns[at]), in_file=True)
    notes += remarks
    return EdgeColumns(source, target, weight)


def _unnamed_columns(columns: Sequence[Sequence[str]]) -> EdgeColumns:
    width = len(columns)
    if width == 3 and columns[1][0] in _ARROWS and len(set(columns[1])) == 1:
        return EdgeColumns(source=0, target=2, weight=None)
    is_dimacs = width == 3 and len(columns[0]) > 1 and set(columns[0]) == {"e"} and not is_text(columns[1][0])
    require(not is_dimacs, f"it looks like DIMACS without its line 'p edge NODES EDGES'; {CHOOSE_COLUMNS}")
    require(
        width <= 3,
        f"an edge list with no header has 2 or 3 columns, and this has {width}; {CHOOSE_COLUMNS}, "
        "or say --graph-format terms if each row is some spins and their coupling",
    )
    return EdgeColumns(source=0, target=1, weight=2 if width == 3 else None)


def likely_ends(first_row: Sequence[str], width: int) -> tuple[int, int]:
    """A guess from the first row alone, for counting the nodes before the file is kept in memory."""
    if ends := named_ends(first_row):
        return ends.columns
    return (1, 2) if is_index_name(first_row[0]) and width > 2 else (0, 1)


def _end_columns(names: Sequence[object]) -> tuple[int, int]:
    """By name, or else the first two columns that are not named as an index or a weight."""
    if ends := named_ends(names):
        return ends.columns
    columns = list(range(len(names)))
    plains = [plain(name) for name in names]
    spare = [
        at for at in columns[::-1] if plains[at] in _COUPLINGS | _WEIGHTS or _LIKE_A_COUPLING.fullmatch(plains[at])
    ]
    if is_index_name(names[0]):
        spare.insert(0, 0)
    columns = [column for column in columns if column not in spare[: len(names) - 2]]
    is_doubtful = len(columns) > 2 and plains[columns[0]] in _EDGE_NUMBERS
    require(not is_doubtful, f"the column {names[columns[0]]!r} may hold nodes or number the edges; {CHOOSE_COLUMNS}")
    require(len(columns) < 4, f"none of the columns {listed(names)} is named as an end; {CHOOSE_COLUMNS}")
    has_both = {"weight", "coupling"}.isdisjoint(plains[column] for column in columns[:2])
    require(has_both, f"the columns {listed(names)} lack an end of the edges; {CHOOSE_COLUMNS}")
    return columns[0], columns[1]


def weight_among(names: Sequence[object]) -> int | None:
    """The first that is named as a coupling, or else the first that is named as a weight."""
    plains = [plain(name) for name in names]
    return next((at for known in (_COUPLINGS, _WEIGHTS) for at, name in enumerate(plains) if name in known), None)


def weight_column(
    names: Sequence[object], ends: Sequence[int], values: Values, in_file: bool
) -> tuple[int | None, list[str]]:
    """The column of weights, if there is one, and notes on it and on the other columns.

    In a file, the only column beside the ends is the weight whatever its name, unless it is bookkeeping.
    """
    others = [column for column, name in enumerate(names) if column not in ends and not is_index_name(name)]
    numeric = [column for column in others if not is_bookkeeping(names[column]) and np.isfinite(values(column)).any()]
    suggestive = [column for column in numeric if _LIKE_A_COUPLING.fullmatch(plain(names[column]))]
    weight, notes = None, []
    if (known := weight_among([names[column] for column in numeric])) is not None:
        weight = numeric[known]
    elif len(suggestive) == 1 or (in_file and len(others) == len(numeric) == 1):
        (weight,) = suggestive or numeric
        require(
            suggestive or plain(names[weight]).isdigit() or not _may_be_codes(values(weight)),
            f"the column {names[weight]!r} may hold weights, or ids or codes; {CHOOSE_COLUMNS}",
        )
        notes.append(f"the column {names[weight]!r} is read as the couplings")
    if ignored := [names[column] for column in others if column != weight]:
        advice = "; --edge-columns can name the weight" if in_file and numeric and weight is None else ""
        notes.append(ignored_columns(ignored) + advice)
    return weight, notes


def _may_be_codes(values: np.ndarray) -> bool:
    """Whole numbers from 0, which as weights would remove edges, or numbers that count the rows."""
    if not ((values >= 0) & (values == values.round())).all():
        return False
    return bool((values == 0).any() or (len(values) > 2 and (np.diff(np.sort(values)) == 1).all()))
