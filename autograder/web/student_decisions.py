"""The page on which an instructor decides about one student's grade in one assignment."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Conflict
from autograder.model.errors import Problem
from autograder.scoring import scorer
from autograder.web import request_context
from autograder.web.access import STAFF, account, allow
from autograder.web.request_context import assignment, book

views = Blueprint("student_decisions", __name__, url_prefix="/a/<name>")


@views.get("/decide")
@allow(*STAFF)
def page(problem: Problem | None = None) -> ResponseReturnValue:
    [standing] = scorer.standings(book(), assignment().name, [request_context.student()])
    html = render_template(
        "student_decisions.html",
        standing=standing,
        student=standing.entry.student,
        may_decide=account().role == Role.INSTRUCTOR,
        problem=problem,
    )
    return html, 409 if isinstance(problem, Conflict) else 400 if problem else 200
