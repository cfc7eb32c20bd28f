"""softplus(x) = log(1 + eˣ), for arrays and for kernels. It is −log p of an outcome whose log-odds are −x."""

import numpy as np

from orderopt.support.compiling import helper

_SINGLE_CLIP = 20.0
"""Derived: e⁻²⁰ is below the rounding of 1 in single precision. Smaller terms, and denormals above all, are slow."""
_DOUBLE_CLIP = 600.0
"""Derived: e⁻⁶⁰⁰ is still far above the denormals of double precision, which start at e⁻⁷⁰⁸."""


def softplus(values: np.ndarray) -> np.ndarray:
    """In the precision of `values`, which may be infinite. NumPy vectorises this form, and not `logaddexp`.

    Far below 0 the result stays at e^−clip, and is not 0.
    """
    clip = _SINGLE_CLIP if values.dtype == np.float32 else _DOUBLE_CLIP
    return np.maximum(values, 0) + np.log1p(np.exp(-np.minimum(np.abs(values), clip)))


@helper
def scalar_softplus(value: float) -> float:
    """The same for one number, inside a kernel."""
    return max(value, 0.0) + np.log1p(np.exp(-abs(value)))
