"""`learn_ising`: from samples to couplings and a graph."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from orderopt.api.data_input import SamplesLike, as_samples
from orderopt.api.reports.layout import Grid, Reported, Section
from orderopt.core.data import Data
from orderopt.core.ordering.elimination import eliminate
from orderopt.files.objects.models import graph_of_ising
from orderopt.fitting.learning.pseudolikelihood import refit
from orderopt.fitting.learning.rise import ising_above, rise
from orderopt.solvers.side_orders import narrow_order
from orderopt.support.arguments import real_number
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.cores import cores
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.progress import ProgressLike, reporting
from orderopt.support.settings import DEFAULT_PENALTY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FACTORS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)
"""The report's thresholds, beside the one used."""
_CENTRE_OF_STRONGEST = 1 / 16
"""Derived: where the threshold is 0, the table then ends at half the strongest coupling."""
_QUICK_STEPS = STEPS_PER_SECOND // 10
"""A judgement: the whole table takes under a second of search."""
_MAX_SEARCHED_EDGES = 100_000
"""A judgement: a graph with more is mostly noise, and even its first order takes seconds."""


@dataclass(frozen=True, eq=False)
class LearnedIsing(Reported):
    """What `learn_ising` returns. It prints as the report of `learn`, and its matrices follow `labels`.

    >>> import orderopt
    >>> learned = orderopt.learn_ising(orderopt.as_samples([[1, 1], [-1, -1], [1, -1], [-1, 1]], [400, 400, 100, 100]))
    >>> list(learned.graph.edges), float(learned.couplings[0, 1].round(2)), float(learned.refitted[0, 1].round(2))
    ([(1, 2)], 0.66, 0.69)
    """

    labels: tuple[Hashable, ...]
    estimates: np.ndarray = field(repr=False)
    """(spins, spins) couplings before the threshold, with the fields on the diagonal."""
    threshold: float
    _samples: Data = field(repr=False)
    _origin: str = field(repr=False)
    """Of the threshold."""

    @property
    def couplings(self) -> np.ndarray:
        """The estimates, with the couplings that do not exceed the threshold set to 0."""
        kept = np.abs(self.estimates) > self.threshold
        np.fill_diagonal(kept, True)
        return np.where(kept, self.estimates, 0.0)

    @cached_property
    def refitted(self) -> np.ndarray:
        """Like `couplings`, on the same edges, but fitted again with no penalty, so that nothing is shrunk."""
        model = refit(self._samples.distinct(), ising_above(self.estimates, self.threshold), Budget())
        return model.matrix.toarray() + np.diag(model.fields)

    @property
    def graph(self) -> nx.Graph:
        """The kept edges, each with its `coupling`, and the nodes, each with its `field`."""
        return graph_of_ising(ising_above(self.estimates, self.threshold), self.labels)

    def plot(self) -> "Figure":
        """The matrix of couplings, beside their sorted strengths and the threshold."""
        from orderopt.files.plots.correlations import coupling_figure

        return coupling_figure(self.estimates, self.threshold, self.labels)

    def _sections(self) -> list[Section]:
        edges = len(ising_above(self.estimates, self.threshold).edges)
        return [
            [f"{self._samples.name or 'The samples'}: {self._samples!r}"],
            [f"{edges:,} edges above the threshold {self.threshold:.3g} ({self._origin})"],
            [self._thresholds],
            ["Each d is from a short search, so the least d may be smaller."],
        ]

    @cached_property
    def _thresholds(self) -> Grid:
        centre = self.threshold or float(np.abs(np.triu(self.estimates, 1)).max()) * _CENTRE_OF_STRONGEST
        rows: list[list[object]] = [["threshold", "edges", "d", ""]]
        for threshold in sorted({self.threshold, *(factor * centre for factor in _FACTORS)}):
            graph, d = ising_above(self.estimates, threshold).graph, "–"
            if graph.edge_count <= _MAX_SEARCHED_EDGES:
                d = eliminate(graph, narrow_order(graph, 0, Budget(steps=_QUICK_STEPS))).sizes.max()
            rows.append([f"{threshold:.3g}", f"{graph.edge_count:,}", d, "← used" * (threshold == self.threshold)])
        return Grid(rows, left=[3])


def learn_ising(
    samples: SamplesLike,
    *,
    penalty: float = DEFAULT_PENALTY,
    threshold: float | None = None,
    penalise_fields: bool = False,
    progress: ProgressLike = None,
    jobs: int = 1,
) -> LearnedIsing:
    """Learn pairwise couplings and fields by RISE. It sees nothing of a term of three or more spins.

    Args:
        samples: (reads, spins) values, the path of a file, or anything else that `as_samples` takes.
        penalty: the constant C of the L1 weight.
        threshold: couplings no stronger than this are no edges. With none, it is chosen from the data.
        penalise_fields: whether the L1 weight applies to the fields too.
        progress: True for a bar, or a function that takes a line of text now and then.
        jobs: threads, or −1 for one a core.

    >>> import orderopt
    >>> samples = orderopt.as_samples([[1, 1], [-1, -1], [1, -1], [-1, 1]], counts=[400, 400, 100, 100])
    >>> list(orderopt.learn_ising(samples).graph.edges)
    [(1, 2)]
    """
    penalty = real_number(penalty, "the penalty")
    threshold = None if threshold is None else real_number(threshold, "the threshold")
    with reporting(progress) as report:
        budget, data = Budget(jobs=cores(jobs), report=report), as_samples(samples)
        # Threads do not hear of a KeyboardInterrupt, and would go on with the spins that they have begun.
        with stopping_on_interrupt(budget.stop):
            found = rise(data, budget, penalty=penalty, threshold=threshold, penalise_fields=bool(penalise_fields))
    if budget.stop.is_set():
        raise KeyboardInterrupt
    origin = "as given" if threshold is not None else "chosen from the data" if penalty else "as there is no penalty"
    return LearnedIsing(data.labels, found.estimates, found.threshold, data, origin)
