"""Numbers and dates as a model holds them: cut into ranges, whose places are their codes."""

from collections.abc import Hashable, Sequence
from datetime import date, datetime, timedelta
from numbers import Integral, Real

_KINDS = {"whole": Integral, "real": Real, "time": datetime, "date": date, "duration": timedelta}


def kind_of(values: Sequence[Hashable]) -> str | None:
    """What scale all the values lie on, if any."""
    types = set(map(type, values))
    return next((name for name, kind in _KINDS.items() if all(issubclass(each, kind) for each in types)), None)
