"""A student's attempts as staff see them, and the page on which an instructor chooses one."""

from collections.abc import Callable
from math import fsum
from typing import NamedTuple

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from autograder.formats.otter.scaling import scaled
from autograder.gradebook import decisions, people, runs
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import transaction
from autograder.intake import drops
from autograder.lms.registry import IMPORTERS
from autograder.model.errors import Problem
from autograder.model.late_policy import LatePolicy
from autograder.model.records import Status
from autograder.model.schedule import show_time
from autograder.model.students import UPLOAD, Entry, Student, Submission
from autograder.scoring import chosen_attempts, late_penalty, ledger, scorer
from autograder.scoring.review_keys import handle, version
from autograder.scoring.schedule import Timetable
from autograder.scoring.standing import Standing
from autograder.scoring.which_attempt import Choice, oldest_first
from autograder.web import forms, request_context
from autograder.web.access import allow, ta_name
from autograder.web.request_context import assignment, book, field, link

views = Blueprint("attempts", __name__, url_prefix="/a/<name>")


class Attempt(NamedTuple):
    row: int
    number: int
    work: Submission
    origin: str
    time: str
    late: bool
    auto: float | None  # None if it was never graded
    is_current: bool  # whether that score is from today's checks
    counts: bool


@views.app_template_global()
def attempts_of(entry: Entry) -> list[Attempt]:
    """Oldest first."""
    rows = chosen_attempts.attempts_of(book(), assignment().name, entry)
    timetable = Timetable.load(book(), assignment())
    policy, extension = timetable.policy, timetable.extensions.get(entry.student.id, "")
    void = {question.id for question in assignment().questions if question.is_void}
    found = []
    for number, row in enumerate(oldest_first(rows), 1):
        work, graded = rows[row], runs.of_submission(book(), row)
        scores = [v for q, v in graded[0][0].scores.items() if q not in void] if graded else None
        origin = IMPORTERS[work.lms].title if work.lms in IMPORTERS else "A file"
        attempt = Attempt(
            row,
            number,
            work,
            "Uploaded" if work.lms == UPLOAD else origin,
            _time(policy, work, entry.student, is_latest=number == len(rows)),
            late_penalty.lateness(policy, entry.student, work, extension).late,
            None if scores is None else scaled(assignment(), fsum(scores), auto_only=True),
            bool(graded) and graded[0][1],
            row == entry.submission_id,
        )
        found.append(attempt)
    return found


def _time(policy: LatePolicy, work: Submission, student: Student, *, is_latest: bool) -> str:
    """The roster has one time for all of a student's attempts."""
    if not (time := work.time or student.handed_in):
        return ""
    shown = show_time(policy, time) if time.tzinfo or policy.timezone else f"{time:%Y-%m-%d %H:%M}"
    return shown if work.time else f"{shown}{'' if is_latest else ' or earlier'}, by the roster"


@views.app_template_global()
def has_choice(student: str) -> bool:
    return bool(decisions.value(book(), assignment().name, decisions.Kind.ATTEMPT, student))


@views.get("/attempt")
@allow(Role.INSTRUCTOR)
def confirm(problem: Problem | None = None) -> ResponseReturnValue:
    """Without `attempt` in the address, the choice is to be removed."""
    entry, row = _entry(), request.args.get("attempt", type=int)
    edit, (effects, elsewhere) = None, ledger.Tried([], [])
    try:
        edit = _edit(entry)
        effects, elsewhere = ledger.try_edit(book(), assignment(), edit)
    except Problem as refusal:
        problem = problem or refusal
    html = render_template(
        "attempt.html",
        student=entry.student,
        attempt=next((each for each in attempts_of(entry) if each.row == row), None),
        effects=effects,
        elsewhere=elsewhere,
        ungraded=any(after.status == Status.HELD for _, after in effects),
        seen=edit and _version(edit, [before for before, _ in effects]),
        problem=problem,
    )
    return html, forms.status(problem) if request.method == "POST" else 200


@views.post("/attempt")
@allow(Role.INSTRUCTOR)
def choose() -> ResponseReturnValue:
    try:
        with transaction(book()):
            entry = _entry()
            edit = _edit(entry)
            now = scorer.standings(book(), assignment().name, edit.students)
            if field("seen") != _version(edit, now):
                raise Conflict("The work or its grade changed while you had this open. Look again.")
            ledger.make_edit(book(), assignment(), edit, ta_name(), forms.needed_reason())
    except Problem as problem:
        return confirm(problem)
    there = link("student_decisions.page", student=handle(entry.student.id))
    return request_context.saved(edit, there)


def _show_choice(student: str, value: str) -> str:
    entry = people.entry(book(), assignment().name, student, with_dropped=True)
    order = (
        oldest_first(chosen_attempts.attempts_of(book(), assignment().name, entry)) if entry else []
    )
    if not value:
        return "The latest attempt"
    row = Choice.read(value).row
    return (
        f"Attempt {order.index(row) + 1}" if row in order else "An attempt that is not theirs now"
    )


# How the history words a student's value of each kind.
SHOWN: dict[decisions.Kind, Callable[[str, str], str]] = {
    decisions.Kind.ATTEMPT: _show_choice,
    decisions.Kind.DROPPED: lambda _, value: drops.show(value),
}


def _entry() -> Entry:
    return people.entry(book(), assignment().name, request_context.student()) or abort(404)


def _edit(entry: Entry) -> Edit:
    name, alone = assignment().name, "alone" in request.args
    if "attempt" not in request.args:
        return chosen_attempts.remove(book(), name, entry, alone=alone)
    row = request.args.get("attempt", 0, int)
    return chosen_attempts.choose(book(), name, entry, row, alone=alone)


def _version(edit: Edit, before: list[Standing]) -> str:
    return version(edit, [(each.entry.submission_id, each.so_far) for each in before])
