"""The paper's Gibbs sampler: one chain from all spins up and one from all spins down."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.core.data import Data, block_length
from orderopt.core.ising import IsingModel
from orderopt.files.columns.packing import samples_from_array
from orderopt.support import bits
from orderopt.support.compiling import kernel
from orderopt.support.errors import ConvergenceWarning, require

_R_HAT_LIMIT = 1.05
"""A customary threshold, not tuned."""
_LEAST_VARIANCE = 1e-12
"""Keeps R̂ finite for a chain that never moves."""


class _Couplings(NamedTuple):
    """A model in compressed rows, for the kernel."""

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    fields: np.ndarray


@dataclass(frozen=True)
class GibbsRun:
    samples: Data
    r_hat: float
    """The worse split R̂ of the energy and of |magnetisation|, which are the same in a ferromagnet's two modes."""


def gibbs(model: IsingModel, count: int, rng: np.random.Generator, burn_in: int = 1000, thinning: int = 3) -> GibbsRun:
    """`count` samples, half from each chain, `thinning` sweeps apart. Warns if the chains disagree."""
    require(count >= 8 and count % 2 == 0, "the two chains need an even count of at least 8")
    matrix = model.matrix
    couplings = _Couplings(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data, model.fields)
    random = bits.random_state(rng)
    rows = np.empty((2, count // 2, model.n), np.int8)
    traces = np.empty((2, count // 2, 2))
    step = block_length(model.n)
    for chain, sign in enumerate([1.0, -1.0]):
        spins = np.full(model.n, sign)
        _run(couplings, spins, burn_in, random, rows=rows[chain, :1], traces=traces[chain, :1])
        for start in range(0, count // 2, step):
            block = slice(start, start + step)
            _run(couplings, spins, thinning, random, rows=rows[chain, block], traces=traces[chain, block])
        if not model.fields.any():
            # A chain on a small lattice now and then crosses to the other mode, which would unbalance the two.
            # With no fields, flipping every spin keeps the probability, and so brings it back exactly.
            rows[chain, sign * rows[chain].sum(axis=1) < 0] *= -1
    r_hat = max(_split_r_hat(traces[:, :, statistic]) for statistic in range(2))
    if r_hat > _R_HAT_LIMIT:
        warnings.warn(f"the Gibbs chains have not converged: R̂ = {r_hat:.2f}", ConvergenceWarning, stacklevel=2)
    return GibbsRun(samples_from_array(rows.reshape(count, model.n), counts=None, labels=None).distinct(), r_hat)


def _split_r_hat(traces: np.ndarray) -> float:
    """Of (2 chains, rows) values, each chain cut in two."""
    halves = traces[:, : traces.shape[1] // 2 * 2].reshape(4, -1)
    within = halves.var(axis=1, ddof=1).mean() + _LEAST_VARIANCE
    return float(np.sqrt(1 - 1 / halves.shape[1] + halves.mean(axis=1).var(ddof=1) / within))


@kernel
def _run(
    couplings: _Couplings,
    spins: np.ndarray,
    sweeps: int,
    random: np.ndarray,
    rows: np.ndarray,
    traces: np.ndarray,
) -> None:
    """Fill `rows`, `sweeps` sweeps apart, and `traces` with each row's energy and |magnetisation|."""
    indptr, indices, values, fields = couplings
    # On a lattice a field often equals the last one, which saves an exp.
    last_field = 0.0
    up = 0.5
    for row in range(len(rows)):
        energy = magnetisation = 0.0
        # One more pass than there are sweeps, which only measures.
        for sweep in range(sweeps + 1):
            for node in range(len(spins)):
                field = fields[node]
                for entry in range(indptr[node], indptr[node + 1]):
                    field += values[entry] * spins[indices[entry]]
                if sweep == sweeps:
                    rows[row, node] = spins[node]
                    energy -= spins[node] * (field + fields[node]) / 2
                    magnetisation += spins[node]
                    continue
                if field != last_field:
                    last_field = field
                    up = 1 / (1 + np.exp(-2 * field))
                spins[node] = 1.0 if bits.random_unit(random) <= up else -1.0
        traces[row, 0] = energy
        traces[row, 1] = abs(magnetisation)
