import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator

import numpy as np

from orderopt.api.model_files import read_model
from orderopt.commands.flag_values import one_value_each, split_labels, with_soft_evidence
from orderopt.commands.named_files import check_if_given
from orderopt.commands.terminal import Progress, say
from orderopt.core.variables import CODINGS
from orderopt.files.cells import number_in
from orderopt.files.outputs import replacing
from orderopt.files.samples.writing import write_samples_csv, write_samples_npy
from orderopt.support.errors import require


def run(arguments: Namespace) -> int:
    suffix = check_if_given(arguments.out, [".npy", ".csv"])
    require(arguments.count > 0, f"the count must be 1 or more, not {arguments.count}")
    require(arguments.seed >= 0, f"the seed must be 0 or more, not {arguments.seed}")
    model = read_model(arguments.model)
    variables = model.variables
    kind = f"spins, {CODINGS[variables.coding]}" if variables.coding else "variables with named values"
    say(f"read {arguments.model}: model, {len(model.labels):,} {kind}")
    with Progress() as progress:
        given = _given(arguments.given, is_named=not variables.coding)
        given = with_soft_evidence(given, arguments.among, arguments.likelihood)
        do = one_value_each(arguments.do, "--do")
        corrected = False if arguments.plain else arguments.corrected or None
        drawn = model.sample_blocks(arguments.count, arguments.seed, given, corrected=corrected, do=do)
        blocks = _reported(drawn, arguments.count, progress)
        if not suffix:
            write_samples_csv(variables, blocks, sys.stdout.buffer)
            return 0
        with replacing(arguments.out, binary=True) as file:
            if suffix == ".npy":
                write_samples_npy(variables, blocks, arguments.count, file)
            else:
                write_samples_csv(variables, blocks, file)
    return 0


def _given(text: str | None, *, is_named: bool) -> dict[Hashable, object]:
    """A named value stays text. A spin's label may hold an equals sign."""
    if is_named:
        return one_value_each(text, "--given")
    given: dict[Hashable, object] = {}
    for item in split_labels(text):
        label, _, value = (part.strip() for part in item.rpartition("="))
        require(label and number_in(value) is not None, f"--given takes LABEL=VALUE pairs, not {item!r}")
        require(label not in given, f"--given repeats {label!r}")
        given[label] = number_in(value)
    return given


def _reported(blocks: Iterator[np.ndarray], count: int, progress: Progress) -> Iterator[np.ndarray]:
    done = 0
    for block in blocks:
        yield block
        done += len(block)
        progress(f"{done:,} of {count:,} samples")
