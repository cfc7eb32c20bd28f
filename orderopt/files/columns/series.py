"""Names of columns that differ in one word, such as `source,target`, `i,j,k` or `spin1,spin2`."""

from collections.abc import Sequence
from itertools import takewhile
from string import ascii_lowercase
from typing import NamedTuple

from orderopt.files.columns.names import plain, words_of

_NUMBERS = [str(number) for number in range(1001)]
"""Not tuned: a term is a clique, and one of a thousand spins has half a million edges."""
_SURE = [
    *(["source", "target"], *map(list, ("ijklmnopqrstuv", "IJKLMN", "uvwxyz", "UVWXYZ"))),
    *(["u", "target"], ["i", "target"], ["source", "v"], ["source", "j"]),
]
"""These need no other word beside them."""
_LOOSE = [
    *(_NUMBERS, _NUMBERS[1:], list(ascii_lowercase), list(ascii_lowercase.upper()), list("pqrstuv")),
    *(["first", "second", "third", "fourth"], ["parent", "child"], ["row", "col"]),
]
"""These could also name nodes."""
_SYNONYMS = {
    **dict.fromkeys(["src", "from", "tail", "start", "origin"], "source"),
    **dict.fromkeys(["dst", "dest", "destination", "to", "head", "end"], "target"),
    "column": "col",
}
_NODE_WORDS = {"node", "vertex", "site", "spin", "qubit", "variable", "id", "index", "idx", "name"}
"""Words that leave no doubt, as in `source_node` or `spin3`."""


class Series(NamedTuple):
    columns: list[int]
    certain: bool
    """Whether no node would be called so. `gene1,gene2` may head columns, or be an edge."""


def named_series(names: Sequence[object]) -> Series | None:
    """A certain one comes first, and then the one with the fewest other words."""
    column_of: dict[tuple[str, ...], int] = {}
    for column, name in enumerate(map(str, names)):
        # A lone letter keeps its case, since beside i and j a capital J is the coupling.
        words = [name] if len(name) == 1 else [_SYNONYMS.get(word, word) for word in words_of(name)]
        if not plain(name).isdigit():
            column_of.setdefault(tuple(words), column)
    found: list[tuple[Series, int]] = []
    for series in _SURE + _LOOSE:
        for first in (key for key in column_of if series[0] in key):
            renamed = (tuple(count if word == series[0] else word for word in first) for count in series)
            columns = [column_of[key] for key in takewhile(column_of.__contains__, renamed)]
            rest = set(first) - {series[0]}
            if len(columns) > 1:
                found.append((Series(columns, rest <= _NODE_WORDS and (bool(rest) or series in _SURE)), len(rest)))
    whole = [pair for pair in found if not any(set(pair[0].columns) < set(other.columns) for other, _ in found)]
    return min(whole, key=lambda pair: (not pair[0].certain, pair[1]))[0] if whole else None


def names_ends(names: Sequence[object]) -> bool:
    return bool((series := named_series(names)) and series.certain)
