"""A ±1 glass at β = 1, with its log Z and draws: exact where its tables fit, and otherwise annealed."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import draw_samples
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel, paper_model
from orderopt.core.ordering.baselines import lattice_edges
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.planes import encode
from orderopt.core.words import to_columns
from orderopt.deriving.annealing import AnnealingTuning, anneal
from orderopt.deriving.estimates import pooled
from orderopt.deriving.metropolis import Landscape, Metropolis
from orderopt.exact.spins import exact_conditionals
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError

_ANNEALING = AnnealingTuning(group_size=8192, untimed_sweeps=600)
_SWEEPS_BETWEEN = 30


class Glass(NamedTuple):
    model: IsingModel
    log_z: float
    log_z_error: float
    train: np.ndarray
    test: np.ndarray
    """(rows, spins) of ±1, like `train`."""


@lru_cache(1)
def glass(shape: tuple[int, ...], seed: int, train_rows: int, test_rows: int) -> Glass:
    graph, rng = Graph.from_edges(math.prod(shape), lattice_edges(shape)), np.random.default_rng([*shape, seed])
    model = paper_model(graph, "glass", rng)
    try:
        conditionals, log_z = exact_conditionals(model, eliminate(graph, np.arange(graph.n)))
    except TooWideError:
        return _annealed(model, train_rows, test_rows, rng)
    distinct = draw_samples(conditionals, train_rows + test_rows, rng)
    rows = rng.permutation(np.repeat(distinct.to_array(), distinct.counts, axis=0))
    return Glass(model, log_z, 0.0, train=rows[:train_rows], test=rows[train_rows:])


def _annealed(model: IsingModel, train_rows: int, test_rows: int, rng: np.random.Generator) -> Glass:
    """The test rows come from a population of their own."""
    metropolis = Metropolis(model)
    annealed = anneal(Landscape(model, 1.0, metropolis, lambda: None), rng, Budget(), _ANNEALING)

    def rows_of(groups: list[np.ndarray], rows: int) -> np.ndarray:
        words, blocks = np.hstack(groups), []
        for _ in range(math.ceil(rows / 64 / words.shape[1])):
            metropolis.sweep(words, 1.0, _SWEEPS_BETWEEN, rng)
            blocks.append(encode(to_columns(words), "spin"))
        return rng.permutation(np.vstack(blocks))[:rows]

    log_z = pooled(annealed.log_z)
    train, test = rows_of(annealed.cold[1:], train_rows), rows_of(annealed.cold[:1], test_rows)
    return Glass(model, log_z.value, log_z.error, train, test)
