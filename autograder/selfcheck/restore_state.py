"""Checks run in the student's own kernel, and must leave it as they found it."""

import copy
import os
import random
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from enum import Enum
from pathlib import Path
from types import FunctionType
from typing import Any
from unittest.mock import patch

import numpy as np
from IPython.utils.capture import capture_output

from autograder.probe.matplotlib_internals import drawing_unseen
from autograder.probe.namespace import Answers
from autograder.probe.seeding import randomness_kept, seed_everything
from autograder.probe.side_effects import names_in

Namespace = dict[str, Any]

DATA = (np.ndarray, list, dict, set)
LAST_ERROR = ("last_type", "last_value", "last_traceback", "last_exc")  # what %debug opens


@contextmanager
def around_pytest(folders: Collection[Path]) -> Iterator[None]:
    """Undoes pytest's own traces, and forgets the check files that it imported from `folders`."""
    modules, path = set(sys.modules), list(sys.path)
    last_error = {name: vars(sys)[name] for name in LAST_ERROR if name in vars(sys)}
    try:
        with patch.dict(os.environ):
            for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
                os.environ.pop(name, None)
            yield
    finally:
        sys.path[:] = path
        # A library stays, since few can be imported twice.
        for name in set(sys.modules) - modules:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent in folders:
                del sys.modules[name]
        for name in LAST_ERROR:
            vars(sys).pop(name, None)
        vars(sys).update(last_error)


@contextmanager
def link_to(namespace: Namespace, seed: int) -> Iterator[Answers]:
    """For one check. Grading has a fork for this, which Windows lacks."""
    functions = list(_functions(namespace))
    with (
        chdir(Path.cwd()),
        drawing_unseen(),
        _own_randomness(namespace, functions, seed),
        _own_variables(namespace, functions),
        np.printoptions(),
        capture_output(stdout=False, stderr=False),
    ):
        yield Answers(namespace)


@contextmanager
def _own_randomness(
    namespace: Namespace, functions: list[FunctionType], seed: int
) -> Iterator[None]:
    defaults = [
        value
        for function in functions
        for value in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    ]
    with ExitStack() as undo:
        undo.enter_context(randomness_kept())
        for value in (*namespace.values(), *defaults):
            if rewind := _rewinding(value):
                undo.callback(rewind)
        seed_everything(seed)
        yield


def _rewinding(value: object) -> Callable[[], None] | None:
    state: Any
    if isinstance(value, np.random.Generator):
        state = value.bit_generator.state
        return lambda: setattr(value.bit_generator, "state", state)
    if isinstance(value, np.random.RandomState):
        state = value.get_state(legacy=False)
        return lambda: value.set_state(state)
    if type(value) is random.Random:
        state = value.getstate()
        return lambda: value.setstate(state)
    return None


@contextmanager
def _own_variables(namespace: Namespace, functions: list[FunctionType]) -> Iterator[None]:
    """The student's functions get copies of the data that they name, to change as they like."""
    before = dict(namespace)
    named = {name for function in functions for name in names_in(function)}
    pandas = sys.modules.get("pandas")
    kinds = (*DATA, pandas.DataFrame, pandas.Series) if pandas else DATA
    # An object stays itself, as methods may be bound to it, and gets copies of its attributes.
    objects = {id(value): value for value in before.values() if _has_state(value)}
    states = [(vars(each), dict(vars(each))) for each in objects.values()]
    defaults = [(function, function.__defaults__) for function in functions]
    copies = objects | {id(value): value for value in before.values() if type(value) is object}

    def copied(value: Any) -> Any:
        with suppress(Exception):  # it may hold anything, such as an open file
            return copy.deepcopy(value, copies)
        return value

    try:
        for name in named & before.keys():
            if isinstance(before[name], kinds):
                namespace[name] = copied(before[name])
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
        for attributes, original in states:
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


def _functions(namespace: Namespace) -> Iterator[FunctionType]:
    for value in list(namespace.values()):
        for member in vars(value).values() if isinstance(value, type) else (value,):
            if isinstance(member, FunctionType) and member.__globals__ is namespace:
                yield member
