"""One extension for many students, such as a section or a group, as one edit."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from autograder.gradebook.changes import Edit
from autograder.gradebook.decisions import Decision
from autograder.model.errors import Problem
from autograder.model.schedule import show_time
from autograder.model.students import Student
from autograder.scoring import acts, late_penalty
from autograder.scoring.schedule import Timetable


class Outcome(NamedTuple):
    student: Student
    due: datetime | None  # once the edit is made
    made: Decision | None = None
    why_not: str = ""


def outcomes(timetable: Timetable, students: Sequence[Student], typed: str) -> list[Outcome]:
    """What `typed` would do for each. It takes no time from one who was given more already."""
    found = [_outcome(timetable, student, typed) for student in students]
    if not any(each.made for each in found):
        raise Problem(" ".join(dict.fromkeys(each.why_not for each in found)))
    return found


def edit(timetable: Timetable, whom: str, found: Sequence[Outcome]) -> Edit:
    dates = sorted({each.due for each in found if each.made and each.due})
    until = show_time(timetable.policy, dates[0]) + " or later" * (len(dates) > 1)
    made = tuple(each.made for each in found if each.made)
    return Edit("", f"Extension for {whom} until {until}", decided=made)


def _outcome(timetable: Timetable, student: Student, typed: str) -> Outcome:
    now = timetable.due_for(student)
    try:
        (made,) = acts.extend(timetable, student, typed).decided
    except Problem as problem:
        return Outcome(student, now, why_not=str(problem))
    due = late_penalty.due_for(timetable.policy, student, made.after).time
    if now and due and due <= now:
        return Outcome(student, now, why_not="They have that long already.")
    return Outcome(student, due, made)
