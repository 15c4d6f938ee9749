"""The page on which an instructor gives one extension to a whole section or group."""

from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import transaction
from autograder.intake.changed_ids import known_students
from autograder.model.errors import Problem
from autograder.model.schedule import show_time
from autograder.scoring import ledger, shared_extension
from autograder.scoring.review_keys import handle, version
from autograder.scoring.schedule import Timetable
from autograder.scoring.shared_extension import Outcome
from autograder.web import forms, request_context
from autograder.web.access import allow, ta_name
from autograder.web.parties import Party, parties
from autograder.web.proposals import Move, move, shown_total
from autograder.web.request_context import assignment, book, field, link, names_hidden

views = Blueprint("shared_extensions", __name__, url_prefix="/a/<name>")


class Proposal(NamedTuple):
    outcomes: list[Outcome]
    edit: Edit
    totals: dict[str, tuple[str, str]]  # before and after
    elsewhere: list[Move]

    @property
    def seen(self) -> str:
        rows = [(each.student.id, each.due, each.made) for each in self.outcomes]
        return version(rows, self.totals, [each.seen for each in self.elsewhere])


@views.get("/extensions/shared")
@allow(Role.INSTRUCTOR)
def page(proposal: Proposal | None = None, problem: Problem | None = None) -> ResponseReturnValue:
    timetable, party = Timetable.load(book(), assignment()), _party()
    now = datetime.now(UTC)
    html = render_template(
        "shared_extension.html",
        party=party,
        timetable=timetable,
        now=now,
        when=partial(show_time, timetable.policy),
        may_have_read=sum(timetable.may_see_report(each, now) for each in party.members),
        proposal=proposal,
        problem=problem,
    )
    return html, forms.status(problem)


@views.post("/extensions/shared")
@allow(Role.INSTRUCTOR)
def give() -> ResponseReturnValue:
    """It saves only what the form has shown. Otherwise it shows that."""
    proposal, saving = None, field("action") == "save"
    try:
        with transaction(book()):
            proposal = _proposal()
            if saving:
                _save(proposal)
    except Problem as problem:
        return page(proposal, problem)
    if not saving:
        return page(proposal)
    return request_context.saved(proposal.edit, link("decisions.extensions"))


def _save(proposal: Proposal) -> None:
    reason = forms.needed_reason()
    if field("seen") != proposal.seen:
        raise Conflict("This is not what you last saw. Look it over, and save again.")
    ledger.make_edit(book(), assignment(), proposal.edit, ta_name(), reason)


def _proposal() -> Proposal:
    timetable, party = Timetable.load(book(), assignment()), _party()
    outcomes = shared_extension.outcomes(timetable, party.members, field("until"))
    edit = shared_extension.edit(timetable, party.in_history, outcomes)
    tried = ledger.try_edit(book(), assignment(), edit)
    totals = {new.entry.student.id: (shown_total(old), shown_total(new)) for old, new in tried.here}
    elsewhere = [move(old, new, other) for other, old, new in tried.elsewhere]
    return Proposal(outcomes, edit, totals, elsewhere)


def _party() -> Party:
    students = known_students(book(), assignment().name)
    students.sort(key=lambda s: handle(s.id) if names_hidden() else (s.name or s.id).casefold())
    found = (each for each in parties(students) if each.id == request.args.get("for"))
    return next(found, None) or abort(404, "This class has no such section or group.")
