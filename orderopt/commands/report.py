"""How `search`, `score` and `path` hand over their result."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from orderopt.commands.main import INTERRUPTED
from orderopt.commands.named_files import check_if_given
from orderopt.commands.terminal import Progress, say
from orderopt.files.outputs import PLOT_SUFFIXES, write_figure
from orderopt.support.interrupts import Interrupted

if TYPE_CHECKING:
    from orderopt.api.paths import ContractionPath
    from orderopt.api.results import OrderScore

Found = TypeVar("Found", bound="OrderScore | ContractionPath")


def deliver(
    arguments: Namespace, job: Callable[[Progress], Found], write: Callable[[Found, str], None], suffixes: Sequence[str]
) -> int:
    """Check the outputs, run the job, and save, print and draw its result. Returns the exit status."""
    check_if_given(arguments.out, suffixes)
    check_if_given(arguments.plot, PLOT_SUFFIXES)
    status = 0
    try:
        with Progress() as progress:
            found = job(progress)
    except Interrupted as interruption:
        found, status = interruption.result, INTERRUPTED
        say(f"interrupted: this is the best {'path' if arguments.command == 'path' else 'order'} so far")
    # A result that cannot be saved is still printed, and the reverse.
    try:
        if arguments.out:
            write(found, arguments.out)
    finally:
        print(json.dumps(found.to_json()) if arguments.json else found, flush=True)
    if arguments.plot:
        write_figure(found.plot(), arguments.plot)
    return status
