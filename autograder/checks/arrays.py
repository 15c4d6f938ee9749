"""Reads the many forms of a numeric answer as one float array."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograder.checks.shown import is_pandas, is_sparse

Floats = NDArray[np.float64]
Shape = tuple[int | None, ...]  # None stands for any length

DEEPEST = 6
FLOATS = {float, np.float64}
MOST_SPARSE_ENTRIES = 8_000_000  # zeros included


def read_numbers(value: Any, depth: int = 0) -> Floats | None:
    """The value as an array, or None unless it is a regular block of real numbers."""
    if depth > DEEPEST:
        return None
    if type(value) is np.ndarray and value.dtype == np.float64 and value.ndim <= DEEPEST:
        return value.astype(np.float64)
    if is_pandas(value):
        value = value.to_numpy()
    if is_sparse(value) and math.prod(value.shape) <= MOST_SPARSE_ENTRIES:
        value = value.toarray()
    if isinstance(value, np.ndarray) and value.dtype == object:
        return read_numbers(value.tolist(), depth + 1)
    if isinstance(value, list | tuple):
        return _stack(value, depth)
    if isinstance(value, int):
        return np.array(float(value)) if value.bit_length() < 1024 else None
    if not isinstance(value, float | complex | np.generic | np.ndarray):
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "biufc" or array.ndim > DEEPEST:
        return None
    with np.errstate(all="ignore"):
        if array.dtype.kind == "c" and not np.all(abs(array.imag) <= 1e-12 * abs(array).sum()):
            return None
        return array.real.astype(np.float64)


def _stack(items: list[Any] | tuple[Any, ...], depth: int) -> Floats | None:
    if depth < DEEPEST and FLOATS.issuperset(map(type, items)):  # as a long list of draws is
        return np.array(items, dtype=np.float64)
    parts = []
    for item in items:
        part = read_numbers(item, depth + 1)
        if part is None:
            return None
        parts.append(part)
    if len({part.shape for part in parts}) > 1:  # such as (intercept, array([slope]))
        parts = [part.squeeze() for part in parts]
    return np.array(parts) if len({part.shape for part in parts}) <= 1 else None


def fit_shape(array: Floats, shape: Shape) -> Floats | None:
    """The array in that shape, if only axes of length 1 are in the way. It never broadcasts."""
    if array.ndim == len(shape):
        fits = all(want in (None, have) for have, want in zip(array.shape, shape, strict=True))
        return array if fits else None
    if shape == (None,) and array.size == 1:
        return array.reshape(1)
    long_axes = [length for length in shape if length != 1]
    squeezed = array.squeeze()
    if squeezed.ndim != len(long_axes) or fit_shape(squeezed, tuple(long_axes)) is None:
        return None
    return np.expand_dims(squeezed, [axis for axis, length in enumerate(shape) if length == 1])


def describe_shape(shape: Shape) -> str:
    lengths = ["n" if length is None else str(length) for length in shape]
    match lengths:
        case []:
            return "a single number"
        case [length]:
            return f"a vector of length {length}"
        case [rows, columns]:
            return f"a {rows}×{columns} matrix"
    return f"an array of shape ({', '.join(lengths)})"
