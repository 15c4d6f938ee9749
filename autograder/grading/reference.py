"""The master and the known wrong answers, run in this process. They are the author's own code."""

import copy
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from difflib import get_close_matches
from functools import cache
from pathlib import PurePosixPath
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from autograder.course.answers import KnownAnswer
from autograder.course.package import HIDDEN, PUBLIC, Package
from autograder.errors import Problem
from autograder.sandbox.guest.answers import Answers, describe
from autograder.sandbox.guest.seeding import seed_everything

Namespace = dict[str, Any]


class WrongAnswer(NamedTuple):
    known: KnownAnswer
    namespace: Namespace
    error: tuple[str, str] | None  # what its cell raised: the type's name and the message


class Solution:
    """The `solution` fixture. It hands out copies, so no check can spoil it for the next."""

    def __init__(self, namespace: Namespace) -> None:
        self.__namespace = namespace

    def __repr__(self) -> str:
        return "solution"

    def __getattr__(self, name: str) -> Any:
        if name not in self.__namespace:
            raise AttributeError(f"the master notebook has no '{name}' by this question")
        value = self.__namespace[name]
        return value if isinstance(value, ModuleType) else copy.deepcopy(value)


class Reference:
    def __init__(self, package: Package) -> None:
        """Runs the master, which expects its data in the current folder."""
        import matplotlib

        matplotlib.use("agg")
        self._package = package
        self._before: dict[str, Namespace] = {}
        self._after: dict[str, Namespace] = {}
        self.wrong_answers = cache(self._wrong_answers)
        defines = {question.id: question.defines for question in package.assignment.questions}
        namespace: Namespace = {"__name__": "__main__"}
        seed_everything(package.seed)
        for step in package.master.steps:
            if step.is_answer and step.question not in self._before:
                self._before[step.question] = _snapshot(namespace)
            if error := _run(step.source, namespace):
                cause = ": ".join(error) + _misplaced_data(package, *error)
                raise Problem(f"{step.place}: the solution fails here with {cause}")
            if step.question:
                self._after[step.question] = _snapshot(namespace, defines[step.question])
        for question, namespace in self._after.items():
            place = next(s.place for s in reversed(package.master.steps) if s.question == question)
            _check_defined(defines[question], namespace, f"{place}: the question '{question}'")

    def solution(self, question: str) -> Solution:
        return Solution(self._after[question])

    @contextmanager
    def link(self, question: str, seed: int) -> Iterator[Answers]:
        """To the solution, as if it were a student's notebook."""
        seed_everything(seed)
        yield Answers(self._after[question])

    def hint(self, question: str, mistake: str) -> str:
        wrong = (a for a in self._package.answers if a.kind == "wrong" and a.question == question)
        return next((answer.hint for answer in wrong if answer.name == mistake), "")

    def _wrong_answers(self, question: str) -> list[WrongAnswer]:
        found = []
        for known in self._package.answers:
            if known.question == question and known.kind == "wrong":
                used = [name for name in self._before[question] if name in known.source]
                namespace = _snapshot(self._before[question], tuple(used))
                seed_everything(self._package.seed)
                found.append(WrongAnswer(known, namespace, _run(known.source, namespace)))
        return found


def _misplaced_data(package: Package, kind: str, message: str) -> str:
    for side, part, *inner in (PurePosixPath(path).parts for path in package.files):
        name = "/".join(inner)
        if kind == "FileNotFoundError" and side == HIDDEN and name and name in message:
            return f"\nMove {HIDDEN}/{part}/{name} to {PUBLIC}/{part}/, where data belongs."
    return ""


def _check_defined(names: tuple[str, ...], namespace: Namespace, where: str) -> None:
    for name in names:
        if name not in namespace:
            close = get_close_matches(name, namespace, n=1)
            advice = f"Did you mean '{close[0]}'?" if close else "Correct one or the other."
            raise Problem(
                f"{where} has '{name}' in `defines`, but its solution does not define it. {advice}"
            )


def _snapshot(namespace: Namespace, copied: tuple[str, ...] = ()) -> Namespace:
    """A namespace that later cells cannot change, and in which its own functions look up names."""
    snapshot = dict(namespace)
    for name, value in namespace.items():
        if isinstance(value, FunctionType) and value.__globals__ is namespace:
            code, defaults, closure = value.__code__, value.__defaults__, value.__closure__
            snapshot[name] = FunctionType(code, snapshot, name, defaults, closure)
            snapshot[name].__kwdefaults__ = value.__kwdefaults__
        elif name in copied and not isinstance(value, ModuleType):
            snapshot[name] = copy.deepcopy(value)
    return snapshot


def _run(source: str, namespace: Namespace) -> tuple[str, str] | None:
    from matplotlib import pyplot

    try:
        with (
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            try:
                namespace.setdefault("display", print)
                exec(compile(source, "<master>", "exec"), namespace)
            except SyntaxError:
                exec(_without_magics(source, namespace), namespace)
    except Exception as error:
        return type(error).__name__, describe(error)
    finally:
        pyplot.close("all")
    return None


def _without_magics(source: str, namespace: Namespace) -> str:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}), user_ns=namespace)
    for magic in ("matplotlib", "pip", "conda"):
        shell.register_magic_function(lambda _line: None, magic_name=magic)
    return str(shell.transform_cell(source))
