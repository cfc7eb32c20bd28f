"""The least model, for when there is no time for a pass: a spin feels its field and its earlier neighbours alone.

It is projected elimination with no messages. Only the making of its objects takes Python's time for each spin.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import TermConditional
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import ranks_of
from orderopt.core.population import Population
from orderopt.core.softplus import scalar_softplus
from orderopt.core.weighted import GROUPS
from orderopt.core.words import Polynomial, whole_words
from orderopt.support import bits
from orderopt.support.compiling import kernel

_TERM_EVALUATIONS = 2**23
"""Terms times draws. Derived: the fewest draws, 64, of the 2¹⁷ couplings of the largest square lattice."""
_MOST_DRAWS = 2048
"""A guess, not tuned: as many as the shortest proper measurement has."""
_CLOSING_SECONDS_PER_SPIN = 1.8e-5
"""Measured on grid:256."""


def closing_seconds(ising: IsingModel) -> float:
    """For the least model, its draws and the result, none of which can be dropped."""
    return _CLOSING_SECONDS_PER_SPIN * ising.n


class _Fields(NamedTuple):
    """The terms of every spin's field. Those of spin i are from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    partners: np.ndarray
    """(terms, degree) the earlier spins of each term, falling and padded with −1. The constant comes first."""
    coefficients: np.ndarray


def _fields_of(ising: IsingModel, beta: float, order: np.ndarray) -> _Fields:
    members = ising.exponent.members
    # The padding finds the appended rank, and so is never the latest.
    ranks = np.append(ranks_of(order), -1)
    owners = members[np.arange(len(members)), ranks[members].argmax(axis=1)]
    partners = -np.sort(-np.where(members == owners[:, None], -1, members), axis=1)[:, :-1]
    coefficients = beta * ising.exponent.coefficients
    by_owner = np.lexsort((partners[:, 0], owners))
    by_owner = by_owner[coefficients[by_owner] != 0]
    starts = np.searchsorted(owners[by_owner], np.arange(ising.n + 1))
    return _Fields(starts, partners[by_owner], coefficients[by_owner])


def least_conditionals(ising: IsingModel, beta: float, order: np.ndarray) -> list[TermConditional]:
    fields = _fields_of(ising, beta, order)
    neighbours = fields.partners[:, 0].astype(np.int64)
    starts = fields.starts.tolist()
    has_constant = (beta * ising.fields != 0).tolist()
    conditionals = []
    for node in order.tolist():
        start, end = starts[node], starts[node + 1]
        terms = Polynomial(fields.partners[start:end], fields.coefficients[start:end])
        if ising.has_higher_terms:
            conditionals.append(TermConditional(node, terms.members, terms.coefficients))
        else:
            conditionals.append(TermConditional.ready(node, terms, neighbours[start + has_constant[node] : end]))
    return conditionals


def least_draws(ising: IsingModel, beta: float, order: np.ndarray, rng: np.random.Generator) -> Population:
    """A few plain draws of the least model, with their weights."""
    fields = _fields_of(ising, beta, order)
    count = whole_words(min(_MOST_DRAWS, _TERM_EVALUATIONS // (ising.n + fields.partners.size)))
    population = Population(ising.n, groups=GROUPS, size=count // GROUPS, rng=rng)
    log_weights = np.zeros(count)
    _draw(fields, order, bits.random_state(rng), population.words, log_weights)
    population.reweight(log_weights)
    return population


@kernel
def _draw(fields: _Fields, order: np.ndarray, random: np.ndarray, words: np.ndarray, log_weights: np.ndarray) -> None:
    """With no messages, a draw's log-weight is the sum of log 2cosh h over its spins."""
    for node in order:
        for draw in range(len(log_weights)):
            word, lane = divmod(draw, 64)
            bit = bits.ONE << np.uint64(lane)
            field = 0.0
            for term in range(fields.starts[node], fields.starts[node + 1]):
                is_down = False
                for partner in fields.partners[term]:
                    is_down ^= partner >= 0 and (words[partner, word] & bit) != 0
                field += -fields.coefficients[term] if is_down else fields.coefficients[term]
            surprise_of_down = scalar_softplus(2 * field)
            log_weights[draw] += surprise_of_down - field
            if bits.random_unit(random) < np.exp(-surprise_of_down):
                words[node, word] |= bit
