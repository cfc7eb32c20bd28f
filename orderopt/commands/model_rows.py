"""What the commands that read rows for a saved model share."""

from argparse import Namespace
from typing import TYPE_CHECKING

from orderopt.api.model import AutoregressiveModel
from orderopt.api.model_files import read_model
from orderopt.commands.flag_values import yes_or_no
from orderopt.commands.named_files import check_if_given
from orderopt.files.samples.named_values import read_rows

if TYPE_CHECKING:
    import pandas as pd


def model_for_table(arguments: Namespace) -> AutoregressiveModel:
    """For a command that writes a CSV, whose name is checked first."""
    check_if_given(arguments.out, [".csv"])
    return read_model(arguments.model)


def rows_for(model: AutoregressiveModel, arguments: Namespace) -> tuple["pd.DataFrame", bool]:
    """The cells of --samples, and whether they had a header."""
    return read_rows(arguments.samples, model.variables, yes_or_no(arguments.header, "--header"))
