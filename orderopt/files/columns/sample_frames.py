"""pandas DataFrames as samples. Their columns get their roles as those of a file do."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from orderopt.core.data import Data
from orderopt.files.columns.building import data_of
from orderopt.files.columns.names import are_positions
from orderopt.files.columns.samples import SampleChoices, advice_on, assign_roles, why_no_variable
from orderopt.files.columns.values import Column
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import pandas as pd


def data_from_frame(
    frame: "pd.DataFrame",
    choices: SampleChoices,
    labels: Sequence[Hashable] | None = None,
    *,
    has_counts: bool = False,
    is_file: bool = False,
) -> Data:
    """With `has_counts`, the caller has counts to take the place of the frame's.

    In memory, unnamed columns are all variables, since rows are later matched to them by position.
    """
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    require(frame.size, f"there are no samples: the table has the shape {frame.shape}")
    names = None if are_positions(frame.columns.tolist()) else frame.columns.tolist()
    chosen = choices.by_index(names, frame.shape[1])
    columns = [
        _column(at + 1, names[at] if names else None, series, verbatim=chosen.get(at) == "text")
        for at, (_, series) in enumerate(frame.items())
    ]
    if names is None and not is_file:
        for column in columns:
            if column.index not in chosen and not column.is_declared and (reason := why_no_variable(column)):
                raise InputError(f"{column.title} holds {reason}, and no variable; {advice_on(column)}")
        chosen = dict.fromkeys(range(len(columns)), "variable") | chosen
    roles = assign_roles(columns, chosen, choices, has_counts)
    if labels is None and names:
        labels = [names[at] for at in roles.variables]
    dtypes = frame.dtypes.iloc[roles.variables].tolist()
    are_typed = not all(dtype.kind in "biuf" for dtype in dtypes)
    data = data_of(columns, roles, labels, only_spins=choices.only_spins, are_typed=are_typed)
    return data if are_typed and choices.only_spins else with_dtypes(data, dtypes)


def with_dtypes(data: Data, dtypes: Iterable[object]) -> Data:
    """So that a model's draws come back in them."""
    names = tuple("ordered" if getattr(dtype, "ordered", False) else str(dtype) for dtype in dtypes)
    return replace(data, variables=replace(data.variables, dtypes=names))


def _column(number: int, name: Hashable, series: "pd.Series", verbatim: bool) -> Column:
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        return Column.of_categories(number, name, series.cat.categories.tolist(), series.cat.codes.to_numpy())
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return Column.of_numbers(number, name, series.to_numpy())
    try:
        codes, distinct = pd.factorize(series)
    except (TypeError, NotImplementedError) as error:
        raise InputError(f"a cell of column {name or number!r} holds several values; drop the column") from error
    # Gaps turn the integers of a column into floats.
    cells = [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in distinct.tolist()]
    return Column.of_cells(number, name, cells, codes, in_text=False, verbatim=verbatim)
