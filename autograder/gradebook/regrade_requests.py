"""Students' requests to have a question looked at again, and staff's answers."""

from collections.abc import Mapping
from typing import NamedTuple

from autograder.gradebook import people
from autograder.gradebook.database import Gradebook, transaction
from autograder.model.errors import Problem
from autograder.model.records import Assignment, Record

MOST_CHARACTERS = 2000  # of a request, and of an answer
MOST_PER_QUESTION = 3


class RegradeRequest(NamedTuple):
    id: int
    student: str
    question: str
    text: str
    asked_at: str  # UTC, as is `answered_at`
    answer: str  # empty while the request is open
    answered_by: str
    answered_at: str


class Reply(Record, frozen=True):
    """The change of a request's answer, as part of an edit."""

    request: int
    student: str
    before: str
    after: str


_REQUESTS = f"SELECT {', '.join(RegradeRequest._fields)} FROM regrade_requests WHERE assignment = ?"


def ask(
    book: Gradebook, assignment: Assignment, student: str, question: str, text: str
) -> RegradeRequest:
    """Raises Problem, in words for the student. Ask `Timetable.may_see_report` first."""
    if all(each.id != question for each in assignment.questions):
        raise Problem("This assignment has no such question.")
    text = checked_text(text, "Say what you think was marked wrongly.")
    with transaction(book):
        if refusal := why_not(of_student(book, assignment.name, student), question):
            raise Problem(refusal)
        book.execute(
            "INSERT INTO regrade_requests (assignment, student, question, text) "
            "VALUES (?, ?, ?, ?)",
            (assignment.name, student, question, text),
        )
        return of_student(book, assignment.name, student)[-1]


def why_not(own: list[RegradeRequest], question: str) -> str:
    """Why a student with these requests may not ask about the question now. Empty if they may."""
    earlier = [each for each in own if each.question == question]
    if not all(each.answer for each in earlier):
        return "Your request about this question is still waiting for an answer."
    if len(earlier) >= MOST_PER_QUESTION:
        return f"You have asked about this question {len(earlier)} times. Speak to course staff."
    return ""


def checked_text(text: str, if_empty: str) -> str:
    text = text.replace("\r\n", "\n").replace("\0", "").strip()
    if not text:
        raise Problem(if_empty)
    if len(text) > MOST_CHARACTERS:
        raise Problem(f"That is {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    return text


def of_student(book: Gradebook, assignment: str, student: str) -> list[RegradeRequest]:
    """Oldest first."""
    return _select(book, assignment, "student = ? ORDER BY id", student)


def waiting(book: Gradebook, assignment: str) -> list[RegradeRequest]:
    """Oldest first, without those of dropped students."""
    gone = people.dropped(book, assignment)
    asked = _select(book, assignment, "answer = '' ORDER BY id")
    return [each for each in asked if each.student not in gone]


def answered(book: Gradebook, assignment: str) -> list[RegradeRequest]:
    """The latest answer first."""
    return _select(book, assignment, "answer != '' ORDER BY answered_at DESC, id DESC")


def askers(book: Gradebook, assignment: str) -> set[str]:
    rows = book.execute("SELECT student FROM regrade_requests WHERE assignment = ?", (assignment,))
    return {student for (student,) in rows}


def load(book: Gradebook, assignment: str, request: int) -> RegradeRequest | None:
    # A number from a link may be of any size.
    return next(iter(_select(book, assignment, "id = CAST(? AS INTEGER)", str(request))), None)


def answer(book: Gradebook, request: int, text: str, author: str) -> None:
    """`changes` calls this for an edit's `reply`. An empty text opens the request again."""
    book.execute(
        "UPDATE regrade_requests SET answer = ?1, answered_by = iif(?1 = '', '', ?2), "
        "answered_at = iif(?1 = '', '', CURRENT_TIMESTAMP) WHERE id = ?3",
        (text, author, request),
    )


def move(book: Gradebook, assignment: str, new_ids: Mapping[str, str]) -> None:
    moved = [
        (new, each.id) for old, new in new_ids.items() for each in of_student(book, assignment, old)
    ]
    book.executemany("UPDATE regrade_requests SET student = ? WHERE id = ?", moved)


def _select(book: Gradebook, assignment: str, which: str, *values: str) -> list[RegradeRequest]:
    rows = book.execute(f"{_REQUESTS} AND {which}", (assignment, *values))
    return list(map(RegradeRequest._make, rows))
