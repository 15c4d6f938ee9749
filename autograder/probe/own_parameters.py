"""Turns a call that was written for the student's function into one for the solution's."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature, signature
from types import FunctionType
from typing import Any

Arguments = tuple[tuple[object, ...], dict[str, object]]
Parameters = dict[str, bool]  # in order, with whether each is required
Translator = Callable[[Arguments], tuple[Arguments, bool]]
CONSTANTS = (type(None), bool, int, float, str)


def parameters_of(function: Any) -> Parameters | None:
    """None unless a call can give each of them, and no other, by name."""
    if not isinstance(function, FunctionType):
        return None
    found = signature(function).parameters.values()
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in found):
        return None
    return {each.name: each.default is each.empty for each in found}


def translator(own: Any, wanted: Parameters | None) -> Translator:
    """It gives the call to make, and whether that surely says what the student's did."""
    has = parameters_of(own) or {}
    if (
        not isinstance(own, FunctionType)
        or wanted is None
        or (has and [*has.items()] == [*wanted.items()])
    ):
        return lambda call: (call, True)
    return partial(_translated, signature(own), wanted)


def _translated(own: Signature, wanted: Parameters, call: Arguments) -> tuple[Arguments, bool]:
    args, kwargs = call
    try:
        given = own.bind(*args, **kwargs).arguments
    except TypeError:  # it was not written for the student's function
        return call, True
    fitted: dict[str, object] = {}
    is_sure = True
    for place, (name, parameter) in enumerate(own.parameters.items()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            if name in given:
                return call, len(args) <= len(wanted) and kwargs.keys() <= wanted.keys()
            continue
        value = given.get(name, parameter.default)
        is_default = _is_same(value, parameter.default)
        target = _counterpart(parameter, place, own, wanted)
        if place < len(args) and target not in (None, *[*wanted][place : place + 1]):
            is_sure = False  # the call may follow the student's order, or the task's
        if target is None:
            if not is_default:
                return call, False
        elif wanted[target] or (target == name and name in given):
            fitted[target] = value
        elif name in given:  # an option of another name may have another meaning
            is_sure = False
            if not is_default:
                fitted[target] = value
    return ((), fitted), is_sure


def _counterpart(
    parameter: Parameter, place: int, own: Signature, wanted: Parameters
) -> str | None:
    """The solution's parameter of that name, or else the one in its place."""
    if parameter.name in wanted:
        return parameter.name
    if parameter.kind == parameter.KEYWORD_ONLY or place >= len(wanted):
        return None
    there = [*wanted][place]
    return None if there in own.parameters else there


def _is_same(value: object, default: object) -> bool:
    are_constants = isinstance(value, CONSTANTS) and isinstance(default, CONSTANTS)
    return value is default or (are_constants and value == default)
