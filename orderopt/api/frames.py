"""A model's answers as DataFrames. pandas is slow to import, so that waits until one is made."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from orderopt.api.rows import matched
from orderopt.api.term_lists import NamedTerm
from orderopt.core.graph import index_nodes
from orderopt.core.variables import Variables
from orderopt.support.errors import require, warn_of_input

if TYPE_CHECKING:
    import pandas as pd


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
    answer: Callable[[np.ndarray, int], np.ndarray], variables: Variables, rows: object, label: Hashable
) -> "pd.DataFrame":
    """`answer` gives (rows, codes) probabilities of one variable, from (variables, rows) codes."""
    import pandas as pd

    require(isinstance(label, Hashable), f"the label must be a single one, not {label!r}")
    (node,) = index_nodes([label], variables.labels, "the label").tolist()
    by_code = answer(matched(rows, variables, but=node).codes, node)
    by_value = np.zeros((len(by_code), len(variables.values[node])))
    by_value[:, variables.places[node]] = by_code
    if (is_impossible := np.isnan(by_code[:, 0])).any():
        by_value[is_impossible] = np.nan
        warn_of_input([f"{is_impossible.sum():,} of the rows have probability 0, so nothing follows from them"])
    return pd.DataFrame(
        by_value, rows.index if isinstance(rows, pd.DataFrame) else None, _index(variables.values[node])
    )


def term_frame(terms: Iterable[NamedTerm]) -> "pd.DataFrame":
    import pandas as pd

    # As objects, so that a whole number stays one beside the value None.
    return pd.DataFrame(list(terms), columns=NamedTerm._fields, dtype=object).astype({"term": str, "weight": float})


def _index(names: Sequence[Hashable]) -> "pd.Index":
    import pandas as pd

    return pd.Index(names, dtype=object if None in names else None, tupleize_cols=False)
