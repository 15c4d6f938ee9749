"""What the LMS should hold against what it does. The sender and the staff's page both ask this."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from autograder.gradebook import accounts, lti_outbox, lti_users
from autograder.gradebook.database import Gradebook
from autograder.gradebook.lti_outbox import Cell, Column, Score
from autograder.gradebook.lti_platforms import Platform
from autograder.intake import drops
from autograder.intake.changed_ids import same_people
from autograder.lms.canvas import is_test_student
from autograder.model.students import Student
from autograder.scoring.schedule import Timetable
from autograder.scoring.standing import Standing


class Hold(StrEnum):
    """Why no grade goes to the LMS, in words for staff."""

    NO_WORK = "Nothing was handed in."
    WITHHELD = "Staff chose to send no grade."
    EXCUSED = "The student is excused. LTI cannot say so: excuse them in the LMS too."
    NOT_FINAL = "The grade is not final."
    NOT_RELEASED = "The grades are not released."
    HAS_TIME = "The student still has time."
    NO_POINTS = "The assignment is worth no points, and an LMS takes no score out of 0."
    DROPPED = "The student has left the course."
    NOT_MATCHED = "Nobody in the LMS course is known to be this student."
    NO_COLUMN = "The LMS has no column for it."
    EMPTY_COLUMN = "The LMS would scale it to 0, which its column is worth. Give that points there."


class Person(NamedTuple):
    """A user of the LMS, and the student whom their account stands for."""

    user: str
    student: Student
    active: bool


class Grade(NamedTuple):
    """One student's, for one user of the LMS."""

    student: Student
    user: str  # empty if there is none
    score: Score | None  # None unless it is final and released
    hold: Hold | None


class Delivery(NamedTuple):
    """One grade in one column."""

    grade: Grade
    column: Column | None
    cell: Cell

    @property
    def hold(self) -> Hold | None:
        if self.column is None:
            return self.grade.hold or Hold.NO_COLUMN
        return self.grade.hold or (Hold.EMPTY_COLUMN if self.column.maximum == 0 else None)

    @property
    def arrived(self) -> bool:
        cell = self.cell
        is_sure = not cell.maybe and cell.again_at != 0
        return not self.hold and is_sure and cell.held == self.grade.score

    @property
    def due(self) -> float | None:
        """When it is next to be sent."""
        if self.hold:
            return None
        start = self.cell.again_at if self.arrived else 0
        return None if start is None else max(start, self.cell.retry.at)

    @property
    def failing(self) -> bool:
        return not self.hold and not self.arrived and bool(self.cell.retry.failures)

    @property
    def outdated(self) -> bool:
        """Whether the LMS may show a grade that would not be sent now."""
        shown = {self.cell.held, *self.cell.maybe} - {None, self.grade.score}
        return bool(shown) and self.hold not in (None, Hold.DROPPED)

    @property
    def troubled(self) -> bool:
        stuck = self.hold in (Hold.NOT_MATCHED, Hold.NO_COLUMN, Hold.EMPTY_COLUMN)
        return stuck or self.failing or self.outdated


def people(book: Gradebook, platform: Platform) -> list[Person]:
    students = {each.id: each.student for each in accounts.everyone(book, accounts.Role.STUDENT)}
    dropped = drops.by_staff_among(book, list(filter(None, students.values())))
    return [
        Person(each.member.user_id, student, each.gets_grades and student.id not in dropped)
        for each in lti_users.everyone(book, platform)
        if (student := students.get(each.account)) and not each.member.is_test
    ]


def score_of(standing: Standing, timetable: Timetable, now: datetime) -> Score | Hold:
    """The one rule for what may be sent."""
    if standing.excused:
        return Hold.EXCUSED
    if standing.withheld:
        return Hold.WITHHELD
    if not standing.final or standing.total is None:
        return Hold.NOT_FINAL if standing.entry.submission else Hold.NO_WORK
    if not timetable.may_see_report(standing.entry.student, now):
        return Hold.HAS_TIME if is_shown(timetable, now) else Hold.NOT_RELEASED
    return Score(standing.total, standing.possible) if standing.possible > 0 else Hold.NO_POINTS


def is_shown(timetable: Timetable, now: datetime) -> bool:
    return timetable.schedule.is_open(now) and timetable.is_released(now)


def grades(
    standings: Sequence[Standing], everyone: Sequence[Person], timetable: Timetable, now: datetime
) -> list[Grade]:
    """For the class, and then for those in the LMS who have no place in it."""
    members = [each.entry.student for each in standings]
    places = same_people([each.student for each in everyone], members)
    claims = defaultdict[str, list[Person]](list)
    for person in everyone:
        claims[places.get(person.student.id, "")].append(person)
    found, placeless = [], claims.pop("", [])
    for standing, student in zip(standings, members, strict=True):
        if is_test_student(student):
            continue
        owners = _owners(student, claims[student.id])
        placeless += [each for each in claims[student.id] if each not in owners]
        result = score_of(standing, timetable, now)
        score, hold = (result, None) if isinstance(result, Score) else (None, result)
        for person in owners:
            own = hold if person.active else Hold.DROPPED
            found.append(Grade(student, person.user, score, own))
        if not owners:
            found.append(Grade(student, "", score, hold or Hold.NOT_MATCHED))
    return found + [
        Grade(each.student, each.user, None, Hold.NO_WORK if each.active else Hold.DROPPED)
        for each in placeless
    ]


def deliveries(
    book: Gradebook, platform: Platform, owed: Sequence[Grade], columns: Sequence[Column]
) -> list[Delivery]:
    if not columns:
        return [Delivery(grade, None, Cell()) for grade in owed]
    found, empty = [], Cell()
    for column in columns:
        cells = lti_outbox.cells(book, platform, column.url)
        found += [Delivery(grade, column, cells.get(grade.user, empty)) for grade in owed]
        found += _orphans(cells, owed, column)
    return found


def _orphans(cells: Mapping[str, Cell], owed: Sequence[Grade], column: Column) -> list[Delivery]:
    """Grades that went to users who have since ceased to be matched with any student."""
    users = cells.keys() - {grade.user for grade in owed}
    return [
        Delivery(Grade(Student(f"LMS user {user}"), user, None, Hold.NO_WORK), column, cells[user])
        for user in sorted(users)
    ]


def _owners(student: Student, claimants: list[Person]) -> list[Person]:
    """Where two accounts fit one member of the class, only the same id settles it."""
    if len({each.student.id for each in claimants}) > 1:
        return [each for each in claimants if each.student.id == student.id]
    return claimants
