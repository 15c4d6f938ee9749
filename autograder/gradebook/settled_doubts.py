"""What staff decided about each doubt. `changes` does the writing."""

from collections.abc import Mapping, Sequence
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


def move(book: Gradebook, assignment: str, new_ids: Mapping[str, str]) -> None:
    """All are taken away before any is given, as two students may have swapped ids."""
    given = [
        (student, doubt, verdict)
        for student, own in load(book, assignment, list(new_ids)).items()
        for doubt, verdict in own.items()
        if verdict
    ]
    for student, doubt, _ in given:
        store(book, assignment, student, doubt, Verdict.OPEN)
    for student, doubt, verdict in given:
        store(book, assignment, new_ids[student], doubt, verdict)
