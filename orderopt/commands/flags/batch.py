"""The flags of `batch` and `compile`."""

from orderopt.commands.flags.common import NewCommand

_BATCH = """Run a campaign of searches or derivations. Each result is saved as it arrives, so the same command resumes \
an unfinished run. The keys of a job are the flags of its command, and a list makes a job for each value:
  [[job]]
  command = "search"
  graph = ["dwave", "grid:5"]
  time_limit = 2"""
_COMPILE = """Compile the inner loops of every command now. Otherwise each command compiles what it needs on its first \
run. Use it when you build an image, or before you submit to a cluster. NUMBA_CACHE_DIR chooses the folder."""


def add_commands(command: NewCommand) -> None:
    purpose = "run the searches or derivations that a TOML file lists, here or on a cluster, and resume them"
    batch = command("batch", purpose, "FILE.toml --out DIR", _BATCH, "plan.toml --out runs")
    batch.add_argument("file", metavar="FILE.toml", help="[[job]] tables, and perhaps one of [defaults] for them all")
    batch.add_argument("--out", required=True, metavar="DIR", help="the folder for results and summary.csv (required)")
    batch.add_argument("--plot", metavar="FILE", help="compare the orders in a .png, .svg or .pdf (default: none)")
    about = "how many jobs run at once, or -1 for one a core (default: -1)"
    batch.add_argument("--jobs", dest="workers", type=int, default=-1, metavar="N", help=about)
    batch.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster (default: this machine)")

    compiling = command("compile", "compile now, so that no first run is slow", "", _COMPILE, "--jobs 2")
    compiling.add_argument("--jobs", type=int, default=-1, metavar="N", help="cores, or -1 for all (default: -1)")
