"""Checks that ran outside otter, as the `TestFile` that otter scores."""

from collections.abc import Callable, Sequence
from typing import Any

from autograder.formats.otter.scoring_classes import OKTestFile, TestCase, TestCaseResult
from autograder.model.records import CheckResult, QuestionResult


def finished_test(
    result: QuestionResult,
    explain: Callable[[CheckResult], str] = lambda _: "",
    kind: type[Any] = OKTestFile,
) -> Any:
    """A `kind` of `TestFile` with a case for each check. `explain` gives each case's message."""
    outcomes = [
        TestCaseResult(
            TestCase(check.title, "", check.hidden, check.points, None, None),
            explain(check),
            check.outcome == "passed",
        )
        for check in result.checks
    ]
    return from_outcomes(kind, result.id, outcomes, all_or_nothing=result.all_or_nothing)


def from_outcomes(
    kind: type[Any], name: str, outcomes: Sequence[TestCaseResult], *, all_or_nothing: bool = False
) -> Any:
    test = kind(name, name, [outcome.test_case for outcome in outcomes], all_or_nothing)
    test.test_case_results = list(outcomes)
    return test
