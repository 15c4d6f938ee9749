"""Every edit to marks and rubrics: who made it, when and why, and how to take it back."""

from typing import NamedTuple

from msgspec import field, msgpack

from autograder.errors import Problem
from autograder.gradebook import marks
from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.marks import UNMARKED, Mark, Rubric
from autograder.records import Assignment, Record


class Conflict(Problem):
    """What was to be changed is no longer as its editor saw it."""


class Edit(Record, frozen=True):
    """Pairs of before and after, all in one question."""

    question: str
    summary: str
    marks: dict[str, tuple[Mark, Mark]] = field(default_factory=dict)  # by student
    rubric: tuple[Rubric, Rubric] | None = None


class Change(NamedTuple):
    id: int
    question: str
    author: str
    made_at: str  # UTC
    reason: str
    summary: str
    students: int
    undoes: int | None
    undone_by: int | None


_CHANGES = (
    "SELECT id, question, author, made_at, reason, summary, students, undoes, "
    "(SELECT id FROM changes AS later WHERE later.undoes = changes.id) AS undone_by "
    "FROM changes WHERE assignment = ?"
)


def apply(
    book: Gradebook,
    assignment: Assignment,
    edit: Edit,
    author: str,
    reason: str,
    undoes: int | None = None,
) -> None:
    """Make the whole edit, or raise Conflict and make none of it."""
    question = edit.question
    with transaction(book):
        marked = marks.load(book, assignment.name)
        rubric = marks.rubrics(book, assignment).get(question)
        for student, (before, after) in edit.marks.items():
            own = marked.setdefault(student, {})
            if (now := own.get(question, UNMARKED)) != before:
                raise Conflict(f"{now.author or 'Someone'} has changed that mark since.")
            own[question] = after
        if edit.rubric:
            if rubric != edit.rubric[0]:
                raise Conflict("Someone has changed the rubric since.")
            rubric = edit.rubric[1]
        if rubric is not None:
            used = {i for own in marked.values() for i in own.get(question, UNMARKED).items or ()}
            if not used <= set(range(len(rubric))):
                raise Conflict("That would leave a mark with an item that is not in the rubric.")
            if used or edit.rubric:  # marks name items by their place, so fix the places
                marks.store_rubric(book, assignment.name, question, rubric)
        marks.store(book, assignment.name, {student: marked[student] for student in edit.marks})
        book.execute(
            "INSERT INTO changes (assignment, question, author, reason, summary, students, "
            "undoes, edit) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(assignment.name, question, author, reason, edit.summary, len(edit.marks)),
                *(undoes, msgpack.encode(edit)),
            ),
        )


def undo(book: Gradebook, assignment: Assignment, change_id: int, author: str, reason: str) -> Edit:
    """Reverse a change, as a new one. Later work on the same marks is never lost to it."""
    with transaction(book):
        change, edit = load(book, assignment.name, change_id)
        if change.undone_by:
            raise Conflict("That change has been undone already.")
        reverse = Edit(
            edit.question,
            f"Undid: {edit.summary}",
            {student: (after, before) for student, (before, after) in edit.marks.items()},
            edit.rubric and (edit.rubric[1], edit.rubric[0]),
        )
        apply(book, assignment, reverse, author, reason, undoes=change_id)
        return reverse


def load(book: Gradebook, assignment: str, change_id: int) -> tuple[Change, Edit]:
    row = book.execute(f"{_CHANGES} AND id = ?", (assignment, change_id)).fetchone()
    if row is None:
        raise Problem(f"There is no change {change_id}.")
    (edit,) = book.execute("SELECT edit FROM changes WHERE id = ?", (change_id,)).fetchone()
    return Change(*row), msgpack.decode(edit, type=Edit)


def history(book: Gradebook, assignment: str) -> list[Change]:
    """Latest first."""
    return [Change(*row) for row in book.execute(f"{_CHANGES} ORDER BY id DESC", (assignment,))]


def last_to_undo(book: Gradebook, assignment: str, author: str) -> Change | None:
    row = book.execute(
        f"{_CHANGES} AND author = ? AND undoes IS NULL AND undone_by IS NULL "
        "ORDER BY id DESC LIMIT 1",
        (assignment, author),
    ).fetchone()
    return Change(*row) if row else None
