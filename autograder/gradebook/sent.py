"""The totals that were exported or released. None of them may fall until staff accept that."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from autograder.gradebook.database import Gradebook, of_students


class Sent(NamedTuple):
    total: float
    possible: float
    floor: float  # the total, or less where staff have since marked it down


def load(book: Gradebook, assignment: str, students: Sequence[str] | None) -> dict[str, Sent]:
    only, chosen = of_students(students)
    rows = book.execute(
        f"SELECT student, total, possible, floor FROM sent WHERE assignment = ?{only}",
        (assignment, *chosen),
    )
    return {student: Sent(*row) for student, *row in rows}


def store(book: Gradebook, assignment: str, totals: Mapping[str, Sent]) -> None:
    """A total that is on record already is left, and so is its student's class row."""
    book.executemany(
        "INSERT OR REPLACE INTO sent SELECT ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS (SELECT 1 FROM "
        "sent WHERE (assignment, student, total, possible, floor) = (?1, ?2, ?3, ?4, ?5))",
        [(assignment, student, *each) for student, each in totals.items()],
    )


def forget(book: Gradebook, assignment: str, students: Sequence[str]) -> None:
    only, chosen = of_students(students)
    book.execute(f"DELETE FROM sent WHERE assignment = ?{only}", (assignment, *chosen))
