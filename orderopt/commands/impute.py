from argparse import Namespace
from itertools import chain

from orderopt.commands.model_rows import model_for_table, rows_for
from orderopt.commands.terminal import say
from orderopt.files.samples.writing import write_table


def run(arguments: Namespace) -> int:
    model = model_for_table(arguments)
    rows, has_header = rows_for(model, arguments)
    before, after = (frame.astype(object).where(frame.notna(), None).to_numpy() for frame in (rows, model.impute(rows)))
    write_table(chain([rows.columns] * has_header, after), arguments.out)
    is_filled = before != after
    say(f"filled {is_filled.sum():,} gaps, in {is_filled.any(axis=1).sum():,} of the {len(rows):,} rows")
    return 0
