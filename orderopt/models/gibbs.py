"""The paper's Gibbs sampler: one chain from all spins up and one from all spins down."""

import warnings
from dataclasses import dataclass

import numpy as np

from orderopt.models.ising import IsingModel
from orderopt.models.sample_input import samples_from_array
from orderopt.models.samples import Samples, block_length
from orderopt.support import bits
from orderopt.support.compiling import kernel
from orderopt.support.errors import ConvergenceWarning, require

_R_HAT_LIMIT = 1.05


@dataclass(frozen=True)
class GibbsRun:
    samples: Samples
    r_hat: float
    """The worse split R̂ of the energy and of |magnetisation|, which are the same in a ferromagnet's two modes."""


def gibbs(model: IsingModel, count: int, rng: np.random.Generator, burn_in: int = 1000, thinning: int = 3) -> GibbsRun:
    """`count` samples, half from each chain, `thinning` sweeps apart. Warns if the chains disagree."""
    require(count >= 8 and count % 2 == 0, "the two chains need an even count of at least 8")
    matrix, random = model.matrix, bits.random_state(rng)
    arrays = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data, model.fields)
    rows, traces = np.empty((2, count // 2, model.n), np.int8), np.empty((2, count // 2, 2))
    for chain, sign in enumerate([1.0, -1.0]):
        spins = np.full(model.n, sign)
        _run(*arrays, spins, burn_in, random, rows[chain, :1], traces[chain, :1])
        for start in range(0, count // 2, step := block_length(model.n)):
            block = slice(start, start + step)
            _run(*arrays, spins, thinning, random, rows[chain, block], traces[chain, block])
        if not model.fields.any():
            # A chain on a small lattice now and then crosses to the other mode, which would unbalance the two.
            # With no fields, flipping every spin keeps the probability, and so brings it back exactly.
            rows[chain, sign * rows[chain].sum(axis=1) < 0] *= -1
    r_hat = max(_split_r_hat(traces[:, :, statistic]) for statistic in range(2))
    if r_hat > _R_HAT_LIMIT:
        warnings.warn(f"the Gibbs chains have not converged: R̂ = {r_hat:.2f}", ConvergenceWarning, stacklevel=2)
    return GibbsRun(samples_from_array(rows.reshape(count, model.n), None, None).distinct(), r_hat)


def _split_r_hat(traces: np.ndarray) -> float:
    halves = traces[:, : traces.shape[1] // 2 * 2].reshape(4, -1)
    within = halves.var(axis=1, ddof=1).mean() + 1e-12
    return float(np.sqrt(1 - 1 / halves.shape[1] + halves.mean(axis=1).var(ddof=1) / within))


@kernel
def _run(
    indptr: np.ndarray,
    indices: np.ndarray,
    couplings: np.ndarray,
    fields: np.ndarray,
    spins: np.ndarray,
    sweeps: int,
    random: np.ndarray,
    rows: np.ndarray,
    traces: np.ndarray,
) -> None:
    """Fill `rows`, `sweeps` sweeps apart, and `traces` with each row's energy and |magnetisation|."""
    last_field, up = 0.0, 0.5
    for row in range(len(rows)):
        energy = magnetisation = 0.0
        # One more pass than there are sweeps, which only measures.
        for sweep in range(sweeps + 1):
            for node in range(len(spins)):
                field = fields[node]
                for entry in range(indptr[node], indptr[node + 1]):
                    field += couplings[entry] * spins[indices[entry]]
                if sweep == sweeps:
                    rows[row, node] = spins[node]
                    energy -= spins[node] * (field + fields[node]) / 2
                    magnetisation += spins[node]
                    continue
                if field != last_field:
                    last_field, up = field, 1 / (1 + np.exp(-2 * field))
                spins[node] = 1.0 if bits.random_unit(random) <= up else -1.0
        traces[row, 0], traces[row, 1] = energy, abs(magnetisation)
