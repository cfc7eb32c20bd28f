"""A quick test of whether samples look like those of a sparse Ising model, before any time is spent on learning one."""

import math

import numpy as np

from orderopt.learning.selected.features import spins_of
from orderopt.learning.selected.fitter import Fitter
from orderopt.learning.selected.regression import Penalties, Regression
from orderopt.support.budget import Budget

_PROBES = 12
_STEPS = 5
_SPARSE, _UNSHRUNK = Penalties(3.0, 0.2, math.inf, 1.0), Penalties(0.0, 0.2, math.inf, 1.0)
_RICHER = Penalties(0.7, 1.0, 3.5, 6.0), Penalties(0.35, 35.0, math.inf, 1.0)
_TOLERATED_SHARE, _TOLERATED_NATS = 0.002, 5.0


def looks_pairwise(fitter: Fitter, budget: Budget) -> bool:
    """Whether a few partners predict a spin from all the others as well as many partners, or products, do."""
    n, valid = len(fitter.train.bits), fitter.valid
    if valid is None:
        return False

    def fitted(start: Regression, spins: np.ndarray, penalties: Penalties) -> Regression:
        for _ in range(_STEPS):
            start = start if budget.expired() else fitter.step(start, spins, penalties, all_pairs=False)
        return start

    def losses(node: int) -> list[float]:
        start, others = Regression.constant(node, fitter.train), np.delete(np.arange(n), node)
        sparse = fitted(start, others, _SPARSE)
        sparse = fitted(sparse, spins_of(sparse.features)[1:, 0], _UNSHRUNK)
        return [fit.loss(valid) for fit in (sparse, *(fitted(sparse, others, richer) for richer in _RICHER))]

    probes = np.unique(np.linspace(0, n - 1, _PROBES).astype(int)).tolist()
    sparse, *richer = np.sum(budget.map(losses, probes, "testing for a pairwise model"), axis=0)
    return bool(sparse <= min(richer) * (1 + _TOLERATED_SHARE) + _TOLERATED_NATS)
