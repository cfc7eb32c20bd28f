"""The Ising model that the samples support: couplings and fields that stand out of the noise, without shrinkage.

Each parameter that is fitted costs half a nat over all reads, so one that the reads cannot tell from 0 is left out.
"""

import math
from typing import NamedTuple

import numpy as np

from orderopt.core.data import Data
from orderopt.core.ising import IsingModel
from orderopt.fitting.learning.bit_columns import BitColumns
from orderopt.fitting.learning.pseudolikelihood import Neighbourhood, Stars, refit
from orderopt.fitting.learning.rise import RawCouplings, ising_above
from orderopt.support.budget import Budget

RIDGE = 0.3
"""A prior of about ±2 on each parameter, which matters only where a pattern is all but unseen. A judgement."""
_MAX_ROUNDS = 12
"""Of adding and dropping. It guards against a cycle, and is not tuned."""
_EDGES_PER_SPIN = 16
"""At most this many pairs for each spin are considered. A judgement: a denser model is left to selected terms."""
_SCORE_MARGIN = 4
"""A squared score must exceed 2 ln n, which is about the largest of n that chance gives, by this. A judgement."""
_SURE_FIELD = 4
"""A field starts in the model if it is this many times the least score, at the error 1 / √reads. A judgement: the
others are tested, and come in a round later."""
_FIELDS_EVERYWHERE, _FEW_FIELDS = 2.0, 4
"""If more than a few fields are too weak to keep one by one, but have this mean squared score, together they are
real. Derived: chance gives 1, so at 2 a field gains as much as its noise costs."""
_NEAR_BEST, _STAYING_SHARE = 0.7, 0.9
"""A parameter enters only with this share of its spin's best score, and leaves only below this share of the least
score. Judgements: both keep stand-ins from changing places for ever."""


class _Parameters(NamedTuple):
    """The fields, and then the couplings of all pairs that are considered."""

    values: np.ndarray
    in_use: np.ndarray


class _Evidence(NamedTuple):
    """What one spin's conditional says of each of its parameters."""

    pulls: np.ndarray
    """The best value, times the information."""
    information: np.ndarray
    """One over the variance of that value."""


def supported_model(samples: Data, guess: RawCouplings, budget: Budget) -> IsingModel:
    """Starts from the guess's edges, and adds and drops among all pairs that it gives any coupling."""
    guessed = ising_above(guess.estimates)
    strongest = np.argsort(-np.abs(guessed.couplings), kind="stable")[: _EDGES_PER_SPIN * samples.n]
    couplings = guessed.couplings[strongest]
    couplings[np.abs(couplings) <= guess.threshold] = 0
    pool = IsingModel(guessed.fields, guessed.edges[strongest], couplings)
    return _stepwise(samples, pool, budget, keeps_all_edges=False)


def supported_model_on(samples: Data, edges: np.ndarray, budget: Budget) -> IsingModel:
    """On exactly these (edges, 2) indices."""
    pool = IsingModel(np.zeros(samples.n), edges, np.zeros(len(edges)))
    return _stepwise(samples, pool, budget, keeps_all_edges=True)


def _stepwise(samples: Data, pool: IsingModel, budget: Budget, *, keeps_all_edges: bool) -> IsingModel:
    """The edges of `pool` whose coupling is 0 are not in the model yet."""
    n, data, stars = pool.n, BitColumns.of(samples), Stars.of(pool.n, pool.edges)
    least_score = math.sqrt(2 * math.log(n) + _SCORE_MARGIN)
    fields, couplings = pool.fields, pool.couplings
    has_field = np.abs(fields) * math.sqrt(samples.reads) > _SURE_FIELD * least_score
    is_edge = keeps_all_edges | (couplings != 0)
    for _ in range(_MAX_ROUNDS):
        start = IsingModel(fields, pool.edges[is_edge], couplings[is_edge])
        model = refit(samples, start, budget, has_field=has_field, ridge=RIDGE, data=data)
        fields, couplings = model.fields, np.zeros(len(pool.edges))
        couplings[is_edge] = model.couplings
        parameters = _Parameters(values=np.append(fields, couplings), in_use=np.append(has_field, is_edge))
        scores = _scores(samples, data, stars, parameters, budget)
        if scores is None:
            break
        wanted = _wanted(stars, scores, parameters.in_use, least_score)
        has_field = wanted[:n] | _are_real_together(scores[:n][scores[:n] < least_score])
        is_edge = wanted[n:] | keeps_all_edges
        if (np.append(has_field, is_edge) == parameters.in_use).all():
            break
    return model


def _are_real_together(weak_scores: np.ndarray) -> bool:
    return len(weak_scores) > _FEW_FIELDS and bool(np.mean(weak_scores**2) > _FIELDS_EVERYWHERE)


def _scores(
    samples: Data, data: BitColumns, stars: Stars, parameters: _Parameters, budget: Budget
) -> np.ndarray | None:
    """For each parameter, how many standard errors its best value is from 0, with those in use free to adapt.

    None if the time runs out.
    """

    def evidence(spin: int) -> _Evidence | None:
        if budget.expired():
            return None
        places = stars.places[spin]
        values, in_use = parameters.values[places], parameters.in_use[places]
        derivatives = Neighbourhood.of(samples, data, spin, stars.partners[spin]).derivatives(values)
        gradient, hessian = derivatives.gradient, derivatives.hessian + RIDGE * np.eye(len(places))
        inverse = np.linalg.inv(hessian[np.ix_(in_use, in_use)])
        # The score test for those that are out, and Wald's for those in use.
        loadings = hessian[:, in_use] @ inverse
        information = hessian.diagonal() - (loadings * hessian[:, in_use]).sum(axis=1)
        pulls = loadings @ (gradient + RIDGE * values)[in_use] - gradient
        information[in_use] = 1 / inverse.diagonal()
        pulls[in_use] = values[in_use] * information[in_use]
        return _Evidence(pulls=pulls, information=information)

    by_spin = [each for each in budget.map(evidence, range(samples.n), "testing the couplings") if each is not None]
    if len(by_spin) < samples.n:
        return None
    places = np.concatenate(stars.places)
    pulls = np.bincount(places, np.concatenate([each.pulls for each in by_spin]))
    information = np.bincount(places, np.concatenate([each.information for each in by_spin]))
    # A coupling's two conditionals see the same reads, so their evidence counts once.
    variances = information * np.bincount(places)
    return np.abs(pulls) / np.sqrt(variances.clip(RIDGE))


def _wanted(stars: Stars, scores: np.ndarray, in_use: np.ndarray, least_score: float) -> np.ndarray:
    """What to use next. Stand-ins for each other score alike, so each spin changes only its clearest cases."""
    enters, is_weakest = ~in_use & (scores > least_score), np.zeros(len(in_use), bool)
    for places in stars.places:
        inside, outside = places[in_use[places]], places[~in_use[places]]
        if len(inside):
            is_weakest[inside[scores[inside].argmin()]] = True
        enters[outside[scores[outside] < _NEAR_BEST * scores[outside].max(initial=0)]] = False
    leaves = is_weakest & (scores < _STAYING_SHARE * least_score)
    return (in_use | enters) & ~leaves
