import sys
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from orderopt.api.model import AutoregressiveModel
from orderopt.api.model_files import read_model
from orderopt.commands.flag_values import yes_or_no
from orderopt.commands.named_files import check_if_given
from orderopt.commands.sample_input import column_roles, log_reading
from orderopt.commands.terminal import say
from orderopt.core.data import Data, mean_and_error
from orderopt.core.labels import known_nodes
from orderopt.files.cells import numbers_in
from orderopt.files.columns.names import column_called
from orderopt.files.columns.packing import samples_from_array
from orderopt.files.columns.samples import SampleChoices, names_counts
from orderopt.files.outputs import replacing
from orderopt.files.samples.named_values import note_columns, read_rows_to_score
from orderopt.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def run(arguments: Namespace) -> int:
    suffix = check_if_given(arguments.out, [".npy", ".csv"])
    model = read_model(arguments.model)
    header, roles = yes_or_no(arguments.header, "--header"), column_roles(arguments.column_roles)
    rows = read_rows_to_score(
        arguments.samples, model.variables, SampleChoices(header, roles, weights=arguments.weights)
    )
    if isinstance(rows, Data):
        log_reading(arguments.samples, rows, rows.notes)
    values = model.log_prob(rows)
    if impossible := np.count_nonzero(values == -np.inf):
        say(f"{impossible:,} of the {len(values):,} rows have probability 0")
    else:
        _say_mean(values, rows if isinstance(rows, Data) else _counted(rows, model, arguments.weights))
    if not suffix:
        np.savetxt(sys.stdout, values, "%.12g")
        return 0
    with replacing(arguments.out, binary=True) as out:
        if suffix == ".npy":
            np.save(out, values)
        else:
            np.savetxt(out, values, "%.12g")
    return 0


def _counted(rows: "pd.DataFrame", model: AutoregressiveModel, weights: str | None) -> Data:
    """Blank rows with the counts of these, which are in the one spare column that is named so, if there is one."""
    columns = rows.columns.tolist()
    spare = [name for name, node in zip(columns, known_nodes(columns, model.labels), strict=True) if node is None]
    blank = np.ones((len(rows), 1))
    samples = samples_from_array(blank, None, None)
    named = [columns[column_called(weights, columns, len(columns))]] if weights else list(filter(names_counts, spare))
    if len(named) == 1:
        with suppress(*() if weights else (InputError,)):
            samples = samples_from_array(blank, numbers_in(list(map(str, rows[named[0]]))), None)
            say(f"note: the mean is weighted by the column {named[0]!r}")
            columns.remove(named[0])
    note_columns(columns, model.variables)
    return samples


def _say_mean(values: np.ndarray, samples: Data) -> None:
    mean, error = mean_and_error(values, samples)
    spread = "" if error is None else f" ± {error:.2g}"
    say(f"mean log-probability {mean:.6g}{spread} nats a sample, over {samples.reads:,} reads")
