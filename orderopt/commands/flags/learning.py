"""The flags of `learn`, `fit` and `log-prob`."""

from orderopt.commands.flags.common import GRAPH_READING, ORDER_IN, SAMPLE_READING, NewCommand, add_settings


def add_commands(command: NewCommand) -> None:
    learn = command("learn", "learn an Ising model from samples by RISE")
    add_settings(learn, "samples", required=True)
    add_settings(learn, "penalty", "threshold", *SAMPLE_READING)
    learn.add_argument("--penalise-fields", action="store_true", help="penalise the fields too (default: off)")
    learn.add_argument(
        "--out", metavar="FILE.csv", help="write the couplings, with fields on the diagonal (default: none)"
    )

    fit = command("fit", "fit an autoregressive model to samples by GRISE")
    add_settings(fit, "samples", required=True)
    fit.add_argument("--out", required=True, metavar="FILE.npz", help="the model file to write (required)")
    fit.add_argument("--order", metavar="NAME|FILE", help=f"{ORDER_IN} (default: search for one)")
    add_settings(fit, "graph", "model_order", "l1", "penalty", *GRAPH_READING, *SAMPLE_READING)

    log_prob = command("log-prob", "give the log-probability of each row under a fitted model")
    log_prob.add_argument("--model", required=True, metavar="FILE.npz", help="a model from `orderopt fit` (required)")
    add_settings(log_prob, "samples", required=True)
    add_settings(log_prob, *SAMPLE_READING)
    log_prob.add_argument("--out", metavar="FILE", help=".npy or .csv, one value a row (default: standard output)")
