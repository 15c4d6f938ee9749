"""Turns a call that was written for the student's function into one for the solution's."""

from collections.abc import Sequence
from inspect import Parameter, signature
from types import FunctionType
from typing import Any

Arguments = tuple[tuple[object, ...], dict[str, object]]
CONSTANTS = (type(None), bool, int, float, str)


def parameters_of(function: Any) -> tuple[str, ...] | None:
    """Their names in order. None unless a call can give each of them, and no other, by name."""
    if not isinstance(function, FunctionType):
        return None
    found = signature(function).parameters
    named = Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY
    return tuple(found) if all(each.kind in named for each in found.values()) else None


def translated(call: Arguments, own: Any, wanted: Sequence[str] | None) -> Arguments | None:
    """None if the student's function takes the call, and it has no meaning for the solution's.

    A keyword that the student renamed goes by its place. An argument that the solution lacks is
    left out only where it says what the student's default does.
    """
    args, kwargs = call
    if wanted is None or (len(args) <= len(wanted) and kwargs.keys() <= {*wanted[len(args) :]}):
        return call
    if (names := parameters_of(own)) is None:
        return call
    try:
        bound = signature(own).bind(*args, **kwargs)
    except TypeError:  # the call is at fault
        return call
    renamed = dict(zip(names, wanted, strict=False))
    fitted: dict[str, object] = {}
    for name, value in bound.arguments.items():
        if name in wanted:
            fitted[name] = value
        elif name in renamed and renamed[name] not in names:
            fitted[renamed[name]] = value
        elif not _is_same(value, bound.signature.parameters[name].default):
            return None
    return (), fitted


def _is_same(value: object, default: object) -> bool:
    are_constants = isinstance(value, CONSTANTS) and isinstance(default, CONSTANTS)
    return value is default or (are_constants and value == default)
