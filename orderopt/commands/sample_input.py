"""The samples that a command's flags name."""

import logging
from typing import cast

from orderopt.api.inputs import TrainingData, choices_for_validation, paired
from orderopt.commands.flag_values import split_labels, yes_or_no
from orderopt.core.data import Data
from orderopt.core.records import Records
from orderopt.files.columns.samples import SampleChoices
from orderopt.files.samples.reading import choices_of, table_with_notes
from orderopt.support.errors import require
from orderopt.support.settings.inputs import InputSettings
from orderopt.support.settings.learning import FitSettings

_log = logging.getLogger(__name__)


def _column_roles(text: str | None) -> dict[str, str] | None:
    pairs = [item.rpartition("=") for item in split_labels(text)]
    require(all(name for name, _, _ in pairs), f"--column-roles takes COLUMN=ROLE pairs, not {text!r}")
    return {name.strip(): role.strip().lower() for name, _, role in pairs} or None


def _choices(settings: InputSettings, spins: int | None, only_spins: bool) -> SampleChoices:
    require(settings.samples, "give --samples")
    header, roles = yes_or_no(settings.header, "--header"), _column_roles(settings.column_roles)
    return choices_of(header, settings.first_column, roles, spins=spins, only_spins=only_spins)


def _read_table(path: str, choices: SampleChoices) -> Data | Records:
    data = table_with_notes(path, choices)
    _log.info("read %s: %r", path, data)
    return data


def samples_with_notes(settings: InputSettings, spins: int | None) -> Data:
    return cast(Data, _read_table(str(settings.samples), _choices(settings, spins, only_spins=True)))


def load_samples(settings: InputSettings, spins: int | None = None) -> Data:
    """For a command with no report to carry the reader's notes, so they are logged."""
    samples = samples_with_notes(settings, spins)
    for note in samples.notes:
        _log.info("note: %s", note)
    return samples


def load_training_data(settings: FitSettings, valid: str | None, spins: int | None = None) -> TrainingData:
    """The samples, and those of the file `valid` on the same values. The reader's notes are logged."""
    choices = _choices(settings, spins, only_spins=False)
    train = _read_table(str(settings.samples), choices)
    held = _read_table(valid, choices_for_validation(choices, train)) if valid else None
    for note in dict.fromkeys([*train.notes, *(held.notes if held else ())]):
        _log.info("note: %s", note)
    return paired(train, held, settings.missing)
