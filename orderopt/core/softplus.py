"""softplus(x) = log(1 + eˣ), for arrays and for kernels. It is −log p of an outcome whose log-odds are −x."""

import numpy as np

from orderopt.support.compiling import helper

_SINGLE_CLIP = 20.0
"""Derived: e⁻²⁰ is below the rounding of 1 in single precision. Smaller terms, and denormals above all, are slow."""
DOUBLE_CLIP = 600.0
"""Derived: e⁻⁶⁰⁰ is still far above the denormals of double precision, which start at e⁻⁷⁰⁸."""


def softplus(values: np.ndarray) -> np.ndarray:
    """In the precision of `values`, which may be infinite. NumPy vectorises this form, and not `logaddexp`.

    Far below 0 the result stays at e^−clip, and is not 0.
    """
    return np.maximum(values, 0) + np.log1p(_decay(np.abs(values)))


def surprises(fields: np.ndarray) -> np.ndarray:
    """−log p(+1) of a spin under each field."""
    return softplus(-2 * fields)


def log_two_cosh(fields: np.ndarray) -> np.ndarray:
    """softplus(2h) − h, the message that summing a spin out leaves.

    It is written out because a derivation calls it for every spin of every draw, and this form has fewer steps.
    """
    sizes = np.abs(fields)
    return sizes + np.log(1 + _decay(2 * sizes))


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Over the first axis, of values below +inf. SciPy's takes several times as long."""
    top = values.max(axis=0)
    # A column of −inf must not have −inf subtracted. Adding its top again makes its sum −inf.
    return top + np.log(_decay(np.maximum(top, np.finfo(values.dtype).min) - values).sum(axis=0))


def _decay(sizes: np.ndarray) -> np.ndarray:
    """e^−size, kept clear of the denormals."""
    clip = _SINGLE_CLIP if sizes.dtype == np.float32 else DOUBLE_CLIP
    return np.exp(-np.minimum(sizes, clip))


@helper
def scalar_softplus(value: float) -> float:
    """`softplus` of one number, inside a kernel."""
    return max(value, 0.0) + np.log1p(np.exp(-abs(value)))
