"""Values as Python source that makes them again, to the last digit."""

import math
from collections import Counter, OrderedDict
from collections.abc import Iterable
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from textwrap import indent
from typing import Any

import numpy as np

from autograder.checks.shown import is_pandas, is_sparse

MOST_VALUES = 500  # numbers and strings in one argument
LONGEST_CODE = 12_000  # characters in one argument
WIDTH = 72
MOST_LINES = 8  # with more parts than this, they share lines
NUMPY, PANDAS = "import numpy as np", "import pandas as pd"
USUAL_TYPES = ("float64", "int64", "bool", "complex128")  # which numpy and pandas work out alone


class NotWritable(Exception):
    """The text completes "This input ..."."""


def too_large() -> NotWritable:
    return NotWritable(f"is cut at {MOST_VALUES} values or {LONGEST_CODE:,} characters")


def as_code(value: object) -> tuple[str, set[str]]:
    """An expression for the value, and the imports that it needs."""
    writer = _Writer()
    try:
        code = writer.write(value)
    except RecursionError:
        raise too_large() from None
    if len(code) > LONGEST_CODE:
        raise too_large()
    return code, writer.imports


def bracketed(opening: str, parts: Iterable[str], closing: str) -> str:
    """On one line if that is short, and else with a line for each part."""
    parts = list(parts)
    joined = ", ".join(parts)
    if "\n" not in joined and (len(opening + joined) < WIDTH or not 1 < len(parts) <= MOST_LINES):
        return f"{opening}{joined}{closing}"
    lines = indent("".join(f"{part},\n" for part in parts), "    ")
    return f"{opening}\n{lines}{closing.lstrip(',')}"


