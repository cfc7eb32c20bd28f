from argparse import Namespace
from itertools import chain

from orderopt.api.term_lists import named_terms
from orderopt.commands.model_rows import model_for_table
from orderopt.files.samples.writing import write_table


def run(arguments: Namespace) -> int:
    model = model_for_table(arguments)
    terms = named_terms(model.conditionals, model.variables)
    rows = ((term.variable, term.value, term.term, f"{term.weight:.12g}") for term in terms)
    write_table(chain([("variable", "value", "term", "weight")], rows), arguments.out)
    return 0
