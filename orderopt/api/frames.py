"""A model's answers as DataFrames. pandas is slow to import, so that waits until one is made."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from orderopt.api.rows import asked_nodes, is_list
from orderopt.api.term_lists import NamedTerm
from orderopt.core.variables import Variables
from orderopt.support.errors import require, warn_of_input

if TYPE_CHECKING:
    import pandas as pd

Chances = Callable[[np.ndarray, Sequence[int]], Sequence[np.ndarray]]
_MOST_COLUMNS, _MOST_CELLS, _CODES_AT_ONCE = 2**16, 2**29, 2**26
"""Stated limits."""


def frame_of(rows: np.ndarray, variables: Variables) -> "pd.DataFrame":
    """From (rows, variables) values."""
    import pandas as pd

    frame = pd.DataFrame(rows).infer_objects()
    for node, dtype in enumerate(variables.dtypes):
        values = [value for value in variables.values[node] if value is not None]
        if dtype in ("category", "ordered"):
            frame.isetitem(node, pd.Categorical(rows[:, node], _index(values), ordered=dtype == "ordered"))
        elif (cells := in_dtype(rows[:, node], dtype)) is not None:
            frame.isetitem(node, cells)
    return frame.set_axis(_index(variables.labels), axis=1)


def in_dtype(cells: np.ndarray, dtype: object) -> "pd.Series | None":
    """None if that dtype cannot hold them, or is unknown to this pandas."""
    import pandas as pd

    with suppress(TypeError, ValueError, ImportError, OverflowError):
        series = pd.Series(cells, dtype=cells.dtype)
        cast = series.astype(pd.api.types.pandas_dtype(dtype))
        is_same = cast.dtype.kind not in "biu" or cast.dropna().tolist() == series.dropna().tolist()
        if is_same and cast.isna().equals(series.isna()):
            return cast
    return None


def probability_frame(
    answer: Chances, codes: np.ndarray, variables: Variables, rows: object, label: object
) -> "pd.DataFrame":
    """`answer` gives (rows, codes) probabilities of each of some variables, from the (variables, rows) codes."""
    import pandas as pd

    nodes = asked_nodes(label, variables)
    labels, values = [variables.labels[node] for node in nodes], [variables.values[node] for node in nodes]
    counts = list(map(len, values))
    width = sum(counts) if label is None else math.prod(counts)
    require(
        label is None or len(nodes) == 1 or width <= _MOST_COLUMNS,
        f"that joint table has over {_MOST_COLUMNS:,} columns; ask for fewer variables",
    )
    require(width * codes.shape[1] <= _MOST_CELLS, "that is over 4 GB of probabilities; give fewer rows at a time")
    table = np.zeros((codes.shape[1], width))
    if label is None:
        for start, places, shares in zip(np.cumsum([0, *counts]), variables.places, answer(codes, nodes), strict=False):
            table[:, start + places] = shares[:, : len(places)]
        names = [each for each, count in zip(labels, counts, strict=True) for _ in range(count)], list(chain(*values))
        columns = pd.MultiIndex.from_arrays(list(map(_index, names)), names=["label", "value"])
    else:
        step = 1 + _CODES_AT_ONCE // (len(codes) * math.prod(counts[:-1]))
        for start in range(0, len(table), step):
            _fill_joint(answer, codes[:, start : start + step], variables.taken(nodes), nodes, table[start:])
        indices = list(map(_index, values))
        columns = pd.MultiIndex.from_product(indices, names=labels) if is_list(label) else indices[0]
    if (is_impossible := ~(table.sum(axis=1) > 0)).any():
        table[is_impossible] = np.nan
        warn_of_input([f"{is_impossible.sum():,} of the rows have probability 0, so nothing follows from them"])
    return pd.DataFrame(table, rows.index if isinstance(rows, pd.DataFrame) else None, columns)


def _fill_joint(answer: Chances, codes: np.ndarray, asked: Variables, nodes: Sequence[int], table: np.ndarray) -> None:
    """By the chain rule: each row is asked again for every possible value of the variables so far."""
    owners, cells, shares = np.arange(codes.shape[1]), np.zeros(codes.shape[1], np.int64), np.ones(codes.shape[1])
    for node, values, places in zip(nodes, asked.values, asked.places, strict=True):
        joint = shares[:, None] * answer(codes, [node])[0][:, : len(places)]
        at, own = np.nonzero(joint > 0)
        owners, cells, shares = owners[at], cells[at] * len(values) + places[own], joint[at, own]
        if node != nodes[-1]:
            codes = codes[:, at]
            codes[node] = own
    table[owners, cells] = shares


def term_frame(terms: Iterable[NamedTerm]) -> "pd.DataFrame":
    import pandas as pd

    # As objects, so that a whole number stays one beside the value None.
    return pd.DataFrame(list(terms), columns=NamedTerm._fields, dtype=object).astype({"term": str, "weight": float})


def _index(names: Sequence[Hashable]) -> "pd.Index":
    import pandas as pd

    return pd.Index(names, dtype=object if None in names else None, tupleize_cols=False)
