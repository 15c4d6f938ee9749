"""The pages on which an instructor releases grades and gives extensions."""

from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook import assignments
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Conflict
from autograder.gradebook.database import transaction
from autograder.intake.changed_ids import known_students
from autograder.model.errors import Problem
from autograder.model.late_policy import DAY, read_extension
from autograder.model.records import Assignment
from autograder.model.schedule import show_time
from autograder.model.students import Student
from autograder.scoring import acts, briefs, late_penalty, ledger, scorer
from autograder.scoring.review_keys import handle, version
from autograder.scoring.schedule import Timetable
from autograder.scoring.seen_feedback import shared_questions
from autograder.web import forms, request_context, sections
from autograder.web.access import allow, ta_name
from autograder.web.parties import parties
from autograder.web.request_context import Page, assignment, book, field, link

views = Blueprint("decisions", __name__, url_prefix="/a/<name>")

MOST_LISTED = 100


class Extension(NamedTuple):
    source: str
    text: str


@views.get("/release")
@allow(Role.INSTRUCTOR)
def release(problem: Problem | None = None) -> ResponseReturnValue:
    timetable, now = Timetable.load(book(), assignment()), datetime.now(UTC)
    everyone = briefs.of_class(book(), assignment().name).values()
    students = known_students(book(), assignment().name)
    html = render_template(
        "release.html",
        timetable=timetable,
        now=now,
        when=partial(show_time, timetable.policy),
        due=late_penalty.own_due_date(timetable.policy, None),
        final=sum(each.grade is not None for each in everyone),
        not_final=sum(bool(each.doubts) for each in everyone),
        withheld=sum(each.withheld for each in everyone),
        missing=len(students) - sum(each.handed_in for each in everyone),
        with_time=[each for each in students if timetable.has_extra_time(each, now)],
        most=MOST_LISTED,
        given_away=_given_away(now),
        problem=problem,
    )
    return html, forms.status(problem)


@views.post("/release")
@allow(Role.INSTRUCTOR)
def change_release() -> ResponseReturnValue:
    act = {"release": acts.release, "take_back": acts.take_back}.get(field("action")) or abort(400)
    try:
        with transaction(book()):
            edit = act(Timetable.load(book(), assignment()), datetime.now(UTC))
            ledger.make_edit(book(), assignment(), edit, ta_name(), forms.optional_reason())
    except Problem as problem:
        return release(problem)
    return request_context.saved(edit, link(".release"))


@views.get("/extensions")
@allow(Role.INSTRUCTOR)
def extensions(problem: Problem | None = None) -> ResponseReturnValue:
    timetable = Timetable.load(book(), assignment())
    students = known_students(book(), assignment().name)
    students.sort(key=lambda each: (each.name or each.id).casefold())
    chosen = _chosen(students) if request.args.get("student") else None
    offered = [each for each in parties(students) if any(map(sections.shows, each.members))]
    if sections.chosen():
        students = [each for each in students if sections.shows(each)]
    html = render_template(
        "extensions.html",
        parties=offered,
        timetable=timetable,
        now=datetime.now(UTC),
        when=partial(show_time, timetable.policy),
        due=late_penalty.own_due_date(timetable.policy, None),
        students=students,
        page=Page([each for each in students if _extensions(timetable, each)], MOST_LISTED),
        extensions_of=partial(_extensions, timetable),
        chosen=chosen,
        standing=next(iter(scorer.standings(book(), assignment().name, [chosen.id])), None)
        if chosen
        else None,
        seen=chosen and version(timetable.extensions.get(chosen.id)),
        problem=problem,
    )
    return html, forms.status(problem)


@views.post("/extensions")
@allow(Role.INSTRUCTOR)
def change_extension() -> ResponseReturnValue:
    try:
        with transaction(book()):
            timetable = Timetable.load(book(), assignment())
            student = _chosen(known_students(book(), assignment().name))
            if field("seen") != version(timetable.extensions.get(student.id)):
                raise Conflict("Someone changed this extension while you had it open. Look again.")
            if field("action") == "remove":
                edit = acts.remove_extension(timetable, student)
            else:
                edit = acts.extend(timetable, student, field("until"))
            ledger.make_edit(book(), assignment(), edit, ta_name(), forms.optional_reason())
    except Problem as problem:
        return extensions(problem)
    return request_context.saved(edit, link(".extensions", student=handle(student.id)))


def show_extension(timetable: Timetable, text: str) -> str:
    """A length as it was typed, and a date as every page shows one."""
    read = read_extension(text)
    if not isinstance(read, datetime):
        return f"{read / DAY:g} day{'s' * (read != DAY)}" if text[-1].isdigit() else text
    zoned = read.tzinfo or timetable.policy.timezone
    return f"until {show_time(timetable.policy, read) if zoned else text}"


def _given_away(now: datetime) -> list[tuple[Assignment, int]]:
    """The assignments that can still be handed in, each with how many questions it shares."""
    found = []
    for name in assignments.names(book()):
        other = assignments.as_given(book(), name)
        if name != assignment().name and (shared := shared_questions(other, assignment())):
            timetable = Timetable.load(book(), other)
            if not timetable.is_released(now) or any(
                timetable.has_extra_time(each, now) for each in known_students(book(), name)
            ):
                found.append((other, len(shared)))
    return found


def _extensions(timetable: Timetable, student: Student) -> list[Extension]:
    """The first one counts."""
    given = {
        "here": timetable.extensions.get(student.id, ""),
        "in the config": late_penalty.configured_extension(timetable.policy, student),
        "in the roster": student.extension,
    }
    return [Extension(at, show_extension(timetable, text)) for at, text in given.items() if text]


def _chosen(students: list[Student]) -> Student:
    found = (each for each in students if handle(each.id) == request.args.get("student"))
    return next(found, None) or abort(404, "This class has no such student.")
