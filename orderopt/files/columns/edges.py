"""Which columns of an edge list, in a file or a DataFrame, hold the ends and the weight."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.files.columns.names import ignored_columns, is_bookkeeping, is_index_name, listed, plain, words_of
from orderopt.support.errors import require

CHOOSE_COLUMNS = "choose with --edge-columns SOURCE,TARGET[,WEIGHT]"
_SIDES = [("source", "target"), ("src", "dst"), ("from", "to"), ("i", "j"), ("u", "v"), ("tail", "head")]
_COUNTED_SIDES = [("1", "2", "3"), ("0", "1", "2"), ("a", "b", "c")]
_LOOSE_SIDES = [("start", "end"), ("parent", "child"), ("row", "col"), ("row", "column")]
_NODE_WORDS = frozenset({"node", "vertex", "site", "spin", "qubit", "variable", "id", "index", "idx", "name"})
_SOURCES = frozenset({"source", "src", "from", "tail", "start", "u", "i", "node1", "nodea", "qubit1", "spin1"})
_TARGETS = frozenset({"target", "dst", "dest", "to", "head", "end", "v", "j", "node2", "nodeb", "qubit2", "spin2"})
_COUPLINGS = frozenset({"coupling", "j", "jij", "theta"})
_WEIGHTS = frozenset({"weight", "value", "w", "strength", "coeff", "coefficient"})
_LIKE_A_COUPLING = re.compile(r"j[xyz]{0,2}\d?|.*(?:weight|coupling|strength).*")

Values = Callable[[int], np.ndarray]
"""Gives a column as floats, with NaN for what is no number."""


class Ends(NamedTuple):
    source: int
    target: int
    certain: bool
    """Whether no node would be called so. "gene1" and "gene2" may head columns, or be an edge."""


def named_ends(names: Sequence[object]) -> Ends | None:
    """Two names that differ only in a pair of words such as source and target, i and j, or 1 and 2."""
    words = [[] if plain(name).isdigit() else words_of(name) for name in names]
    found = []
    for rank, (first, second, *third) in enumerate(_SIDES + _COUNTED_SIDES + _LOOSE_SIDES):
        for source in (column for column, its_words in enumerate(words) if first in its_words):
            target_words, *next_words = (
                [side if word == first else word for word in words[source]] for side in (second, *third)
            )
            if next_words and next_words[0] in words:
                break  # a series, as the variables of a matrix are named
            targets = [column for column, its_words in enumerate(words) if its_words == target_words]
            rest = set(words[source]) - {first}
            certain = rest <= _NODE_WORDS and bool(rest or (first, second) in _SIDES or first == "start")
            found += [(not certain, len(rest), rank, source, target) for target in _partners(names, source, targets)]
    if found and not min(found)[0]:
        return Ends(*min(found)[3:], certain=True)
    plains = [plain(name) for name in names]
    targets = [column for column, name in enumerate(plains) if name in _TARGETS]
    for source in (column for column, name in enumerate(plains) if name in _SOURCES and "node3" not in plains):
        for target in _partners(names, source, targets):
            return Ends(source, target, certain=True)
    return Ends(*min(found)[3:], certain=False) if found else None


def _partners(names: Sequence[object], source: int, targets: list[int]) -> list[int]:
    """The best of `targets`, if any. Beside a small i, a capital J is the coupling."""
    fitting = [target for target in targets if not (names[target] == "J" and str(names[source]).islower())]
    return sorted(fitting, key=lambda target: target < source)[:1]


def end_columns(names: Sequence[object]) -> tuple[int, int]:
    """By name, or else the first two columns that are not named as an index or a weight."""
    if ends := named_ends(names):
        return ends.source, ends.target
    columns = list(range(len(names)))
    plains = [plain(name) for name in names]
    spare = [
        at for at in columns[::-1] if plains[at] in _COUPLINGS | _WEIGHTS or _LIKE_A_COUPLING.fullmatch(plains[at])
    ]
    spare = [0] * is_index_name(names[0]) + spare
    columns = [column for column in columns if column not in spare[: len(names) - 2]]
    is_doubtful = len(columns) > 2 and plains[columns[0]] in ("id", "edge", "edgeid", "key", "no")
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
        advice = "; --edge-columns can name the weight" * bool(in_file and numeric and weight is None)
        notes.append(ignored_columns(ignored) + advice)
    return weight, notes


def _may_be_codes(values: np.ndarray) -> bool:
    """Whole numbers from 0, which as weights would remove edges, or numbers that count the rows."""
    if not ((values >= 0) & (values == values.round())).all():
        return False
    return bool((values == 0).any() or (len(values) > 2 and (np.diff(np.sort(values)) == 1).all()))
