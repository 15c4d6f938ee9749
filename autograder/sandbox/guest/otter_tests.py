"""Runs one case of an existing otter test, with otter's classes, in the student's namespace."""

from copy import copy
from functools import cache
from typing import Any

from otter.test_files import ExceptionTestFile, OKTestFile, TestFile

from autograder.records import CellError
from autograder.sandbox.guest.answers import describe, plain_text
from autograder.sandbox.messages import MAX_MESSAGE_LENGTH, RunOtterCase


@cache
def read_test(name: str, source: str) -> TestFile:
    """As otter's `create_test_file`, but from text, so that the test is never on disk."""
    path = f"tests/{name}.py"
    defined: dict[str, Any] = {}
    exec(compile(source, path, "exec"), defined)
    if defined["OK_FORMAT"]:
        return OKTestFile.from_spec(defined["test"], path)
    return ExceptionTestFile.from_string(source, path)


def run_case(request: RunOtterCase, namespace: dict[str, Any]) -> CellError | None:
    try:
        test = copy(read_test(request.name, request.source))
        test.test_cases = [test.test_cases[request.case]]
        test.run(namespace)
    except BaseException as error:
        return CellError(type(error).__name__, describe(error))
    (result,) = test.test_case_results
    text = plain_text(result.message).removeprefix("❌ Test case failed\n")
    return None if result.passed else CellError("Failed", text[-MAX_MESSAGE_LENGTH:])
