"""The page on which an instructor decides about one student's grade in one assignment."""

from flask import Blueprint, abort, render_template
from flask.typing import ResponseReturnValue

from autograder.gradebook import changes, decisions
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Edit
from autograder.gradebook.decisions import Kind
from autograder.model.errors import Problem
from autograder.scoring import grade_acts, scorer
from autograder.scoring.decided_totals import NO_GRADABLE_WORK
from autograder.scoring.review_keys import handle
from autograder.scoring.standing import Standing
from autograder.web import edits, forms, proposals, request_context
from autograder.web.access import STAFF, account, allow
from autograder.web.request_context import assignment, book, field, link

views = Blueprint("student_decisions", __name__, url_prefix="/a/<name>")


@views.get("/decide")
@allow(*STAFF)
def page(problem: Problem | None = None) -> ResponseReturnValue:
    standing, name = _standing(), assignment().name
    student = standing.entry.student
    html = render_template(
        "student_decisions.html",
        standing=standing,
        student=student,
        total=proposals.shown_total(standing),
        earned=scorer.earned(assignment(), standing.scores),
        may_be_scored=standing.status in NO_GRADABLE_WORK,
        in_force={
            kind: grade_acts.show(kind, decisions.value(book(), name, kind, student.id))
            for kind in grade_acts.NAMES
        },
        made=changes.decisions_about(book(), name, student.id),
        may_decide=account().role == Role.INSTRUCTOR,
        problem=problem,
    )
    return html, forms.status(problem)


@views.post("/decide")
@allow(Role.INSTRUCTOR)
def decide() -> ResponseReturnValue:
    try:
        return proposals.propose(_edit, link(".page", student=handle(request_context.student())))
    except Problem as problem:
        return page(problem)


def _edit() -> Edit:
    kind = next((each for each in grade_acts.NAMES if each == field("kind")), None) or abort(400)
    standing, name = _standing(), assignment().name
    if field("remove"):
        return grade_acts.remove(book(), name, standing, kind)
    if kind == Kind.WAIVED:
        return grade_acts.waive(book(), name, standing)
    if kind == Kind.EXCUSED:
        return grade_acts.excuse(book(), name, standing)
    # Where all is extra credit, no points are possible.
    most = standing.possible or sum(question.points for question in assignment().questions)
    typed = field("points").replace("\N{MINUS SIGN}", "-")
    if kind == Kind.SCORE:
        return grade_acts.give_score(book(), name, standing, edits.read_points(typed, 0, most))
    return grade_acts.adjust(book(), name, standing, edits.read_points(typed, -most, most))


def _standing() -> Standing:
    found = scorer.standings(book(), assignment().name, [request_context.student()])
    return found[0] if found else abort(404, "This class has no such student.")
