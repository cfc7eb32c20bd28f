"""The values of a column, and its gaps."""

from typing import TYPE_CHECKING

import numpy as np

from orderopt.models.records import GAP, MAX_VALUES, Records
from orderopt.support.errors import require

if TYPE_CHECKING:
    import pandas as pd

_GAP_WORDS = frozenset({"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "#N/A"})


def is_gap(cell: object) -> bool:
    # As text, since pandas' own gap cannot be compared.
    return cell is None or str(cell).strip() in _GAP_WORDS


def records_from_frame(frame: "pd.DataFrame", missing: str | None) -> Records:
    import pandas as pd

    all_values, all_codes = [], []
    for name, series in frame.items():
        cells = pd.Categorical(series if series.dtype == "category" else series.convert_dtypes())
        values = cells.categories.tolist()
        require(0 < len(values) <= MAX_VALUES, f"the column {name!r} must have from 1 to {MAX_VALUES} values")
        is_level = missing == "level" and cells.isna().any()
        all_codes.append(np.where(cells.codes < 0, len(values) if is_level else GAP, cells.codes.astype(np.int16)))
        all_values.append((*values, None) if is_level else tuple(values))
    named = frame.columns.tolist() != list(range(frame.shape[1]))
    return Records(
        labels=tuple(frame.columns.tolist() if named else range(1, frame.shape[1] + 1)),
        values=tuple(all_values),
        codes=np.array(all_codes, np.int16),
        counts=np.ones(len(frame), np.int64),
        named=named,
    )
