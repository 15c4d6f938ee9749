"""Sharing out the marking, and how far each TA is."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from flask import Blueprint, abort, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook import shares
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Conflict
from autograder.gradebook.database import transaction
from autograder.gradebook.shares import Plan, SharedBy
from autograder.model.errors import Problem
from autograder.scoring.review_keys import version
from autograder.web import forms, sections
from autograder.web.access import STAFF, account, allow, keyring
from autograder.web.class_summary import class_summary
from autograder.web.request_context import assignment, book, field, link
from autograder.web.workload import Workload, workload

views = Blueprint("shares", __name__, url_prefix="/a/<name>")


class Subject(NamedTuple):
    """A question with its number of groups, or a section with its number of students."""

    id: str
    title: str
    size: int

    @property
    def field(self) -> str:
        return f"ta_{version(self.id)}"


@views.get("/shares")
@allow(*STAFF)
def listing(problem: Problem | None = None) -> ResponseReturnValue:
    work = class_summary(book(), assignment()).work
    html = render_template(
        "shares.html",
        work=work,
        subjects=_subjects(_whole_class()),
        staff=_staff(work.plan),
        may_share=account().role == Role.INSTRUCTOR,
        seen=version(work.plan),
        problem=problem,
    )
    return html, forms.status(problem)


@views.post("/shares")
@allow(Role.INSTRUCTOR)
def share_out() -> ResponseReturnValue:
    by = next((each for each in SharedBy if each == field("by")), None) or abort(400)
    subjects = _subjects(_whole_class())[by]
    try:
        with transaction(book()):
            before = shares.load(book(), assignment().name)
            if version(before) != field("seen"):
                raise Conflict("Someone has changed the shares since. Here are theirs.")
            if "evenly" in request.form:
                markers = _dealt(subjects, request.form.getlist("among"))
            else:
                markers = {each.id: ta for each in subjects if (ta := field(each.field))}
            if unknown := sorted({*markers.values()} - {*_staff(before)}):
                raise Problem(f"{unknown[0]} is not on the staff.")
            shares.store(book(), assignment().name, Plan(by, markers))
    except Problem as problem:
        return listing(problem)
    flash(f"Marking is shared by {by}." if markers else "Marking is not shared out.")
    return redirect(link(".listing"), 303)


def _whole_class() -> Workload:
    if sections.chosen():
        return workload(book(), assignment())
    return class_summary(book(), assignment()).work


def _subjects(work: Workload) -> dict[SharedBy, list[Subject]]:
    sizes = Counter(shares.sections(book(), assignment().name).values())
    if work.plan.by == SharedBy.SECTION:
        sizes.update(dict.fromkeys(work.plan.markers, 0))
    return {
        SharedBy.QUESTION: [
            Subject(row.question.id, row.question.title, len(row.groups)) for row in work.rows
        ],
        SharedBy.SECTION: [Subject(s, s or "No section", n) for s, n in sorted(sizes.items())],
    }


def _staff(plan: Plan) -> list[str]:
    """With those who hold a share, as `review` may have been started without them."""
    known = keyring().current().accounts.values()
    return sorted(
        {*(a.name for a in known if a.is_staff and not a.revoked), *plan.markers.values()}
    )


def _dealt(subjects: Sequence[Subject], among: Sequence[str]) -> dict[str, str]:
    """The largest first, each to whoever has least so far."""
    if not among:
        raise Problem("Tick those who are to mark.")
    loads, markers = dict.fromkeys(among, 0), {}
    for subject in sorted(subjects, key=lambda subject: -subject.size):
        markers[subject.id] = ta = min(loads, key=loads.__getitem__)
        loads[ta] += max(1, subject.size)
    return markers
