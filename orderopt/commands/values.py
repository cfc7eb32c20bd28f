from argparse import Namespace

from orderopt.commands.model_rows import model_for_table
from orderopt.files.samples.writing import write_table


def run(arguments: Namespace) -> int:
    rows = [(label, value) for label, values in model_for_table(arguments).values.items() for value in values]
    write_table([("variable", "value"), *rows], arguments.out)
    return 0
