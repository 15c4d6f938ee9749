"""Which work's released results a student has opened. What they hand in next is in doubt."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from autograder.gradebook.database import Gradebook, of_students


class Reading(NamedTuple):
    submission: int
    at: float  # seconds since 1970
    newest: int  # the last submission that was stored by then


def note(book: Gradebook, submission: int, at: datetime) -> None:
    """Only the first reading is kept, so only that one waits for the write lock."""
    if not book.execute("SELECT 1 FROM readings WHERE submission = ?", (submission,)).fetchall():
        book.execute(
            "INSERT OR IGNORE INTO readings SELECT ?, ?, max(id) FROM submissions",
            (submission, at.timestamp()),
        )


def load(
    book: Gradebook, assignment: str, owners: Sequence[str] | None = None
) -> dict[str, list[Reading]]:
    """By the id that the work was handed in under, which outlasts a change of its student's."""
    only, chosen = of_students(owners)
    found: dict[str, list[Reading]] = {}
    for owner, *reading in book.execute(
        "SELECT student, submission, at, newest FROM readings JOIN submissions ON id = submission "
        f"WHERE assignment = ?{only}",
        (assignment, *chosen),
    ):
        found.setdefault(owner, []).append(Reading(*reading))
    return found
