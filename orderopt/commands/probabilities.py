from argparse import Namespace
from itertools import chain

from orderopt.commands.model_rows import model_for_table, rows_for
from orderopt.files.samples.writing import write_table


def run(arguments: Namespace) -> int:
    model = model_for_table(arguments)
    shares = model.probabilities(rows_for(model, arguments)[0], arguments.label)
    lines = ([f"{share:.12g}" for share in row] for row in shares.to_numpy())
    write_table(chain([shares.columns], lines), arguments.out)
    return 0
