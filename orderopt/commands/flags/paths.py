"""The flags of `path`."""

from orderopt.commands.flags.common import NewCommand, add_settings
from orderopt.support.settings.paths import PathOptions


def add_commands(command: NewCommand) -> None:
    path = command("path", "find a contraction path for a tensor network")
    path.usage = "%(prog)s --network FILE [options]"
    layouts = "JSON with inputs, output and size_dict, or with equation and shapes, or OMEinsum's (required)"
    path.add_argument("--network", required=True, metavar="FILE", help=layouts)
    add_settings(path, "time_limit", "memory", "itemsize", "max_size", of=PathOptions)
    path.add_argument("--slice", dest="slicing", action="store_true", help="slice to meet --max-size (default: off)")
    add_settings(path, "steps", "seed", "jobs", "storage", "study", of=PathOptions)
    path.add_argument("--out", metavar="FILE", help="write the path as .json (default: none)")
    path.add_argument("--plot", metavar="FILE", help="draw each step's size as .png, .svg or .pdf (default: none)")
    path.add_argument("--json", action="store_true", help="print one JSON object, not the report (default: off)")
