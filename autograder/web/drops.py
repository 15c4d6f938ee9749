"""The pages on which an instructor drops a student from the course, or takes them back."""

from typing import NamedTuple

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook import assignments, changes, people
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Change, Conflict
from autograder.gradebook.database import transaction, trial
from autograder.intake import drops
from autograder.model.errors import Problem
from autograder.model.records import Assignment
from autograder.model.students import Student
from autograder.scoring import scorer
from autograder.scoring.review_keys import handle, version
from autograder.scoring.standing import Standing
from autograder.service import editing
from autograder.web import forms, request_context, sections
from autograder.web.access import STAFF, allow, ta_name
from autograder.web.request_context import Page, assignment, book, field, link

views = Blueprint("drops", __name__, url_prefix="/a/<name>")


class Dropped(NamedTuple):
    student: Student
    by_lms: bool
    change: Change | None  # by which staff dropped them


@views.app_template_global()
def dropped_count() -> int:
    return len(people.dropped(book(), assignment().name))


@views.get("/drop")
@allow(Role.INSTRUCTOR)
def confirm(problem: Problem | None = None) -> ResponseReturnValue:
    student = _student()
    leaves = _leaves(student)
    html = render_template(
        "drop.html", student=student, leaves=leaves, seen=_version(leaves), problem=problem
    )
    return html, forms.status(problem)


@views.post("/drop")
@allow(Role.INSTRUCTOR)
def drop() -> ResponseReturnValue:
    try:
        with transaction(book()):
            student = _student()
            if field("seen") != _version(_leaves(student)):
                raise Conflict("Their work or a grade changed while you had this open. Look again.")
            edit = drops.drop(book(), assignment().name, student)
            editing.make_edit(book(), assignment(), edit, ta_name(), forms.needed_reason())
    except Problem as problem:
        return confirm(problem)
    return request_context.saved(edit, link(".listing"))


@views.get("/dropped")
@allow(*STAFF)
def listing(problem: Problem | None = None) -> ResponseReturnValue:
    members = people.students(book(), assignment().name)
    said, gone = (
        drops.grounds(book(), assignment().name, members),
        people.dropped(book(), assignment().name),
    )
    shown = [
        each for each in members if each.id in gone and each.id in said and sections.shows(each)
    ]
    shown.sort(key=lambda each: (each.name or each.id).casefold())
    page = Page(shown, 100)
    rows = [Dropped(each, said[each.id].by_lms, _change(said[each.id])) for each in page.items]
    return render_template("dropped.html", page=page, rows=rows, problem=problem), forms.status(
        problem
    )


@views.post("/dropped")
@allow(Role.INSTRUCTOR)
def take_back() -> ResponseReturnValue:
    wanted = set(request.form.getlist("student"))
    try:
        with transaction(book()):
            ids = sorted(
                s for s in people.dropped(book(), assignment().name) if handle(s) in wanted
            )
            if not wanted:
                raise Problem("Tick at least one student.")
            if len(ids) < len(wanted):
                raise Conflict("Someone has been taken back since you opened this. Look again.")
            edits = drops.take_back(book(), assignment().name, ids)
            for home, edit in edits.items():
                made_in = assignments.load(book(), home)
                editing.make_edit(book(), made_in, edit, ta_name(), forms.needed_reason())
    except Problem as problem:
        return listing(problem)
    decided = tuple(each for edit in edits.values() for each in edit.decided)
    whole = changes.Edit("", next(iter(edits.values())).summary, decided=decided)
    return request_context.saved(whole, link(".listing"))


def _student() -> Student:
    [standing] = scorer.standings(book(), assignment().name, [request_context.student()])
    return standing.entry.student


def _leaves(student: Student) -> list[tuple[Assignment, Standing]]:
    """The rows that a drop would take out of the course, found by trying it."""
    names = assignments.names(book())
    before = {name: people.dropped(book(), name) for name in names}
    with trial(book()):
        edit = drops.drop(book(), assignment().name, student)
        editing.make_edit(book(), assignment(), edit, ta_name(), "")
        gone = {name: sorted(people.dropped(book(), name) - before[name]) for name in names}
    return [
        (assignments.load(book(), name), standing)
        for name in names
        for standing in scorer.standings(book(), name, gone[name])
    ]


def _version(leaves: list[tuple[Assignment, Standing]]) -> str:
    return version([(of.name, each.entry.student.id, each.total) for of, each in leaves])


def _change(said: drops.Grounds) -> Change | None:
    for home, student, value in said.by_staff:
        for change, edit in reversed(changes.of_student(book(), home, student)):
            if any(each.after == value for each in edit.decided):
                return change
    return None
