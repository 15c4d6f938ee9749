"""mistakes.csv: a row for each failed answer. It holds corrected answers, so it is for staff."""

from collections.abc import Iterable

from autograder.gradebook import runs, stored_answers
from autograder.gradebook.database import Gradebook
from autograder.gradebook.marks import UNMARKED
from autograder.model.records import Assignment, QuestionResult, Status
from autograder.reports.grades_csv import as_text, csv_line
from autograder.scoring.review_keys import review_key
from autograder.scoring.standing import Standing

COLUMNS = ("student", "question", "group", "mistake", "cell", "line", "fix")


def mistakes_csv(rows: Iterable[bytes]) -> bytes:
    return b"".join([csv_line(COLUMNS).encode(), *rows])


def mistake_rows(
    book: Gradebook, assignment: Assignment, standing: Standing, outline: runs.RunOutline | None
) -> bytes:
    """One student's rows. Their group is the one that `review` shows them in."""
    if standing.status != Status.GRADED or standing.run is None or outline is None:
        return b""
    student, groups = standing.entry.student.id, outline.groups()
    failed = [q.id for q in assignment.questions if not (q.manual or q.is_void) and q.id in groups]
    lines = []
    for result in runs.results(book, standing.run, failed):
        answer = stored_answers.of_run(book, standing.run, result.id)
        mark = standing.marks.get(result.id, UNMARKED)
        group = review_key(student, groups[result.id], answer.key, answer.basis, mark)
        texts = map(as_text, (student, result.id, group.id, _mistake(result)))
        fix = _as_code(result.repair.fix) if result.repair else ""
        lines.append(csv_line([*texts, *(str(n or "") for n in _place(result)), fix]))
    return "".join(lines).encode()


def _mistake(result: QuestionResult) -> str:
    recognised = result.failure.mistake if result.failure else ""
    if result.repair and (result.behaviour or not recognised):
        return " ".join(dict.fromkeys(line.kind for line in result.repair.lines))
    return recognised


def _place(result: QuestionResult) -> tuple[int | None, int | None]:
    found = result.repair.lines[0] if result.repair and result.repair.lines else result.failure
    return (found.cell, found.line) if found else (None, None)


def _as_code(source: str) -> str:
    """A decorator starts like a formula, and the usual apostrophe would break the code."""
    return source if as_text(source) == source else f"#\n{source}"
