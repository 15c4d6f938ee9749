"""Checks collected once by real pytest, then run for one notebook after another."""

import inspect
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, TypeVar
from unittest.mock import patch

import pytest

from autograder.checks import fixtures, pytest_internals
from autograder.checks.kinds import kind_of
from autograder.checks.nb_fixture import Conversation
from autograder.checks.observed import Mismatch
from autograder.checks.secret_files import reaching_hidden_data
from autograder.model.errors import Problem
from autograder.probe.link import Link

T = TypeVar("T")

OpenLink = Callable[[int], AbstractContextManager[Link]]  # from a seed that the notebook may know
UNUSED_PLUGINS = """
    cacheprovider terminalprogress logging faulthandler unraisableexception threadexception
    warnings junitxml doctest pastebin stepwise legacypath unittest subtests
"""


@dataclass(frozen=True, eq=False)
class Check:
    item: pytest.Function
    question: str
    points: float
    needs: tuple[object, ...]
    hidden: bool
    secret: bool = False  # it can reach hidden data

    @cached_property
    def title(self) -> str:
        text = inspect.getdoc(self.item.function) or self.item.originalname.removeprefix("test_")
        title = text.partition("\n")[0]
        if case := getattr(self.item, "callspec", None):
            # An id that pytest made up from the parameters could be the expected value.
            named = not self.secret and all(
                "ids" in mark.kwargs for mark in self.item.iter_markers("parametrize")
            )
            siblings = [i for i in self.item.session.items if _function(i) is self.item.function]
            return f"{title} ({case.id if named else f'case {siblings.index(self.item) + 1}'})"
        return title

    @cached_property
    def name(self) -> str:
        """The pytest item's name, without the parameters that hidden data may have given it."""
        if not self.secret or not hasattr(self.item, "callspec"):
            return self.item.name
        siblings = [i for i in self.item.session.items if _function(i) is self.item.function]
        return f"{self.item.originalname}[{siblings.index(self.item) + 1}]"

    @cached_property
    def plain_call(self) -> Callable[[], object] | None:
        return pytest_internals.plain_call(self.item, fixtures)

    @property
    def place(self) -> str:
        return self.item.nodeid.removesuffix(self.item.name) + self.name


@dataclass
class Trial:
    """One check, tried on one notebook."""

    check: Check
    seed: int  # of the draw
    conversation: Conversation | None = None  # None if it was skipped
    error: BaseException | None = None

    @property
    def passed(self) -> bool:
        return self.conversation is not None and self.error is None


class Suite:
    def __init__(self, session: pytest.Session, errors: list[BaseException]) -> None:
        self._errors = errors
        self.to_solution: Callable[[str, int], AbstractContextManager[Link]] | None = None
        self._trusted: dict[tuple[Check, int], set[int]] = {}
        self.checks = list(_checks(session.items))

    def of(self, question: str) -> list[Check]:
        return [check for check in self.checks if check.question == question]

    def try_question(
        self,
        question: str,
        open_link: OpenLink,
        seed: int,
        solution: Callable[[str], object] | None,
        public_seed: int = fixtures.PUBLIC_SEED,
    ) -> list[Trial]:
        trials: list[Trial] = []
        stalled: dict[str, Mismatch] = {}
        for check in self.of(question):
            drawn = seed if check.hidden else public_seed
            if all(t.passed for t in trials if t.check.item.function in check.needs):
                trials.append(self.try_check(check, open_link, drawn, solution, stalled))
            else:
                trials.append(Trial(check, drawn))
        return trials

    def try_check(
        self,
        check: Check,
        open_link: OpenLink,
        seed: int,
        solution: Callable[[str], object] | None,
        stalled: dict[str, Mismatch] | None = None,
    ) -> Trial:
        with open_link(fixtures.notebook_seed(check.item)) as link:
            conversation = Conversation(link, {} if stalled is None else stalled)
            conversation.secret = check.secret
            trial = Trial(check, seed, conversation, self._run(check, conversation, seed, solution))
        if trial.passed and conversation.trusted:
            trial.error = self._misplaced_trust(trial, conversation, solution)
        return trial

    def _misplaced_trust(
        self, trial: Trial, conversation: Conversation, solution: Callable[[str], object] | None
    ) -> Mismatch | None:
        """An object may judge itself against plain data only where the solution's does so too."""
        if not self.to_solution:
            return None
        check, key = trial.check, (trial.check, trial.seed)
        if key not in self._trusted:
            with self.to_solution(check.question, fixtures.notebook_seed(check.item)) as link:
                solved = Conversation(link)
                self._run(check, solved, trial.seed, solution)
            self._trusted[key] = set(solved.trusted)
        for line, seen in conversation.trusted.items():
            if line not in self._trusted[key]:
                found = kind_of(seen.subject)
                return Mismatch(
                    f"This check needs plain data, and got {found}.", mistake="wrong_type"
                ).of(seen)
        return None

    def _run(
        self,
        check: Check,
        conversation: Conversation,
        seed: int,
        solution: Callable[[str], object] | None,
    ) -> BaseException | None:
        solved = partial(solution, check.question) if solution and check.hidden else None
        self._errors.clear()
        with fixtures.aimed(check.item, fixtures.Subject(conversation, seed, solved)):
            if check.plain_call:
                self._call(check.plain_call)
                self._call(conversation.end)
            else:
                pytest_internals.run_again(check.item)
        # A run with no solution is the student's own, and has nothing to keep from them.
        if solution and self._errors and not conversation.drew_inputs:
            conversation.drew_inputs = fixtures.drew_unseeded(check.item)
        return self._errors[0] if self._errors else None

    def _call(self, step: Callable[[], object]) -> None:
        try:
            step()
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:
            self._errors.append(error)


