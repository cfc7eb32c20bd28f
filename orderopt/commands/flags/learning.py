"""The flags of `learn` and `fit`."""

from orderopt.commands.flags.common import ORDER_IN, NewCommand, add_graph_reading, add_sample_reading, add_settings
from orderopt.support.settings.learning import FitSettings


def add_commands(command: NewCommand) -> None:
    learn = command("learn", "learn an Ising model from samples by RISE")
    add_settings(learn, "samples", required=True)
    add_settings(learn, "penalty", "threshold")
    add_sample_reading(learn)
    learn.add_argument("--penalise-fields", action="store_true", help="penalise the fields too (default: off)")
    add_settings(learn, "jobs", of=FitSettings)
    learn.add_argument(
        "--out", metavar="FILE.csv", help="write the couplings, with fields on the diagonal (default: none)"
    )
    learn.add_argument(
        "--refitted", metavar="FILE.csv", help="write them as fitted again with no penalty, so unshrunk (default: none)"
    )

    fit = command("fit", "fit an autoregressive model to samples")
    fit.usage = "%(prog)s --samples FILE --out FILE.npz [options]"
    add_settings(fit, "samples", required=True)
    fit.add_argument("--out", metavar="FILE.npz", help="the model file to write (required, unless --json or --plot)")
    add_settings(fit, "valid", "missing", "conditionals", "time_limit", "seed", "jobs", of=FitSettings)
    fit.add_argument("--plot", metavar="FILE", help="draw the correlations as .png, .svg or .pdf (default: none)")
    fit.add_argument("--json", action="store_true", help="print one JSON object, not the report (default: off)")
    by_hand = fit.add_argument_group("choosing the graph, the order and the polynomials yourself")
    by_hand.add_argument("--order", metavar="NAME|FILE", help=f"{ORDER_IN} (default: search for one)")
    add_settings(by_hand, "graph", "model_order", "l1", "penalty", of=FitSettings)
    add_sample_reading(fit)
    add_graph_reading(fit)
