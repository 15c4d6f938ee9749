"""Inputs like those that the checks pass, with a tie, a zero, a boundary or another size."""

import ast
import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum, auto
from typing import Any

import numpy as np

from autograder.authoring.weak_checks.behaviour import Input, numbers
from autograder.authoring.weak_checks.domain import domain_of
from autograder.checks.shown import is_pandas

VARIED = 4  # of the checks' calls of one function
LARGEST = 200  # items in a call that is varied

Values = tuple[Any, ...]
Axis = tuple[int, int]  # an argument's place, and one of its axes


class Rank(IntEnum):
    """Kinds of input, from those that a question surely covers to those that it may not."""

    CHECKED = auto()
    OTHER_DRAW = auto()
    BOUNDARY = auto()
    OTHER_ORDER = auto()
    OTHER_SIZE = auto()
    TIE = auto()
    ZERO = auto()
    NEGATIVE = auto()
    ONE_ITEM = auto()
    EMPTY = auto()


def size(given: Input) -> int:
    return sum(int(np.prod(_shape(value))) for value in given.values or ())


def variations(
    calls: Sequence[Input], solution: ast.Module, task: str
) -> Iterator[tuple[Rank, Input]]:
    """`calls` are all that the checks make of the question's functions, under several seeds."""
    alike: dict[object, list[Input]] = defaultdict(list)
    for call in calls:
        if call.values:
            alike[call.name, call.keywords, tuple(len(_shape(v)) for v in call.values)].append(call)
    for group in alike.values():
        rows = [call.values or () for call in group]
        same_function = [
            call.values
            for call in calls
            if call.name == group[0].name and call.values and len(call.values) == len(rows[0])
        ]
        domains = [domain_of(seen, task) for seen in zip(*same_function, strict=True)]
        small = sorted((call for call in group if size(call) <= LARGEST), key=size)
        for call in small[:: max(1, -(-len(small) // VARIED))]:
            values = call.values or ()
            for rank, varied in (*_resized(values, _linked(rows)), *_revalued(values, solution)):
                if all(allows(value) for allows, value in zip(domains, varied, strict=True)):
                    yield rank, call._replace(values=varied)


def nudged(given: Input, share: float) -> Input:
    """With every float larger by this share, so that ties stay and rounding errors change."""
    values = _mapped(given.values, lambda n: n * (1 + share) if isinstance(n, float) else n)
    return given._replace(values=values)


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, list) and (array := numbers(value)) is not None:
        return tuple(array.shape)
    if isinstance(value, np.ndarray):
        return tuple(value.shape)
    is_sized = isinstance(value, list | tuple | str | dict | set) or is_pandas(value)
    return (len(value),) if is_sized else ()


def _linked(rows: Sequence[Values]) -> list[list[Axis]]:
    """The axes that are equally long in every call, as are those of `x` and `y`."""
    groups: dict[tuple[int, ...], list[Axis]] = defaultdict(list)
    for place, value in enumerate(rows[0]):
        for axis in range(len(_shape(value))):
            groups[tuple(_shape(row[place])[axis] for row in rows)].append((place, axis))
    return list(groups.values())


def _resized(values: Values, linked: list[list[Axis]]) -> Iterator[tuple[Rank, Values]]:
    # Code that works on arrays is seldom meant for no data.
    may_be_empty = not any(isinstance(v, np.ndarray) or _shape(v)[1:] for v in values)
    for axes in linked:
        place, axis = axes[0]
        if not (count := _shape(values[place])[axis]) or any(_is_path(values[p]) for p, _ in axes):
            continue
        every = list(range(count))
        picks = [
            (Rank.OTHER_ORDER, every[::-1]),
            (Rank.OTHER_ORDER, every[1:] + every[:1]),
            (Rank.TIE, [0, *every[:-1]]),
            (Rank.TIE, [*every, *every]),
            (Rank.TIE, [0, 0]),
            (Rank.ONE_ITEM, [0]),
        ]
        picks += [(Rank.OTHER_SIZE, every[:n]) for n in (2, 3, count - 1) if 1 < n < count]
        if may_be_empty:
            picks.append((Rank.EMPTY, []))
        for rank, pick in picks:
            yield rank, _picked(values, axes, pick)
        if count > 2:  # a matrix that was always square
            for place, axis in axes:
                if axis == 0 and (place, 1) in axes and len(axes) == 2:
                    yield Rank.OTHER_SIZE, _picked(values, [(place, 0)], every[:-1])
                    yield Rank.OTHER_SIZE, _picked(values, [(place, 1)], every[:-1])


def _is_path(value: object) -> bool:
    """Another path could be any file of the author's."""
    return isinstance(value, str) and "/" in value


def _picked(values: Values, axes: Sequence[Axis], pick: list[int]) -> Values:
    changed = list(values)
    for place, axis in axes:
        changed[place] = _take(changed[place], axis, pick)
    return tuple(changed)


def _take(value: Any, axis: int, pick: list[int]) -> Any:
    if isinstance(value, np.ndarray):
        return value.take(pick, axis)
    if is_pandas(value):
        return (
            value.iloc[pick].reset_index(drop=True)
            if len({*pick}) < len(pick)
            else value.iloc[pick]
        )
    if axis:
        return [_take(row, axis - 1, pick) for row in value]
    items = list(value.items() if isinstance(value, dict) else value)
    items = sorted(items, key=repr) if isinstance(value, set) else items
    taken: list[Any] = [copy.deepcopy(items[at]) for at in pick]
    return "".join(taken) if isinstance(value, str) else type(value)(taken)


def _revalued(values: Values, solution: ast.Module) -> Iterator[tuple[Rank, Values]]:
    """One argument at a time gets other numbers, or other letters."""
    lone = [value for value in values if _is_number(value)]
    items = [item for value in values if _shape(value) for item in _leaves(value)]
    limits = list(_limits(solution))
    for place, value in enumerate(values):
        others: list[tuple[Rank, Any]] = []
        if _is_number(value):
            near = [*limits, *lone, *items[:2], *items[-1:], *sorted(items)[:: len(items) - 1 or 1]]
            near += [_shape(each)[0] for each in values if _shape(each) and isinstance(value, int)]
            # A lone number is often a count or a spread, unless the solution looks at its sign.
            signed = value < 0 or min(limits, default=0) < 0 or "abs(" in ast.unparse(solution)
            pairs = [(Rank.BOUNDARY, number) for number in near if number]
            pairs += [(Rank.ZERO, 0), (Rank.ZERO, 1), (Rank.NEGATIVE, -value)]
            others = [(rank, _like(value, n)) for rank, n in pairs if signed or n >= 0]
        elif isinstance(value, str):
            if not _is_path(value) and repr(value) not in ast.unparse(solution):
                others = [(Rank.TIE, value.upper()), (Rank.TIE, value.title())]
        elif own := _leaves(value):
            changes = [(Rank.BOUNDARY, [*own[:-1], number]) for number in (*limits, *lone)]
            changes += [
                (Rank.TIE, [*own[:-1], max(own[:-1], default=0)]),
                (Rank.TIE, [*own[:-1], min(own[:-1], default=0)]),
                (Rank.TIE, [own[0]] * len(own)),
                (Rank.ZERO, [0, *own[1:]]),
                (Rank.ZERO, [*own[:-1], 0]),
            ]
            # Whole numbers beside other arguments are often places, labels or orders.
            if len(values) == 1 or min(own) < 0 or any(n != int(n) for n in own):
                changes += [(Rank.NEGATIVE, [-own[0], *own[1:]])]
                changes += [(Rank.NEGATIVE, [-abs(n) for n in own])]
            others = [(rank, _refilled(value, iter(new).__next__)) for rank, new in changes]
        for rank, other in others:
            yield rank, (*values[:place], other, *values[place + 1 :])


def _limits(solution: ast.Module) -> Iterator[float]:
    """The numbers that the solution compares with, and the first beyond each whole one."""
    for node in ast.walk(solution):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            for left, how, right in zip(sides, node.ops, sides[1:], strict=False):
                step = {ast.Lt: -1, ast.GtE: -1, ast.Gt: 1, ast.LtE: 1}.get(type(how), 0)
                for side, beyond in ((right, step), (left, -step)):
                    if isinstance(side, ast.Constant) and _is_number(limit := side.value):
                        yield limit  # type: ignore[misc]
                        if isinstance(limit, int):
                            yield limit + beyond


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, int | float | np.integer | np.floating)
    return is_real and not isinstance(value, bool) and bool(abs(value) < 1e300)


def _like(old: Any, new: float) -> Any:
    """The new number in the old one's type, or the old one if it does not fit."""
    if isinstance(old, int | np.integer):
        return int(new) if new == int(new) else old
    return float(new)


def _leaves(value: Any) -> list[Any]:
    found: list[Any] = []

    def note(number: Any) -> Any:
        found.append(number)
        return number

    _mapped(value, note)
    return found


def _refilled(value: Any, next_number: Callable[[], float]) -> Any:
    return _mapped(value, lambda old: _like(old, next_number()))


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy with each number changed, however deep it lies."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "if":
        return np.array(_mapped(value.tolist(), change), value.dtype).reshape(value.shape)
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_mapped(item, change) for item in value)
    return change(value) if _is_number(value) else value
