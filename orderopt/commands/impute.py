from argparse import Namespace
from itertools import chain

import numpy as np

from orderopt.commands.flag_values import labels_in
from orderopt.commands.model_rows import model_for_table, rows_for
from orderopt.commands.terminal import say
from orderopt.files.cells import as_cell
from orderopt.files.samples.named_values import notation_of
from orderopt.files.samples.writing import write_table
from orderopt.support.errors import require


def run(arguments: Namespace) -> int:
    model = model_for_table(arguments)
    rows, has_header = rows_for(model, arguments)
    if arguments.likeliest is None:
        filled = model.impute(rows, arguments.draws, arguments.seed)
    else:
        require(arguments.draws is None, "give --likeliest or --draws, and not both")
        filled = model.likeliest(rows, labels_in(arguments.likeliest, model.labels) or None)
        rows = rows.reindex(columns=filled.columns) if filled.shape != rows.shape else rows
    frames = [rows, *filled] if arguments.draws else [rows, filled]
    before, *tables = (frame.astype(object).where(frame.notna(), None).to_numpy(copy=True) for frame in frames)
    is_filled, header = before != tables[0], rows.columns.tolist()
    # Cells stay as they were written, so new ones must have their decimal mark.
    has_commas = notation_of(rows).decimal == ","
    for table in tables:
        table[is_filled] = [
            str(cell).replace(".", ",") if has_commas and isinstance(cell, float) else as_cell(cell)
            for cell in table[is_filled]
        ]
    if arguments.draws:
        header = [".imp", *header]
        tables = [np.insert(table, 0, number, axis=1) for number, table in enumerate(tables, 1)]
    write_table(
        chain([header] * has_header, *tables), arguments.out, guarded=False, separator=";" if has_commas else ","
    )
    say(f"filled {is_filled.sum():,} gaps, in {is_filled.any(axis=1).sum():,} of the {len(rows):,} rows")
    return 0
