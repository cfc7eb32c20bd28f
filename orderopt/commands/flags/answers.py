"""The flags of the commands that put questions to a saved model."""

from argparse import ArgumentParser

from orderopt.commands.flags.common import NewCommand, add_sample_reading, add_settings, whole_number
from orderopt.support.settings.deriving import DeriveSettings


def add_commands(command: NewCommand) -> None:
    def of_model(name: str, purpose: str, out: str, *, reads_rows: bool) -> ArgumentParser:
        parser = command(name, purpose)
        parser.add_argument("--model", required=True, metavar="FILE.npz", help="from `fit` or `derive` (required)")
        if reads_rows:
            add_settings(parser, "samples", required=True)
        parser.add_argument("--out", metavar="FILE", help=f"{out} (default: standard output)")
        return parser

    purpose = "give the log-probability of what is there in each row, under a saved model"
    add_sample_reading(of_model("log-prob", purpose, ".npy or .csv, one value a row", reads_rows=True))

    impute = of_model("impute", "fill the gaps with their likeliest values", ".csv, the filled rows", reads_rows=True)
    drawing = "multiple imputation: M tables with drawn gaps, one below the other, numbered in a first column .imp"
    impute.add_argument("--draws", type=whole_number, metavar="M", help=f"{drawing} (default: one table, not drawn)")
    add_settings(impute, "seed", "header")
    asked = "give just these variables, or with no names all, their jointly likeliest values, adding any column"
    impute.add_argument("--likeliest", nargs="?", const="", metavar="A,B", help=f"{asked} (default: off)")

    purpose = "give the probabilities of variables' values, given the rest of each row or the evidence in flags"
    probabilities = of_model("probabilities", purpose, ".csv, with a column for each value", reads_rows=False)
    asked = "one variable, or several for their joint table (default: the posterior of every variable)"
    probabilities.add_argument("--label", metavar="A[,B…]", help=asked)
    add_settings(probabilities, "samples", "header", "given", "among", "likelihood", "do", of=DeriveSettings)

    of_model("terms", "list a saved model's terms by name", ".csv, one term a row", reads_rows=False)
    of_model("values", "list a saved model's variables and their values", ".csv, one value a row", reads_rows=False)
