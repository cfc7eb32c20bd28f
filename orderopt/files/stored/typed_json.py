"""Labels and values as JSON that keeps their types. A tuple is a list, and a date or the like is {kind: parts}."""

from collections.abc import Hashable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from orderopt.core.labels import sorted_labels
from orderopt.support.errors import InputError, require

_FROM_TEXT = {"date": date.fromisoformat, "time": time.fromisoformat, "decimal": Decimal, "bytes": bytes.fromhex}


def names_to_json(names: Sequence[Hashable], what: str) -> list[object]:
    """Distinct labels or values, which must still be distinct when they are read back."""
    encoded = list(map(typed_to_json, names))
    is_distinct = len(set(map(typed_from_json, encoded))) == len(names)
    require(is_distinct, f"two of {what} would be saved as the same text; use text, numbers, dates or tuples for them")
    return encoded


def typed_to_json(value: Hashable) -> object:
    """An object of any other class becomes its text."""
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        value = value.item()
    if isinstance(value, int | float | str | None):
        return value
    if isinstance(value, tuple):
        return list(map(typed_to_json, value))
    import pandas as pd

    match value:
        case pd.Interval():
            return {"interval": [typed_to_json(value.left), typed_to_json(value.right), value.closed]}
        case pd.Period():
            return {"period": [value.ordinal, value.freqstr]}
        case pd.Timestamp() | np.datetime64():
            stamp = pd.Timestamp(value)
            return {"timestamp": [stamp.isoformat(), _zone_of(stamp), stamp.unit]}
        case pd.Timedelta() | np.timedelta64():
            span = pd.Timedelta(value)
            return {"duration": [int(span.asm8.view(np.int64)), span.unit]}
        case datetime():
            return {"datetime": [value.isoformat(), _zone_of(value)]}
        case date() | time():
            return {"date" if isinstance(value, date) else "time": value.isoformat()}
        case timedelta():
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
        case Decimal():
            return {"decimal": str(value)}
        case Fraction():
            return {"fraction": value.as_integer_ratio()}
        case bytes():
            return {"bytes": value.hex()}
        case frozenset():
            return {"set": typed_to_json(sorted_labels(value))}
    return str(value)


def _zone_of(moment: datetime) -> str | None:
    """As zoneinfo or pytz names it. A zone with no name is in the text, as an offset."""
    return getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)


def typed_from_json(content: Any) -> Hashable:
    if not isinstance(content, dict):
        return tuple(map(typed_from_json, content)) if isinstance(content, list) else content
    import pandas as pd

    match list(content.items()):
        case [(kind, str(text))] if kind in _FROM_TEXT:
            return _FROM_TEXT[kind](text)
        case [("interval", [left, right, closed])]:
            return pd.Interval(typed_from_json(left), typed_from_json(right), closed)
        case [("period", [ordinal, frequency])]:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case [("timestamp", [text, zone, unit])]:
            return _in_zone(pd.Timestamp(text).as_unit(unit), zone)
        case [("duration", [count, unit])]:
            return pd.Timedelta(np.timedelta64(count, unit))
        case [("datetime", [text, zone])]:
            return _in_zone(datetime.fromisoformat(text), zone)
        case [("timedelta", parts)]:
            return timedelta(*parts)
        case [("fraction", [int(numerator), int(denominator)])]:
            return Fraction(numerator, denominator)
        case [("set", list(members))]:
            return frozenset(map(typed_from_json, members))
    raise InputError("a label or a value is of an unknown kind")


def _in_zone(moment: datetime, zone: str | None) -> datetime:
    return moment.astimezone(ZoneInfo(zone)) if zone else moment
