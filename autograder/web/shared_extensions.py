"""The page on which an instructor gives one extension to a whole section or group."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook import changes
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import transaction
from autograder.intake.changed_ids import known_students
from autograder.lms.group_work import group_key
from autograder.model import sections
from autograder.model.errors import Problem
from autograder.model.schedule import show_time
from autograder.model.students import Student
from autograder.scoring import ledger, scorer, shared_extension
from autograder.scoring.review_keys import handle, version
from autograder.scoring.schedule import Timetable
from autograder.scoring.shared_extension import Outcome
from autograder.web import request_context
from autograder.web.access import allow, ta_name
from autograder.web.request_context import assignment, book, field, link, names_hidden

views = Blueprint("shared_extensions", __name__, url_prefix="/a/<name>")

LONGEST_REASON = 500
Totals = dict[str, float | None]


class Party(NamedTuple):
    """A section or a group."""

    kind: str
    name: str
    members: list[Student]

    @property
    def id(self) -> str:
        return handle(f"{self.kind} {self.name}")

    @property
    def title(self) -> str:
        """A group may be named for its members."""
        hidden = self.kind == "group" and names_hidden()
        return f"Group {self.id[:6]}" if hidden else sections.title(self.name)

    @property
    def in_history(self) -> str:
        if self.kind == "group":
            return "a group"
        return "those in no section" if self.name == sections.NO_SECTION else f"section {self.name}"


class Proposal(NamedTuple):
    outcomes: list[Outcome]
    edit: Edit
    before: Totals
    after: Totals

    @property
    def seen(self) -> str:
        rows = [(each.student.id, each.due, each.made) for each in self.outcomes]
        return version(rows, self.before, self.after)


class _OnlyTried(Exception):
    """Rolls a trial back."""


def parties(students: Sequence[Student]) -> list[Party]:
    found = [
        Party("section", name, [each for each in students if sections.is_in(name, each.section)])
        for name in sections.choices(each.section for each in students)
    ]
    groups: dict[str, Party] = {}
    for each in students:
        if each.group:
            new = Party("group", each.group, [])
            groups.setdefault(group_key(each.group), new).members.append(each)
    named = {party.name: party for party in groups.values()}
    return found + [named[name] for name in sections.in_order(named)]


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
    return html, 409 if isinstance(problem, Conflict) else 400 if problem else 200


@views.post("/extensions/shared")
@allow(Role.INSTRUCTOR)
def give() -> ResponseReturnValue:
    try:
        proposal = _proposal()
    except Problem as problem:
        return page(None, problem)
    if field("action") != "save":
        return page(proposal)
    try:
        if not 0 < len(field("reason")) <= LONGEST_REASON:
            raise Problem(f"Give a reason, within {LONGEST_REASON} characters.")
        if field("seen") != proposal.seen:
            raise Conflict("This is not what you last saw. Look it over, and save again.")
        ledger.make_edit(book(), assignment(), proposal.edit, ta_name(), field("reason"))
    except Problem as problem:
        return page(proposal, problem)
    return request_context.saved(proposal.edit, link("decisions.extensions"))


def _proposal() -> Proposal:
    """The totals after it come from making the edit, and then rolling it back."""
    with suppress(_OnlyTried), transaction(book()):
        timetable, party = Timetable.load(book(), assignment()), _party()
        outcomes = shared_extension.outcomes(timetable, party.members, field("until"))
        edit = shared_extension.edit(timetable, party.in_history, outcomes)
        before = _totals(party)
        changes.apply(book(), assignment(), edit, ta_name(), "")
        after = _totals(party)
        raise _OnlyTried
    return Proposal(outcomes, edit, before, after)


def _totals(party: Party) -> Totals:
    standings = scorer.standings(book(), assignment().name, [each.id for each in party.members])
    return {each.entry.student.id: each.so_far for each in standings if each.scores}


def _party() -> Party:
    students = known_students(book(), assignment().name)
    students.sort(key=lambda s: handle(s.id) if names_hidden() else (s.name or s.id).casefold())
    found = (each for each in parties(students) if each.id == request.args.get("for"))
    return next(found, None) or abort(404, "This class has no such section or group.")
