"""The values of pandas on the wire. Reading builds only the kinds that are named here."""

import re
import sys
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from numpy import ndarray, timedelta64

FREQUENCY = re.compile(r"\d{0,4}([YQMWDBh]|min|[mun]?s)(-[A-Z]{3})?")

Write = Callable[[object], Any]  # gives the node of a part


class NotPandas(Exception):
    """The value is of none of these kinds."""


def written(value: Any, write: Write) -> Any:
    pandas = sys.modules["pandas"]
    if isinstance(value, pandas.DataFrame):
        columns = ["list", *(_values(column, write) for _, column in value.items())]
        return ["table", columns, *(_labels(axis, write) for axis in value.axes)]
    if isinstance(value, pandas.Series):
        return ["series", _values(value, write), _labels(value.index, write), write(value.name)]
    if isinstance(value, pandas.Timestamp):
        return ["timestamp", value.isoformat()]
    if isinstance(value, pandas.Timedelta):
        return ["duration", write(value.to_numpy())]
    if isinstance(value, pandas.Period):
        return ["period", value.start_time.isoformat(), value.freqstr]
    if isinstance(value, pandas.Interval):
        return ["interval", write((value.left, value.right)), value.closed]
    if value is pandas.NA or value is pandas.NaT:
        return None
    raise NotPandas


def _values(column: Any, write: Write) -> Any:
    """A Series' or an index's values, with those pandas types that numpy has no form for."""
    pandas, values = sys.modules["pandas"], column.array
    if isinstance(values, pandas.Categorical):
        codes, categories = write(values.codes), values.categories
        return ["categorical", codes, _values(categories, write), bool(values.ordered)]
    if isinstance(values.dtype, pandas.DatetimeTZDtype):
        return ["zoned", write(values.tz_convert(None)), str(values.tz)]
    plain = write(column.to_numpy())
    spans = isinstance(values.dtype, pandas.PeriodDtype | pandas.IntervalDtype)
    return ["spans", plain] if spans else plain


def _labels(index: Any, write: Write) -> Any:
    levels = [_values(index.get_level_values(n), write) for n in range(index.nlevels)]
    return ["tuple", ["list", *levels], write(list(index.names))]


def _index(levels: list[Any], names: list[Any]) -> Any:
    import pandas

    if len(levels) == 1:
        return pandas.Index(_column(levels[0]), name=names[0], tupleize_cols=False)
    return pandas.MultiIndex.from_arrays([_column(level) for level in levels], names=names)


def _column(values: object) -> Any:
    import pandas

    # pandas would stretch a lone value over a whole index, or probe a handle.
    return values if isinstance(values, pandas.api.extensions.ExtensionArray) else vector(values)


def vector(values: object, kinds: str = "biufcmMOSU") -> ndarray:
    if not isinstance(values, ndarray) or values.ndim != 1 or values.dtype.kind not in kinds:
        raise TypeError("not a column")
    return values


_zones = cache(available_timezones)


def read(tag: str, parts: list[Any]) -> Any:
    import pandas

    match tag, *parts:
        case "series", values, labels, name:
            return pandas.Series(_column(values), index=_index(*labels), name=name)
        case "table", columns, rows, headers:
            table = pandas.DataFrame(dict(enumerate(map(_column, columns))), _index(*rows))
            return table.set_axis(_index(*headers), axis="columns")
        case "timestamp", str(text) if datetime.fromisoformat(text):
            return pandas.Timestamp(text)
        case "duration", timedelta64() as length:
            return pandas.Timedelta(length)
        case "period", str(start), str(frequency) if FREQUENCY.fullmatch(frequency):
            return pandas.Period(read("timestamp", [start]), frequency)
        case "interval", (left, right), str(closed):
            return pandas.Interval(left, right, closed)
        case "categorical", codes, categories, bool(ordered):
            labels = _index([categories], [None])
            return pandas.Categorical.from_codes(vector(codes, "i"), labels, ordered)
        case "zoned", moments, str(zone):
            # pandas would take some other names for the path of a file.
            known = zone in _zones() or re.fullmatch(r"UTC[+-]\d\d:\d\d", zone)
            in_utc = pandas.DatetimeIndex(vector(moments, "M"), tz="UTC")
            return in_utc.tz_convert(zone if known else "UTC").array
        case "spans", spans:
            kinds = pandas.Period | pandas.Interval | float | None
            if all(isinstance(span, kinds) for span in vector(spans, "O")):
                return pandas.array(spans)
    raise ValueError("unknown kind of value")
