"""UAI evidence files: a count, and then the number of each observed variable and of its value, both from 0."""

from collections.abc import Hashable, Sequence
from itertools import groupby
from operator import itemgetter

import networkx as nx

from orderopt.core.labels import sorted_labels
from orderopt.files.access import PathLike, open_text, reading
from orderopt.files.graphs.words import Words, whole_numbers
from orderopt.files.objects.carried import has_tables
from orderopt.files.objects.values import values_of
from orderopt.support.errors import require

_MAX_BYTES = 2**24
"""Room for a value of each variable of the largest graph."""


def read_evidence(path: PathLike, graph: nx.Graph) -> dict[Hashable, Hashable]:
    """From label to value.

    Variables are counted as the model's file declares them. Edges and terms declare none, so there it is by label.
    """
    labels = list(graph) if has_tables(graph) else sorted_labels(graph)
    all_values = values_of(graph, labels)
    with reading(path) as file, open_text(file, _MAX_BYTES) as text:
        words = Words(text)
        numbers = [(words.line, whole_numbers([word], words.line, "a whole number of 0 or more")[0]) for word in words]
        pairs = _observed(numbers)
        given: dict[Hashable, Hashable] = {}
        for (line, variable), (_, place) in zip(pairs[::2], pairs[1::2], strict=True):
            where = f"line {line}: variable {variable}"
            require(variable < len(labels), f"{where} is unknown; the model's are counted from 0 to {len(labels) - 1}")
            label, values = labels[variable], all_values[variable]
            require(place < len(values), f"{where} has the values 0 to {len(values) - 1}, not {place}")
            require(given.setdefault(label, values[place]) == values[place], f"{where} is given two values")
        return given


def _observed(numbers: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Those after the count. Each number comes with its line."""
    require(numbers, "it is empty; a file with no evidence holds a 0")
    # An older form starts with a count of sets, and has each on a line. By chance their length can be that of one.
    first, *sets = ([value for _, value in line] for _, line in groupby(numbers, itemgetter(0)))
    are_several = len(sets) > 1 and first == [len(sets)] and all(len(each) == 1 + 2 * each[0] for each in sets)
    require(not are_several, f"it holds {len(sets):,} sets of evidence; give one")
    (line, count), *rest = numbers[1:] if len(numbers) % 2 == 0 and first[0] == 1 else numbers
    fault = f"line {line} announces {count:,} observed variables, which take {2 * count:,} numbers"
    require(len(rest) == 2 * count, f"{fault}, but {len(rest):,} follow")
    return rest
