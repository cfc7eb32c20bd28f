"""The flags of `derive` and `sample`."""

from orderopt.commands.flags.common import NewCommand, add_graph_reading, add_settings, whole_number
from orderopt.support.settings import DEFAULT_COUNT
from orderopt.support.settings.deriving import DeriveSettings


def add_commands(command: NewCommand) -> None:
    derive = command("derive", "derive a sampler, log Z, averages and the lowest state from couplings or factors")
    derive.usage = "%(prog)s --graph NAME|FILE [options]"
    add_settings(derive, "graph", required=True, of=DeriveSettings)
    add_settings(
        derive, "couplings", "instance", "beta", "order", "max_terms", "time_limit", "seed", "jobs", of=DeriveSettings
    )
    add_settings(derive, "given", "among", "likelihood", "do", "evidence", "table_memory", of=DeriveSettings)
    add_graph_reading(derive)
    derive.add_argument("--out", metavar="FILE.npz", help="write the model, of one β (default: none)")
    derive.add_argument(
        "--marginals", metavar="FILE.csv", help="write the probability of each value, at one β (default: none)"
    )
    derive.add_argument(
        "--plot", metavar="FILE", help="draw the averages against β as .png, .svg or .pdf (default: none)"
    )
    derive.add_argument("--json", action="store_true", help="print one JSON object, not the report (default: off)")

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
    sample.add_argument("--given", metavar="A=1,B=yes", help="condition on any variables (default: none)")
    add_settings(sample, "among", "likelihood", "do", of=DeriveSettings)
    kind = sample.add_mutually_exclusive_group()
    kind.add_argument("--corrected", action="store_true", help="draw a derived model's true distribution (default: on)")
    kind.add_argument("--plain", action="store_true", help="draw the conditionals that come near it (default: off)")
    sample.add_argument(
        "--out", metavar="FILE", help=".npy or .csv, one row a sample (default: CSV on standard output)"
    )
