"""A student's pages for handing in: assignments, handouts, uploads and receipts."""

import io
from collections.abc import Sequence
from pathlib import PurePosixPath
from zipfile import ZipFile

from flask import Blueprint, Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from autograder.gradebook import term
from autograder.gradebook.accounts import Role
from autograder.model.receipt import with_zone
from autograder.model.records import QuestionResult
from autograder.model.students import Submission
from autograder.reports import student_report
from autograder.scoring import late_penalty, slip_days
from autograder.scoring.slip_days import Balance
from autograder.web.access import allow
from autograder.web.request_context import book
from autograder.web.student_receipts import receipt_of
from autograder.web.student_work import (
    MAX_BODY_BYTES,
    TOO_LARGE,
    Work,
    course,
    find_upload,
    find_work,
    hand_in,
    open_assignments,
)

views = Blueprint("student", __name__, url_prefix="/course")


@views.get("/")
@allow(Role.STUDENT)
def home() -> str:
    everything = [find_work(name) for name in open_assignments()]
    everything.sort(key=lambda work: (work.may_see_report, not work.due, work.due or work.name))
    return render_template("student/home.html", everything=everything, slips=_slip_days(everything))


@views.get("/<name>/")
@allow(Role.STUDENT)
def assignment(name: str) -> str:
    return _assignment_page(name)


@views.get("/<name>/handout.zip")
@allow(Role.STUDENT)
def handout(name: str) -> Response:
    content = course().handout(find_work(name).name)
    return _attachment("handout.zip", content or abort(404, "Ask course staff for this handout."))


@views.post("/<name>/uploads")
@allow(Role.STUDENT, max_bytes=MAX_BODY_BYTES, too_large=TOO_LARGE)
def upload(name: str) -> ResponseReturnValue:
    try:
        stored = hand_in(name)
    except HTTPException as error:
        return _assignment_page(name, error.description), error.code or 500, error.get_headers()
    return redirect(url_for(".receipt", name=name, upload=stored.id), 303)


@views.errorhandler(413)
def too_large(_: HTTPException) -> ResponseReturnValue:
    """The check of the form's token reads the body, and so meets this before `upload` does."""
    return _assignment_page((request.view_args or {}).get("name", ""), TOO_LARGE), 413


@views.get("/<name>/uploads/<upload>")
@allow(Role.STUDENT)
def receipt(name: str, upload: str) -> ResponseReturnValue:
    return _about_upload("student/receipt.html", name, upload)[0]


@views.get("/<name>/uploads/<upload>/result")
@allow(Role.STUDENT)
def result(name: str, upload: str) -> ResponseReturnValue:
    """The part of the receipt's page that its script replaces."""
    part, is_checked = _about_upload("student/result.html", name, upload)
    return part, 200 if is_checked else 202


@views.get("/<name>/uploads/<upload>/files")
@allow(Role.STUDENT)
def download(name: str, upload: str) -> Response:
    files = course().files(find_upload(upload, name)[1])
    if len(files) == 1:
        ((path, content),) = files.items()
        return _attachment(PurePosixPath(path).name, content)
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return _attachment(f"{name}-{upload}.zip", packed.getvalue())


def _assignment_page(name: str, refusal: str | None = None) -> str:
    work = find_work(name)
    return render_template(
        "student/assignment.html",
        work=work,
        standing=work.released_standing(),
        receipts=[receipt_of(work, each) for each in work.uploads],
        has_handout=bool(course().handout(name)),
        refusal=refusal,
        slips=_slip_days([work] if work.entry else [*map(find_work, open_assignments())]),
        slip_days_for_now=_slip_days_for_now(work),
    )


def _slip_days(works: Sequence[Work]) -> Balance | None:
    """Any class that lists the student leads to all of their days. A dropped one has none."""
    if (budget := term.budget(book())) is None or any(work.dropped for work in works):
        return None
    found = (slip_days.of_student(book(), w.name, w.student.id) for w in works if w.entry)
    return next(filter(None, found), Balance({}, budget, {}, {}))


def _slip_days_for_now(work: Work) -> int:
    """How many an upload at this moment would ask for."""
    policy, extension = work.timetable.policy, work.timetable.extensions.get(work.student.id, "")
    late = late_penalty.lateness(policy, work.student, Submission("", time=work.now), extension)
    return late_penalty.slip_days_for(policy, late.days)


def _about_upload(template: str, name: str, upload_id: str) -> tuple[str, bool]:
    """The page, and whether the upload is checked."""
    work, found = find_upload(upload_id, name)
    told = receipt_of(work, found)
    cells = {cell.number: cell for cell in found.run.cells} if found.run else {}
    page = render_template(
        template,
        work=work,
        receipt=told,
        arrived=with_zone(told.arrived),
        files=found.files,
        checked=[
            (q, student_report.checks(QuestionResult(q.id, q.checks), cells, show_hidden=False))
            for q in told.questions
        ],
    )
    return page, told.state == "checked"


def _attachment(name: str, content: bytes) -> Response:
    """Never of a type that a browser would show, whatever a student named the file."""
    response = send_file(
        io.BytesIO(content), "application/octet-stream", as_attachment=True, download_name=name
    )
    response.headers["Cache-Control"] = "no-store"
    return response
