"""The flags of `sample`."""

from orderopt.commands.flags.common import NewCommand, add_settings, whole_number
from orderopt.support.settings import DEFAULT_COUNT


def add_commands(command: NewCommand) -> None:
    sample = command("sample", "draw samples from a saved model")
    sample.add_argument("--model", required=True, metavar="FILE.npz", help="a model from `fit` or `derive` (required)")
    sample.add_argument(
        "--count",
        type=whole_number,
        default=DEFAULT_COUNT,
        metavar="N",
        help=f"samples to draw (default: {DEFAULT_COUNT})",
    )
    add_settings(sample, "seed")
    sample.add_argument("--given", metavar="A=1,B=-1", help="condition on any variables (default: none)")
    sample.add_argument(
        "--corrected",
        action="store_true",
        help="resample a derived model's draws to the Boltzmann distribution itself (default: off)",
    )
    sample.add_argument(
        "--out", metavar="FILE", help=".npy or .csv, one row a sample (default: CSV on standard output)"
    )
