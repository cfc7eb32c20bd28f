import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from orderopt.api.model import NAMED, AutoregressiveModel, value_names_of
from orderopt.commands.flags.common import settings_of
from orderopt.commands.model_rows import rows_for
from orderopt.commands.sample_input import load_samples
from orderopt.commands.terminal import say
from orderopt.core.data import Data, mean_and_error
from orderopt.core.graph import known_nodes
from orderopt.core.sample_input import samples_from_array
from orderopt.files.access import check_output, replacing, rereadable
from orderopt.files.columns.names import is_bookkeeping
from orderopt.files.columns.samples import names_counts
from orderopt.files.samples.named_values import note_columns
from orderopt.files.stored.models import read_model
from orderopt.files.table import numbers_in
from orderopt.support.errors import InputError, require
from orderopt.support.settings.search import Settings

if TYPE_CHECKING:
    import pandas as pd


def run(arguments: Namespace) -> int:
    suffix = arguments.out and check_output(arguments.out, [".npy", ".csv"])
    model = read_model(arguments.model)
    with rereadable(Path(arguments.samples)) as file:
        rows = _rows(model, Namespace(**vars(arguments) | {"samples": str(file)}))
    values = model.log_prob(rows)
    if impossible := np.count_nonzero(values == -np.inf):
        say(f"{impossible:,} of the {len(values):,} rows have probability 0")
    else:
        _say_mean(values, rows if isinstance(rows, Data) else _counted(rows, model))
    if not suffix:
        np.savetxt(sys.stdout, values, "%.12g")
        return 0
    with replacing(arguments.out, binary=True) as out:
        if suffix == ".npy":
            np.save(out, values)
        else:
            np.savetxt(out, values, "%.12g")
    return 0


def _rows(model: AutoregressiveModel, arguments: Namespace) -> "Data | pd.DataFrame":
    """The reader of spins knows more formats. Cells may have gaps, and no variable among them is taken for counts."""
    has_roles = arguments.first_column or arguments.column_roles
    if model.coding == NAMED:
        require(not has_roles, "--first-column and --column-roles are for spins; name the columns in a header")
        return rows_for(model, arguments)[0]
    if not has_roles and any(names_counts(label) or is_bookkeeping(label) for label in model.labels):
        with suppress(InputError):
            return rows_for(model, arguments)[0]
    try:
        return load_samples(settings_of(arguments, Settings), len(model.labels))
    except InputError:
        if not has_roles:
            with suppress(InputError):
                return rows_for(model, arguments)[0]
        raise


def _counted(rows: "pd.DataFrame", model: AutoregressiveModel) -> Data:
    """Blank rows with the counts of these, which are in the one spare column that is named so, if there is one."""
    columns = rows.columns.tolist()
    spare = [name for name, node in zip(columns, known_nodes(columns, model.labels), strict=True) if node is None]
    blank = np.ones((len(rows), 1))
    samples = samples_from_array(blank, None, None)
    if len(named := list(filter(names_counts, spare))) == 1:
        with suppress(InputError):
            samples = samples_from_array(blank, numbers_in(list(map(str, rows[named[0]]))), None)
            say(f"note: the mean is weighted by the column {named[0]!r}")
            columns.remove(named[0])
    note_columns(columns, value_names_of(model))
    return samples


def _say_mean(values: np.ndarray, samples: Data) -> None:
    mean, error = mean_and_error(values, samples)
    spread = "" if error is None else f" ± {error:.2g}"
    say(f"mean log-probability {mean:.6g}{spread} nats a sample, over {samples.reads:,} reads")
