"""What the commands that read rows for a saved model share."""

from argparse import Namespace
from typing import TYPE_CHECKING

from orderopt.api.model import AutoregressiveModel, value_names_of
from orderopt.files.access import check_output
from orderopt.files.samples.named_values import read_rows
from orderopt.files.stored.models import read_model
from orderopt.support.errors import require

if TYPE_CHECKING:
    import pandas as pd


def model_for_table(arguments: Namespace) -> AutoregressiveModel:
    """For a command that writes a CSV, whose name is checked first."""
    if arguments.out:
        check_output(arguments.out, [".csv"])
    return read_model(arguments.model)


def rows_for(model: AutoregressiveModel, arguments: Namespace) -> tuple["pd.DataFrame", bool]:
    """The cells of --samples, and whether they had a header."""
    require(arguments.header in (None, "yes", "no"), f"--header takes yes or no, not {arguments.header!r}")
    header = None if arguments.header is None else arguments.header == "yes"
    return read_rows(arguments.samples, value_names_of(model), header)
