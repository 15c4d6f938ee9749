"""Lets a check run in a namespace that is not thrown away afterwards, and leave it as it was."""

import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from types import FunctionType
from typing import Any

import numpy as np

from autograder.probe.side_effects import names_in
from autograder.probe.surroundings import homes

Namespace = dict[str, Any]

DATA = (np.ndarray, list, dict, set)


@contextmanager
def own_variables(namespace: Namespace) -> Iterator[None]:
    """The student's functions get copies of the data that they name, to change as they like."""
    before, functions = dict(namespace), list(functions_in(namespace))
    named = {name for function in functions for name in names_in(function)}
    pandas = sys.modules.get("pandas")
    kinds = (*DATA, pandas.DataFrame, pandas.Series) if pandas else DATA
    # An object stays itself, as methods may be bound to it, and gets copies of its attributes.
    objects = {id(value): value for value in before.values() if _has_state(value)}
    states = [(vars(each), dict(vars(each))) for each in objects.values()]
    defaults = [(function, function.__defaults__) for function in functions]
    classes = {
        kind: dict(vars(kind))
        for kind in before.values()
        if isinstance(kind, type) and kind.__module__ == "__main__" and not issubclass(kind, Enum)
    }
    elsewhere = [(names, dict(names)) for names in homes(namespace)[1:]]
    copies = objects | {id(value): value for value in before.values() if type(value) is object}

    def copied(value: Any) -> Any:
        with suppress(Exception):  # it may hold anything, such as an open file
            return copy.deepcopy(value, copies)
        return value

    try:
        for name in named & before.keys():
            if isinstance(before[name], kinds):
                namespace[name] = copied(before[name])
        for names, _ in elsewhere:
            names.update({name: namespace[name] for name in named & before.keys()})
        for kind, members in classes.items():
            for name, member in members.items():
                if isinstance(member, kinds) and not name.startswith("__"):
                    setattr(kind, name, copied(member))
        for attributes, original in states:
            attributes.update(copied(original))
        for function, values in defaults:
            if values:
                function.__defaults__ = tuple(
                    copied(value) if isinstance(value, kinds) else value for value in values
                )
        yield
    finally:
        for function, values in defaults:
            function.__defaults__ = values
        for kind, members in classes.items():
            for name in vars(kind).keys() - members.keys():
                delattr(kind, name)
            for name, member in members.items():
                if vars(kind).get(name) is not member:
                    setattr(kind, name, member)
        for attributes, original in (*states, *elsewhere):
            attributes.clear()
            attributes.update(original)
        for name in namespace.keys() - before.keys():
            del namespace[name]
        namespace.update(before)


def _has_state(value: object) -> bool:
    """Whether it is an object of one of the notebook's own classes, or a scikit-learn model."""
    kind = type(value)
    is_known = str(kind.__module__).partition(".")[0] in ("__main__", "sklearn")
    return is_known and bool(kind.__dictoffset__) and not issubclass(kind, type | Enum)


def functions_in(namespace: Namespace) -> Iterator[FunctionType]:
    for value in list(namespace.values()):
        for member in vars(value).values() if isinstance(value, type) else (value,):
            if isinstance(member, FunctionType) and (
                member.__globals__ is namespace or member.__module__ == "__main__"
            ):
                yield member
