"""The table of every student and assignment, and granting a student more slip days."""

import io
from collections.abc import Sequence

from flask import Blueprint, Response, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue

from autograder.gradebook import assignments
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Conflict
from autograder.gradebook.database import transaction
from autograder.model.errors import Problem
from autograder.model.students import Student
from autograder.reports.term_csv import FILE_NAME, term_csv
from autograder.scoring import ledger, scorer, slip_days, term_table
from autograder.scoring.review_keys import version
from autograder.scoring.slip_days import Balance
from autograder.scoring.standing import Standing
from autograder.scoring.term_table import Row, State, Table
from autograder.web import forms, request_context, sections
from autograder.web.access import STAFF, account, allow, ta_name
from autograder.web.request_context import Page, assignment, book, field, link, shown_name

views = Blueprint("term", __name__)

ROWS = 100


@views.get("/term")
@allow(*STAFF)
def table() -> str:
    whole, wanted = _table(), request.args.get("find", "").strip()
    rows = [row for row in whole.rows if wanted.casefold() in _findable(row)]
    rows.sort(key=lambda row: shown_name(row.student.id, row.student.name).casefold())
    having = {s: [row for row in rows if any(g.state == s for g in row.grades)] for s in State}
    only = next((state for state in State if state == request.args.get("only")), None)
    return render_template(
        "term.html",
        table=whole,
        wanted=wanted,
        found=len(rows),
        having={s: len(these) for s, these in having.items() if s != State.FINAL},
        only=only,
        page=Page(having[only] if only else rows, ROWS),
    )


@views.get("/term.csv")
@allow(*STAFF)
def download() -> Response:
    shown = _table()
    if request_context.names_hidden():
        rows = (row._replace(student=_unnamed(row)) for row in shown.rows)
        shown = shown._replace(rows=sorted(rows, key=lambda row: row.student.id))
    content = io.BytesIO(term_csv(shown))
    response = send_file(content, "text/csv", as_attachment=True, download_name=FILE_NAME)
    response.headers["Cache-Control"] = "no-store"
    return response


@views.get("/a/<name>/slip-days")
@allow(*STAFF)
def slips(
    problem: Problem | None = None, after: Sequence[Standing] = (), left: int = 0
) -> ResponseReturnValue:
    balance = _balance()
    now = _standings(balance)
    html = render_template(
        "slip_days.html",
        balance=balance,
        student=now[list(balance.slips).index(assignment().name)].entry.student,
        titles={name: assignments.as_given(book(), name).title for name in balance.slips},
        standings=dict(zip(balance.slips, now, strict=True)),
        after=dict(zip(balance.slips, after, strict=False)),
        left=left,
        seen=_version(balance, now),
        may_decide=account().role == Role.INSTRUCTOR,
        problem=problem,
    )
    return html, forms.status(problem)


@views.post("/a/<name>/slip-days")
@allow(Role.INSTRUCTOR)
def grant() -> ResponseReturnValue:
    """Shows what the days would do, and saves them when that is confirmed."""
    try:
        with transaction(book()):
            balance = _balance()
            if field("seen") != _version(balance, _standings(balance)):
                raise Conflict("Their grades or slip days have changed meanwhile. Look again.")
            edit = slip_days.grant(balance, assignment().name, field("days"))
            ledger.make_edit(book(), assignment(), edit, ta_name(), forms.needed_reason())
            if field("action") != "save":
                after, left = _standings(balance), _balance().left
                book().rollback()
                return slips(None, after, left)
    except Problem as problem:
        return slips(problem)
    return request_context.saved(edit, link(".slips", student=request.args["student"]))


def _table() -> Table:
    with transaction(book()):
        return term_table.of_section(term_table.table(book()), sections.chosen())


def _findable(row: Row) -> str:
    student = _unnamed(row) if request_context.names_hidden() else row.student
    return "\n".join((student.id, student.name, *student.ids.values())).casefold()


def _unnamed(row: Row) -> Student:
    return Student(shown_name(row.student.id, ""))


def _balance() -> Balance:
    found = slip_days.of_student(book(), assignment().name, request_context.student())
    return found or abort(404, 'This course has no slip days. Set "slip_days" in its config.')


def _standings(balance: Balance) -> list[Standing]:
    return [scorer.standings(book(), name, [balance.places[name]])[0] for name in balance.slips]


def _version(balance: Balance, standings: Sequence[Standing]) -> str:
    return version((balance, [each.total for each in standings]))
