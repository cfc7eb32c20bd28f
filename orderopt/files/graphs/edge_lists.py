"""The line of sizes that may stand above an edge list."""

import re
from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np

from orderopt.core.graph import MAX_NODES, check_size
from orderopt.files.objects.term_lists import TermList
from orderopt.files.table import Row
from orderopt.support.errors import InputError, require


class Sizes(NamedTuple):
    """A line `nodes edges`, or `nodes nodes entries`."""

    line: int
    nodes: int
    edges: int

    @classmethod
    def of(cls, row: Row) -> "Sizes | None":
        match = re.fullmatch(r"([0-9]{1,15})(?: \1)? ([0-9]{1,15})", " ".join(row.cells))
        return match and cls(row.line, int(match[1]), int(match[2]))

    def all_nodes(self, labels: Collection[Hashable], first: int = 1) -> Collection[Hashable] | None:
        """With the isolated ones, counted from `first` if the `labels` allow. None if they do not fit at all."""
        if len(labels) == self.nodes:
            return labels
        ranges = (range(start, start + self.nodes) for start in (first, 1 - first))
        return next((span for span in ranges if all(type(label) is int and label in span for label in labels)), None)

    def declare(self, edges: TermList, first: int = 1) -> None:
        """Hold the rows below to these sizes, and take in the nodes that have no row."""
        require(
            self.edges in (len(edges.lines), np.count_nonzero(~edges.is_loop)),
            f"line {self.line} declares {self.nodes:,} nodes and {self.edges:,} edges, but {len(edges.lines):,} "
            "follow; is the file cut short, or is that line an edge with no weight?",
        )
        check_size(self.nodes)
        if (nodes := self.all_nodes(set(edges.labels), first)) is None:
            raise InputError(f"line {self.line} declares {self.nodes:,} nodes, but the edges name others")
        edges.declared_nodes = nodes

    def settle(self, edges: TermList, header: bool | None) -> None:
        """A first line as wide as the edges is taken for their sizes only at the user's word."""
        start = 0 if header else 1
        if self.edges == len(edges.lines) - start > 0 and self.nodes <= MAX_NODES:
            edges.declared_nodes = self.all_nodes(set(edges.labels[edges.codes[start:]].flat)) or ()
            require(
                header or not edges.declared_nodes,
                f"line {self.line} could be an edge, or declare {self.nodes:,} nodes and {self.edges:,} edges; "
                "say --graph-header yes for sizes, or no for an edge",
            )
