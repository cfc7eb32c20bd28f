"""The valleys' independent spins, mixed by their weights, as an autoregressive model.

On a dense model each spin feels all the others weakly, which no short list of terms can hold. There this is all but
exact, and projection is hundreds of nats off.
"""

import numpy as np

from orderopt.core.conditionals.mixture import MixtureConditional
from orderopt.core.softplus import log_two_cosh
from orderopt.core.weighted import WeightedSampler
from orderopt.core.words import Polynomial
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.metropolis import Landscape
from orderopt.deriving.projection.terms import NO_TERMS
from orderopt.deriving.valleys.search import Valleys
from orderopt.deriving.valleys.tuning import VALLEYS
from orderopt.deriving.valleys.valley import Valley
from orderopt.support.budget import Checkpoint
from orderopt.support.deferred import special

_MAX_TERMS = 2**23
"""As for a pass. Each spin has a term for each valley and each earlier spin."""


def mixture_of(valleys: Valleys, landscape: Landscape, rng: np.random.Generator) -> Candidate | None:
    """None if the mixture would be poor, or too large."""
    exponent = landscape.ising.exponent.scaled(landscape.beta)
    chosen = np.flatnonzero(valleys.log_z > valleys.log_z.max() - VALLEYS.lightest_nats)
    log_shares = special.log_softmax(valleys.log_z[chosen])
    members = [valleys.members[index] for index in chosen.tolist()]
    fields = np.array([valley.fields for valley in members])
    if fields.size * fields.shape[1] / 2 > _MAX_TERMS:
        return None
    gaps = valleys.log_z[chosen] - [_bound(valley, exponent, rng) for valley in members]
    if np.exp(log_shares) @ gaps > VALLEYS.largest_gap:
        return None
    sampler = mixture_sampler(fields, log_shares, exponent, landscape.checkpoint)
    return Candidate.of("valleys", sampler, VALLEYS.scoring_draws, rng)


def _bound(valley: Valley, exponent: Polynomial, rng: np.random.Generator) -> float:
    words = valley.independent_draws(1, rng)
    return float((exponent.values_at(words) - valley.log_probabilities_at(words)).mean())


def mixture_sampler(
    fields: np.ndarray, log_shares: np.ndarray, exponent: Polynomial, checkpoint: Checkpoint
) -> WeightedSampler:
    """From (valleys, spins) fields. Its weights lead to exp(`exponent`)."""
    last = fields.shape[1] - 1
    exact, messages = ending_at(last, exponent, last + 1)
    spins = np.arange(last, dtype=np.int32)[:, None]
    normalisers = log_two_cosh(fields)
    offsets = log_shares[:, None] - (normalisers.cumsum(axis=1) - normalisers)
    conditionals = [
        MixtureConditional(
            node,
            evidence=[Polynomial(spins[:node], row[:node]) for row in fields],
            offsets=offsets[:, node],
            fields=fields[:, node] if node < last else np.zeros(0),
            exact=exact if node == last else messages[node],
        )
        for node in range(last + 1)
    ]
    return WeightedSampler(conditionals, messages, checkpoint=checkpoint)


def ending_at(last: int, exponent: Polynomial, spins: int) -> tuple[Polynomial, list[Polynomial]]:
    """The exact field of the spin that is drawn last, and messages that bring the rest of the exponent in with it."""
    holds_last = (exponent.members == last).any(axis=1)
    members = exponent.members[holds_last]
    exact = Polynomial(-np.sort(-np.where(members == last, -1, members)), exponent.coefficients[holds_last])
    return exact, [NO_TERMS.polynomial().trimmed()] * (spins - 1) + [exponent.take(~holds_last).scaled(-1)]
