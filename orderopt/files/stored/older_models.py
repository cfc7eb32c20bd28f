"""The arrays of a model file of an earlier format, as those of the present one."""

import json

import numpy as np

from orderopt.core.conditionals.polynomial import widest_table
from orderopt.core.ordering.criterion import terms_of_size
from orderopt.core.variables import SPIN_VALUES
from orderopt.files.stored.ragged import Arrays, as_integers
from orderopt.support.errors import require


def upgraded(arrays: Arrays) -> Arrays:
    if arrays["format"] == 1:
        arrays = arrays | _full_polynomials(arrays)
    elif arrays["format"] <= 3:
        arrays = arrays | _untabulated(arrays)
    if arrays["format"] <= 3:
        arrays = {"dtypes": np.array([], str)} | arrays | _values_of_spins(arrays) | _one_report(arrays)
    return arrays


def _full_polynomials(arrays: Arrays) -> Arrays:
    """Format 1 has no other kind, and one model order for all."""
    model_order, counts = int(arrays["model_order"]), as_integers(arrays["parent_counts"]).tolist()
    require(model_order > 0, "its coefficients do not match its terms")
    require(all(0 <= count < len(counts) for count in counts), "its parent sets are damaged")
    return {
        "kinds": np.full(len(counts), "polynomial"),
        "member_counts": np.full(len(counts), 2),
        "members": np.ravel([(model_order - 1, count <= widest_table(len(counts))) for count in counts]),
        "coefficient_counts": np.array([terms_of_size(count, model_order) for count in counts]),
    }


def _untabulated(arrays: Arrays) -> Arrays:
    """In formats 2 and 3, a polynomial has its degree, but does not say whether it is drawn from as a table."""
    counts, is_polynomial = as_integers(arrays["member_counts"]), arrays["kinds"] == "polynomial"
    members = np.insert(as_integers(arrays["members"]), np.cumsum(counts)[is_polynomial], 0)
    return {"member_counts": counts + is_polynomial, "members": members}


def _values_of_spins(arrays: Arrays) -> Arrays:
    """Up to format 3, plain spins have a `coding` in place of values."""
    coding, n = str(arrays["coding"]), len(arrays["order"])
    if coding == "named":
        return {}
    require(coding in SPIN_VALUES, "its coding is damaged")
    values = np.array(json.dumps([SPIN_VALUES[coding]] * n))
    return {"values": values, "place_counts": np.full(n, 2), "places": np.tile([1, 0], n)}


def _one_report(arrays: Arrays) -> Arrays:
    """Up to format 3, a report may be in two parts."""
    if "more_report" not in arrays:
        return {}
    return {"report": np.array(json.dumps(json.loads(str(arrays["report"])) | json.loads(str(arrays["more_report"]))))}
