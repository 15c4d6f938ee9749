"""What came of an otter test, with the student's code for it and each failure in plain terms."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from msgspec.structs import replace

from autograder.checks.shown import quoted, quoted_error
from autograder.formats.otter.read_tests import OtterCase, OtterTest, asked_by
from autograder.grading.feedback.locate_in_cells import Executed, attributed
from autograder.model import failure_text
from autograder.model.answer_groups import short_digest
from autograder.model.names import without_addresses
from autograder.model.records import (
    CellError,
    CheckResult,
    Failure,
    FailureKind,
    Notebook,
    Question,
    QuestionResult,
)
from autograder.notebooks.code import names_imported, statements
from autograder.sandbox.host.session import Ran

LONGEST_IN_A_TITLE = 40
LONGEST_PROMPT = 10_000  # characters: a longer cell holds a pasted picture


def result_of_test(
    test: OtterTest, cases: Sequence[Ran], above: Executed, *, show_hidden: bool
) -> QuestionResult:
    """`above` ends where the test was run."""
    asked = asked_by([test.source]).names
    names = set(test.answers or asked) - names_imported(piece.source for piece, _ in above)
    found = attributed(Question(test.name, "", 0, defines=tuple(names)), (), above, ())
    checks = []
    for number, (case, ran) in enumerate(zip(test.cases, cases, strict=True), start=1):
        failure = None
        if ran.error:
            failure = _failure(number, ran.error)
            failure = _unanswered(failure, found.answer, names & asked, ran.error)
            failure = _for_student(failure, case, show_hidden=show_hidden)
        outcome: Literal["failed", "passed"] = "failed" if failure else "passed"
        checks.append(CheckResult(case.name, case.name, case.points, outcome, case.hidden, failure))
    return replace(found, checks=tuple(checks), all_or_nothing=test.all_or_nothing)


def with_prompt(result: QuestionResult, notebook: Notebook) -> QuestionResult:
    """A zip has no questions' text. The Markdown right above a failed answer stands in for it."""
    if not (result.failure and result.cells and result.cells[0] > 1):
        return result
    above = notebook.cells[result.cells[0] - 2]
    is_text = above.kind == "markdown" and len(above.source) <= LONGEST_PROMPT
    return replace(result, prompt=above.source.strip()) if is_text else result


def _failure(number: int, error: CellError) -> Failure:
    """Answers that fail the same case in the same way share a mistake, and so a group."""
    example = error.example
    if error.kind == "Stopped":
        message = error.message.replace("This cell", "This test")
        return Failure(message, mistake=f"test_{number}_was_stopped")
    message = without_addresses(error.message)
    raised = quoted_error(error.kind, message)
    if example and example.expected:
        example = replace(example, yours=without_addresses(example.yours))
        said = f" {quoted(message)}" if message else ""
        if example.yours in ("False", "np.False_"):
            mistake = f"fails_test_{number}"
        else:
            mistake = f"test_{number}_gives_{_in_short(example.yours)}"
        return Failure(f"The result is not the expected one.{said}", "", mistake, example)
    return Failure(
        f"The test raised {raised}.",
        mistake=f"raised_{error.kind}",
        example=example and replace(example, yours=f"raises {error.kind}"),
        kind=FailureKind.RAISED,
        exception=error.kind,
        missing=error.missing,
    )


def _unanswered(failure: Failure, answer: str, names: set[str], error: CellError) -> Failure:
    defining = [each for each in statements(answer) if each.binds & names]
    if defining and all(each.is_placeholder for each in defining):
        failure = replace(failure, message=f"Your answer still has its `...`. {failure.message}")
        return failure.recognised_as(FailureKind.PLACEHOLDER.value, "")
    if error.kind == "NameError" and error.missing in names:
        return failure.recognised_as(FailureKind.NOT_DEFINED.value, "")
    return failure


def _for_student(failure: Failure, case: OtterCase, *, show_hidden: bool) -> Failure:
    """What a hidden case asked and expected is kept only where staff alone will read it."""
    staff = "\n".join(failure_text.lines(failure))
    if case.hidden and not show_hidden:
        failure = replace(failure, message="This hidden test did not pass.", example=None)
    return replace(failure, hint=case.failure_message, staff=staff)


def _in_short(value: str) -> str:
    start = "".join(takewhile(str.isprintable, value[:LONGEST_IN_A_TITLE]))
    return start if start == value else f"{start}… ({short_digest(value) % 16**6:06x})"
