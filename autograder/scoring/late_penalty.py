"""The late policy: a due date, a penalty for each day begun, and extensions."""

import difflib
import math
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from autograder.gradebook.people import DueDate, Student, Submission
from autograder.model.errors import Problem
from autograder.model.times import read_time

Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]
DAY = timedelta(days=1)
LENGTH = re.compile(
    r"\+?(\d{1,3}(?:[.,]\d{1,2})?)\s*(d|days?|h|hrs?|hours?|w|weeks?|)", re.IGNORECASE
)
UNITS = {"": DAY, "d": DAY, "h": DAY / 24, "w": DAY * 7}


class LatePolicy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    due: str = ""  # a date alone means the end of that day
    timezone: str = ""  # of `due`, and of every time that names no zone
    percent_per_day: Percent = 0  # of the points possible, for each day begun
    max_percent: Percent = 100
    grace_minutes: Annotated[float, msgspec.Meta(ge=0, le=100_000)] = 0
    extensions: dict[str, str | float] = {}  # any id of a student, to a date or a length


class Penalty(NamedTuple):
    points: float = 0
    note: str = ""


def read_policy(written: Mapping[str, Any]) -> LatePolicy:
    try:
        for key in written.keys() - set(LatePolicy.__struct_fields__):
            (nearest,) = difflib.get_close_matches(key, LatePolicy.__struct_fields__, 1, 0)
            raise ValueError(f"there is no key '{key}'. Did you mean '{nearest}'?")
        policy = msgspec.convert(written, LatePolicy)
        if written:
            if not policy.due or not policy.timezone:
                raise ValueError('it needs "due" and "timezone", such as "Europe/London".')
            _local(policy, read_time(policy.due))
        for extension in policy.extensions.values():
            read_extension(str(extension))
    except ValueError as error:
        raise Problem(f'The "late" policy in otter_config.json: {error}') from error
    return policy


def read_extension(text: str) -> datetime | timedelta:
    """A new due date, or a length. A bare number counts days."""
    if length := LENGTH.fullmatch(text.strip()):
        return float(length[1].replace(",", ".")) * UNITS[length[2][:1].lower()]
    return read_time(text)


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
        due = _local(policy, extension)
    elif extension:
        due += extension
    if time is None:
        if moved:
            cover = "the extension" if extension else "a later due date"
            return Penalty(0, f"Marked late by the LMS, with no time; {cover} covers it.")
        days, note = 1, "Marked late by the LMS, with no time, so counted as 1 day late"
    else:
        # Due at 23:59 includes 23:59:59, as it does in an LMS.
        time = _local(policy, time).replace(second=0, microsecond=0)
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
    points = round(max(0, min(earned, possible * percent / 100)), 6)
    return Penalty(points, f"{note}: {percent:g}% off." if percent else f"{note}.")


def due_date(policy: LatePolicy) -> datetime:
    return _local(policy, read_time(policy.due))


def is_class_due_date(policy: LatePolicy, time: datetime | None) -> bool:
    return time is not None and _local(policy, time) == due_date(policy)


def _own_due_date(policy: LatePolicy, listed: DueDate | None) -> datetime | None:
    if listed is None:
        return due_date(policy)
    if listed.own is None:
        return None
    own = _local(policy, listed.own)
    # Where the policy has moved on from the roster's usual date, an early one is only out of date.
    return own if is_class_due_date(policy, listed.usual) else max(own, due_date(policy))


def _extension(policy: LatePolicy, student: Student) -> datetime | timedelta | None:
    keys = (student.id, *student.ids.values())
    text = next((str(policy.extensions[k]) for k in keys if k in policy.extensions), None)
    text = text or student.extension
    return read_extension(text) if text else None


def _local(policy: LatePolicy, time: datetime) -> datetime:
    try:
        zone = ZoneInfo(policy.timezone)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(
            f"'{policy.timezone}' is not a time zone. Use a name such as \"America/New_York\"."
        ) from error
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
