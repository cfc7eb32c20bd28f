"""Arrays of a model file, checked as they are read. Those of each variable stand end to end, with their lengths."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from orderopt.files.arrays import LazyArrays
from orderopt.support.errors import require

Arrays = dict[str, np.ndarray] | LazyArrays


def joined_parts(prefix: str, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Arrays:
    """Each variable's integers and reals, end to end, with their lengths."""
    integers = [members for members, _ in parts]
    reals = [coefficients for _, coefficients in parts]
    return {
        f"{prefix}member_counts": np.array([len(members) for members in integers]),
        f"{prefix}members": np.concatenate(integers).astype(np.int32),
        f"{prefix}coefficient_counts": np.array([len(coefficients) for coefficients in reals]),
        f"{prefix}coefficients": np.concatenate(reals),
    }


def as_integers(array: np.ndarray) -> np.ndarray:
    return array.astype(np.int64, casting="safe")


def as_reals(array: np.ndarray, *, may_be_impossible: bool = False) -> np.ndarray:
    """The logarithm of an impossible entry of a table is −inf."""
    require((array < np.inf if may_be_impossible else np.isfinite(array)).all(), "its coefficients are damaged")
    return np.asarray(array, float)


def split(values: np.ndarray, counts: np.ndarray, n: int, fault: str) -> list[np.ndarray]:
    require(counts.shape == (n,) and counts.min() >= 0 and values.shape == (sum(counts.tolist()),), fault)
    return [values[start:end] for start, end in pairwise([0, *np.cumsum(counts).tolist()])]


def split_parts(
    arrays: Arrays, prefix: str, n: int, *, may_be_impossible: bool = False
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The reverse of `joined_parts`."""
    fault = "its terms do not match their counts"
    integers = split(as_integers(arrays[f"{prefix}members"]), as_integers(arrays[f"{prefix}member_counts"]), n, fault)
    joined = as_reals(arrays[f"{prefix}coefficients"], may_be_impossible=may_be_impossible)
    reals = split(joined, as_integers(arrays[f"{prefix}coefficient_counts"]), n, fault)
    return list(zip(integers, reals, strict=True))
