"""Runs one case of an existing otter test, with otter's classes, in the student's namespace."""

import ast
from copy import copy
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from otter.test_files import OKTestFile, TestFile

from autograder.formats.otter import comparisons
from autograder.formats.otter.first_failure import FirstFailure, exception_test
from autograder.model.records import CellError
from autograder.probe.namespace import describe, missing_name
from autograder.sandbox.messages import RunOtterCase


class MalformedTest(Exception):
    """The text follows the file's name, and ends with the fix."""


# The shape that otter takes for granted in an OK-format test, with bare assertions.
class _Case(msgspec.Struct):
    code: str


class _Suite(msgspec.Struct):
    cases: list[_Case]
    type: Literal["doctest"] = "doctest"
    setup: Any = ""
    teardown: Any = ""

    def __post_init__(self) -> None:
        if self.setup or self.teardown:
            raise ValueError("Otter runs no `setup` or `teardown`")


class _Test(msgspec.Struct):
    name: Any
    suites: Annotated[list[_Suite], msgspec.Meta(min_length=1, max_length=1)]


@cache
def read_test(name: str, source: str, *, watched: bool = False) -> TestFile:
    """As otter's `create_test_file`, but from text, so that the test is never on disk."""
    path = f"tests/{name}.py"
    defined: dict[str, Any] = {}
    exec(compile(source, path, "exec"), defined)
    if "OK_FORMAT" not in defined and "test" not in defined:
        raise MalformedTest(
            "defines neither `OK_FORMAT` nor `test`. If it holds @test_case functions, add "
            "`OK_FORMAT = False`. If it is no test, move it out of tests/."
        )
    if not defined.get("OK_FORMAT", True):  # otter's first versions had no other format
        if "name" not in defined:
            raise MalformedTest(f'has no name. Add `name = "{name}"`.')
        tree = ast.parse(source)
        if watched:
            comparisons.watch_assertions(tree)
        return exception_test(compile(tree, path, "exec"), source, path)
    try:
        msgspec.convert(defined.get("test"), _Test)
    except msgspec.ValidationError as error:
        raise MalformedTest(
            f"has no `test` that otter can run: {error}. Make `test` a dict with a `name`, and "
            "`suites` that lists one doctest suite, with no setup or teardown, whose `cases` each "
            "have `code`."
        ) from error
    return OKTestFile.from_spec(defined["test"], path)


def run_case(request: RunOtterCase, namespace: dict[str, Any]) -> CellError | None:
    """Otter alone decides whether the case passed."""
    first = FirstFailure()
    try:
        with first.listening():
            test = copy(read_test(request.name, request.source, watched=True))
            test.test_cases = [test.test_cases[request.case]]
            first.run(test, namespace)
    except BaseException as error:
        return CellError(type(error).__name__, describe(error), missing=missing_name(error))
    (result,) = test.test_case_results
    return None if result.passed else first.error or CellError("Failed", "")
