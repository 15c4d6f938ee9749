"""What the late policy takes from one student's points, and the note that says why."""

import math
from datetime import datetime, timedelta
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


def penalty(
    policy: LatePolicy, student: Student, submission: Submission, earned: float, possible: float
) -> Penalty:
    """The points to take from `earned`, never more than it, and a note that says why."""
    time = submission.time or student.handed_in
    if not policy.due or (time is None and not submission.late):
        return Penalty(0, "Marked late by the LMS." if submission.late else "")
    due = _own_due_date(policy, student.due)
    if due is None:
        return Penalty(0, "No due date applies.")
    extension = _extension(policy, student)
    moved = bool(extension) or due > due_date(policy)
    if isinstance(extension, datetime):
        due = local_time(policy, extension)
    elif extension:
        due += extension
    if time is None:
        if moved:
            cover = "the extension" if extension else "a later due date"
            return Penalty(0, f"Marked late by the LMS, with no time; {cover} covers it.")
        days, note = 1, "Marked late by the LMS, with no time, so counted as 1 day late"
    else:
        # Due at 23:59 includes 23:59:59, as it does in an LMS.
        time = local_time(policy, time).replace(second=0, microsecond=0)
        if time.timestamp() <= due.timestamp() + 60 * policy.grace_minutes:
            label = "Extension until" if extension else "Own due date:"
            return Penalty(0, f"{label} {due:%Y-%m-%d %H:%M %Z}." if moved else "")
        # Within one zone this subtracts clock times, so a change of clocks adds no day.
        days = max(1, math.ceil((time - due) / DAY))
        note = (
            f"{days} day{'s' * (days > 1)} late "
            f"(handed in {time:%Y-%m-%d %H:%M %Z}, due {due:%Y-%m-%d %H:%M %Z})"
        )
    percent = min(days * policy.percent_per_day, policy.max_percent)
    # Extra credit may lift `earned` above `possible`, and 100% off leaves none of that either.
    points = round(max(0, earned if percent >= 100 else min(earned, possible * percent / 100)), 6)
    return Penalty(points, f"{note}: {percent:g}% off." if percent else f"{note}.")


def _own_due_date(policy: LatePolicy, listed: DueDate | None) -> datetime | None:
    if listed is None:
        return due_date(policy)
    if listed.own is None:
        return None
    own = local_time(policy, listed.own)
    # Where the policy has moved on from the roster's usual date, an early one is only out of date.
    return own if is_class_due_date(policy, listed.usual) else max(own, due_date(policy))


def _extension(policy: LatePolicy, student: Student) -> datetime | timedelta | None:
    keys = (student.id, *student.ids.values())
    text = next((str(policy.extensions[k]) for k in keys if k in policy.extensions), None)
    text = text or student.extension
    return read_extension(text) if text else None
