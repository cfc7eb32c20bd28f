import sys
from argparse import Namespace

import numpy as np

from orderopt.api.model import NAMED, AutoregressiveModel
from orderopt.commands.flags.common import settings_of
from orderopt.commands.terminal import say
from orderopt.files.access import check_output, replacing
from orderopt.files.samples.named_values import read_named_values
from orderopt.files.stored.models import read_model
from orderopt.jobs.inputs import load_samples
from orderopt.models.samples import mean_and_error
from orderopt.support.errors import require
from orderopt.support.settings.search import Settings


def run(arguments: Namespace) -> int:
    suffix = arguments.out and check_output(arguments.out, [".npy", ".csv"])
    model = read_model(arguments.model)
    settings = settings_of(arguments, Settings)
    values = _of_named_values(model, settings) if model.coding == NAMED else _of_spins(model, settings)
    if not suffix:
        np.savetxt(sys.stdout, values, "%.12g")
        return 0
    with replacing(arguments.out, binary=True) as file:
        if suffix == ".npy":
            np.save(file, values)
        else:
            np.savetxt(file, values, "%.12g")
    return 0


def _of_spins(model: AutoregressiveModel, settings: Settings) -> np.ndarray:
    samples = load_samples(settings, len(model.labels))
    values = model.log_prob(samples)
    if not _say_impossible(values):
        _say_mean(*mean_and_error(values, samples), reads=samples.reads)
    return values


def _of_named_values(model: AutoregressiveModel, settings: Settings) -> np.ndarray:
    require(settings.header in (None, "yes", "no"), f"--header takes yes or no, not {settings.header!r}")
    has_roles = settings.first_column or settings.column_roles
    require(not has_roles, "--first-column and --column-roles are for spins; name the columns in a header")
    header = None if settings.header is None else settings.header == "yes"
    values = np.concatenate(
        [model.log_prob(rows) for rows in read_named_values(str(settings.samples), model.labels, header)]
    )
    if not _say_impossible(values):
        error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else None
        _say_mean(values.mean(), error, reads=len(values))
    return values


def _say_impossible(values: np.ndarray) -> bool:
    if count := np.count_nonzero(values == -np.inf):
        say(f"{count:,} of the {len(values):,} rows have probability 0")
    return bool(count)


def _say_mean(mean: float, error: float | None, *, reads: int) -> None:
    spread = "" if error is None else f" ± {error:.2g}"
    say(f"mean log-probability {mean:.6g}{spread} nats a sample, over {reads:,} reads")
