"""Checks run in the student's own kernel, and must leave it as they found it."""

import os
import random
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, chdir, closing, contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any
from unittest.mock import patch

import numpy as np
from IPython.utils.capture import capture_output

from autograder.probe.matplotlib_internals import drawing_unseen
from autograder.probe.namespace import Answers
from autograder.probe.own_variables import functions_in, own_variables
from autograder.probe.seeding import randomness_kept, seed_everything
from autograder.selfcheck.own_code import OwnAnswers

Namespace = dict[str, Any]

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
    functions = list(functions_in(namespace))
    with (
        chdir(Path.cwd()),
        drawing_unseen(),
        _own_randomness(namespace, functions, seed),
        own_variables(namespace),
        np.printoptions(),
        capture_output(stdout=False, stderr=False),
        closing(OwnAnswers(namespace)) as answers,
    ):
        yield answers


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
