"""The flags of `search` and `score`."""

from orderopt.commands.flags.common import GRAPH_READING, ORDER_IN, NewCommand, add_outputs, add_settings


def add_commands(command: NewCommand) -> None:
    search = command("search", "find a sampling order for a graph or for samples")
    add_settings(search)
    add_outputs(search)

    score = command("score", "report (d, K) and the term count of an order")
    add_settings(score, "graph", required=True)
    score.add_argument("--order", default="sequential", metavar="NAME|FILE", help=f"{ORDER_IN} (default: sequential)")
    add_settings(score, "model_order", *GRAPH_READING)
    add_outputs(score)
