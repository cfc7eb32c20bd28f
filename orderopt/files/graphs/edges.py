"""The roles of the columns of a list of edges or terms, in a file and in a DataFrame alike.

A role comes from a name in the lists below, from the user, or with no header from the column's place.
"""

import re
from collections.abc import Callable, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from orderopt.files.columns.names import column_called, ignored_columns, listed
from orderopt.support.errors import require

CHOOSE_COLUMNS = "choose with --edge-columns SOURCE,TARGET[,WEIGHT]"
_OR_TERMS = (
    f"{CHOOSE_COLUMNS}, or say --graph-format terms if each row is some spins and their coupling, or qubo for a QUBO"
)
_PAIRS = (
    *("source target", "src dst", "src dest", "from to", "tail head", "start end", "origin destination"),
    *("parent child", "row col", "row column", "sourceid targetid", "sourcenode targetnode", "fromnodeid tonodeid"),
)
_STEMS = "node", "vertex", "site", "spin", "qubit", "i"
_COUNTS = range(100), range(1, 100), ascii_lowercase
_ENDS = [
    *map(str.split, _PAIRS),
    *map(list, ("ijklmnopqrstuv", "IJKLMNOPQRSTUV", "uvwxyz", "UVWXYZ")),
    *([f"{stem}{count}" for count in counts] for stem in _STEMS for counts in _COUNTS),
]
"""The first two or more names of one of these series head the ends of edges, or the spins of terms."""
_LETTERS = [list(ascii_lowercase), list(ascii_lowercase.upper())]
"""These head them too, but do not show that a row is a header, since nodes are so often called so."""
_WEIGHTS = ("coupling", "j", "jij", "jijk", "jzz", "theta", "weight", "value", "w", "strength", "coeff", "coefficient")
"""Of several in one header, the first in this list counts."""
_INDICES = ("", "unnamed0", "index")
"""How pandas and R head the column of row names."""
_IGNORED = ("id", "edgeid", "key", "type", "edgetype", "label", "name", "time", "timestamp", "stderr", "error")


class EdgeRoles(NamedTuple):
    ends: list[int]
    """Two for an edge, or more for the spins of a term."""
    weight: int | None
    notes: list[str]


def _key(name: object) -> str:
    return re.sub(r"[\s_.:-]", "", str(name)).casefold()


def named_ends(names: Sequence[object], among: Sequence[list[str]] = _ENDS) -> list[int]:
    """Empty if they name none. A lone letter keeps its case, since beside i and j a capital J is the coupling."""
    keys = [str(name) if len(str(name)) == 1 else _key(name) for name in names]
    for series in among:
        ends: list[int] = []
        for wanted in series:
            if not (places := [at for at, key in enumerate(keys) if key == wanted]):
                break
            # In both `I,J,J` and `J,I,J`, the second end is the one that follows the first.
            ends.append(next((at for at in places if ends and at > ends[-1]), places[0]))
        if len(ends) > 1:
            return ends
    return []


def could_head_ends(name: str, beside: str) -> bool:
    """Whether `name` is in the same series as `beside`, as `node7` is with `node1`."""
    return any(_key(beside) in series and _key(name) in series for series in _ENDS)


def weight_among(names: Sequence[object]) -> int | None:
    keys = list(map(_key, names))
    return next((keys.index(name) for name in _WEIGHTS if name in keys), None)


def has_known_role(name: object) -> bool:
    """Of a column that is no end."""
    return _key(name) in (*_WEIGHTS, *_INDICES, *_IGNORED)


def chosen_roles(chosen: Sequence[object], names: Sequence[str] | None, width: int, are_terms: bool) -> EdgeRoles:
    columns = [column_called(column, names, width) for column in chosen]
    fits = len(set(columns)) == len(columns) > 1 and (are_terms or len(columns) < 4)
    require(fits, "--edge-columns takes two or three different columns, or for terms the spins and the coupling")
    return EdgeRoles(columns[:-1], columns[-1], []) if are_terms or len(columns) == 3 else EdgeRoles(columns, None, [])


def roles_by_place(columns: Sequence[int], rows: int) -> EdgeRoles:
    shape = f"a table of {rows:,} rows and {len(columns):,} columns is not a square matrix"
    require(len(columns) in (2, 3), f"{shape}, and an edge list with no header has 2 or 3 columns; {_OR_TERMS}")
    return EdgeRoles(list(columns[:2]), columns[2] if len(columns) == 3 else None, [])


def roles_by_name(
    names: Sequence[object], has_numbers: Callable[[int], object], are_terms: bool = False, advice: str = _OR_TERMS
) -> EdgeRoles:
    """`are_terms` is the user's word, and makes the last unknown column the coupling and the others spins."""
    ends = named_ends(names) or named_ends(names, _LETTERS)
    others = [at for at, name in enumerate(names) if at not in ends and _key(name) not in _INDICES]
    unknown = [at for at in others if not has_known_role(names[at])]
    weight = None if (known := weight_among([names[at] for at in others])) is None else others[known]
    if weight is None and are_terms and unknown:
        weight = unknown.pop()
    elif weight is None and len(ends) == 3 and _key(names[ends[2]]) == "w":
        weight = ends.pop()
    if not ends:
        # An `id` that comes first may well be an end.
        are_the_first = unknown == [at for at in others if at != weight][: len(unknown)]
        fits = are_the_first and (len(unknown) == 2 or (are_terms and unknown))
        require(fits, f"it is not a square matrix, and the columns {listed(names)} do not name two ends; {advice}")
        ends, unknown = unknown, []
    spins = listed([names[at] for at in ends])
    # A column of unknown name has no role left beside two ends and a weight, or as text beside numbered spins.
    for at in unknown:
        is_no_spin = len(ends) == 2 or (has_numbers(ends[0]) and not has_numbers(at))
        require(is_no_spin, f"the column {names[at]!r} may hold spins, as {spins} do, or couplings; {advice}")
        is_spare = weight is not None or not has_numbers(at)
        require(is_spare, f"the column {names[at]!r} may hold weights, or ids or codes; {advice}")
    is_whole = len(ends) == 2 or weight is not None or are_terms
    require(is_whole, f"the columns {spins} look like the spins of terms, but none is a coupling; {advice}")
    ignored = [names[at] for at in others if at not in (*ends, weight)]
    return EdgeRoles(ends, weight, [ignored_columns(ignored)] if ignored else [])
