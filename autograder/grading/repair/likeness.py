"""How near a result comes to the solution's, from 0 to 1. It only steers the search."""

from collections import Counter
from typing import Any

import numpy as np

PLAIN = int, str, bool, type(None)
MOST_ITEMS = 200  # that are compared, of a long list that is not all numbers


def likeness(value: Any, right: Any) -> float:
    """1 if a check would probably take it, and else at most a half."""
    if type(right) in PLAIN and type(value) in PLAIN:
        is_alike = type(value) is type(right)
        return 1 if is_alike and value == right else 0.3 if is_alike else 0.1 * (value is not None)
    if isinstance(right, dict):
        if not isinstance(value, dict):
            return 0.1
        shared = [likeness(value[key], right[key]) for key in right if key in value]
        return _of_parts(shared, max(len(value), len(right)))
    if isinstance(right, list | tuple | set):
        return _of_items(value, right)
    if isinstance(right, int | float | complex | np.generic | np.ndarray):
        return _of_numbers(value, right)
    if hasattr(right, "to_numpy") and hasattr(value, "to_numpy"):
        return likeness(value.to_numpy(), right.to_numpy())
    return 1 if type(value) is type(right) and repr(value) == repr(right) else 0.1


def _of_parts(parts: list[float], count: int) -> float:
    return 1 if sum(parts) == count else 0.25 + 0.25 * sum(parts) / count


def _of_items(value: Any, right: Any) -> float:
    if isinstance(value, np.ndarray) and value.ndim:
        value = list(value) if isinstance(right, list) else tuple(value)
    if not isinstance(value, list | tuple | set):
        return 0.1 * (value is not None)
    if isinstance(right, set):
        return 1 if value == right else 0.3
    pairs = list(zip(value, right, strict=False))
    parts = [likeness(a, b) for a, b in pairs[:MOST_ITEMS]]
    if len(value) == len(right) and sum(parts) == len(parts):
        return 1 if type(value) is type(right) else 0.5
    shared = Counter(repr(a) for a in list(value)[:MOST_ITEMS])
    shared &= Counter(map(repr, right[:MOST_ITEMS]))
    longest = max(len(value), len(right))
    return 0.15 + 0.05 * (type(value) is type(right)) + (sum(parts) + shared.total()) / longest / 7


def _of_numbers(value: Any, right: Any) -> float:
    try:
        a, b = np.squeeze(value), np.squeeze(right)
    except ValueError:
        return 0.1
    if b.dtype.kind not in "biufc":
        return 1 if np.array_equal(a, b) else 0.1
    if a.dtype.kind not in "biufc":
        return 0.05
    if a.shape != b.shape:
        return float(0.15 + 0.05 * (a.size == b.size))
    with np.errstate(all="ignore"):
        a, b = a + 0.0, b + 0.0
        known = np.isfinite(b)
        if not known.all():
            a, b = np.where(known | np.isfinite(a), a, 0), np.where(known, b, 0)
        gap, scale = np.abs(a - b), np.abs(b)
        largest = scale.max(initial=0)
        if (gap <= 1e-6 * scale + 1e-9 * (largest or 1)).all():
            return 1
        error = float(gap.sum() / (scale.sum() + np.abs(a).sum()))
    return 0.25 + 0.25 * (1 - error) if np.isfinite(error) else 0.2
