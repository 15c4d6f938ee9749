"""Every edit that staff make: who made it, when and why, and how to take it back."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import field, msgpack
from msgspec.structs import replace

from autograder.gradebook import (
    decisions,
    found_questions,
    marks,
    regrade_requests,
    rulings,
    settled_doubts,
)
from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.decisions import Decision
from autograder.gradebook.marks import UNMARKED, Mark, Rubric
from autograder.gradebook.regrade_requests import Reply
from autograder.gradebook.settled_doubts import Verdict
from autograder.model.errors import Problem
from autograder.model.records import Assignment, Record

TRIED_FOR_UNDO = 20


class Conflict(Problem):
    """What was to be changed is no longer as its editor saw it."""


class Settlement(Record, frozen=True):
    student: str
    doubt: str  # its key
    text: str
    before: Verdict
    after: Verdict


class Edit(Record, frozen=True):
    """Pairs of before and after, in one question or, for settlements and decisions, in none."""

    question: str
    summary: str
    marks: dict[str, tuple[Mark, Mark]] = field(default_factory=dict)  # by student
    rubric: tuple[Rubric, Rubric] | None = None
    holders: dict[str, Mark] = field(default_factory=dict)  # of the rubric items that change
    group: str = ""  # the title of the group whose form it came from
    settled: tuple[Settlement, ...] = ()
    points: tuple[float | None, float | None] | None = None  # of a found question
    also: "Edit | None" = None  # in another question, as one with this
    decided: tuple[Decision, ...] = ()  # only an instructor makes or undoes these
    reply: Reply | None = None  # to a regrade request
    # By student, the floor of each sent total whose fall nobody had accepted. An undo restores it.
    floors: dict[str, float] = field(default_factory=dict)

    @property
    def students(self) -> list[str]:
        acts: tuple[Settlement | Decision | Reply, ...]
        acts = (*self.settled, *self.decided, *filter(None, [self.reply]))
        named = (*self.marks, *self.holders, *(each.student for each in acts if each.student))
        return list(dict.fromkeys((*named, *(self.also.students if self.also else ()))))

    def reversed(self) -> "Edit":
        return replace(
            self,
            marks={student: (after, before) for student, (before, after) in self.marks.items()},
            rubric=self.rubric and (self.rubric[1], self.rubric[0]),
            settled=tuple(replace(s, before=s.after, after=s.before) for s in self.settled),
            points=self.points and (self.points[1], self.points[0]),
            also=self.also and self.also.reversed(),
            decided=tuple(replace(d, before=d.after, after=d.before) for d in self.decided),
            reply=self.reply
            and replace(self.reply, before=self.reply.after, after=self.reply.before),
        )


class Change(NamedTuple):
    id: int
    question: str
    author: str
    made_at: str  # UTC
    reason: str
    summary: str
    students: int
    group: str
    undoes: int | None
    undone_by: int | None
    is_undo: bool  # the undo of an undo is not: it is a redo


_CHANGES = (
    "SELECT id, question, author, made_at, reason, summary, students, group_title, undoes, "
    "(SELECT id FROM changes AS later WHERE later.undoes = changes.id) AS undone_by, is_undo "
    "FROM changes WHERE assignment = ?"
)


def apply(
    book: Gradebook,
    assignment: Assignment,
    edit: Edit,
    author: str,
    reason: str,
    undoes: Change | None = None,
) -> None:
    """Make the whole edit, or raise Conflict and make none of it."""
    with transaction(book):
        check(book, assignment, edit)
        _write(book, assignment, edit, author)
        book.execute(
            "INSERT INTO changes (assignment, question, author, reason, summary, students, "
            "group_title, undoes, is_undo, edit) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(assignment.name, edit.question, author, reason, edit.summary),
                *(len(edit.students), edit.group, undoes and undoes.id),
                *(bool(undoes and not undoes.is_undo), msgpack.encode(edit)),
            ),
        )


def check(book: Gradebook, assignment: Assignment, edit: Edit) -> None:
    """Raises Conflict unless all is as the edit takes it to be. Later work is never lost to it."""
    name, question = assignment.name, edit.question
    if edit.reply:
        _check_reply(book, name, edit.reply)
    for made in edit.decided:
        if _decided_now(book, name, made) != made.before:
            raise Conflict("Someone has changed that since.")
    marked = marks.load(book, name, list(edit.marks))
    for student, (before, _) in edit.marks.items():
        if (now := marked.get(student, {}).get(question, UNMARKED)) != before:
            raise Conflict(f"{now.author or 'Someone'} has changed that mark since.")
    settled = settled_doubts.load(book, name, [each.student for each in edit.settled])
    for each in edit.settled:
        if settled.get(each.student, {}).get(each.doubt, Verdict.OPEN) != each.before:
            raise Conflict("Someone has settled that since.")
    if edit.points:
        points = {found.id: found.points for found in found_questions.load(book, name)}
        if points.get(question) != edit.points[0]:
            raise Conflict("Someone has changed that question’s points since.")
    rubric = marks.rubrics(book, assignment).get(question)
    given = {student: after for student, (_, after) in edit.marks.items()}
    if edit.rubric:
        if rubric != edit.rubric[0]:
            raise Conflict("Someone has changed the rubric since.")
        rubric, given = edit.rubric[1], marks.of_question(book, name, question) | given
    ticked = {place for mark in given.values() for place in mark.items or ()}
    if rubric is not None and not ticked <= set(range(len(rubric))):
        raise Conflict("That would leave a mark with an item that is not in the rubric.")
    if edit.also:
        check(book, assignment, edit.also)


def _decided_now(book: Gradebook, name: str, made: Decision) -> str:
    if made.question:
        return rulings.load(book, name).get(made.question, "")
    return decisions.value(book, name, made.kind, made.student)


def _check_reply(book: Gradebook, name: str, reply: Reply) -> None:
    asked = regrade_requests.load(book, name, reply.request)
    if asked is None or asked.answer != reply.before:
        who = asked.answered_by if asked else ""
        raise Conflict(f"{who} has answered that request." if who else "That request is open.")
    own = regrade_requests.of_student(book, name, asked.student)
    if not reply.after and any(r.question == asked.question and r.id > asked.id for r in own):
        raise Conflict("The student has asked about that question again since.")


def _write(book: Gradebook, assignment: Assignment, edit: Edit, author: str) -> None:
    name, question = assignment.name, edit.question
    marked = marks.load(book, name, list(edit.marks))
    marks.store(
        book, name, {s: marked.get(s, {}) | {question: pair[1]} for s, pair in edit.marks.items()}
    )
    rubric = edit.rubric[1] if edit.rubric else marks.rubrics(book, assignment).get(question)
    # Marks name items by their place, so the first use fixes the places.
    if rubric is not None and (edit.rubric or any(new.items for _, new in edit.marks.values())):
        marks.store_rubric(book, name, question, rubric)
    for each in edit.settled:
        settled_doubts.store(book, name, each.student, each.doubt, each.after)
    if edit.points:
        found_questions.set_points(book, name, question, edit.points[1])
    for made in edit.decided:
        if made.question:
            rulings.store(book, name, made.question, made.after)
        else:
            decisions.store(book, name, made.kind, made.student, made.after)
    if edit.reply:
        regrade_requests.answer(book, edit.reply.request, edit.reply.after, author)
    if edit.also:
        _write(book, assignment, edit.also, author)


def load(book: Gradebook, assignment: str, change_id: int) -> tuple[Change, Edit]:
    query = f"{_CHANGES} AND id = CAST(? AS INTEGER)"  # a number from a link may be of any size
    row = book.execute(query, (assignment, str(change_id))).fetchone()
    if row is None:
        raise Problem(f"There is no change {change_id}.")
    return Change(*row), _edit(book, change_id)


def history(book: Gradebook, assignment: str) -> list[Change]:
    """Latest first."""
    return [Change(*row) for row in book.execute(f"{_CHANGES} ORDER BY id DESC", (assignment,))]


def students_by_change(book: Gradebook, assignment: str) -> dict[int, set[str]]:
    rows = book.execute("SELECT id, edit FROM changes WHERE assignment = ?", (assignment,))
    return {number: set(msgpack.decode(edit, type=Edit).students) for number, edit in rows}


def decisions_about(book: Gradebook, assignment: str, student: str) -> list[Change]:
    """Latest first."""
    query = f"{_CHANGES} AND question = '' AND instr(edit, ?) ORDER BY id DESC"
    rows = book.execute(query, (assignment, msgpack.encode(student))).fetchall()
    return [
        change
        for change in map(Change._make, rows)
        if any(each.student == student for each in _edit(book, change.id).decided)
    ]


def of_student(book: Gradebook, assignment: str, student: str) -> list[tuple[Change, Edit]]:
    """The changes that name the student, oldest first."""
    query = f"{_CHANGES} AND instr(edit, ?) ORDER BY id"
    rows = book.execute(query, (assignment, msgpack.encode(student))).fetchall()
    found = ((Change(*row), _edit(book, row[0])) for row in rows)
    return [(change, edit) for change, edit in found if student in edit.students]


def rubric_then(book: Gradebook, assignment: str, change: Change) -> Rubric:
    """The question's rubric just before the change."""
    later = book.execute(
        "SELECT edit FROM changes WHERE assignment = ? AND question = ? AND id >= ? ORDER BY id",
        (assignment, change.question, change.id),
    ).fetchall()
    edits = (msgpack.decode(edit, type=Edit) for (edit,) in later)
    now = marks.stored_rubrics(book, assignment).get(change.question, ())
    return next((edit.rubric[0] for edit in edits if edit.rubric), now)


