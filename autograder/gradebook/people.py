"""Who is in the course, and which submission counts for each student in each assignment.

A dropped student keeps their row, but is no part of the class: only `with_dropped` finds them.
"""

from collections.abc import Collection, Sequence
from itertools import starmap

from msgspec import json, msgpack
from msgspec.structs import replace

from autograder.gradebook import term
from autograder.gradebook.database import Gradebook
from autograder.model.students import Entry, Student, Submission

_STUDENT = msgpack.Decoder(Student)
_SUBMISSION = msgpack.Decoder(Submission)
_ENTRIES = (
    "SELECT students.details, submission, submissions.details FROM students "
    "LEFT JOIN submissions ON submissions.id = submission "
    "WHERE students.assignment = ? AND (? OR NOT dropped)"
)


def entries(book: Gradebook, assignment_name: str, *, with_dropped: bool = False) -> list[Entry]:
    """The class in order of id. A submission's notes here include those of its student."""
    rows = book.execute(f"{_ENTRIES} ORDER BY students.id", (assignment_name, with_dropped))
    return [_entry(*row) for row in rows]


def entries_of(book: Gradebook, assignment_name: str, student_ids: Sequence[str]) -> list[Entry]:
    """Those of them who are in the class, in the order given."""
    query = f"{_ENTRIES} AND students.id IN (SELECT value FROM json_each(?))"
    rows = book.execute(query, (assignment_name, False, json.encode(student_ids).decode()))
    found = {each.student.id: each for each in starmap(_entry, rows)}
    return [found[student] for student in student_ids if student in found]


def entry(
    book: Gradebook, assignment_name: str, student_id: str, *, with_dropped: bool = False
) -> Entry | None:
    query = f"{_ENTRIES} AND students.id = ?"
    row = book.execute(query, (assignment_name, with_dropped, student_id)).fetchone()
    return _entry(*row) if row else None


def students(book: Gradebook, assignment_name: str) -> list[Student]:
    """In order of id, the dropped too, and without the notes of their submissions."""
    query = "SELECT details FROM students WHERE assignment = ? ORDER BY id"
    return [_STUDENT.decode(details) for (details,) in book.execute(query, (assignment_name,))]


def dropped(book: Gradebook, assignment_name: str) -> set[str]:
    query = "SELECT id FROM students WHERE assignment = ? AND dropped"
    return {student for (student,) in book.execute(query, (assignment_name,))}


def set_dropped(book: Gradebook, assignment_name: str, student_ids: Collection[str]) -> None:
    """These are dropped, and nobody else is."""
    book.execute(
        "UPDATE students SET dropped = NOT dropped WHERE assignment = ? "
        "AND dropped != (id IN (SELECT value FROM json_each(?)))",
        (assignment_name, json.encode(list(student_ids)).decode()),
    )


def mentioning(book: Gradebook, assignment_name: str, text: str) -> list[Student]:
    """The students whose record holds this text anywhere: a quick sieve for one of their ids."""
    rows = book.execute(
        "SELECT details FROM students WHERE assignment = ? AND instr(details, ?)",
        (assignment_name, msgpack.encode(text)),
    )
    return [msgpack.decode(details, type=Student) for (details,) in rows]


def _entry(student_details: bytes, submission_id: int | None, details: bytes | None) -> Entry:
    student = _STUDENT.decode(student_details)
    if details is None:
        return Entry(student)
    submission = _SUBMISSION.decode(details)
    if student.notes:
        submission = replace(submission, notes=student.notes + submission.notes)
    return Entry(student, submission_id, submission)


def enrol(
    book: Gradebook, assignment_name: str, student: Student, submission_id: int | None
) -> None:
    book.execute(
        "INSERT INTO students (assignment, id, name, submission, details) "
        "VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "name = excluded.name, submission = excluded.submission, details = excluded.details "
        "WHERE (submission, details) IS NOT (excluded.submission, excluded.details)",
        (assignment_name, student.id, student.name, submission_id, msgpack.encode(student)),
    )


