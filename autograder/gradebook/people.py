"""Who is in the class, what each handed in, and which submission counts."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from typing import cast

from msgspec import field, msgpack
from msgspec.structs import replace

from autograder.gradebook.database import Gradebook, transaction
from autograder.model.records import Doubt, Notebook, Record, Status
from autograder.notebooks.reader import read_notebook

_ENTRIES = (
    "SELECT students.details, submission, submissions.details FROM students "
    "LEFT JOIN submissions ON submissions.id = submission WHERE students.assignment = ?"
)


class DueDate(Record, frozen=True):
    """What a roster with a due date in each row says of one student."""

    own: datetime | None  # None where an override has taken the due date away
    usual: datetime | None  # what most of the class has


class Student(Record, frozen=True):
    id: str
    name: str = ""
    # By kind: canvas, moodle, brightspace, sis, username, email, or id where the kind is unknown.
    ids: dict[str, str] = field(default_factory=dict)
    group: str = ""  # the roster's
    extension: str = ""  # the roster's: a date, or a length such as "2 days"
    handed_in: datetime | None = None  # the roster's, for downloads that carry no time
    notes: tuple[str, ...] = ()  # which attempt counts; not on the roster
    doubts: tuple[Doubt, ...] = ()  # about the work that counts for this student
    due: DueDate | None = None  # the roster's
    draft: bool | None = None  # whether Moodle's worksheet says so. None where none was given

    @property
    def email(self) -> str:
        return self.ids.get("email", "")


class Sighting(Record, frozen=True):
    """One place where a submission was found. It lets an unchanged file go unread."""

    place: str
    stamp: str  # changes when any file there does
    order: int = 0  # the LMS's own sequence, where it has one
    batch: int = 0  # the call of `grade` that found it, counted from 1
    modified: float = 0  # when the newest file there was written, if known


class Submission(Record, frozen=True):
    file_name: str
    source: str = ""  # staff only: where it was found
    lms: str = ""  # canvas, moodle, blackboard, brightspace, gradescope or nbgrader
    lms_name: str = ""  # what the download called it, which feedback must repeat
    owner: Student | None = None  # as the download describes them
    time: datetime | None = None  # without a zone, it is in the late policy's
    late: bool | None = None  # the LMS's own verdict
    notes: tuple[str, ...] = ()  # which notebook was chosen, which files were left out
    problem: Status | None = None  # unreadable or wrong_assignment
    cause: str = ""  # a sentence that explains `problem`
    files: dict[str, str] = field(default_factory=dict)  # data and helpers: safe path to digest
    sightings: tuple[Sighting, ...] = ()
    basis: str = ""  # a digest of the assignments that `problem` was decided against
    doubts: tuple[Doubt, ...] = ()
    # Whether `files` has the attempt's other notebooks. Gradebook format 1 left them out.
    whole: bool = False


class Entry(Record, frozen=True):
    student: Student
    submission_id: int | None = None
    submission: Submission | None = None


class Stray(Record, frozen=True):
    """A file that belongs to no student, or that was refused."""

    path: str
    reason: str


def entries(book: Gradebook, assignment_name: str) -> list[Entry]:
    """The class in order of id. A submission's notes here include those of its student."""
    rows = book.execute(f"{_ENTRIES} ORDER BY students.id", (assignment_name,))
    return [_entry(*row) for row in rows]


def entry(book: Gradebook, assignment_name: str, student_id: str) -> Entry | None:
    row = book.execute(f"{_ENTRIES} AND students.id = ?", (assignment_name, student_id)).fetchone()
    return _entry(*row) if row else None


def _entry(student_details: bytes, submission_id: int | None, details: bytes | None) -> Entry:
    student = msgpack.decode(student_details, type=Student)
    if details is None:
        return Entry(student)
    submission = msgpack.decode(details, type=Submission)
    if student.notes:
        submission = replace(submission, notes=student.notes + submission.notes)
    return Entry(student, submission_id, submission)


def load_work(book: Gradebook, submission_id: int) -> tuple[Notebook, dict[str, bytes]]:
    """The notebook, and the student's own files by their path relative to it."""
    digest, details = book.execute(
        "SELECT digest, details FROM submissions WHERE id = ?", (submission_id,)
    ).fetchone()
    submission = msgpack.decode(details, type=Submission)
    files = {path: _blob(book, each) for path, each in submission.files.items()}
    return read_notebook(_blob(book, digest), submission.file_name), files


def add(
    book: Gradebook,
    assignment_name: str,
    student: Student,
    content: bytes | None = None,
    submission: Submission | None = None,
    files: Mapping[str, bytes] | None = None,
) -> int | None:
    """Enrol a student with this notebook as the one that counts, or as missing without one."""
    with transaction(book):
        submission_id = None
        if content is not None:
            submission = replace(
                submission or Submission(f"{student.id}.ipynb"),
                files={path: keep(book, each) for path, each in (files or {}).items()},
            )
            submission_id = store(
                book, assignment_name, student.id, keep(book, content), submission
            )
        enrol(book, assignment_name, student, submission_id)
        return submission_id


