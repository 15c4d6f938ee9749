"""What the late policy takes from one student's points, and the note that says why."""

import math
from datetime import datetime
from typing import NamedTuple

from autograder.model.late_policy import (
    DAY,
    LatePolicy,
    due_date,
    is_class_due_date,
    local_time,
    read_extension,
)
from autograder.model.students import DueDate, Student, Submission


class Penalty(NamedTuple):
    points: float = 0
    note: str = ""
    late: bool = False  # even where that costs nothing


class Lateness(NamedTuple):
    days: int  # begun since the student's own due date
    note: str = ""  # with any days, a sentence that is yet to end
    late: bool = False


class Due(NamedTuple):
    time: datetime | None  # None where no due date applies
    extended: bool = False
    moved: bool = False  # by an extension, or by a later date of the student's own


def due_for(policy: LatePolicy, student: Student, granted: str = "") -> Due:
    """An extension that staff `granted` replaces the config's, which replaces the roster's."""
    due = own_due_date(policy, student.due)
    text = granted or configured_extension(policy, student) or student.extension
    extension = read_extension(text) if text else None
    if isinstance(extension, datetime) and not policy.due:
        # It takes no points, but keeps uploads open after a release.
        return Due(extension, True, True) if extension.tzinfo else Due(None)
    if due is None:
        return Due(None)
    if isinstance(extension, datetime):
        return Due(local_time(policy, extension), True, True)
    if extension:
        return Due(due + extension, True, True)
    return Due(due, moved=due > due_date(policy))


def lateness(
    policy: LatePolicy, student: Student, submission: Submission, granted: str = ""
) -> Lateness:
    time = submission.time or student.handed_in
    if not policy.due or (time is None and not submission.late):
        note = "Marked late by the LMS." if submission.late else ""
        return Lateness(0, note, bool(submission.late))
    due, extension, moved = due_for(policy, student, granted)
    if due is None:
        return Lateness(0, "No due date applies.")
    if time is None:
        if moved:
            cover = "the extension" if extension else "a later due date"
            return Lateness(0, f"Marked late by the LMS, with no time; {cover} covers it.")
        return Lateness(1, "Marked late by the LMS, with no time, so counted as 1 day late", True)
    time = local_time(policy, time).replace(second=0, microsecond=0)
    if not is_late(policy, due, time):
        label = "Extension until" if extension else "Own due date:"
        return Lateness(0, f"{label} {due:%Y-%m-%d %H:%M %Z}." if moved else "")
    # Within one zone this subtracts clock times, so a change of clocks adds no day.
    days = max(1, math.ceil((time - due) / DAY))
    times = f"handed in {time:%Y-%m-%d %H:%M %Z}, due {due:%Y-%m-%d %H:%M %Z}"
    return Lateness(days, f"{count(days, 'day')} late ({times})", True)


def slip_days_for(policy: LatePolicy, days_late: int) -> int:
    """How many the work would take. None is spent where lateness costs nothing."""
    costs = policy.percent_per_day and policy.max_percent
    return min(days_late, policy.max_slip_days) if costs else 0


def penalty(
    policy: LatePolicy,
    student: Student,
    submission: Submission,
    earned: float,
    possible: float,
    granted: str = "",
    slip_days: int = 0,
) -> Penalty:
    """The points to take from `earned`, never more than it, and a note that says why."""
    days, note, late = lateness(policy, student, submission, granted)
    if not days:
        return Penalty(0, note, late)
    if slip_days:
        note += f", {'covered by' if slip_days >= days else 'less'} {count(slip_days, 'slip day')}"
    percent = min(max(0, days - slip_days) * policy.percent_per_day, policy.max_percent)
    # Extra credit may lift `earned` above `possible`, and 100% off leaves none of that either.
    points = round(max(0, earned if percent >= 100 else min(earned, possible * percent / 100)), 6)
    return Penalty(points, f"{note}: {percent:g}% off." if percent else f"{note}.", True)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def is_late(policy: LatePolicy, due: datetime, time: datetime) -> bool:
    """Due at 23:59 includes 23:59:59, as it does in an LMS."""
    minute = time.replace(second=0, microsecond=0)
    return minute.timestamp() > due.timestamp() + 60 * policy.grace_minutes


def own_due_date(policy: LatePolicy, listed: DueDate | None) -> datetime | None:
    """Before any extension."""
    if not policy.due:
        return None
    if listed is None or listed.unsure:
        return due_date(policy)
    if listed.own is None:
        return None
    own = local_time(policy, listed.own)
    # Where the policy has moved on from the roster's usual date, an early one is only out of date.
    return own if is_class_due_date(policy, listed.usual) else max(own, due_date(policy))


def configured_extension(policy: LatePolicy, student: Student) -> str:
    if not policy.extensions:
        return ""
    keys = (student.id, *student.ids.values())
    return next((str(policy.extensions[k]) for k in keys if k in policy.extensions), "")
