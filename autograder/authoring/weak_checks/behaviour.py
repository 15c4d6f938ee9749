"""What the solution or an edit of it does on one input, and whether two such things differ."""

import ast
import copy
import io
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from itertools import islice
from numbers import Number
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from autograder.checks.shown import is_pandas, show
from autograder.probe.own_variables import own_variables
from autograder.probe.seeding import seed_everything

TOLERANCE = 1e-3  # of the largest number in a result, so that no other way to round counts
MOST_ITEMS = 1000  # taken from an iterator


class TooManySteps(BaseException):
    pass


class Steps:
    """Counts the lines that the notebook's code runs, and stops it at the budget."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.most = 0  # in one run

    @contextmanager
    def counting(self) -> Iterator[None]:
        taken = 0

        def trace(frame: FrameType, _event: str, _arg: object) -> Any:
            nonlocal taken
            if frame.f_globals.get("__name__") != "__main__":
                return None
            taken += 1
            if taken > self.budget:
                raise TooManySteps
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(before)
            self.most = max(self.most, taken)


class Input(NamedTuple):
    """A call of one of the question's functions, or else one of its plain names."""

    name: str
    values: tuple[Any, ...] | None = None
    keywords: tuple[str, ...] = ()  # of the last so many values

    def __str__(self) -> str:
        if self.values is None:
            return self.name
        labels = [""] * (len(self.values) - len(self.keywords)) + [f"{k}=" for k in self.keywords]
        parts = (label + one_line(value) for label, value in zip(labels, self.values, strict=True))
        return f"{self.name}({', '.join(parts)})"


class Outcome(NamedTuple):
    value: Any = None
    after: tuple[Any, ...] = ()  # the arguments
    printed: str = ""
    error: BaseException | None = None
    warned: bool = False


def run(namespace: dict[str, Any], given: Input, steps: Steps, seed: int = 0) -> Outcome:
    values, out = copy.deepcopy(given.values or ()), io.StringIO()
    split = len(values) - len(given.keywords)
    seed_everything(seed)
    try:
        with (
            redirect_stdout(out),
            redirect_stderr(io.StringIO()),
            warnings.catch_warnings(record=True, action="always") as warned,
            own_variables(namespace),
            steps.counting(),
        ):
            value = namespace[given.name]
            if given.values is not None:
                named = dict(zip(given.keywords, values[split:], strict=True))
                value = value(*values[:split], **named)
                value = list(islice(value, MOST_ITEMS)) if isinstance(value, Iterator) else value
    except BaseException as error:
        return Outcome(error=error)
    return Outcome(value, values, out.getvalue(), warned=bool(warned))


def is_raised_on_purpose(error: BaseException, solution: ast.Module) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    raised = (node.exc for node in ast.walk(solution) if isinstance(node, ast.Raise) and node.exc)
    names = {ast.unparse(each.func if isinstance(each, ast.Call) else each) for each in raised}
    return frame.f_globals.get("__name__") == "__main__" and type(error).__name__ in names


def difference(given: Input, right: Outcome, edited: Outcome) -> str:
    """A sentence on how the edit's outcome differs from the solution's, if it does."""
    if right.error or edited.error:
        if type(right.error) is type(edited.error):
            return ""
        return f"{given} {_told(given, edited)}, but the solution's {_told(given, right)}."
    if not same(right.value, edited.value):
        return f"{given} {_told(given, edited)}, not {one_line(right.value)}."
    if right.value is None and given.values is not None:  # so its work lies elsewhere
        if not same(right.after, edited.after):
            now, wanted = (", ".join(map(one_line, each.after)) for each in (edited, right))
            return f"{given} leaves its arguments as {now}, not {wanted}."
        if right.printed.split() != edited.printed.split():
            return f"{given} prints {show(edited.printed)}, not {show(right.printed)}."
    return ""


def _told(given: Input, outcome: Outcome) -> str:
    if isinstance(outcome.error, TooManySteps):
        return "runs on and on"
    if outcome.error:
        return f"raises {type(outcome.error).__name__}"
    return f"{'is' if given.values is None else 'gives'} {one_line(outcome.value)}"


def one_line(value: object) -> str:
    if is_pandas(value):
        table: Any = value
        return show(table.to_dict("list") if table.ndim == 2 else table.to_dict())
    return " ".join(show(value).split()) if isinstance(value, np.ndarray) else show(value)


def is_data(value: object) -> bool:
    if isinstance(value, dict):
        return is_data(list(value.items()))
    if type(value) in (list, tuple, set, frozenset):
        return all(map(is_data, value))  # type: ignore[call-overload]
    plain = Number | str | bytes | range | np.generic | np.ndarray | None
    return isinstance(value, plain) or is_pandas(value)


def numbers(value: object) -> Any:
    """The value as an array of floats, or None."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None


def same(right: Any, other: Any) -> bool:
    """Whether they are one answer, perhaps in two forms: a list or an array, a row or a column."""
    if is_pandas(right) and is_pandas(other):
        return same(right.to_numpy().tolist(), other.to_numpy().tolist())
    if _is_complex(right) and _is_complex(other):
        return same([right.real, right.imag], [other.real, other.imag])
    wanted, found = numbers(right), numbers(other)
    if wanted is not None and found is not None:
        if wanted.squeeze().shape != found.squeeze().shape:
            return bool(wanted.size == found.size == 0)
        is_whole = np.asarray(right).dtype.kind != "f"
        largest = 0 if is_whole else np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        gap = TOLERANCE * largest + 1e-9
        return bool(np.allclose(found.squeeze(), wanted.squeeze(), 0, gap, equal_nan=True))
    right, other = (v.tolist() if isinstance(v, np.ndarray) else v for v in (right, other))
    if isinstance(right, dict) and isinstance(other, dict):
        return right.keys() == other.keys() and all(same(right[k], other[k]) for k in right)
    if isinstance(right, list | tuple) and isinstance(other, list | tuple):
        return len(right) == len(other) and all(map(same, right, other))
    return (right == other) is True


def _is_complex(value: object) -> bool:
    return isinstance(value, complex | np.generic | np.ndarray) and np.iscomplexobj(value)
