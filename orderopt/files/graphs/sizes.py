"""The numbers of nodes and edges that may stand above an edge list."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from orderopt.graphs.indexed import check_size
from orderopt.support.errors import InputError, require


@dataclass(frozen=True)
class Sizes:
    """A first line `nodes edges`, as in Gset, or `nodes nodes entries`."""

    line: int
    nodes: int
    edges: int

    @classmethod
    def of(cls, line: int, cells: Sequence[str]) -> "Sizes | None":
        fits = len(cells) == 2 or (len(cells) == 3 and cells[0] == cells[1])
        if fits and all(re.fullmatch(r"[0-9]{1,15}", cell) for cell in cells):
            return cls(line, int(cells[0]), int(cells[-1]))
        return None

    def all_nodes(self, labels: Collection[Hashable]) -> Collection[Hashable] | None:
        """The nodes with the isolated ones, or None if `labels` do not fit the declared number."""
        if len(labels) == self.nodes:
            return labels
        declared = range(self.nodes) if 0 in labels else range(1, self.nodes + 1)
        return declared if all(type(label) is int and label in declared for label in labels) else None

    def checked(self, labels: Collection[Hashable], rows: int, loops: int) -> Collection[Hashable]:
        require(
            self.edges in (rows, rows - loops),
            f"line {self.line} declares {self.nodes:,} nodes and {self.edges:,} edges, but {rows:,} follow; "
            "is the file cut short, or is that line an edge with no weight?",
        )
        check_size(self.nodes)
        if (nodes := self.all_nodes(labels)) is None:
            raise InputError(f"line {self.line} declares {self.nodes:,} nodes, but the edges name others")
        return nodes
