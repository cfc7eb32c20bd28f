"""`read_order` and `write_order`."""

from collections.abc import Hashable

from orderopt.api.labelled import LabelledGraph
from orderopt.api.results import OrderScore, tree_of
from orderopt.files.access import PathLike
from orderopt.files.graphs.sources import GraphLike
from orderopt.files.stored.orders import order_in, write_tree


def write_order(score: OrderScore, path: PathLike) -> None:
    """Save a result of `find_order` or `score_order`. The file is replaced whole, or not at all.

    The suffix of `path` chooses the format: `.json`, `.txt` or `.csv` (a label a line), `.elim` (the elimination order
    on one line), `.npz` or `.td`. Only `.json` keeps the bounds and the comparison.

    >>> import orderopt, pathlib
    >>> orderopt.write_order(orderopt.score_order("grid:2", [4, 1, 2, 3]), "order.txt")
    >>> pathlib.Path("order.txt").read_text().split()
    ['4', '1', '2', '3']
    """
    write_tree(tree_of(score), score.labels, path, score.to_json)


def read_order(path: PathLike, graph: GraphLike) -> list[Hashable]:
    """The labels of `graph` in sampling order, from a file of `write_order`, a plain list, or any solver's `.td`.

    >>> import orderopt, pathlib
    >>> _ = pathlib.Path("order.csv").write_text("4,1,2,3")
    >>> orderopt.read_order("order.csv", "grid:2")
    [4, 1, 2, 3]
    """
    return order_in(path, LabelledGraph.of(graph).labels)
