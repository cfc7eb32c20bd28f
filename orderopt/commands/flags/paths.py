"""The flags of `path`."""

from orderopt.commands.flags.common import NewCommand, add_outputs, add_settings
from orderopt.support.settings.paths import PathOptions

_PATH = """Find a sequence in which to contract the tensors of a network, or of an einsum, two at a time, with few \
operations. To fit a memory it slices: the path is followed once for each value of some indices. The smallest file is:
  {"equation": "ab,bc,cd->ad", "shapes": [[90, 20], [20, 70], [70, 5]]}"""


def add_commands(command: NewCommand) -> None:
    purpose = "find a cheap contraction path, within a given memory"
    path = command("path", purpose, "--network FILE", _PATH, "--network network.json --memory 2GB --out path.json")
    layouts = "JSON with equation and shapes, or with inputs, output and size_dict, or OMEinsum's (required)"
    path.add_argument("--network", required=True, metavar="FILE", help=layouts)
    add_outputs(path, "write the path as .json", "each step's size")
    memory = path.add_argument_group("limiting the memory")
    add_settings(memory, "memory", "itemsize", "max_size", of=PathOptions)
    memory.add_argument("--slice", dest="slicing", action="store_true", help="slice to meet --max-size (default: off)")
    how = path.add_argument_group("how to search")
    add_settings(how, "time_limit", "steps", "seed", "jobs", "storage", "study", of=PathOptions)