def withdraw(book: Gradebook, assignment_name: str, student_id: str) -> None:
    book.execute(
        "DELETE FROM students WHERE assignment = ? AND id = ?", (assignment_name, student_id)
    )


def differences(
    book: Gradebook, assignment_name: str, members: Sequence[Entry]
) -> tuple[list[Entry], list[str]]:
    """Those of them who are not stored just so, and the ids of the stored whom they lack."""
    query = "SELECT id, submission, details FROM students WHERE assignment = ?"
    stored = {row[0]: row[1:] for row in book.execute(query, (assignment_name,))}
    other = [
        each
        for each in members
        if stored.pop(each.student.id, None) != (each.submission_id, msgpack.encode(each.student))
    ]
    return other, list(stored)


def set_class(book: Gradebook, assignment_name: str, members: Sequence[Entry]) -> int:
    """Make these the whole class. Return for how many another submission now counts."""
    other, gone = differences(book, assignment_name, members)
    changed = 0
    for member in other:
        before = entry(book, assignment_name, member.student.id, with_dropped=True)
        changed += (before and before.submission_id) != member.submission_id
        enrol(book, assignment_name, member.student, member.submission_id)
    for student in gone:
        withdraw(book, assignment_name, student)
    return changed


def save_roster(
    book: Gradebook, assignment_name: str, students: Sequence[Student], *, inherited: bool = False
) -> None:
    book.execute(
        "INSERT OR REPLACE INTO rosters VALUES (?, ?, ?)",
        (assignment_name, msgpack.encode(students), inherited),
    )


def given_a_roster(book: Gradebook) -> list[str]:
    """The assignments that have a roster of their own, the one that got it last first."""
    rows = book.execute("SELECT assignment FROM rosters WHERE NOT inherited ORDER BY rowid DESC")
    return [name for (name,) in rows]


def save_course_roster(book: Gradebook, students: Sequence[Student]) -> None:
    book.execute("DELETE FROM course_roster")
    book.execute(
        "INSERT INTO course_roster SELECT ?, coalesce(max(rowid), 0) FROM rosters",
        (msgpack.encode(students),),
    )


def course_roster(book: Gradebook) -> tuple[list[Student], set[str]]:
    """The roster that was given for the whole course, and the assignments that got one since."""
    row = book.execute("SELECT students, after FROM course_roster").fetchone()
    if row is None:
        return [], set()
    since = book.execute("SELECT assignment FROM rosters WHERE rowid > ?", (row[1],))
    return msgpack.decode(row[0], type=list[Student]), {name for (name,) in since}


def roster(book: Gradebook, assignment_name: str) -> list[Student]:
    row = book.execute(
        "SELECT students FROM rosters WHERE assignment = ?", (assignment_name,)
    ).fetchone()
    return msgpack.decode(row[0], type=list[Student]) if row else []


def owners(book: Gradebook, assignment: str) -> dict[str, str | None]:
    """For each student, the id under which their work was handed in, such as a group's."""
    rows = book.execute(
        "SELECT students.id, submissions.student FROM students "
        "LEFT JOIN submissions ON submissions.id = submission WHERE students.assignment = ?",
        (assignment,),
    )
    return dict(rows.fetchall())


@term.until_a_class_changes
def ids(book: Gradebook, assignment: str) -> tuple[str, ...]:
    """Every id in the class. One row is ten times quicker."""
    (ids,) = book.execute(
        "SELECT json_group_array(id) FROM students WHERE assignment = ? AND NOT dropped",
        (assignment,),
    ).fetchone()
    return json.decode(ids, type=tuple[str, ...])


def has_roster(book: Gradebook, assignment_name: str) -> bool:
    query = "SELECT 1 FROM rosters WHERE assignment = ?"
    return book.execute(query, (assignment_name,)).fetchone() is not None
