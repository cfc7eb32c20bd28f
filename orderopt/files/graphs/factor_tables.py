"""The checks that the tables of UAI and BIF files share."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from orderopt.files.columns.names import listed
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


def weight_in(word: str) -> float:
    """The caller adds the line and the variable to an error."""
    try:
        weight = float(word)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf or "_" in word:
        raise InputError(f"the entry {word[:40]!r} {'is negative' if weight < 0 else 'is not a finite number'}")
    if weight == 0 and _NOT_ZERO.match(word):
        raise InputError(f"the entry {word[:40]!r} is too small for a float, and would become 0")
    return weight


def sums_to_one(table: np.ndarray) -> bool:
    """Along its last axis."""
    return bool(table.max() <= 1 + _ROUNDING and np.abs(table.sum(axis=-1) - 1).max() <= _ROUNDING)


def unnormalised(conditionals: Sequence[Factor]) -> str | None:
    """Says which do not sum to 1, if any. The last variable of each scope is the child."""
    children = [scope[-1] for scope, table in conditionals if scope and not sums_to_one(table)]
    return f"the probabilities of {listed(children)} do not sum to 1" if children else None


def refuse_cycle(conditionals: Sequence[Factor], lines: Mapping[Hashable, int]) -> None:
    """`lines` has the line at which each variable gets its parents."""
    try:
        TopologicalSorter({scope[-1]: scope[:-1] for scope, _ in conditionals}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        first, path = min(cycle, key=lines.__getitem__), " → ".join(map(str, cycle))
        raise InputError(f"line {lines[first]}: the variable {first!r} lies on a cycle, {path[:200]}") from error
