"""Kinds of value. Tells an answer of the wrong kind from a right one in another form."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np

from autograder.checks.arrays import read_numbers
from autograder.checks.observed import Mismatch, Observation, Opaque
from autograder.checks.shown import is_pandas, is_sparse, quoted

# Python's own words, which name only the type, and ours.
CANNOT = {
    r"'(?:\w+\.)*(\w+)' object is not subscriptable": "cannot be indexed",
    r"'(?:\w+\.)*(\w+)' (?:object )?is not (?:a container or )?iterable": "has no items",
    r"cannot unpack non-iterable (?:\w+\.)*(\w+) object": "has no items",
    r"object of type '(?:\w+\.)*(\w+)' has no len": "has no length",
}
UNSUPPORTED = (
    r"(unsupported operand|bad operand|unhashable type|object of type|argument of type).*"
    r"|'[\w<>=]+' (object (is not|does not|doesn't)|not supported between).*"
)
TIMES = (date, timedelta, np.datetime64, np.timedelta64)
NUMPY_SCALAR_INDEXED = "invalid index to scalar variable"
NEEDS_LABELS = ("columns", "index", "loc", "at", "groupby", "sort_index", "reset_index")


def kind_of(value: object) -> str:
    """In a student's words, with its article."""
    if value is None:
        return "`None`"
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return "a number"
    name = value.type_name if isinstance(value, Opaque) else type(value).__name__
    words = {"ndarray": "array", "str": "string", "bool": "truth value"}.get(name, name)
    words = words if words.replace(" ", "").isalnum() else quoted(words)
    return f"{'an' if words[0] in 'aeiouAEIOU' else 'a'} {words}"


def as_time(value: object) -> Any:
    """Any form of a date or a duration as pandas' own, and None for the rest."""
    if not isinstance(value, TIMES):
        return None
    import pandas

    try:
        if isinstance(value, timedelta | np.timedelta64):
            return pandas.Timedelta(value)
        moment = pandas.Timestamp(value)
        return moment.tz_convert("UTC") if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def wrong_kind(
    error: BaseException, seen: Sequence[Observation], right: Sequence[Observation] | None
) -> Mismatch | None:
    """None where the answer may be right, so that the grade is held."""
    answers = [each for each in seen if not each.drawn and not each.raised]
    if isinstance(error, KeyError) and error.args:
        return _missing_label(error.args[0], answers, right)
    suspects, complaint = _suspects(error, answers)
    if not suspects:
        return None
    attribute = getattr(error, "name", None) or ""
    if right is not None:
        for suspect in suspects:
            same = [each.value for each in right if _origin(each) == _origin(suspect)]
            if not same or any(_may_stand_for(suspect.value, value, attribute) for value in same):
                return None
    last = suspects[-1]
    verb = "is" if last.args is None else "returned"
    message = f"{quoted(last.name)} {verb} {kind_of(last.value)}, which {complaint}."
    return Mismatch(message, mistake="wrong_type").of(last)


def is_other_form(error: AttributeError, seen: Sequence[Observation]) -> bool:
    """Whether the check tripped over an answer that `wrong_kind` found might be right."""
    return any(each.value is error.obj for each in seen)


def missing_method(error: BaseException, seen: Sequence[Observation]) -> str:
    """Python's own words on an operation that an object lacks, which name nothing but types."""
    names = {type(each.value).__name__ for each in seen if isinstance(each.value, Opaque)}
    text = str(error)
    quotes_type = any(f"'{name}'" in text for name in names)
    is_pythons = re.fullmatch(UNSUPPORTED, text)
    return (
        f"Your object cannot do what this check asks: {quoted(text)}."
        if quotes_type and is_pythons
        else ""
    )


def _missing_label(
    label: Any, answers: Sequence[Observation], right: Sequence[Observation] | None
) -> Mismatch | None:
    """The check looked up a column or key that the solution's value has, and the answer lacks."""

    def is_labelled(each: Observation) -> bool:
        return is_pandas(each.value) or isinstance(each.value, dict)

    having = {_origin(each) for each in right or () if is_labelled(each) and label in each.value}
    for answer in filter(is_labelled, reversed(answers)):
        if label not in answer.value and (right is None or _origin(answer) in having):
            message = f"{quoted(answer.name)} has nothing labelled {quoted(str(label))}."
            return Mismatch(message, mistake="missing_label").of(answer)
    return None


def _origin(seen: Observation) -> tuple[str, bool]:
    return seen.name, seen.args is None


def _suspects(error: BaseException, seen: list[Observation]) -> tuple[list[Observation], str]:
    if isinstance(error, AttributeError) and error.name:
        return [s for s in seen if s.value is error.obj], f"has no {quoted(error.name)}"
    if isinstance(error, IndexError) and NUMPY_SCALAR_INDEXED in str(error):
        return [s for s in seen[-1:] if isinstance(s.value, np.generic)], "cannot be indexed"
    for words, complaint in CANNOT.items():
        if isinstance(error, TypeError) and (found := re.search(words, str(error))):
            return [s for s in seen[-1:] if type(s.value).__name__ == found[1]], complaint
    return [], ""


def _may_stand_for(value: Any, right: Any, attribute: str) -> bool:
    if is_pandas(right) and attribute:
        is_label = attribute in right.axes[-1] and not hasattr(type(right), attribute)
        is_flat = is_pandas(value) and value.ndim < right.ndim
        if is_label or is_flat or attribute in NEEDS_LABELS:
            return False
    return bool(_families(value) & _families(right))


def _families(value: Any) -> set[str]:
    """Two values that share a family can be forms of one answer."""
    numbers = read_numbers(value)
    holds_one = isinstance(value, np.ndarray) and value.size == 1
    member = {
        "number": (numbers is not None and numbers.size == 1) or isinstance(value, complex),
        "text": isinstance(value, str) or (holds_one and isinstance(value.item(), str)),
        "items": isinstance(value, list | tuple | np.ndarray) or is_pandas(value),
        "mapping": isinstance(value, dict) or is_pandas(value),
        "set": isinstance(value, set | frozenset),
        "time": isinstance(value, TIMES),
        "object": isinstance(value, Opaque),
    }
    family = "items" if is_sparse(value) else type(value).__name__
    return {family, *(name for name, belongs in member.items() if belongs)}
