"""The flags of `search` and `score`."""

from orderopt.commands.flags.common import (
    ORDER_IN,
    NewCommand,
    add_graph_reading,
    add_outputs,
    add_sample_reading,
    add_settings,
)


def add_commands(command: NewCommand) -> None:
    search = command("search", "find a sampling order for a graph or for samples")
    search.usage = "%(prog)s --graph NAME|FILE [options]\n       %(prog)s --samples FILE [options]"
    common = search.add_argument_group("common options")
    add_settings(common, "graph", "samples", "time_limit", "evaluate")
    add_outputs(common)
    add_settings(
        search.add_argument_group("what to search for"),
        "objective",
        "first",
        "given",
        "evidence",
        "max_d",
        "no_tie_break",
    )
    how = search.add_argument_group("how to search")
    add_settings(how, "method", "steps", "seed", "jobs", "start", "memory", "storage", "study")
    model = search.add_argument_group("the model that is fitted, and its evaluation")
    add_settings(model, "model_order", "conditionals", "l1", "couplings", "instance", "train_count", "holdout", "count")
    add_graph_reading(search)
    add_sample_reading(search, "penalty")

    score = command("score", "report (d, K), the term count and the table size of an order")
    score.usage = "%(prog)s --graph NAME|FILE [--order NAME|FILE] [options]"
    add_settings(score, "graph", required=True)
    score.add_argument("--order", default="sequential", metavar="NAME|FILE", help=f"{ORDER_IN} (default: sequential)")
    add_settings(score, "model_order", "given", "evidence")
    add_outputs(score)
    add_graph_reading(score)
