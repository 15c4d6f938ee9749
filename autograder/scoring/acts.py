"""The edits that release grades, take them back, and give an extension."""

from datetime import datetime, timedelta

from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.decisions import CLASS, Decision, Kind
from autograder.model.errors import Problem
from autograder.model.late_policy import read_extension
from autograder.model.schedule import read_moment, show_time
from autograder.model.students import Student
from autograder.scoring import late_penalty
from autograder.scoring.schedule import Timetable

LONGEST_TEXT = 100


def release(timetable: Timetable, now: datetime) -> Edit:
    if timetable.is_released(now):
        raise Conflict("The grades are released already.")
    made = Decision(Kind.RELEASED, CLASS, _stored(timetable.released), _stored(now))
    return Edit("", "Released the grades", decided=(made,))


def take_back(timetable: Timetable, now: datetime) -> Edit:
    if not timetable.is_released(now):
        raise Conflict("The grades are not released.")
    made = (
        Decision(Kind.RELEASED, CLASS, _stored(timetable.released), ""),
        Decision(Kind.TAKEN_BACK, CLASS, _stored(timetable.taken_back), _stored(now)),
    )
    return Edit("", "Took the grades back", decided=made)


def extend(timetable: Timetable, student: Student, typed: str) -> Edit:
    """`typed` is a date, or a length that counts from the student's due date."""
    policy, before = timetable.policy, timetable.extensions.get(student.id, "")
    if not typed or len(typed) > LONGEST_TEXT:
        raise Problem("Give a date such as 2026-03-09 17:00, or a length such as 2 days.")
    try:
        is_length = isinstance(read_extension(typed), timedelta)
    except ValueError as error:
        raise Problem(f"{error} Or give a length, such as 2 days.") from error
    after = typed if is_length else read_moment(typed, policy).isoformat()
    due = late_penalty.due_for(policy, student, after).time
    usual = late_penalty.own_due_date(policy, student.due)
    if due is None:
        advice = "" if policy.due else " Give a date instead of a length."
        raise Problem(f"No due date applies to this student, so there is none to move.{advice}")
    if usual and due < usual:
        raise Problem(f"That is before their due date, {show_time(policy, usual)}.")
    if after == before:
        raise Problem("They have that extension already.")
    made = Decision(Kind.EXTENSION, student.id, before, after)
    return Edit("", f"Extension until {show_time(policy, due)}", decided=(made,))


def remove_extension(timetable: Timetable, student: Student) -> Edit:
    if not (before := timetable.extensions.get(student.id)):
        raise Conflict("No extension was given here.")
    made = Decision(Kind.EXTENSION, student.id, before, "")
    return Edit("", "Removed an extension", decided=(made,))


def _stored(time: datetime | None) -> str:
    return time.isoformat() if time else ""
