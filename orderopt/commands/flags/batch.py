"""The flags of `batch` and `compile`."""

from orderopt.commands.flags.common import NewCommand


def add_commands(command: NewCommand) -> None:
    batch = command("batch", "run many searches or derivations from a TOML file, and resume an unfinished run")
    batch.add_argument(
        "file", metavar="FILE.toml", help="a [defaults] table and [[job]] tables of search or derive flags"
    )
    batch.add_argument("--out", required=True, metavar="DIR", help="the folder for results and summary.csv (required)")
    batch.add_argument(
        "--plot", metavar="FILE", help="draw the found orders beside the baselines: .png, .svg or .pdf (default: none)"
    )
    batch.add_argument(
        "--jobs",
        dest="workers",
        type=int,
        default=-1,
        metavar="N",
        help="workers, or -1 for one a core (default: -1)",
    )
    batch.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers (default: this machine)"
    )

    compiling = command("compile", "compile the kernels of every command now, for an image or a cluster")
    compiling.add_argument("--jobs", type=int, default=-1, metavar="N", help="cores, or -1 for all (default: -1)")
