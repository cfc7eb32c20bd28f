"""Whether a square of numbers is a matrix or a list, in a file and in a DataFrame alike."""

from collections.abc import Sequence

import numpy as np

from orderopt.files.columns.edges import named_ends, weight_among
from orderopt.files.objects.matrices import is_symmetric_or_triangular
from orderopt.support.errors import require


def is_matrix(values: np.ndarray, names: Sequence[object], advice: str) -> bool:
    """`names` is empty without a header. A table that could be either is refused, with `advice`."""
    size, ends = len(values), named_ends(names)
    if len(ends) == 2 and max(len(str(name)) for name in names) > 1:
        return False
    is_short = size in (2, 3) or bool(ends) or weight_among(names) is not None
    if not np.isfinite(values).all():
        return not is_short
    pairs = values[:, ends or slice(2)]
    if size == 1 or (pairs % 1).any():
        return True
    # Two edges such as `1 2` and `2 3` are symmetric all too easily.
    like_matrix = not values.diagonal().any() or (size > 2 and is_symmetric_or_triangular(values))
    like_list = len(set(map(frozenset, pairs))) == size and (size == 2 or bool(values[:, 2].any()))
    # A narrow table is a list by default, and a wide one a matrix, so it is the other likeness that raises doubt.
    is_doubtful = (like_list and like_matrix == is_short) or (size == 2 and not (like_list or like_matrix))
    require(not is_doubtful, f"this {size}×{size} table could be a matrix or {size} edges; {advice}")
    return like_matrix or not is_short
