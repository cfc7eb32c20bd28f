"""UAI evidence files: a count, and then the number of each observed variable and of its value, both from 0."""

from collections.abc import Hashable

import networkx as nx

from orderopt.files.access import PathLike, open_text, reading
from orderopt.graphs.variables import values_of
from orderopt.support.errors import require


def read_evidence(path: PathLike, graph: nx.Graph) -> dict[Hashable, Hashable]:
    """From label to value. Variables are counted in the sequence in which the model's file declares them."""
    with reading(path) as file, open_text(file) as text:
        words = text.read().split()
        require(all(word.isdecimal() for word in words), "UAI evidence holds only whole numbers of 0 or more")
        labels = list(graph)
        given: dict[Hashable, Hashable] = {}
        for variable, value in _pairs([int(word) for word in words]):
            require(variable < len(labels), f"it names variable {variable}, but the model's are 0 to {len(labels) - 1}")
            label, values = labels[variable], values_of(graph, labels[variable])
            require(value < len(values), f"variable {variable} has the values 0 to {len(values) - 1}, not {value}")
            require(given.setdefault(label, values[value]) == values[value], f"variable {variable} has two values")
        return given


def _pairs(numbers: list[int]) -> list[tuple[int, int]]:
    # Before 2014 a count of samples came first. One sample makes the length even, and the later form makes it odd.
    if len(numbers) % 2 == 0 and numbers[:1] == [1]:
        numbers = numbers[1:]
    count, *rest = numbers or [0]
    require(
        len(rest) == 2 * count,
        f"it announces {count:,} observed variables, but {len(rest):,} numbers follow; give one set of evidence",
    )
    return list(zip(rest[::2], rest[1::2], strict=True))
