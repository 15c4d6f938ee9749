"""What staff decided about each doubt. `changes` does the writing."""

from collections.abc import Sequence
from enum import StrEnum

from autograder.gradebook.database import Gradebook, of_students


class Verdict(StrEnum):
    OPEN = ""
    ACCEPT = "accept"  # the grade is right as it stands
    WITHHOLD = "withhold"  # no grade is to be sent for this work
    KEEP = "keep"  # the total that was sent stays, though it would now be lower


def load(
    book: Gradebook, assignment: str, students: Sequence[str] | None = None
) -> dict[str, dict[str, Verdict]]:
    """By student, and then by the doubt's key."""
    only, chosen = of_students(students)
    found: dict[str, dict[str, Verdict]] = {}
    for student, doubt, verdict in book.execute(
        f"SELECT student, doubt, verdict FROM settlements WHERE assignment = ?{only}",
        (assignment, *chosen),
    ):
        found.setdefault(student, {})[doubt] = Verdict(verdict)
    return found


def store(book: Gradebook, assignment: str, student: str, doubt: str, verdict: Verdict) -> None:
    book.execute(
        "INSERT OR REPLACE INTO settlements VALUES (?, ?, ?, ?)",
        (assignment, student, doubt, verdict),
    )
