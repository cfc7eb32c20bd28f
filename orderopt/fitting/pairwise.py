"""A quick test of whether samples look like those of a sparse Ising model, before any time is spent on learning one."""

import math

import numpy as np

from orderopt.fitting.learning.selected.features import spins_of
from orderopt.fitting.learning.selected.fitter import Fitter
from orderopt.fitting.learning.selected.penalties import Penalties
from orderopt.fitting.learning.selected.regression import Regression
from orderopt.support.budget import Budget

# These are judgements. A wrong "yes" only costs time, since the validation reads still choose the route.
_PROBES = 12
"""The spins that are predicted."""
_STEPS = 5
"""Newton steps for each kind of fit."""
_SPARSE = Penalties(linear=3.0, linear_ridge=0.2, product=math.inf, product_ridge=1.0)
_UNSHRUNK = _SPARSE._replace(linear=0.0)
_WITH_PRODUCTS = Penalties(linear=0.7, linear_ridge=1.0, product=3.5, product_ridge=6.0)
_MANY_PARTNERS = Penalties(linear=0.35, linear_ridge=35.0, product=math.inf, product_ridge=1.0)
_TOLERATED_SHARE, _TOLERATED_NATS = 0.002, 5.0
"""By how much a richer fit may lead: this share of its loss, and these nats over all validation reads."""


def looks_pairwise(fitter: Fitter, budget: Budget) -> bool:
    """Whether a few partners predict a spin from all the others as well as many partners, or products, do."""
    n, valid = len(fitter.train.bits), fitter.valid
    if valid is None:
        return False

    def fitted(start: Regression, spins: np.ndarray, penalties: Penalties) -> Regression:
        for _ in range(_STEPS):
            if not budget.expired():
                start = fitter.step(start, spins, penalties, all_pairs=False)
        return start

    def losses(node: int) -> tuple[float, float, float]:
        start, others = Regression.constant(node, fitter.train), np.delete(np.arange(n), node)
        partners = fitted(start, others, _SPARSE)
        sparse = fitted(partners, spins_of(partners.features)[1:, 0], _UNSHRUNK)
        return (
            sparse.loss(valid),
            fitted(sparse, others, _WITH_PRODUCTS).loss(valid),
            fitted(sparse, others, _MANY_PARTNERS).loss(valid),
        )

    probes = np.unique(np.linspace(0, n - 1, _PROBES).astype(int)).tolist()
    sparse, with_products, many_partners = np.sum(budget.map(losses, probes, "testing for a pairwise model"), axis=0)
    tolerated = min(with_products, many_partners) * (1 + _TOLERATED_SHARE) + _TOLERATED_NATS
    return bool(sparse <= tolerated) and not budget.expired()
