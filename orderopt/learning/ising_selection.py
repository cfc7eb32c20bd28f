"""The Ising model that the samples support: couplings and fields that stand out of the noise, without shrinkage.

Each parameter that is fitted costs half a nat over all reads, so one that the reads cannot tell from 0 is left out.
"""

import math

import numpy as np

from orderopt.learning.bit_columns import BitColumns
from orderopt.learning.pseudolikelihood import Neighbourhood, Stars, refit
from orderopt.learning.rise import LearnedIsing
from orderopt.models.ising import IsingModel
from orderopt.models.samples import Samples
from orderopt.support.budget import Budget

RIDGE = 0.3
"""A prior of about ±2 on each parameter, which matters only where a pattern is all but unseen."""
_MAX_ROUNDS = 12
_EDGES_PER_SPIN = 16
"""At most this many pairs for each spin are considered."""
_FIELDS_EVERYWHERE = 2.0
"""If the fields that are too weak to keep one by one have this mean squared score, together they are real."""


def supported_model(samples: Samples, guess: LearnedIsing, budget: Budget) -> IsingModel:
    """Starts from the guess's edges, and adds and drops among all pairs that it gives any coupling."""
    pairs = np.argwhere(np.triu(guess.estimates, 1))
    pairs = pairs[np.argsort(-np.abs(guess.estimates[tuple(pairs.T)]), kind="stable")[: _EDGES_PER_SPIN * samples.n]]
    couplings = guess.couplings[tuple(pairs.T)]
    return _stepwise(samples, IsingModel(guess.estimates.diagonal(), pairs, couplings), False, budget)


def supported_model_on(samples: Samples, edges: np.ndarray, budget: Budget) -> IsingModel:
    """On exactly these (edges, 2) indices."""
    return _stepwise(samples, IsingModel(np.zeros(samples.n), edges, np.zeros(len(edges))), True, budget)


def _stepwise(samples: Samples, pool: IsingModel, all_edges: bool, budget: Budget) -> IsingModel:
    """The edges of `pool` whose coupling is 0 are not in the model yet."""
    n, data, stars = pool.n, BitColumns.of(samples), Stars.of(pool.n, pool.edges)
    least_score = math.sqrt(2 * math.log(n) + 4)
    point = np.append(pool.fields, pool.couplings)
    used = np.append(
        np.abs(pool.fields) * math.sqrt(samples.reads) > 4 * least_score, all_edges | (pool.couplings != 0)
    )
    for _ in range(_MAX_ROUNDS):
        start = IsingModel(point[:n], pool.edges[used[n:]], point[n:][used[n:]])
        model = refit(samples, start, budget, used[:n], RIDGE, data)
        point = np.append(model.fields, np.zeros(len(pool.edges)))
        point[n:][used[n:]] = model.couplings
        if budget.expired():
            break
        scores = _scores(samples, data, stars, point, used, budget)
        wanted = _changed(stars, scores, used, least_score)
        weak = scores[:n][scores[:n] < least_score]
        wanted[:n] |= len(weak) > 4 and np.mean(weak**2) > _FIELDS_EVERYWHERE
        wanted[n:] |= all_edges
        if (wanted == used).all():
            break
        used = wanted
    return model


def _scores(
    samples: Samples, data: BitColumns, stars: Stars, point: np.ndarray, used: np.ndarray, budget: Budget
) -> np.ndarray:
    """For each parameter, how many standard errors its best value is from 0, with those in use free to adapt."""

    def evidence(spin: int) -> tuple[np.ndarray, np.ndarray]:
        places = stars.places[spin]
        values, active = point[places], used[places]
        _, gradient, hessian = Neighbourhood.of(samples, data, spin, stars.partners[spin]).derivatives(values)
        hessian += RIDGE * np.eye(len(places))
        inverse = np.linalg.inv(hessian[np.ix_(active, active)])
        loadings = hessian[:, active] @ inverse
        information = hessian.diagonal() - (loadings * hessian[:, active]).sum(axis=1)
        pull = loadings @ (gradient + RIDGE * values)[active] - gradient
        information[active] = 1 / inverse.diagonal()
        pull[active] = values[active] * information[active]
        return pull, information

    pulls, informations = zip(*budget.map(evidence, range(samples.n), "testing the couplings"), strict=True)
    places = np.concatenate(stars.places)
    # A coupling's two conditionals see the same reads, so their evidence counts once.
    variances = np.bincount(places, np.concatenate(informations)) * np.bincount(places)
    return np.abs(np.bincount(places, np.concatenate(pulls))) / np.sqrt(variances.clip(RIDGE))


def _changed(stars: Stars, scores: np.ndarray, used: np.ndarray, least_score: float) -> np.ndarray:
    """Parameters that can stand in for each other score alike, so each spin changes only its clearest cases."""
    enters, leaves = ~used & (scores > least_score), np.zeros(len(used), bool)
    for places in stars.places:
        inside, outside = places[used[places]], places[~used[places]]
        if len(inside):
            leaves[inside[scores[inside].argmin()]] = True
        enters[outside[scores[outside] < 0.7 * scores[outside].max(initial=0)]] = False
    return (used | enters) & ~(leaves & (scores < 0.9 * least_score))
