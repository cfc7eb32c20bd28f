from argparse import Namespace
from itertools import chain

from orderopt.commands.flag_values import labels_in, one_value_each, with_soft_evidence
from orderopt.commands.model_rows import model_for_table, rows_for
from orderopt.files.samples.writing import write_table
from orderopt.support.errors import require


def run(arguments: Namespace) -> int:
    model = model_for_table(arguments)
    given = with_soft_evidence(one_value_each(arguments.given, "--given"), arguments.among, arguments.likelihood)
    require(not (given and arguments.samples), "give the evidence in --samples or in flags, and not in both")
    rows = rows_for(model, arguments)[0] if arguments.samples else given
    label = arguments.label and labels_in(arguments.label, model.labels)
    shares = model.probabilities(rows, label, do=one_value_each(arguments.do, "--do"))
    header = shares.columns.tolist()
    if label is None:
        header = [f"{name}={value}" for name, value in header]
    elif isinstance(label, list):
        header = [" & ".join(map("{}={}".format, shares.columns.names, values)) for values in header]
    lines = ([f"{share:.12g}" for share in row] for row in shares.to_numpy())
    write_table(chain([header], lines), arguments.out)
    return 0
