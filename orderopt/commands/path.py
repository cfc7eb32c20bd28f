import json
from argparse import Namespace
from dataclasses import fields

from orderopt.api.paths import ContractionPath, count_text
from orderopt.commands.jobs.path import run_path
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.terminal import Progress, say
from orderopt.files.access import check_output
from orderopt.files.networks import PATH_SUFFIXES, path_json, write_path
from orderopt.support.errors import printable
from orderopt.support.settings.paths import PathOptions

_SHOWN_PAIRS = 30
"""A few lines of a terminal."""


def run(arguments: Namespace) -> int:
    if arguments.out:
        check_output(arguments.out, PATH_SUFFIXES)
    options = PathOptions(**{option.name: getattr(arguments, option.name) for option in fields(PathOptions)})
    with Progress() as progress:
        found, interrupted = run_path(arguments.network, options, progress)
    if interrupted:
        say("interrupted: this is the best path so far")
    # A path that cannot be saved is still printed.
    try:
        if arguments.out:
            write_path(found, arguments.out)
    finally:
        print(json.dumps(path_json(found)) if arguments.json else _report(arguments, found), flush=True)
    return INTERRUPTED if interrupted else 0


def _report(arguments: Namespace, found: ContractionPath) -> str:
    within = " within --max-size" if arguments.max_size else ""
    is_short = len(found.path) <= _SHOWN_PAIRS
    lines = [
        f"{printable(arguments.network)}: {len(found.ssa_path) + 1:,} tensors",
        f"Flops: {count_text(found.flops)} (log₂ {found.log2_flops:.2f})",
        f"Largest intermediate: {count_text(found.largest)} entries (log₂ {found.log2_largest:.2f})",
        f"Path: {found.path}" if is_short else f"Path: {len(found.path):,} pairs, which --out and --json give",
        f"No path{within} has fewer flops."
        if found.optimal
        else f"This is the best path found in {found.seconds:.1f} s. It is not proved to be the cheapest.",
    ]
    return "\n".join(lines)
