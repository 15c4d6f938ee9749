"""Scores from before a regrade, whichever checks gave them."""

import math

from msgspec import msgpack

from autograder.gradebook.database import Gradebook
from autograder.gradebook.runs import Summary


def latest_points(book: Gradebook, assignment: str) -> dict[str, float]:
    """Each student's machine points: of the run that counts, or else their last good one."""
    rows = book.execute(
        "SELECT student, summary FROM current_runs JOIN runs ON runs.id = coalesce("
        "  (SELECT id FROM runs WHERE id = current_runs.run AND status = 'graded'),"
        "  (SELECT max(id) FROM runs"
        "   WHERE submission = current_runs.submission AND status = 'graded')"
        ") WHERE assignment = ?",
        (assignment,),
    )
    return {
        student: math.fsum(msgpack.decode(summary, type=Summary).scores.values())
        for student, summary in rows
    }