class _Writer:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self._room = MOST_VALUES

    def write(self, value: Any) -> str:
        kind = type(value)
        if kind in (list, tuple, set, frozenset, dict, OrderedDict, Counter):
            return self._container(value)
        if kind is np.ndarray:
            return self._array(value)
        if is_pandas(value, "DataFrame", "Series", "Index"):
            return self._table(value)
        if is_sparse(value) and math.prod(value.shape) <= MOST_VALUES:
            dense = self._array(value.toarray())
            return self._using("import scipy.sparse", f"scipy.sparse.{kind.__name__}({dense})")
        self._room -= 1
        if self._room < 0:
            raise too_large()
        return self._single(value)

    def _using(self, statement: str, code: str) -> str:
        self.imports.add(statement)
        return code

    def _single(self, value: Any) -> str:
        kind = type(value)
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if kind is complex:
            return f"complex({self._single(value.real)}, {self._single(value.imag)})"
        if kind is int and value.bit_length() > 10_000:  # Python refuses to print the longest
            raise too_large()
        if value is None or kind in (bool, int, float, str, bytes, bytearray, range, slice):
            return repr(value)
        if kind in (np.datetime64, np.timedelta64):
            return self._using(NUMPY, repr(value))
        if isinstance(value, np.generic) and not isinstance(value.item(), np.generic | tuple):
            # Unlike Python's own numbers, these divide by zero and overflow without an error.
            return self._using(NUMPY, f"np.{kind.__name__}({self._single(value.item())})")
        if kind in (Fraction, Decimal):
            return self._using(f"from {kind.__module__} import {kind.__name__}", repr(value))
        if kind.__module__.startswith("pandas"):
            return self._using(PANDAS, self._pandas_value(value))
        if isinstance(value, date | time | timedelta) and kind.__module__ == "datetime":
            if "zoneinfo." in repr(value):
                self.imports.add("import zoneinfo")
            return self._using("import datetime", repr(value))
        raise NotWritable("holds something that cannot be written out")

    def _pandas_value(self, value: Any) -> str:
        if is_pandas(value, "Timestamp"):
            zone = getattr(value.tz, "key", None) or getattr(value.tz, "zone", None)
            text = str(value).removesuffix(" 00:00:00")
            return f"pd.Timestamp({text!r}{f', tz={zone!r}' if zone else ''})"
        if is_pandas(value, "Interval"):
            return f"pd.Interval{self.write((value.left, value.right, value.closed))}"
        if is_pandas(value, "Timedelta", "Period") or repr(value) in ("NaT", "<NA>"):
            return f"pd.{repr(value).strip('<>')}"
        raise NotWritable("holds something that cannot be written out")

    def _container(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, dict):
            pairs = (f"{self.write(key)}: {self.write(item)}" for key, item in value.items())
            code = bracketed("{", pairs, "}")
        else:
            parts = [self.write(item) for item in value]
            ends = ("(", ",)" if len(parts) == 1 else ")") if kind is tuple else ("[", "]")
            if isinstance(value, set | frozenset) and parts:
                parts, ends = sorted(parts), ("{", "}")
            is_flat = not any(isinstance(v, list | tuple | dict | np.ndarray) for v in value)
            code = ", ".join(parts).join(ends) if is_flat else bracketed(ends[0], parts, ends[1])
        self._room -= not value  # so that a nest of empty lists has an end too
        if self._room < 0:
            raise too_large()
        if kind in (list, tuple, dict) or (kind is set and value):
            return code
        if kind.__module__ == "collections":
            self.imports.add(f"from collections import {kind.__name__}")
        return f"{kind.__name__}({code if value else ''})"

    def _array(self, array: np.ndarray) -> str:
        self.imports.add(NUMPY)
        if array.size > self._room:
            raise too_large()
        if array.dtype.names or (array.dtype == object and any(map(np.ndim, array.flat))):
            raise NotWritable("holds something that cannot be written out")
        kind = "" if array.dtype.name in USUAL_TYPES else f", dtype={str(array.dtype)!r}"
        if array.size == 0:
            return f"np.empty({array.shape}, dtype={str(array.dtype)!r})"
        if array.dtype.kind in "mM":
            array = array.astype(str if array.dtype.kind == "M" else np.int64)
        return f"np.array({self.write(array.tolist())}{kind})"

    def _table(self, table: Any) -> str:
        self.imports.add(PANDAS)
        if table.size > self._room:
            raise too_large()
        if is_pandas(table, "Index"):
            return self._index(table)
        index = [] if _counts_rows(table.index) else [f"index={self._index(table.index)}"]
        if table.ndim == 1:
            return self._labelled("Series", table, *index)
        columns = table.columns
        if not columns.is_unique or not len(columns):
            raise NotWritable("holds something that cannot be written out")
        pairs = (f"{self.write(name)}: {self._column(each)}" for name, each in table.items())
        code = f"pd.DataFrame({bracketed('{', pairs, '}')}{''.join(f', {i}' for i in index)})"
        named = any(name is not None for name in columns.names)
        return f"{code}.rename_axis(columns={self.write(list(columns.names))})" if named else code

    def _column(self, column: Any) -> str:
        cells, kind = self._cells(column)
        if not kind:
            return cells
        # A Series would be aligned with the table's index, and pandas guesses anew at an array.
        if column.dtype == object:
            index = "" if _counts_rows(column.index) else f", index={self._index(column.index)}"
            return f"pd.Series({cells}, {kind[0]}{index})"
        return f"pd.array({cells}, {kind[0]})"

    def _index(self, index: Any) -> str:
        if index.nlevels > 1:
            levels = (self._index(index.get_level_values(n)) for n in range(index.nlevels))
            return bracketed("pd.MultiIndex.from_arrays([", levels, "])")
        if is_pandas(index, "DatetimeIndex") and index.freq:
            return self._labelled("DatetimeIndex", index, f"freq={index.freqstr!r}")
        return self._labelled("Index", index)

    def _labelled(self, maker: str, values: Any, *more: str) -> str:
        cells, kind = self._cells(values)
        name = [] if values.name is None else [f"name={self.write(values.name)}"]
        return bracketed(f"pd.{maker}(", [cells, *kind, *more, *name], ")")

    def _cells(self, values: Any) -> tuple[str, list[str]]:
        """The values as a list, and the argument that gives their type if it needs saying."""
        kind, cells = values.dtype, values.tolist()
        if kind.name == "category":
            made = f"pd.CategoricalDtype({self._index(kind.categories)}, ordered={kind.ordered})"
            return self.write(cells), [f"dtype={made}"]
        if kind.kind == "M" and not getattr(kind, "tz", None):
            cells = [str(cell).removesuffix(" 00:00:00") for cell in cells]
        is_text = kind.name == "str" and any(isinstance(cell, str) for cell in cells)
        is_usual = cells and (kind.name in USUAL_TYPES or is_text)
        return self.write(cells), [] if is_usual else [f"dtype={str(kind)!r}"]


def _counts_rows(index: Any) -> bool:
    return (
        is_pandas(index, "RangeIndex")
        and index.name is None
        and (index.start, index.step) == (0, 1)
    )
