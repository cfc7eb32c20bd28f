"""The flags of the commands that put questions to a saved model."""

from argparse import ArgumentParser

from orderopt.commands.flags.common import NewCommand, add_sample_reading, add_settings, whole_number
from orderopt.support.settings import DEFAULT_COUNT
from orderopt.support.settings.deriving import DeriveSettings

_SAMPLE = "Draw new rows from a saved model, perhaps with some of the variables fixed."
_PROBABILITIES = """Give the probability of each value of a variable, given what is known. That is either the rest of \
each row of --samples, with a line of output for each, or the evidence in the flags."""
_IMPUTE = "Fill the gaps in each row with their likeliest values, or with random draws, given the rest of that row."
_LOG_PROB = "Give the natural logarithm of each row's probability, summed over any gaps. A low value marks an odd row."
_TERMS = "List what a saved model has learned: the terms on which each variable depends, by name, with their weights."
_VALUES = "List the variables of a saved model and the values of each, as --given and --label spell them."


def add_commands(command: NewCommand) -> None:
    def of_model(name: str, purpose: str, about: str, example: str, out: str, *, rows: bool = False) -> ArgumentParser:
        usage = "--model FILE.npz" + " --samples FILE" * rows
        parser = command(name, purpose, usage, about, f"--model model.npz {example}")
        parser.add_argument("--model", required=True, metavar="FILE.npz", help="from `fit` or `derive` (required)")
        if rows:
            add_settings(parser, "samples", required=True)
        parser.add_argument("--out", metavar="FILE", help=f"write {out} (default: standard output)")
        return parser

    def add_evidence(parser: ArgumentParser) -> None:
        known = parser.add_argument_group("what is known")
        add_settings(known, "given", "among", "likelihood", "do", of=DeriveSettings)

    sample = of_model("sample", "draw new rows", _SAMPLE, "--count 1000 --out draws.csv", "the rows as .csv or .npy")
    about = f"how many rows to draw (default: {DEFAULT_COUNT})"
    sample.add_argument("--count", type=whole_number, default=DEFAULT_COUNT, metavar="N", help=about)
    add_settings(sample, "seed")
    add_evidence(sample)
    kind = sample.add_argument_group("if `derive` could only approximate the model").add_mutually_exclusive_group()
    about = "resample the draws towards the true distribution, so some may be copies (default: on)"
    kind.add_argument("--corrected", action="store_true", help=about)
    about = "make quick, independent draws of the approximation itself (default: off)"
    kind.add_argument("--plain", action="store_true", help=about)

    purpose, example = "predict a variable, or give posteriors under evidence", "--given grass=wet --label rain"
    probabilities = of_model("probabilities", purpose, _PROBABILITIES, example, "a .csv with a column for each value")
    about = "one variable, or several for their joint table (default: every variable, each by itself)"
    probabilities.add_argument("--label", metavar="A[,B…]", help=about)
    add_settings(probabilities, "samples", "header")
    add_evidence(probabilities)

    example = "--samples table.csv --out filled.csv"
    impute = of_model("impute", "fill the gaps in rows", _IMPUTE, example, "the filled rows as .csv", rows=True)
    about = "multiple imputation: M tables with drawn gaps, one below the other, numbered in a first column .imp"
    impute.add_argument("--draws", type=whole_number, metavar="M", help=f"{about} (default: one table, not drawn)")
    about = "give just these variables, or with no names all, their jointly likeliest values, adding any missing column"
    impute.add_argument("--likeliest", nargs="?", const="", metavar="A,B", help=f"{about} (default: off)")
    add_settings(impute, "seed", "header")

    purpose, out = "say how probable each row is", "one value a row, as .csv or .npy"
    add_sample_reading(of_model("log-prob", purpose, _LOG_PROB, "--samples table.csv", out, rows=True))
    of_model("terms", "list what each variable depends on", _TERMS, "--out terms.csv", "a .csv with one term a row")
    of_model("values", "list the variables and their values", _VALUES, "--out values.csv", "a .csv, one value a row")
