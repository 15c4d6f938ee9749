"""What staff have decided for a student or the class. `changes` does the writing."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Self

from msgspec import json

from autograder.gradebook.database import Gradebook, of_students
from autograder.model.records import Record

CLASS = ""  # stands for the student, in a decision about everyone
YES = "yes"


class Kind(StrEnum):
    RELEASED = "released"  # when an instructor released the grades, in ISO format
    TAKEN_BACK = "taken_back"  # when they last took them back, which overrules an earlier date
    EXTENSION = "extension"  # a date or a length, as `late_policy.read_extension` reads it
    ATTEMPT = "attempt"  # which of the student's submissions counts
    DROPPED = "dropped"  # the student has left the course
    ADJUSTMENT = "adjustment"  # `Points` to add to the total
    SCORE = "score"  # `Points` for a student who has no gradable work
    WAIVED = "waived"  # YES: lateness costs the student nothing
    EXCUSED = "excused"  # YES: the student gets no grade
    SLIP_DAYS = "slip_days"  # how many the student has beyond the budget, for the whole term
    RULING = "ruling"  # a `Ruling` on one question, for the class. `rulings` holds these
    EXCUSAL_SENT = "excusal_sent"  # YES: an export has told the LMS. It is no act of staff's


class Decision(Record, frozen=True):
    """One value's change. An empty value means that nothing is decided."""

    kind: Kind
    student: str
    before: str
    after: str
    question: str = ""  # of a ruling


class Points(NamedTuple):
    """The value of an adjustment or a score."""

    points: float
    work: int | None  # the submission that counted when it was decided

    @classmethod
    def read(cls, stored: str) -> Self:
        return json.decode(stored, type=cls)

    @property
    def stored(self) -> str:
        return json.encode((self.points + 0.0, self.work)).decode()


def load(
    book: Gradebook, assignment: str, kind: Kind, students: Sequence[str] | None = None
) -> dict[str, str]:
    """By student."""
    only, chosen = of_students(students)
    query = f"SELECT student, value FROM decisions WHERE assignment = ? AND kind = ?{only}"
    return dict(book.execute(query, (assignment, kind, *chosen)))


def value(book: Gradebook, assignment: str, kind: Kind, student: str = CLASS) -> str:
    return load(book, assignment, kind, [student]).get(student, "")


def store(book: Gradebook, assignment: str, kind: Kind, student: str, decided: str) -> None:
    key = (assignment, kind, student)
    book.execute("DELETE FROM decisions WHERE (assignment, kind, student) = (?, ?, ?)", key)
    if decided:
        book.execute("INSERT INTO decisions VALUES (?, ?, ?, ?)", (*key, decided))
