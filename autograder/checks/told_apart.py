"""Shows where two values differ, when their short forms read the same."""

import cmath
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from autograder.checks.as_code import NotWritable, as_code
from autograder.checks.shown import LONGEST, is_pandas, show

MOST_COMPARED = 20_000
TEXT_AROUND = 30  # characters on either side of the first that differs

Pair = tuple[str, Any, Any]  # the way to a part, and that part of each value


def told_apart(yours: object, expected: object) -> tuple[str, str]:
    """The short form of each value, with the part that differs if nothing else shows it."""
    texts = show(yours), show(expected)
    if _bare(texts[0]) != _bare(texts[1]):
        return texts
    slight = None
    for pair in islice(_parts("", yours, expected), MOST_COMPARED):
        _, one, other = pair
        if _is_number(one) and _is_number(other):
            if one == other or (one != one and other != other):
                continue
            with suppress(OverflowError):
                if cmath.isclose(one, other, rel_tol=1e-5):  # rounding is seldom the cause
                    slight = slight or pair
                    continue
        if _exactly(one) != _exactly(other):
            return _with_part(texts, pair)
    return _with_part(texts, slight) if slight else texts


def _bare(text: str) -> list[str]:
    """Quotes are easy to overlook."""
    return text.replace("'", "").split()


def _with_part(texts: tuple[str, str], pair: Pair) -> tuple[str, str]:
    way, one, other = pair
    if not way:
        return _exactly(one), _exactly(other)
    where = f"\nwhere {way} is "
    return texts[0] + where + _exactly(one), texts[1] + where + _exactly(other)


def _parts(way: str, one: Any, other: Any) -> Iterator[Pair]:
    if len(way) > LONGEST:  # a list may hold itself
        return
    if is_pandas(one) and is_pandas(other) and one.ndim == other.ndim:
        yield from _parts(f"{way}.shape", one.shape, other.shape)
        if one.ndim == 2:
            yield from _parts(f"{way}.columns", list(one.columns), list(other.columns))
            yield from _parts(way, dict(one.items()), dict(other.items()))
        else:
            yield from _parts(f"{way}.iloc", one.tolist(), other.tolist())
            yield from _parts(f"{way}.index", list(one.index), list(other.index))
    elif isinstance(one, dict) and isinstance(other, dict):
        for key in filter(other.__contains__, one):
            yield from _parts(f"{way}[{show(key)}]", one[key], other[key])
        yield from _parts(f"{way}.keys()", set(one), set(other))
    elif isinstance(one, set | frozenset) and isinstance(other, set | frozenset):
        yield f"{way} the unshared part".strip(), one - other, other - one
    elif _is_sequence(one) and _is_sequence(other):
        for place, items in enumerate(zip(one, other, strict=False)):
            yield from _parts(f"{way}[{place}]", *items)
        yield f"the length{' of ' * bool(way)}{way}", len(one), len(other)
    elif isinstance(one, str) and isinstance(other, str) and len(one + other) > 4 * TEXT_AROUND:
        at = next((n for n, sign in enumerate(one) if sign != other[n : n + 1]), len(one))
        start, stop = max(0, at - TEXT_AROUND), at + TEXT_AROUND
        yield f"{way}[{start}:{stop}]", one[start:stop], other[start:stop]
    else:
        yield way, one, other


def _is_sequence(value: object) -> bool:
    return type(value) in (list, tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _is_number(value: object) -> bool:
    is_duration = isinstance(value, np.timedelta64)
    return isinstance(value, int | float | complex | np.number) and not is_duration


def _exactly(value: Any) -> str:
    if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.timedelta64):
        value = value.item()
    try:
        return as_code(value)[0][:LONGEST]
    except NotWritable:
        return f"{show(value)} (of type {type(value).__name__})"
