"""The step at which an otter case failed, as a record. Otter itself gives only text.

This reaches into otter's and doctest's classes. It is apart from `private_api` because the sandbox
imports it, and has no use for Otter Assign.
"""

import ast
import builtins
import doctest
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import CodeType
from typing import Any
from unittest.mock import patch

from otter.test_files import ExceptionTestFile, TestFile

from autograder.formats.otter.comparisons import NOTE, Sides, clipped, watch_example
from autograder.model.records import CellError, Counterexample
from autograder.probe.namespace import describe, missing_name, plain_text

TRUE, FALSE = ("True", "np.True_"), ("False", "np.False_")
NOTHING = "(nothing)"


def exception_test(code: CodeType, source: str, path: str) -> TestFile:
    test = ExceptionTestFile._from_compiled_code(code, path)
    test.source = source
    return test


class FirstFailure:
    def __init__(self) -> None:
        self.error: CellError | None = None
        self._sides = Sides()

    def listening(self) -> AbstractContextManager[object]:
        return patch.object(builtins, NOTE, self._sides, create=True)

    def run(self, test: TestFile, namespace: dict[str, Any]) -> None:
        """`test` is a copy that holds one case."""
        if isinstance(test, ExceptionTestFile):
            test._generate_error_message = lambda error: self._in_function(test, error)
            test.run(namespace)
        else:
            with self._watching_doctest(f"{test.name} 0"):
                test.run(namespace)

    def _in_function(self, test: TestFile, error: Exception) -> str:
        frames = list(traceback.walk_tb(error.__traceback__))
        lines = [line for frame, line in frames if frame.f_code.co_filename == test.path]
        line = lines[-1] if lines else 0
        steps = [
            node
            for node in ast.walk(ast.parse(test.source))
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
        ]
        if not steps:
            self._raised(error, "", 0)
        elif isinstance(step := steps[-1], ast.Assert):
            is_its_own = frames[-1][0].f_code.co_filename == test.path
            self._raised(error, ast.unparse(step.test), step.lineno * is_its_own)
        else:
            self._raised(error, ast.unparse(step).partition("\n")[0], 0)
        return ""

    @contextmanager
    def _watching_doctest(self, name: str) -> Iterator[None]:
        """Doctests that the student's own code runs meanwhile are left as they are."""
        runner = doctest.DocTestRunner
        on_wrong, on_error = runner.report_failure, runner.report_unexpected_exception

        def compiled(source: str, file: str, mode: str, flags: int, alone: bool) -> Any:
            if not file.startswith(f"<doctest {name}["):
                return compile(source, file, mode, flags, alone)
            self._sides.clear()
            tree: Any = compile(source, file, mode, flags | ast.PyCF_ONLY_AST, alone)
            watch_example(tree)
            return compile(tree, file, mode, flags, alone)

        def wrong(it: Any, out: Any, test: Any, example: Any, got: str) -> None:
            if test.name != name:
                on_wrong(it, out, test, example, got)
            elif not self.error:
                self._differs(example, got)

        def raised(it: Any, out: Any, test: Any, example: Any, caught: Any) -> None:
            if test.name != name:
                on_error(it, out, test, example, caught)
            elif not self.error:
                frames = traceback.extract_tb(caught[2])
                self._raised(caught[1], example.source, int(len(frames) <= 2))

        with (
            patch.object(doctest, "compile", compiled, create=True),
            patch.multiple(runner, report_failure=wrong, report_unexpected_exception=raised),
        ):
            yield

    def _differs(self, example: doctest.Example, got: str) -> None:
        want = example.exc_msg or example.want
        if example.exc_msg:  # the traceback of another exception names the grader's files
            got = got.strip().rpartition("\n")[2]
        sides = self._sides.at(1) if want.strip() in TRUE and got.strip() in FALSE else None
        yours, expected = sides or (clipped(got) or NOTHING, clipped(want) or NOTHING)
        self.error = CellError("Failed", "", example=_example(example.source, yours, expected))

    def _raised(self, error: BaseException, step: str, line: int) -> None:
        """`line` is that of the test's own assertion, or 0 where something else raised."""
        sides = None
        if line and isinstance(error, AssertionError):
            sides = self._sides.at(line) or ("False", "True")
        self.error = CellError(
            type(error).__name__,
            describe(error),
            missing=missing_name(error),
            example=_example(step, *(sides or ("", ""))) if step else None,
        )


def _example(step: str, yours: str, expected: str) -> Counterexample:
    return Counterexample(*map(plain_text, (clipped(step), yours, expected)))
