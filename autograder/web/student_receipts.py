"""An upload's receipt, with its public result and its warnings. It reads no graded run."""

from collections.abc import Iterator

from msgspec.structs import replace

from autograder.model.receipt import PublicQuestion, Receipt
from autograder.model.records import CheckResult, Status
from autograder.model.upload import Upload
from autograder.web.student_work import Work

MOST_ERRORS, MOST_CHARACTERS = 3, 300
NOT_RUN = {
    Status.UNREADABLE: "Your file could not be read as a notebook. Mend that, and hand in again.",
    Status.WRONG_ASSIGNMENT: "This notebook is for another assignment. Hand in the right one.",
    Status.HELD: "The grader could not check this yet, and will try again. That is not your "
    "fault, and your time of arrival stands.",
}
BLANK = "This notebook is blank: no code question is answered."


def receipt_of(work: Work, upload: Upload) -> Receipt:
    earlier = [each for each in work.uploads if each.arrived < upload.arrived]
    return Receipt(
        id=upload.id,
        assignment=work.name,
        state="checked" if upload.run and upload.run.status != Status.HELD else "queued",
        arrived=work.local(upload.arrived),
        digest=upload.digest,
        attempt=len(earlier) + 1,
        attempts_left=work.attempts_left,
        counts=upload.counts,
        warnings=tuple(_warnings(work, upload, earlier)),
        questions=_questions(work, upload),
        student=upload.student.name or upload.student.id,
    )


def _questions(work: Work, upload: Upload) -> tuple[PublicQuestion, ...]:
    results = {result.id: result for result in upload.run.questions} if upload.run else {}
    return tuple(
        PublicQuestion(question.id, question.title, checks)
        for question in work.assignment.questions
        if (result := results.get(question.id))
        and (checks := tuple(_for_student(c) for c in result.checks if not c.hidden))
    )


def _for_student(check: CheckResult) -> CheckResult:
    return replace(check, failure=check.failure and replace(check.failure, staff=""))


def _warnings(work: Work, upload: Upload, earlier: list[Upload]) -> Iterator[str]:
    run = upload.run
    is_blank = upload.blank and not all(question.manual for question in work.assignment.questions)
    if run and run.status in NOT_RUN:
        yield " ".join((NOT_RUN[run.status], *run.notes))
    elif is_blank:
        yield BLANK if work.closed else f"{BLANK} Save your work, and hand in again."
    if (first := work.first_of(upload)).id != upload.id:
        number = earlier.index(first) + 1
        yield f"This is the same work as attempt {number}, whose time stands. Did you save?"
    if work.student.chosen and upload in work.uploads[-1:] and not upload.counts:
        yield "Course staff chose another attempt, which counts until they choose again."
    if work.due and work.is_late(first.arrived):
        yield f"This attempt is late: it was due {work.shown(work.due)}."
    if not run or run.status != Status.GRADED:
        return
    yield from _worse(work, upload, earlier)
    if not is_blank:  # or they would say that again
        yield from run.notes
    errors = [(cell.number, cell.error) for cell in run.cells if cell.error and not upload.blank]
    for number, error in errors[:MOST_ERRORS]:
        cause = f"{error.kind}: {error.message}"[:MOST_CHARACTERS]
        yield f"Cell {number} did not run to its end. {cause}"


def _worse(work: Work, upload: Upload, earlier: list[Upload]) -> Iterator[str]:
    """Against the last attempt that was run, and only on checks that both were given."""
    ran = [(n, u) for n, u in enumerate(earlier, 1) if u.run and u.run.status == Status.GRADED]
    if not ran:
        return
    number, last = ran[-1]
    passed = {
        (q.id, c.id) for q in _questions(work, last) for c in q.checks if c.outcome == "passed"
    }
    lost = [
        q.title
        for q in _questions(work, upload)
        if any(c.outcome != "passed" and (q.id, c.id) in passed for c in q.checks)
    ]
    if lost:
        yield f"This does worse than attempt {number} on: {'; '.join(lost)}."