def keep(book: Gradebook, content: bytes) -> str:
    """Store a file once, and return its digest."""
    digest = sha256(content).hexdigest()
    if not book.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone():
        book.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, content))
    return digest


def _blob(book: Gradebook, digest: str) -> bytes:
    row = book.execute("SELECT content FROM blobs WHERE digest = ?", (digest,)).fetchone()
    return bytes(row[0])


def store(
    book: Gradebook, assignment_name: str, owner: str, digest: str | None, submission: Submission
) -> int:
    """Return the row of this work. If it is stored already, the row stays as it is."""
    if row := find(book, assignment_name, owner, digest, submission):
        return row
    details = (digest, submission.problem, msgpack.encode(submission))
    added = book.execute(
        "INSERT INTO submissions (assignment, student, work, digest, problem, details) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        (assignment_name, owner, _work(digest, submission), *details),
    )
    return cast(int, added.lastrowid)


def find(
    book: Gradebook, assignment_name: str, owner: str, digest: str | None, submission: Submission
) -> int | None:
    row = book.execute(
        "SELECT id FROM submissions WHERE assignment = ? AND student = ? AND work = ?",
        (assignment_name, owner, _work(digest, submission)),
    ).fetchone()
    return row[0] if row else None


def _work(digest: str | None, submission: Submission) -> str:
    parts = (digest or submission.cause, sorted(submission.files.items()))
    return sha256(msgpack.encode(parts)).hexdigest()


def amend(book: Gradebook, submission_id: int, submission: Submission) -> None:
    book.execute(
        "UPDATE submissions SET problem = ?, details = ? WHERE id = ?",
        (submission.problem, msgpack.encode(submission), submission_id),
    )


def notebook_digest(book: Gradebook, submission_id: int) -> str | None:
    row = book.execute("SELECT digest FROM submissions WHERE id = ?", (submission_id,)).fetchone()
    return cast(str | None, row[0])


def identify(book: Gradebook, submission_id: int, digest: str | None, work: Submission) -> None:
    """Make `find` and `store` answer with this row for that work."""
    book.execute(
        "UPDATE submissions SET work = ? WHERE id = ?", (_work(digest, work), submission_id)
    )


def handed_in(book: Gradebook, assignment_name: str) -> dict[str, dict[int, Submission]]:
    """Every stored submission, oldest first, by the id that it was handed in under."""
    rows = book.execute(
        "SELECT student, id, details FROM submissions WHERE assignment = ? ORDER BY id",
        (assignment_name,),
    )
    found: dict[str, dict[int, Submission]] = {}
    for owner, submission_id, details in rows:
        found.setdefault(owner, {})[submission_id] = msgpack.decode(details, type=Submission)
    return found


def enrol(
    book: Gradebook, assignment_name: str, student: Student, submission_id: int | None
) -> None:
    book.execute(
        "INSERT INTO students VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "name = excluded.name, submission = excluded.submission, details = excluded.details "
        "WHERE (submission, details) IS NOT (excluded.submission, excluded.details)",
        (assignment_name, student.id, student.name, submission_id, msgpack.encode(student)),
    )


def withdraw(book: Gradebook, assignment_name: str, student_id: str) -> None:
    book.execute(
        "DELETE FROM students WHERE assignment = ? AND id = ?", (assignment_name, student_id)
    )


def set_class(book: Gradebook, assignment_name: str, members: Sequence[Entry]) -> int:
    """Make these the whole class. Return for how many another submission now counts."""
    rows = book.execute(
        "SELECT id, submission FROM students WHERE assignment = ?", (assignment_name,)
    )
    before = dict(rows.fetchall())
    changed = 0
    for member in members:
        changed += before.pop(member.student.id, None) != member.submission_id
        enrol(book, assignment_name, member.student, member.submission_id)
    for gone in before:
        withdraw(book, assignment_name, gone)
    return changed


def save_roster(book: Gradebook, assignment_name: str, students: Sequence[Student]) -> None:
    book.execute(
        "INSERT OR REPLACE INTO rosters VALUES (?, ?)", (assignment_name, msgpack.encode(students))
    )


def roster(book: Gradebook, assignment_name: str) -> list[Student]:
    row = book.execute(
        "SELECT students FROM rosters WHERE assignment = ?", (assignment_name,)
    ).fetchone()
    return msgpack.decode(row[0], type=list[Student]) if row else []


def save_strays(book: Gradebook, assignment_name: str, origin: str, found: Iterable[Stray]) -> None:
    """Replace what is listed for one file or folder that was given to `grade`."""
    key = (assignment_name, origin)
    book.execute("DELETE FROM strays WHERE assignment = ? AND origin = ?", key)
    book.executemany(
        "INSERT OR REPLACE INTO strays VALUES (?, ?, ?, ?)",
        ((*key, stray.path, stray.reason) for stray in found),
    )


def strays(book: Gradebook, assignment_name: str) -> list[Stray]:
    rows = book.execute(
        "SELECT DISTINCT path, reason FROM strays WHERE assignment = ? ORDER BY path",
        (assignment_name,),
    )
    return [Stray(*row) for row in rows]
