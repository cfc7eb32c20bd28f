"""The flags of `fit` and `learn`."""

from orderopt.commands.flags.common import (
    ORDER_IN,
    NewCommand,
    add_graph_reading,
    add_outputs,
    add_sample_reading,
    add_settings,
)
from orderopt.support.settings.learning import FitSettings

_FIT = """Learn a model of a table whose columns are spins, categories, numbers or dates, with or without gaps. The \
model draws each column given the earlier ones. It is tuned and checked on rows that are held out. Once it is saved, \
`sample` makes new rows, `impute` fills gaps, `probabilities` predicts a column, and `log-prob` scores rows."""
_LEARN = """Recover the couplings and fields of an Ising model from samples of its spins, by the regularised \
interaction screening estimator (RISE). The files that it writes serve as the --graph of `search` and `derive`."""


def add_commands(command: NewCommand) -> None:
    purpose, usage = "learn a model that can make new rows, fill gaps and predict", "--samples FILE --out FILE.npz"
    fit = command("fit", purpose, usage, _FIT, "--samples table.csv --out model.npz --plot check.png")
    add_settings(fit, "samples", required=True)
    add_outputs(fit, "save the model", "the correlations", ".npz", unset="required, unless --json or --plot")
    how = fit.add_argument_group("how to fit")
    add_settings(how, "valid", "missing", "conditionals", "time_limit", "seed", "jobs", of=FitSettings)
    by_hand = fit.add_argument_group("choosing the graph, the order and the polynomials yourself")
    by_hand.add_argument("--order", metavar="NAME|FILE", help=f"{ORDER_IN} (default: search for one)")
    add_settings(by_hand, "graph", "model_order", "l1", "penalty", of=FitSettings)
    add_sample_reading(fit)
    add_graph_reading(fit)

    purpose = "recover the couplings of an Ising model from its samples"
    learn = command("learn", purpose, "--samples FILE", _LEARN, "--samples spins.csv --refitted couplings.csv")
    add_settings(learn, "samples", required=True)
    outputs = learn.add_argument_group("output")
    about = "write the matrix of couplings, which the penalty shrinks, with fields on the diagonal (default: none)"
    outputs.add_argument("--out", metavar="FILE.csv", help=about)
    about = "write the same couplings fitted again with no penalty, which are the ones for `derive` (default: none)"
    outputs.add_argument("--refitted", metavar="FILE.csv", help=about)
    how = learn.add_argument_group("how to learn")
    add_settings(how, "penalty", "threshold", "jobs", of=FitSettings)
    how.add_argument("--penalise-fields", action="store_true", help="penalise the fields too (default: off)")
    add_sample_reading(learn)
