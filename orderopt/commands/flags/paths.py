"""The flags of `path`."""

from orderopt.commands.flags.common import NewCommand, add_settings
from orderopt.support.settings.paths import PathOptions


def add_commands(command: NewCommand) -> None:
    path = command("path", "find a contraction path for a tensor network")
    path.usage = "%(prog)s --network FILE [options]"
    path.add_argument(
        "--network", required=True, metavar="FILE", help="JSON with the keys inputs, output and size_dict (required)"
    )
    add_settings(path, "time_limit", "max_size", "steps", "seed", "jobs", of=PathOptions)
    path.add_argument("--out", metavar="FILE", help="write the path as .json (default: none)")
    path.add_argument("--plot", metavar="FILE", help="draw each step's size as .png, .svg or .pdf (default: none)")
    path.add_argument("--json", action="store_true", help="print one JSON object, not the report (default: off)")
