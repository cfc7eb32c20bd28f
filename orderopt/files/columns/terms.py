"""Which columns of a table of terms, such as `i,j,k,J`, hold the spins and the coupling."""

from collections.abc import Sequence
from itertools import takewhile
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from orderopt.files.columns.edges import NODE_WORDS, Values, named_ends, weight_column
from orderopt.files.columns.names import listed, plain, words_of
from orderopt.support.errors import InputError, require

_MAX_DEGREE = 1000
"""Where the numbered names stop. Not tuned: a term is a clique, and this one has half a million edges."""
_NUMBERS = [str(number) for number in range(_MAX_DEGREE + 1)]
_SERIES = [
    list(ascii_lowercase),
    list("ijklmnopqrstuv"),
    list("pqrstuv"),
    list("uvwxyz"),
    _NUMBERS,
    _NUMBERS[1:],
    ["first", "second", "third", "fourth", "fifth", "sixth"],
]
"""Words that count the spins of a term. One that contains another comes before it."""
_SPIN_WORDS = NODE_WORDS | {"i", "s", "q", "n", "v", "var"}
"""Words that may stand beside the count, as in `spin3`."""


class Series(NamedTuple):
    columns: list[int]
    certain: bool
    """Whether the names can only be those of spins. `a,b,c` may also head a matrix, or edges and their weights."""


class TermColumns(NamedTuple):
    spins: list[int]
    weight: int | None
    notes: list[str]


def named_series(names: Sequence[object]) -> Series | None:
    """Three or more names that count, such as i, j, k or spin1, spin2, spin3."""
    column_of: dict[tuple[str, ...], int] = {}
    # Of j and J, the one whose case differs from that of i is the coupling.
    coupling = ("j" if "I" in names else "J") if "j" in names and "J" in names else None
    for column, name in enumerate(names):
        if not plain(name).isdigit() and name != coupling:
            column_of.setdefault(tuple(words_of(name)), column)
    found = []
    for series in _SERIES:
        for words in (words for words in column_of if series[0] in words):
            renamed = (tuple(count if word == series[0] else word for word in words) for count in series)
            columns = [column_of[each] for each in takewhile(column_of.__contains__, renamed)]
            if len(words) == 1:  # a capital K beside small letters is another coupling
                columns = [at for at in columns if str(names[at]).islower() == str(names[columns[0]]).islower()]
            rest = set(words) - {series[0]}
            if len(columns) > 2:
                found.append(Series(columns, certain=rest <= _SPIN_WORDS and bool(rest or series[0] == "i")))
    return max(found, key=lambda series: (len(series.columns), series.certain), default=None)


def term_columns(names: Sequence[object], values: Values, in_file: bool) -> TermColumns | None:
    """None if the names are not those of terms, or if the values make it a list of edges."""
    if (series := named_series(names)) is None:
        return None
    spins = series.columns
    # Beside a source and a target, a series such as J1, J2, J3 is not one of spins.
    ends = named_ends([name for column, name in enumerate(names) if column not in spins])
    if (ends and ends.certain) or (not series.certain and any(_has_fractions(values(at)) for at in spins)):
        return None
    if _is_matrix(len(names), series, values):
        return None
    weight, notes = weight_column(names, spins, values, in_file=in_file and series.certain)
    spin_names = listed([names[at] for at in spins])
    if weight is None:
        advice = (
            "say --graph-format terms for terms, or --edge-columns SOURCE,TARGET[,WEIGHT] for edges"
            if in_file
            else "add a column 'J' for terms, or keep two ends and a 'weight' for edges"
        )
        require(
            not (series.certain and _would_pass_for_edges(names, spins, values)),
            f"the columns {spin_names} look like the spins of terms, but none is a coupling; {advice}",
        )
        return None
    for column, name in enumerate(map(str, names)):
        if column not in (*spins, weight) and len(name) == 1 and name.islower() and not _has_fractions(values(column)):
            raise InputError(f"the column {name!r} may hold spins, as {spin_names} do; rename or remove it")
    # The flag that the notes advise is for edges.
    return TermColumns(spins, weight, [note.partition("; --edge-columns")[0] for note in notes])


def _is_matrix(width: int, series: Series, values: Values) -> bool:
    """A square of numbers that is symmetric, or in which doubtful names would have a spin twice in one term."""
    if len(values(0)) != width:
        return False
    square = np.column_stack([values(column) for column in range(width)])
    has_repeats = (np.diff(np.sort(square[:, series.columns])) == 0).any()
    return np.array_equal(square, square.T) or bool(has_repeats and not series.certain and np.isfinite(square).all())


def _would_pass_for_edges(names: Sequence[object], spins: list[int], values: Values) -> bool:
    """With its third spin ignored, or taken for the weight. A square of `v1,v2,v3` is a matrix."""
    third = values(spins[2])
    ends = named_ends(names)
    return not _has_fractions(third) and (bool(ends and ends.certain) or len(spins) == 3 != len(third))


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values[np.isfinite(values)] % 1).any())
