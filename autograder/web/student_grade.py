"""What a student sees after release: their report, and their regrade requests."""

from dataclasses import replace

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from autograder.gradebook import assignments, marks, regrade_requests
from autograder.gradebook.accounts import Role
from autograder.model.errors import Problem
from autograder.reports import student_report
from autograder.reports.publish import run_of
from autograder.scoring.standing import Standing
from autograder.web.access import INERT, allow
from autograder.web.request_context import book, field
from autograder.web.student_work import Work, find_work

views = Blueprint("student_grade", __name__, url_prefix="/course/<name>")


@views.get("/report")
@allow(Role.STUDENT)
def report(name: str) -> Response:
    work, standing = _released(name)
    said = student_report.said_to(work.assignment, standing, marks.rubrics(book(), work.assignment))
    run = run_of(book(), work.assignment, standing)
    back = url_for("student.assignment", name=name)
    page = student_report.page(work.assignment, standing, run, said, back)
    return Response(page, mimetype="text/html", headers={"Content-Security-Policy": INERT})


@views.route("/regrades", methods=["GET", "POST"])
@allow(Role.STUDENT)
def regrades(name: str) -> ResponseReturnValue:
    work, standing = _released(name)
    if not standing.scores:
        abort(404, "You have no scores in this assignment. Speak to course staff.")
    student, questions, refusal = standing.entry.student.id, work.assignment.questions, ""
    if request.method == "POST":
        try:
            regrade_requests.ask(book(), work.assignment, student, field("question"), field("text"))
        except Problem as problem:
            refusal = str(problem)
        else:
            flash("Your request was sent. The answer will show on this page.")
            return redirect(request.path, 303)
    asked = regrade_requests.of_student(book(), name, student)
    page = render_template(
        "student/regrades.html",
        work=work,
        standing=standing,
        asked=asked,
        titles={question.id: question.title for question in questions},
        questions=[q for q in questions if not (q.ruling or regrade_requests.why_not(asked, q.id))],
        most=regrade_requests.MOST_CHARACTERS,
        refusal=refusal,
    )
    return page, 400 if refusal else 200


def _released(name: str) -> tuple[Work, Standing]:
    work = find_work(name)
    standing = work.released_standing() or abort(404, "You have no report for this yet.")
    # The scores follow the gradebook's questions, which a `grade` may have changed just now.
    return replace(work, assignment=assignments.load(book(), name)), standing
