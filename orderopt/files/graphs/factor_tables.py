"""The checks that the tables of UAI and BIF files share."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

import networkx as nx
import numpy as np

from orderopt.files.objects.carried import Factor
from orderopt.support.errors import InputError, require

MAX_ENTRIES = 100_000_000
"""In all tables of a file together. A round number, not tuned: they take 800 MB."""
_MAX_AXES = 64
"""What NumPy allows an array. Only variables of one value can get past it within `MAX_ENTRIES`."""
_ROUNDING = 0.02
"""How far from 1 a row of probabilities may sum. Not tuned: it allows for a few entries rounded to two decimals."""
_NOT_ZERO = re.compile(r"[^eE]*[1-9]")


def more_entries(entries: int, shape: Sequence[int], where: str) -> int:
    """The running count with a table of `shape`, so that too much is refused before it is built."""
    require(len(shape) <= _MAX_AXES, f"{where} has {len(shape):,} variables; the limit is {_MAX_AXES}")
    entries += math.prod(shape)
    require(entries <= MAX_ENTRIES, f"{where} takes the tables past {MAX_ENTRIES:,} entries, which is the limit")
    return entries


def weights_in(words: Iterable[str]) -> Iterator[float]:
    """The caller adds the line and the variable to an error."""
    for word in words:
        try:
            weight = float(word)
        except ValueError:
            weight = math.nan
        if not 0 <= weight < math.inf or "_" in word:
            fault = "is negative" if weight < 0 else "is not a finite number"
            raise InputError(f"the entry {word[:40]!r} {fault}")
        if weight == 0 and _NOT_ZERO.match(word):
            raise InputError(f"the entry {word[:40]!r} is too small for a float, and would become 0")
        yield weight


def sums_to_one(table: np.ndarray) -> bool:
    """Along its last axis."""
    return bool(table.max() <= 1 + _ROUNDING and (np.abs(table.sum(axis=-1) - 1) <= _ROUNDING).all())


def unnormalised_notes(conditionals: Sequence[Factor]) -> list[str]:
    """The last variable of each scope is the child."""
    children = [scope[-1] for scope, table in conditionals if scope and not sums_to_one(table)]
    if not children:
        return []
    others = f" and of {len(children) - 1:,} more" if len(children) > 1 else ""
    return [f"the probabilities of the variable {children[0]!r}{others} do not sum to 1, and are used as they stand"]


def refuse_cycle(conditionals: Sequence[Factor], lines: Mapping[Hashable, int]) -> None:
    """`lines` has the line at which each variable gets its parents."""
    arcs: nx.DiGraph = nx.DiGraph((parent, scope[-1]) for scope, _ in conditionals for parent in scope[:-1])
    # On a whole network `find_cycle` takes quadratic time.
    for component in nx.strongly_connected_components(arcs):
        if len(component) > 1:
            start = min(component, key=lines.__getitem__)
            cycle = [parent for parent, *_ in nx.find_cycle(arcs.subgraph(component), start)]
            path = " → ".join(map(str, [*cycle, cycle[0]]))
            raise InputError(f"line {lines[cycle[0]]}: the variable {cycle[0]!r} lies on a cycle, {path[:200]}")