def with_suite(root: Path, files: Sequence[Path], use: Callable[[Suite], T]) -> T:
    """Collects the checks and calls `use`. The suite works only until that returns."""
    driver = _Driver(root, use)
    options = [f"-pno:{name}" for name in (*UNUSED_PLUGINS.split(), "terminal")]
    options += ["-s", "--disable-plugin-autoload", "-c", os.devnull]
    options += ["-otmp_path_retention_policy=failed", "-otmp_path_retention_count=0"]
    options += [f"--rootdir={root}", f"--confcutdir={root}", *map(str, files)]
    # These are set for the user's own test runs.
    with patch.dict(os.environ, PYTEST_ADDOPTS="", PYTEST_PLUGINS=""):
        pytest.main(options, plugins=[fixtures, driver])
    if driver.error:
        raise driver.error
    if not driver.results:
        raise Problem(f"pytest could not start on {', '.join(map(str, files))}.")
    return driver.results[0]


class _Driver(Generic[T]):
    def __init__(self, root: Path, use: Callable[[Suite], T]) -> None:
        self.root = root
        self.use = use
        self.results: list[T] = []
        self.error: BaseException | None = None
        self.check_errors: list[BaseException] = []

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        pytest_internals.add_terminal_options(parser)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and not self.error:
            text = report.longreprtext.replace(f"{self.root}{os.sep}", "")
            cause = "\n".join(pytest_internals.authors_lines(text.splitlines()))
            self.error = Problem(f"{report.nodeid} could not be loaded:\n{cause}")

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.error = self.error or excinfo.value

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if not self.error:
            try:
                self.results.append(self.use(Suite(session, self.check_errors)))
            except BaseException as error:
                self.error = error
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> pytest.TestReport:
        """Keeps the exception itself. Pytest's report of it is slow, and shows the answer."""
        if call.excinfo:
            self.check_errors.append(call.excinfo.value)
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, item.location, {}, outcome, None, call.when)


def _function(item: pytest.Item) -> object:
    return getattr(item, "function", None)


def _checks(items: list[pytest.Item]) -> Iterator[Check]:
    cases = Counter(map(_function, items))
    above: dict[object, str] = {}
    functions = (item for item in items if isinstance(item, pytest.Function))
    secret = reaching_hidden_data(i for i in functions if i.nodeid.startswith("solutions/"))
    for item in items:
        mark = item.get_closest_marker("check")
        if mark is None or not isinstance(item, pytest.Function):
            raise Problem(f"{item.nodeid} has no question. Put @check(question, points=...) on it.")
        question, points, needs = (mark.kwargs[key] for key in ("question", "points", "needs"))
        if not isinstance(points, int | float) or not points >= 0:
            raise Problem(f"{item.nodeid}: points must be a number, 0 or more.")
        if any(above.get(needed) != question for needed in needs):
            raise Problem(f"{item.nodeid} can only need checks of '{question}' that are above it.")
        above[item.function] = question
        hidden = item.nodeid.startswith("solutions/")
        yield Check(item, question, points / cases[item.function], needs, hidden, item in secret)
