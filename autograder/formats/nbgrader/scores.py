"""What a test cell earns, by nbgrader's rules, and how its failure reads."""

import re

from msgspec.structs import replace

from autograder.checks.shown import quoted, quoted_error
from autograder.formats.nbgrader.source import SourceCell
from autograder.model.points import number
from autograder.model.records import CellError, CheckResult, Counterexample, Failure, FailureKind
from autograder.sandbox.host.session import Ran
from autograder.sandbox.messages import Tested

MAX_VALUE_IN_A_TITLE = 40
NOT_HANDED_IN = Failure(
    "The notebook was not handed in.", mistake="not_handed_in", kind=FailureKind.NOT_DEFINED
)


def checks_of(cell: SourceCell, ran: Ran | None, ignored_stderr: str) -> tuple[CheckResult, ...]:
    """One check, or for partial credit one that passed and one that did not."""
    whole = CheckResult(cell.id, "Test cell", cell.points, "passed", bool(cell.hidden_from))
    if ran is None:
        return (replace(whole, outcome="failed", hidden=False, failure=NOT_HANDED_IN),)
    tested = ran.tested or Tested()
    stderr = [t for t in tested.stderr if not (ignored_stderr and re.search(ignored_stderr, t))]
    earned = 0.0
    if ran.error:
        failure = _raised(cell, ran.error, tested, ran)
        whole = replace(whole, hidden=whole.hidden and not 0 < tested.line < cell.hidden_from)
    elif stderr:
        said = quoted(stderr[0])
        message = f"A test gives no points if it warns, or prints to stderr. It printed {said}."
        failure = Failure(message, mistake="printed_to_stderr")
    elif (earned := _credit(tested.value, cell.points)) < cell.points:
        message = f"The test gave {number(earned)} of {number(cell.points)} points."
        failure = Failure(message, mistake=f"partial_credit_of_{number(earned)}")
    else:
        return (whole,)
    failure = replace(failure, staff=failure.message)
    failed = replace(whole, points=cell.points - earned, outcome="failed", failure=failure)
    return (replace(whole, points=earned), failed) if earned else (failed,)


def _credit(value: str, points: float) -> float:
    """A cell that ends with a number from 0 up earns that. Any other value earns all."""
    try:
        return min(points, float(value)) if float(value) >= 0 else points
    except ValueError:
        return points


def _raised(cell: SourceCell, error: CellError, tested: Tested, ran: Ran) -> Failure:
    if error.kind == "Stopped":
        kind = FailureKind.TIMEOUT if ran.timed_out else FailureKind.CRASHED
        return Failure(error.message.replace("This cell", "This test"), mistake=kind, kind=kind)
    if error.kind == "NotImplementedError":
        kind = FailureKind.PLACEHOLDER
        return Failure("Your code still raises `NotImplementedError`.", mistake=kind, kind=kind)
    code = "".join(cell.whole.split("\n")[tested.line - 1 : tested.line]).strip()
    what = quoted(code) if code else "The test"
    if error.kind != "AssertionError":
        said = quoted_error(error.kind, error.message)
        return Failure(
            f"{what} raised {said}.",
            mistake=f"raised_{error.kind}",
            kind=FailureKind.RAISED,
            exception=error.kind,
            missing=error.missing,
        )
    message = f"{what} failed" + (f": {quoted(error.message)}" if error.message.strip() else ".")
    mistake = f"fails_line_{tested.line}_of_the_test"
    if not tested.compared:
        return Failure(message, mistake=mistake)
    example = Counterexample(*tested.compared)
    if len(example.yours) <= MAX_VALUE_IN_A_TITLE and "\n" not in example.yours:
        mistake += f",_with_{example.yours}"
    return Failure(message, mistake=mistake, example=example)
