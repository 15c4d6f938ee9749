"""Taking in one person's files, without reading the rest of the class."""

import io
import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from autograder.gradebook import decisions, people, submissions
from autograder.gradebook.database import Gradebook, transaction
from autograder.intake import drops
from autograder.intake.choose_notebook import Work
from autograder.intake.enrolment import NOT_LISTED
from autograder.intake.fit import Judge
from autograder.intake.store import Store
from autograder.lms.attempts import Attempt, File, Folder, text_name
from autograder.lms.matching import match
from autograder.lms.personal_names import Vocabulary
from autograder.model.errors import WrongCall
from autograder.model.records import Assignment
from autograder.model.same_person import agree, lti_ids
from autograder.model.students import UPLOAD, Entry, Student
from autograder.scoring import ledger
from autograder.scoring.which_attempt import choose_attempt


def take_upload(
    book: Gradebook,
    assignment: Assignment,
    others: Sequence[Assignment],
    person: Student | str,
    files: Mapping[str, bytes],
    time: datetime,
    *,
    scripts: bool = False,
    work: Work | None = None,
) -> tuple[Entry, int]:
    """Gives the student's entry, and the id of this submission, which need not be what counts."""
    if not files:
        raise WrongCall("A submission needs at least one file.")
    name = assignment.name
    folder = Folder(f"{UPLOAD} {secrets.token_hex(8)}", "", [as_file(*f) for f in files.items()])
    with transaction(book):
        student = _enrolled(book, name, person)
        ledger.note_released(book, name, [student.id], time)
        known_as = tuple(dict.fromkeys((*student.handed_in_as, student.id)))
        words = Vocabulary(name, [other.name for other in others], assignment.notebooks)
        store = Store(book, Judge(assignment, others), words, set(), scripts, known_as)
        owner = Student(student.id, student.name, student.ids)
        store.put(Attempt(folder, [owner], UPLOAD, time, order=int(time.timestamp())), work)
        attempts = submissions.handed_in(book, name, known_as).values()
        rows = {row: stored for own in attempts for row, stored in own.items()}
        choice = decisions.value(book, name, decisions.Kind.ATTEMPT, student.id)
        entry = choose_attempt(replace(student, handed_in_as=known_as), rows, choice)
        is_new = not people.entry(book, name, student.id, with_dropped=True)
        people.enrol(book, name, entry.student, entry.submission_id)
        if is_new:
            drops.follow_staff(book, name)
    here = (row for row in rows if any(s.place == folder.place for s in rows[row].sightings))
    return entry, next(here)


def entry_of(book: Gradebook, name: str, person: Student) -> Entry | None:
    """The person's place in the class, if they have one, found as their upload would find it."""
    try:
        return people.entry(book, name, _enrolled(book, name, person).id, with_dropped=True)
    except WrongCall:
        return None


def plain_name(path: str) -> str:
    """A name that a browser sent, as a path that stays inside the submission."""
    parts = (text_name(part) for part in path.replace("\\", "/").split("/"))
    return "/".join(part for part in parts if part not in ("", ".", "..")) or "upload"


def as_file(path: str, content: bytes) -> File:
    parts = tuple(text_name(part) for part in path.replace("\\", "/").split("/") if part)
    if not parts or ".." in parts:
        raise WrongCall(f"'{text_name(path)}' is not a path inside the submission.")
    return File(parts, len(content), open=partial(io.BytesIO, content))


def _enrolled(book: Gradebook, name: str, person: Student | str) -> Student:
    """The member of the class who bears the person's id, or else a new one. Names never decide."""
    if isinstance(person, str):
        person = Student(person)
    if not person.id.strip():
        raise WrongCall("A submission needs the id of its student.")
    same_id = people.entry(book, name, person.id, with_dropped=True)
    if same_id and not person.ids:
        return same_id.student
    ids = person.ids or {"id": person.id}
    person = Student(person.id, person.name, ids)
    bearers = {
        each.id: each
        for value in ids.values()
        for each in people.mentioning(book, name, value)
        if value in each.ids.values()
    }
    if lti_ids(person):
        return _from_lms(person, list(bearers.values()), same_id)
    bearers = {key: s for key, s in bearers.items() if not lti_ids(s) or agree(person, s)}
    if not (bearers or same_id) and (listed := _as_listed(ids, people.roster(book, name))) != ids:
        return _enrolled(book, name, replace(person, ids=listed))
    fits = [each for each in bearers.values() if _is_by_id(person, each)]
    if len(fits) == 1:
        return fits[0]
    if same_id and (same_id.student in fits or not (fits or _differ(person, same_id.student))):
        return same_id.student
    if fits or same_id:
        raise WrongCall(f"In {name}, the id '{person.id}' does not tell one student from another.")
    return replace(person, notes=(NOT_LISTED,) if people.has_roster(book, name) else ())


def _from_lms(person: Student, bearers: Sequence[Student], same_id: Entry | None) -> Student:
    """Our own id for them decides. Until the class bears it, an id that is theirs alone does."""
    own = lti_ids(person)
    fits = [each for each in bearers if own & lti_ids(each)] or [
        each
        for each in bearers
        if not lti_ids(each) and agree(person, each, by_email=person.id in each.ids.values())
    ]
    if not fits and same_id and not same_id.student.ids and same_id.student.name == person.name:
        fits = [same_id.student]  # a roster of names alone, whose row staff said is theirs
    if len(fits) == 1:
        return replace(fits[0], ids=person.ids | fits[0].ids)
    return replace(person, id=min(own)) if same_id else person


def _as_listed(ids: dict[str, str], roster: Sequence[Student]) -> dict[str, str]:
    """The ids in the roster's letter case, where it has only one."""
    known = {value for student in roster for value in student.ids.values()}

    def spelled(value: str) -> str:
        folded = value.casefold()
        alike = [each for each in known if each.casefold() == folded]
        return alike[0] if len(alike) == 1 else value

    return {kind: spelled(value) for kind, value in ids.items()}


def _is_by_id(person: Student, member: Student) -> bool:
    found = match([person], [member])
    return bool(found) and not found[0].by_name


def _differ(person: Student, member: Student) -> bool:
    """Whether an equal id may be chance, as when it is an LMS's own number for the member."""
    own = member.ids.keys() - {"id"}
    return bool(own) and not person.ids.items() & member.ids.items()
