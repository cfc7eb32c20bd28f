"""The flags of `search` and `score`."""

from orderopt.commands.flags.common import (
    ORDER_IN,
    NewCommand,
    add_graph_reading,
    add_outputs,
    add_sample_reading,
    add_settings,
)

_SEARCH = """Find an order in which to sample the variables of a graph, and compare it with the usual orders. \
Each variable is drawn given some earlier ones, its parents. The search makes d, the most parents of any variable, \
as small as it can, and then K, the number of variables with d parents. The report says what it has proved."""
_SCORE = """Report what an order costs, without searching: d, the most parents of any variable; K, the number of \
variables with d parents; and the number of terms, or the size of the tables, that its model needs."""
_ORDER_OUT = "write the order as .json, .txt or .csv (a label a line), .elim, .npz or .td"


def add_commands(command: NewCommand) -> None:
    search = command(
        "search",
        "find the order that gives the simplest sampler or the smallest tables, and prove it if possible",
        "(--graph NAME|FILE | --samples FILE)",
        _SEARCH,
        "--graph dwave --evaluate",
        "--graph edges.csv --time-limit 10 --out order.txt",
        "--graph model.uai --objective size --out model.elim",
    )
    add_settings(search.add_argument_group("common options"), "graph", "samples", "time_limit", "evaluate")
    add_outputs(search, _ORDER_OUT, "the order")
    aim = search.add_argument_group("what to search for")
    add_settings(aim, "objective", "first", "given", "evidence", "max_d", "no_tie_break")
    how = search.add_argument_group("how to search")
    add_settings(how, "method", "steps", "seed", "jobs", "start", "memory", "storage", "study")
    model = search.add_argument_group("the model that is fitted, and its evaluation")
    add_settings(model, "model_order", "conditionals", "l1", "couplings", "instance", "train_count", "holdout", "count")
    add_graph_reading(search)
    add_sample_reading(search, "penalty")

    examples = "--graph grid:10 --order diagonal", "--graph edges.csv --order order.txt"
    score = command("score", "report the cost of an order that you have", "--graph NAME|FILE", _SCORE, *examples)
    add_settings(score, "graph", required=True)
    score.add_argument("--order", default="sequential", metavar="NAME|FILE", help=f"{ORDER_IN} (default: sequential)")
    add_settings(score, "model_order", "given", "evidence")
    add_outputs(score, _ORDER_OUT, "the order")
    add_graph_reading(score)
