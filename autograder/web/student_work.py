"""One student's work in one open assignment, and handing more in."""

from dataclasses import dataclass
from datetime import UTC, datetime

from flask import abort, current_app, request
from werkzeug.exceptions import RequestEntityTooLarge, TooManyRequests

from autograder.gradebook import decisions, readings
from autograder.gradebook.decisions import Kind
from autograder.model import upload as refusals
from autograder.model.late_policy import due_date, local_time
from autograder.model.limits import MAX_FILES, MB
from autograder.model.records import Assignment
from autograder.model.schedule import show_time
from autograder.model.students import Entry, Student
from autograder.model.upload import Upload
from autograder.scoring import late_penalty, scorer
from autograder.scoring.schedule import Closed, Timetable
from autograder.scoring.standing import Standing
from autograder.service.served_course import (
    MAX_UPLOAD_BYTES,
    ServedCourse,
    entry_of_account,
    is_dropped,
)
from autograder.web.access import account
from autograder.web.arrival import arrived
from autograder.web.request_context import book

MAX_BODY_BYTES = MAX_UPLOAD_BYTES + MB  # with room for the form around the files
TOO_LARGE = f"An upload may have at most {MAX_UPLOAD_BYTES // MB} MB and {MAX_FILES} files."
STATUSES = {
    refusals.NoFile: 400,
    refusals.UnknownAssignment: 404,
    refusals.UploadsClosed: 409,
    refusals.NoAttemptsLeft: 409,
    refusals.TooLarge: 413,
    refusals.NotStored: 503,
}


@dataclass(frozen=True)
class Work:
    assignment: Assignment
    timetable: Timetable
    student: Student
    entry: Entry | None  # None until they are in the assignment's class
    uploads: list[Upload]  # oldest first
    now: datetime
    dropped: bool = False

    @property
    def name(self) -> str:
        return self.assignment.name

    @property
    def due(self) -> datetime | None:
        return self.timetable.due_for(self.student)

    @property
    def has_own_due_date(self) -> bool:
        policy = self.timetable.policy
        return not policy.due or self.due != due_date(policy)

    @property
    def attempts_used(self) -> int:
        return sum(upload.uses_an_attempt for upload in self.uploads)

    @property
    def attempts_left(self) -> int | None:
        most = self.timetable.schedule.max_attempts
        return max(0, most - self.attempts_used) if most else None

    @property
    def closed(self) -> Closed | None:
        if self.dropped:
            return Closed.DROPPED
        return self.timetable.why_no_upload(self.student, self.now, self.attempts_used)

    @property
    def may_see_report(self) -> bool:
        return not self.dropped and self.timetable.may_see_report(self.student, self.now)

    @property
    def other_work_counts(self) -> bool:
        """Whether the work that is graded came by another way than these uploads."""
        row = self.entry.submission_id if self.entry else None
        own = (row,) if self.student.chosen else (row, None)  # one that waits will count
        return bool(row) and all(upload.submission not in own for upload in self.uploads)

    @property
    def handed_in(self) -> bool:
        return bool(self.attempts_used) or self.other_work_counts

    def has_decision(self, kind: str) -> bool:
        return bool(self.entry and decisions.value(book(), self.name, Kind(kind), self.student.id))

    def released_standing(self) -> Standing | None:
        """The one way from a student's page to anything that a hidden check decided."""
        if not (self.may_see_report and self.entry):
            return None
        if any(upload.submission is None for upload in self.uploads):
            return None  # the grade would be that of an earlier attempt
        standing = scorer.standings(book(), self.name, [self.entry.student.id])[0]
        if standing.scores and standing.entry.submission_id:
            readings.note(book(), standing.entry.submission_id, self.now)
        return standing

    def first_of(self, upload: Upload) -> Upload:
        """The first upload of the same work, whose time of arrival is the one that counts."""
        for each in self.uploads:
            same_row = upload.submission and each.submission == upload.submission
            if each.arrived < upload.arrived and (same_row or each.files == upload.files):
                return each
        return upload

    def is_late(self, time: datetime) -> bool:
        policy, due = self.timetable.policy, self.due
        return bool(policy.due and due and late_penalty.is_late(policy, due, time))

    def local(self, time: datetime) -> datetime:
        policy = self.timetable.policy
        return local_time(policy, time) if policy.timezone else time.astimezone(UTC)

    def shown(self, time: datetime) -> str:
        return show_time(self.timetable.policy, time)


def course() -> ServedCourse:
    found: ServedCourse = current_app.extensions["course"]
    return found


def open_assignments() -> dict[str, Assignment]:
    now = datetime.now(UTC)
    return {name: a for name, a in course().assignments().items() if a.schedule.is_open(now)}


def find_work(name: str) -> Work:
    """An assignment that has not opened is refused in the same words as one that is not there."""
    assignment = open_assignments().get(name)
    if not (assignment and (listed := account().student)):
        abort(404, "There is no open assignment of that name.")
    entry = entry_of_account(book(), account(), name)
    return Work(
        assignment,
        Timetable.load(book(), assignment),
        entry.student if entry else listed,
        entry,
        course().attempts(account(), name),
        datetime.now(UTC),
        is_dropped(book(), account(), name, entry),
    )


def find_upload(upload_id: str, name: str | None = None) -> tuple[Work, Upload]:
    """A classmate's upload is refused in the same words as one that is not there."""
    found = course().upload(upload_id)
    names = open_assignments().keys() & {name or (found and found.assignment)}
    if not (found and found.account == account().id and found.assignment in names):
        abort(404, "You have no upload with that id.")
    work = find_work(found.assignment)
    return work, next((each for each in work.uploads if each.id == upload_id), found)


def hand_in(name: str) -> Upload:
    """Stores the files of this request, or raises the HTTP error that says why not."""
    try:
        parts = [part for part in request.files.getlist("file") if part.filename]
    except RequestEntityTooLarge:
        abort(413, TOO_LARGE)
    files = {str(part.filename): part.read() for part in parts}
    if len(files) < len(parts):
        abort(400, "Two of those files have the same name. Choose one, or put them in a zip.")
    try:
        return course().receive(account(), name, files, arrived())
    except refusals.TooOften as refusal:
        raise TooManyRequests(str(refusal), retry_after=refusal.seconds) from None
    except refusals.Refusal as refusal:
        abort(STATUSES[type(refusal)], str(refusal))