def last_to_undo(book: Gradebook, assignment: Assignment, author: str) -> Change | None:
    """The author's latest change that is still in effect."""
    rows = book.execute(
        f"{_CHANGES} AND author = ? AND NOT is_undo AND undone_by IS NULL ORDER BY id DESC LIMIT ?",
        (assignment.name, author, TRIED_FOR_UNDO),
    ).fetchall()
    for change in map(Change._make, rows):
        try:
            check(book, assignment, _edit(book, change.id).reversed())
        except Conflict:
            continue
        return change
    return None


def move_decisions(book: Gradebook, assignment: str, new_ids: Mapping[str, str]) -> None:
    """So that a decision or a settlement can still be undone when its student has another id."""
    query = "SELECT id FROM changes WHERE assignment = ? AND question = ''"
    for (change_id,) in book.execute(query, (assignment,)).fetchall() if new_ids else ():
        edit = _edit(book, change_id)
        decided = tuple(replace(d, student=new_ids.get(d.student, d.student)) for d in edit.decided)
        settled = tuple(replace(s, student=new_ids.get(s.student, s.student)) for s in edit.settled)
        floors = {new_ids.get(student, student): floor for student, floor in edit.floors.items()}
        if (moved := replace(edit, decided=decided, settled=settled, floors=floors)) != edit:
            encoded = msgpack.encode(moved)
            book.execute("UPDATE changes SET edit = ? WHERE id = ?", (encoded, change_id))


def _edit(book: Gradebook, change_id: int) -> Edit:
    (edit,) = book.execute("SELECT edit FROM changes WHERE id = ?", (change_id,)).fetchone()
    return msgpack.decode(edit, type=Edit)
