"""A whole class in brief, without scoring those whose standing is as it was last published."""

from collections.abc import Collection

from autograder.gradebook import published
from autograder.gradebook.database import Gradebook
from autograder.gradebook.published import Brief
from autograder.scoring import scorer
from autograder.scoring.standing import Standing


def brief(standing: Standing) -> Brief:
    return Brief(
        standing.status,
        standing.total if standing.final else None,
        tuple(dict.fromkeys(reason.why for reason in standing.doubts)),
        standing.entry.submission is not None,
        standing.late,
        standing.excused,
        standing.withheld,
        standing.slip_days,
    )


def of_class(book: Gradebook, name: str, shown: Collection[str] | None = None) -> dict[str, Brief]:
    """By student, in order of id. It is for showing: whatever an LMS gets is scored afresh."""
    ready = published.briefs(book, name)
    if shown is not None:
        ready = {student: own for student, own in ready.items() if student in shown}
    if fresh := [student for student, own in ready.items() if own is None]:
        ready |= {
            each.entry.student.id: brief(each) for each in scorer.standings(book, name, fresh)
        }
    return {student: own for student, own in ready.items() if own}
