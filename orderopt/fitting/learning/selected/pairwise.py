"""A quick test of whether samples look like those of a sparse Ising model, before any time is spent on learning one."""

import math

import numpy as np

from orderopt.fitting.learning.interface import Growth
from orderopt.fitting.learning.selected.features import spins_of
from orderopt.fitting.learning.selected.fitter import LogisticFit
from orderopt.fitting.learning.selected.penalties import SpinPenalties
from orderopt.fitting.learning.selected.regression import SpinRegression
from orderopt.support.budget import Budget

# These are judgements. A wrong "yes" only costs time, since the validation reads still choose the route.
_PROBES = 12
"""The spins that are predicted."""
_STEPS = 5
"""Newton steps for each kind of fit."""
_SPARSE = SpinPenalties(linear=3.0, linear_ridge=0.2, product=math.inf, product_ridge=1.0)
_UNSHRUNK = _SPARSE._replace(linear=0.0)
_WITH_PRODUCTS = SpinPenalties(linear=0.7, linear_ridge=1.0, product=3.5, product_ridge=6.0)
_MANY_PARTNERS = SpinPenalties(linear=0.35, linear_ridge=35.0, product=math.inf, product_ridge=1.0)
_TOLERATED_SHARE, _TOLERATED_NATS = 0.002, 5.0
"""By how much a richer fit may lead: this share of its loss, and these nats over all validation reads."""


def looks_pairwise(fit: LogisticFit, budget: Budget) -> bool:
    """Whether a few partners predict a spin from all the others as well as many partners, or products, do."""
    n, valid = len(fit.order), fit.valid
    if valid is None:
        return False

    def fitted(start: SpinRegression, spins: np.ndarray, penalties: SpinPenalties) -> SpinRegression:
        for _ in range(_STEPS):
            if not budget.expired():
                start = fit.under(penalties).step(start, spins, Growth.PRODUCTS, budget)
        return start

    def losses(node: int) -> tuple[float, float, float]:
        start, others = SpinRegression.constant(node, fit.train), np.delete(np.arange(n), node)
        partners = fitted(start, others, _SPARSE)
        sparse = fitted(partners, spins_of(partners.features)[1:, 0], _UNSHRUNK)
        return (
            sparse.loss(valid),
            fitted(sparse, others, _WITH_PRODUCTS).loss(valid),
            fitted(sparse, others, _MANY_PARTNERS).loss(valid),
        )

    probes = np.unique(np.linspace(0, n - 1, _PROBES).astype(int)).tolist()
    budget.report("testing for a pairwise model")
    sparse, with_products, many_partners = np.sum(budget.map(losses, probes), axis=0)
    tolerated = min(with_products, many_partners) * (1 + _TOLERATED_SHARE) + _TOLERATED_NATS
    return bool(sparse <= tolerated) and not budget.expired()
