"""UAI evidence files: a count, and then the number of each observed variable and of its value, both from 0."""

from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import NamedTuple

import networkx as nx

from orderopt.core.graph import sorted_labels
from orderopt.files.access import PathLike, open_text, reading
from orderopt.files.graphs.words import Words, whole_numbers
from orderopt.files.objects.carried import has_tables
from orderopt.files.objects.values import values_of
from orderopt.support.errors import require


class _Number(NamedTuple):
    line: int
    value: int


def read_evidence(path: PathLike, graph: nx.Graph) -> dict[Hashable, Hashable]:
    """From label to value.

    Variables are counted as the model's file declares them. Edges and terms declare none, so there it is by label.
    """
    labels = list(graph) if has_tables(graph) else sorted_labels(graph)
    all_values = values_of(graph, labels)
    with reading(path) as file, open_text(file) as text:
        words = Words(text)
        numbers = [
            _Number(words.line, whole_numbers([word], words.line, "a whole number of 0 or more")[0]) for word in words
        ]
        given: dict[Hashable, Hashable] = {}
        for (line, variable), (_, place) in _pairs(numbers):
            where = f"line {line}: variable {variable}"
            require(variable < len(labels), f"{where} is unknown; the model's are counted from 0 to {len(labels) - 1}")
            label, values = labels[variable], all_values[variable]
            require(place < len(values), f"{where} has the values 0 to {len(values) - 1}, not {place}")
            require(given.setdefault(label, values[place]) == values[place], f"{where} is given two values")
        return given


def _pairs(numbers: Sequence[_Number]) -> list[tuple[_Number, _Number]]:
    require(numbers, "it is empty; a file with no evidence holds a 0")
    require(not _are_several_sets(numbers), f"it holds {numbers[0].value:,} sets of evidence; give one")
    # An older form starts with a count of sets. One set makes the length even, and the later form makes it odd.
    count, *rest = numbers[1:] if len(numbers) % 2 == 0 and numbers[0].value == 1 else numbers
    require(
        len(rest) == 2 * count.value,
        f"line {count.line} announces {count.value:,} observed variables, which take {2 * count.value:,} numbers, "
        f"but {len(rest):,} follow",
    )
    return list(zip(rest[::2], rest[1::2], strict=True))


def _are_several_sets(numbers: Sequence[_Number]) -> bool:
    """Their count, and then each on a line. By chance the total length can be that of one set."""
    first, *sets = ([number.value for number in line] for _, line in groupby(numbers, lambda number: number.line))
    return len(sets) > 1 and first == [len(sets)] and all(len(each) == 1 + 2 * each[0] for each in sets)
