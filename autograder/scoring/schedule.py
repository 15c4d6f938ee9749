"""Who may upload, and who may see their report, at a given time.

The two are never true together, so that nobody can try answers against the hidden checks.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple, Self

from autograder.gradebook import decisions
from autograder.gradebook.database import Gradebook
from autograder.gradebook.decisions import Kind
from autograder.model.late_policy import LatePolicy, read_policy
from autograder.model.records import Assignment, Schedule
from autograder.model.students import Student
from autograder.scoring import late_penalty


class Closed(StrEnum):
    """Why a student may not upload, in words for them."""

    NOT_OPEN = "This assignment is not open."
    RELEASED = "Grades have been released, so this assignment takes no more uploads."
    DROPPED = "You have been dropped from this course. If that is a mistake, tell its staff."
    NO_ATTEMPTS = "You have used all the attempts that this assignment allows."


class Timetable(NamedTuple):
    """An assignment's dates and staff's acts. Once loaded, it answers without the gradebook."""

    schedule: Schedule
    policy: LatePolicy
    released: datetime | None = None  # by an instructor
    taken_back: datetime | None = None
    extensions: Mapping[str, str] = {}  # those given on the page, by student

    @classmethod
    def load(cls, book: Gradebook, assignment: Assignment) -> Self:
        released, taken_back = (
            datetime.fromisoformat(text) if text else None
            for kind in (Kind.RELEASED, Kind.TAKEN_BACK)
            for text in [decisions.value(book, assignment.name, kind)]
        )
        extensions = decisions.load(book, assignment.name, Kind.EXTENSION)
        policy = read_policy(assignment.late)
        return cls(assignment.schedule, policy, released, taken_back, extensions)

    @property
    def release_time(self) -> datetime | None:
        """When the grades were or will be released. Taking back overrules any earlier date."""
        date = self.schedule.release
        if date and self.taken_back and date <= self.taken_back:
            date = None
        return min(filter(None, (date, self.released)), default=None)

    def is_released(self, now: datetime) -> bool:
        return self.release_time is not None and self.release_time <= now

    def due_for(self, student: Student) -> datetime | None:
        """With any extension. None where no due date applies."""
        return self._due(student).time

    def has_extra_time(self, student: Student, now: datetime) -> bool:
        """Whether an extension, or a later due date of their own, still runs."""
        due = self._due(student)
        # Due at 23:59 includes 23:59:59.
        slack = timedelta(minutes=1 + self.policy.grace_minutes)
        return bool(due.time and due.moved and now - slack < due.time)

    def why_no_upload(self, student: Student, now: datetime, attempts: int = 0) -> Closed | None:
        """None if the student, who has used that many attempts, may upload. Late work is taken."""
        if not self.schedule.is_open(now):
            return Closed.NOT_OPEN
        if self.may_see_report(student, now):
            return Closed.RELEASED
        most = self.schedule.max_attempts
        return Closed.NO_ATTEMPTS if most and attempts >= most else None

    def may_see_report(self, student: Student, now: datetime) -> bool:
        shown = self.schedule.is_open(now) and self.is_released(now)
        return shown and not self.has_extra_time(student, now)

    def _due(self, student: Student) -> late_penalty.Due:
        return late_penalty.due_for(self.policy, student, self.extensions.get(student.id, ""))


def is_open(assignment: Assignment, now: datetime) -> bool:
    return assignment.schedule.is_open(now)


def is_released(book: Gradebook, assignment: Assignment, now: datetime) -> bool:
    return Timetable.load(book, assignment).is_released(now)
