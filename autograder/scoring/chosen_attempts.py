"""Staff's choice of the attempt that counts: the edit that makes it, and what follows from it."""

from collections.abc import Iterable, Mapping, Sequence

from autograder.gradebook import decisions, people, submissions
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import Gradebook
from autograder.gradebook.decisions import Decision, Kind
from autograder.model.errors import Problem
from autograder.model.students import Entry, Student, Submission
from autograder.scoring import keep_marks_with_work
from autograder.scoring.which_attempt import (
    Choice,
    Rows,
    choose_attempt,
    latest_first,
    oldest_first,
)


def attempts_of(book: Gradebook, name: str, entry: Entry) -> Rows:
    """All that the student handed in, by download or upload, alone or in a group."""
    if not entry.submission_id:
        return {}
    # Gradebook format 1 did not record whose work a student is credited with.
    owners = entry.student.handed_in_as or [people.owners(book, name)[entry.student.id] or ""]
    return _rows(submissions.handed_in(book, name, owners), owners)


def choose(book: Gradebook, name: str, entry: Entry, row: int, *, alone: bool = False) -> Edit:
    """For all who handed that attempt in together, unless it is for the student `alone`."""
    rows = attempts_of(book, name, entry)
    if row not in rows:
        raise Problem("That is not one of this student’s attempts.")
    if rows[row].problem:
        raise Problem(f"That attempt cannot be graded: {rows[row].cause}")
    own = [(entry.student.id, row, rows)]
    authors = own if alone else own + _others_with(book, name, entry.student, row, rows[row])
    before = decisions.load(book, name, Kind.ATTEMPT, [student for student, _, _ in authors])
    made = (
        Decision(Kind.ATTEMPT, s, before.get(s, ""), str(Choice(its, latest_first(all_)[0])))
        for s, its, all_ in authors
    )
    if not (decided := tuple(each for each in made if each.before != each.after)):
        raise Conflict("That attempt is chosen already.")
    number = oldest_first(rows).index(row) + 1
    return Edit("", f"Chose attempt {number} of {len(rows)} to count", decided=decided)


def remove(book: Gradebook, name: str, entry: Entry, *, alone: bool = False) -> Edit:
    """The latest attempt counts again, also for the group that the same choice was made for."""
    choices, student = decisions.load(book, name, Kind.ATTEMPT), entry.student
    if student.id not in choices:
        raise Conflict("No attempt was chosen.")
    ids = [student.id]
    if entry.submission and entry.submission_id and not alone:
        others = _others_with(book, name, student, entry.submission_id, entry.submission)
        ids += [s for s, row, _ in others if s in choices and Choice.read(choices[s]).row == row]
    made = tuple(Decision(Kind.ATTEMPT, each, choices[each], "") for each in ids)
    return Edit("", "Let the latest attempt count", decided=made)


def applied(
    book: Gradebook, name: str, entries: Sequence[Entry], handed_in: Mapping[str, Rows]
) -> list[Entry]:
    """A class that was just made, with staff's choices."""
    choices = decisions.load(book, name, Kind.ATTEMPT)
    return [
        choose_attempt(each.student, _rows(handed_in, each.student.handed_in_as), choice)
        if each.submission and (choice := choices.get(each.student.id))
        else each
        for each in entries
    ]


def follow(book: Gradebook, name: str, decided: Iterable[Decision]) -> None:
    """After decisions are stored: the chosen work counts, with the marks that it had."""
    for each in decided:
        if each.kind == Kind.ATTEMPT:
            _follow(book, name, each.student, each.after)


def follow_all(book: Gradebook, name: str) -> None:
    for student, choice in decisions.load(book, name, Kind.ATTEMPT).items():
        _follow(book, name, student, choice)


def _follow(book: Gradebook, name: str, student: str, choice: str) -> None:
    old = people.entry(book, name, student, with_dropped=True)
    if not (old and (rows := attempts_of(book, name, old))):
        return
    new = choose_attempt(old.student, rows, choice)
    people.enrol(book, name, new.student, new.submission_id)
    if new.submission_id and new.submission_id != old.submission_id:
        keep_marks_with_work.follow_attempt(
            book, name, student, new.submission_id, is_chosen=new.student.chosen
        )


def _rows(handed_in: Mapping[str, Rows], owners: Iterable[str]) -> Rows:
    return {row: work for owner in owners for row, work in handed_in.get(owner, {}).items()}


def _others_with(
    book: Gradebook, name: str, student: Student, row: int, work: Submission
) -> list[tuple[str, int, Rows]]:
    """The work's other authors, each with their row of it and all of their attempts.

    A roster's group shares one row. Where an LMS names the members, each has a row from one place.
    """
    handed_in = submissions.handed_in(book, name)
    places = {each.place for each in work.sightings}
    found = []
    for other in people.students(book, name):
        rows = _rows(handed_in, other.handed_in_as) if other.id != student.id else {}
        for own, stored in rows.items():
            if own == row or any(each.place in places for each in stored.sightings):
                found.append((other.id, own, rows))
                break
    return found
