"""Closed forms for log Z, which share no code with the package."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import logsumexp


def kac_ward(places: np.ndarray, edges: np.ndarray, couplings: np.ndarray) -> float:
    """Of a field-free model whose straight edges between the complex `places` do not cross. β is in `couplings`."""
    tails, heads = np.concatenate([edges, edges[:, ::-1]]).T
    arcs, n = np.arange(len(tails)), len(places)
    arriving, leaving = (
        sparse.csr_array((np.ones(len(arcs)), (arcs, ends)), (len(arcs), n)) for ends in (heads, tails)
    )
    first, second = (arriving @ leaving.T).nonzero()
    onward = tails[first] != heads[second]
    first, second, directions = first[onward], second[onward], places[heads] - places[tails]
    steps = np.tile(np.tanh(couplings), 2)[second] * np.exp(0.5j * np.angle(directions[second] / directions[first]))
    walk = sparse.eye_array(len(arcs)) - sparse.csc_array((steps, (first, second)), (len(arcs), len(arcs)))
    log_determinant = np.log(np.abs(splu(sparse.csc_array(walk)).U.diagonal())).sum()
    return float(n * np.log(2) + np.log(np.cosh(couplings)).sum() + log_determinant / 2)


def kaufman(side: int, beta: float) -> float:
    """Of the ferromagnet on a side × side torus."""
    gammas = np.arccosh(np.cosh(2 * beta) / np.tanh(2 * beta) - np.cos(np.pi * np.arange(1, 2 * side) / side))
    halves = side / 2 * np.append(2 * beta + np.log(np.tanh(beta)), gammas)
    factors = np.array([2 * function(halves[start::2]) for function in (np.cosh, np.sinh) for start in (0, 1)])
    total = logsumexp(np.log(np.abs(factors) + 1e-300).sum(axis=1), b=np.sign(factors).prod(axis=1))
    return float(side**2 / 2 * np.log(2 * np.sinh(2 * beta)) - np.log(2) + total)
