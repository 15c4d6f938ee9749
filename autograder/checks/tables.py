"""Pairs the rows and columns of a student's table with those of the expected one."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.checks.arrays import Floats, read_numbers
from autograder.checks.kinds import as_time
from autograder.checks.shown import quote

Tolerance = Callable[[Floats], Floats]  # of each expected number


def cells(column: Any) -> list[Any]:
    """A column as plain values: numbers stay, a gap is NaN, and the rest (dates too) is text."""
    return [
        np.nan if gap else cell if isinstance(cell, int | float | np.number) else str(_plain(cell))
        for cell, gap in zip(column.tolist(), column.isna(), strict=True)
    ]


def labels(index: Any) -> list[Any]:
    """Labels in a form that is equal wherever they mean the same."""
    return [_plain(label) for label in index]


def is_numbering(index: Any) -> bool:
    """Unnamed integers only count the rows, or are left over from a larger table."""
    return index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"


def was_renumbered(got: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Whether two Series are paired by place, as after `reset_index(drop=True)` on either."""
    have, want = labels(got.index), labels(expected.index)
    if have != want and list(range(len(want))) not in (have, want):
        return False
    if Counter(have) != Counter(want) or have == want:
        return True
    # The leftover numbers are 0..n too, shuffled, so either pairing is a fair reading.
    coarse, _ = _sort_keys(cells(got), cells(expected), tolerance)
    return np.array_equal(*coarse)


def by_label(got: Any, expected: Any) -> list[int]:
    """The position in `expected` of each label of `got`."""
    position = {label: place for place, label in enumerate(labels(expected))}
    return [position[label] for label in labels(got)]


def column_fault(got: Any, expected: Any) -> tuple[str, str, str] | None:
    """The complaint, the slip and its hint, unless the two have the same columns."""
    have, want = labels(got.columns), labels(expected.columns)
    missing = [name for name in want if name not in have]
    extra = [name for name in have if name not in want]
    faults = [
        f"{verb} column{'s' * (len(names) > 1)} {', '.join(map(quote, names[:8]))}"
        + (f" and {len(names) - 8} more" if len(names) > 8 else "")
        for verb, names in (("lacks the", missing), ("has the extra", extra))
        if names
    ]
    if not faults:
        return None if len(have) == len(want) else ("has two columns of one name", "", "")
    complaint = ", and ".join(faults)
    if any(name in missing for name in got.index.names):
        return complaint, "column_as_index", "Your index should be a column: see `reset_index()`."
    if any(name in extra for name in expected.index.names):
        return complaint, "index_as_column", "A column should be the index: see `set_index()`."
    if extra == ["index"]:
        hint = "`reset_index()` keeps the old index as a column, unless you give it `drop=True`."
        return complaint, "index_as_column", hint
    return complaint, "", ""


def rows_by_content(got: Any, expected: Any, tolerance: Tolerance) -> Any:
    """For each row of `got`, the position of the expected row like it. Their columns are paired."""
    keys = [
        _sort_keys(cells(got.iloc[:, n]), cells(expected.iloc[:, n]), tolerance)
        for n in range(got.shape[1])
    ]
    # Columns that hold the right values pair the rows, so that the blame falls on the others.
    keys.sort(key=lambda key: not np.array_equal(*np.sort(key[0])))
    ranked = [*(key[0] for key in keys), *(key[1] for key in keys)]
    if not ranked:
        return np.arange(len(got))
    theirs, ours = (np.lexsort([key[side] for key in reversed(ranked)]) for side in (0, 1))
    return ours[np.argsort(theirs)]


def _sort_keys(got: list[Any], wanted: list[Any], tolerance: Tolerance) -> tuple[Any, Any]:
    """A coarse key, which rounding cannot change, and a fine one. Each has a row for each table."""
    numbers = read_numbers([got, wanted])
    if numbers is None:
        texts = np.array([*map(str, got), *map(str, wanted)], dtype=object)
        ranks = np.unique(texts, return_inverse=True)[1].reshape(2, -1)
        return ranks, ranks
    levels = np.unique(numbers[1][np.isfinite(numbers[1])])
    apart = np.diff(levels) > 2 * tolerance(levels)[1:]
    borders = (levels[:-1] / 2 + levels[1:] / 2)[apart]
    return np.where(np.isnan(numbers), -1, np.searchsorted(borders, numbers)), numbers


def _plain(value: Any) -> Any:
    import pandas

    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, pandas.Interval) and isinstance(value.left, int | np.integer):
        return pandas.Interval(float(value.left), float(value.right), value.closed)
    if value is pandas.NaT or value is pandas.NA or (isinstance(value, float) and np.isnan(value)):
        return None
    return value if (time := as_time(value)) is None else time
