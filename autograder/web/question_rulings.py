"""The page that lists an assignment's decisions, and on which a question is voided or given."""

from flask import Blueprint, abort, render_template
from flask.typing import ResponseReturnValue

from autograder.gradebook import assignments, decisions, people
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Edit
from autograder.model.errors import Problem
from autograder.model.records import Ruling
from autograder.scoring import grade_acts
from autograder.web import forms, proposals, sections
from autograder.web.access import STAFF, account, allow
from autograder.web.request_context import Page, assignment, book, field, link, shown_name

views = Blueprint("rulings", __name__, url_prefix="/a/<name>")

CHOICES = {"void": Ruling.VOID, "gift": Ruling.GIFT, "usual": None}


@views.get("/decisions")
@allow(*STAFF)
def listing(problem: Problem | None = None) -> ResponseReturnValue:
    name = assignment().name
    decided: dict[str, list[str]] = {}
    for kind in grade_acts.NAMES:
        for student, value in decisions.load(book(), name, kind).items():
            decided.setdefault(student, []).append(grade_acts.show(kind, value))
    students = [e.student for e in people.entries(book(), name) if sections.shows(e.student)]
    students.sort(key=lambda each: shown_name(each.id, each.name).casefold())
    html = render_template(
        "rulings.html",
        students=students,
        decided=decided,
        page=Page([each for each in students if each.id in decided], 100),
        labels=grade_acts.RULINGS,
        may_decide=account().role == Role.INSTRUCTOR,
        problem=problem,
    )
    return html, forms.status(problem)


@views.post("/decisions")
@allow(Role.INSTRUCTOR)
def rule() -> ResponseReturnValue:
    try:
        return proposals.propose(_edit, link(".listing"))
    except Problem as problem:
        return listing(problem)


def _edit() -> Edit:
    now = assignments.load(book(), assignment().name)  # under the lock, unlike the request's
    question = next((each for each in now.questions if each.id == field("question")), None)
    if question is None:
        raise Problem("Choose one of the assignment’s questions.")
    if field("ruling") not in CHOICES:
        abort(400)
    return grade_acts.rule(now, question, CHOICES[field("ruling")])
