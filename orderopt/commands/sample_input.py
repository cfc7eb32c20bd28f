"""The samples that a command's flags name."""

import logging
from collections.abc import Iterable

from orderopt.commands.flag_values import split_labels, yes_or_no
from orderopt.core.data import Data
from orderopt.files.columns.samples import SampleChoices
from orderopt.files.samples.reading import data_of_file
from orderopt.support.errors import require
from orderopt.support.settings.inputs import InputSettings
from orderopt.support.settings.learning import FitSettings

_log = logging.getLogger(__name__)


def column_roles(text: str | None) -> dict[str, str] | None:
    pairs = [item.rpartition("=") for item in split_labels(text)]
    require(all(name for name, _, _ in pairs), f"--column-roles takes COLUMN=ROLE pairs, not {text!r}")
    return {name.strip(): role.strip().lower() for name, _, role in pairs} or None


def log_reading(path: str, data: Data, notes: Iterable[str] = ()) -> None:
    _log.info("read %s: %r", path, data)
    for note in notes:
        _log.info("note: %s", note)


def _choices(settings: InputSettings, spins: int | None, *, only_spins: bool) -> SampleChoices:
    require(settings.samples, "give --samples")
    header, roles = yes_or_no(settings.header, "--header"), column_roles(settings.column_roles)
    return SampleChoices(header, roles, spins, only_spins, weights=settings.weights)


def samples_with_notes(settings: InputSettings, spins: int | None) -> Data:
    """For a command whose report carries the reader's notes."""
    samples = data_of_file(str(settings.samples), _choices(settings, spins, only_spins=True))
    log_reading(str(settings.samples), samples)
    return samples


def load_samples(settings: InputSettings) -> Data:
    samples = data_of_file(str(settings.samples), _choices(settings, None, only_spins=True))
    log_reading(str(settings.samples), samples, samples.notes)
    return samples


def load_training_data(settings: FitSettings, valid: str | None, spins: int | None = None) -> tuple[Data, Data | None]:
    """The samples, and those of the file `valid`."""
    choices = _choices(settings, spins, only_spins=False)
    train = data_of_file(str(settings.samples), choices)
    log_reading(str(settings.samples), train, train.notes)
    if not valid:
        return train, None
    held = data_of_file(valid, choices.to_go_with(train))
    log_reading(valid, held, [note for note in held.notes if note not in train.notes])
    return train, held
