"""The page that shows staff which grades have reached the LMS, and why the others have not."""

from collections.abc import Callable
from datetime import UTC, datetime

from flask import Blueprint, abort, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook import lti_outbox, lti_platforms
from autograder.gradebook.accounts import Role
from autograder.gradebook.lti_platforms import Platform
from autograder.model.records import Assignment
from autograder.model.schedule import show_time
from autograder.scoring import scorer
from autograder.scoring.schedule import Timetable
from autograder.service import lti_columns, lti_owed, lti_sending
from autograder.service.lti_owed import Delivery
from autograder.web import sections
from autograder.web.access import STAFF, allow
from autograder.web.request_context import Page, assignment, book, field, link

views = Blueprint("lti_grades", __name__, url_prefix="/a/<name>")

PAGE_SIZE = 100
# The first that fits a grade is its kind, and the table lists them in this order.
KINDS: dict[str, tuple[str, Callable[[Delivery], bool]]] = {
    "trouble": ("Needs a look", lambda each: each.troubled),
    "waiting": ("On its way", lambda each: not each.hold and not each.arrived),
    "held": ("Not to be sent", lambda each: bool(each.hold)),
    "arrived": ("Arrived", lambda each: each.arrived),
}


@views.get("/lms")
@allow(*STAFF)
def listing() -> ResponseReturnValue:
    if (platform := lti_platforms.linked(book())) is None:
        return render_template("lti_grades.html", platform=None)
    name, now = assignment().name, datetime.now(UTC)
    timetable, known = Timetable.load(book(), assignment()), lti_columns.known(book(), platform)
    columns = lti_columns.of_assignment(known, name)
    grades = _grades(platform, assignment(), now)
    by_kind: dict[str, list[Delivery]] = {kind: [] for kind in KINDS}
    for each in _shown(lti_owed.deliveries(book(), platform, grades, columns)):
        by_kind[next(kind for kind, (_, fits) in KINDS.items() if fits(each))].append(each)
    only = request.args.get("only", "")
    shown = by_kind.get(only, [each for those in by_kind.values() for each in those])
    return render_template(
        "lti_grades.html",
        platform=platform,
        columns=columns,
        lack=lti_columns.lack(book(), platform, known, name),
        may_make=lti_columns.may_make(platform),
        contact=lti_outbox.contact(book(), platform),
        progress=lti_outbox.progress(book(), platform, name),
        possible=scorer.possible(assignment()),
        kinds={kind: (KINDS[kind][0], len(those)) for kind, those in by_kind.items()},
        only=only if only in KINDS else "",
        page=Page(shown, PAGE_SIZE),
        in_class={grade.student.id for grade in grades if grade.hold != lti_owed.Hold.NO_WORK},
        outdated=sum(each.outdated for each in by_kind["trouble"]),
        above=any(each.score and each.score.total > each.score.possible for each in grades),
        now=now.timestamp(),
        when=lambda seconds: show_time(timetable.policy, datetime.fromtimestamp(seconds, UTC)),
    )


@views.post("/lms")
@allow(*STAFF)
def try_now() -> ResponseReturnValue:
    lti_sending.try_now(book(), _platform(), assignment().name)
    flash("What waits is being tried again. Reload this page to see how it went.")
    return redirect(link(".listing"), 303)


@views.post("/lms/change")
@allow(Role.INSTRUCTOR)
def change() -> ResponseReturnValue:
    platform, name, action = _platform(), assignment().name, field("action")
    if action in ("stop", "resume"):
        lti_outbox.change_progress(book(), platform, name, stopped=action == "stop")
    elif action == "column":
        lti_outbox.change_progress(book(), platform, name, wants_column=True)
        flash("The LMS is being asked for a column. Reload this page to see how it went.")
    elif action == "again":
        flash("Every final, released grade is being sent again.")
    else:
        abort(400)
    lti_sending.try_now(book(), platform, name, again=action == "again")
    return redirect(link(".listing"), 303)


def troubled(platform: Platform, of: Assignment) -> int:
    """How many of the students who are shown have a grade that needs a look."""
    count = lti_outbox.progress(book(), platform, of.name).troubled
    if not (count and sections.chosen()):
        return count
    columns = lti_columns.of_assignment(lti_columns.known(book(), platform), of.name)
    grades = _grades(platform, of, datetime.now(UTC))
    found = _shown(lti_owed.deliveries(book(), platform, grades, columns))
    return len({each.grade.student.id for each in found if each.troubled})


def _grades(platform: Platform, of: Assignment, now: datetime) -> list[lti_owed.Grade]:
    everyone, timetable = lti_owed.people(book(), platform), Timetable.load(book(), of)
    return lti_owed.grades(scorer.standings(book(), of.name), everyone, timetable, now)


def _shown(found: list[Delivery]) -> list[Delivery]:
    """It narrows deliveries and not grades, as a grade that is left out would pass for stray."""
    return [each for each in found if sections.shows(each.grade.student)]


def _platform() -> Platform:
    return lti_platforms.linked(book()) or abort(409, "No LMS course is linked.")
