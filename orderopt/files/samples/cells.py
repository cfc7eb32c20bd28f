"""A file's cells with no roles given to its columns, for rows that a model will match to its own variables."""

from collections.abc import Hashable

import numpy as np

from orderopt.files.access import PathLike, reading
from orderopt.files.columns.names import are_positions
from orderopt.files.columns.samples import SampleChoices
from orderopt.files.samples.libraries import is_alignment, is_parquet, read_alignment, read_parquet
from orderopt.files.samples.tables import open_sample_table
from orderopt.files.signatures import known_format
from orderopt.support.errors import require


def read_cells(path: PathLike, header: bool | None = None) -> tuple[list[Hashable] | None, np.ndarray]:
    """The names of the columns if there are any, and (rows, columns) objects. A text table's are its text."""
    with reading(path) as file:
        if is_parquet(file):
            frame = read_parquet(file)
            return None if are_positions(frame.columns.tolist()) else frame.columns.tolist(), frame.to_numpy(object)
        if is_alignment(file):
            return None, read_alignment(file).to_frame().to_numpy(object)
        require(known_format(file, "save the rows as CSV") is None, "it is no table in text, Parquet or FASTA")
        table, names = open_sample_table(file, SampleChoices(header=header, only_spins=False))
        columns = [np.array(texts, object)[codes] for texts, codes in table.coded_columns(empty_rows=True)[1]]
        return None if names is None else list(names), np.column_stack(columns)
