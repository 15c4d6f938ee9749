"""The grades that are not final, and the forms that settle each doubt."""

from collections import Counter
from collections.abc import Callable, Mapping

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook import found_questions, marks
from autograder.gradebook.changes import Conflict, Edit, Settlement
from autograder.gradebook.database import transaction
from autograder.gradebook.published import Brief
from autograder.gradebook.settled_doubts import Verdict
from autograder.model.errors import Problem
from autograder.model.points import number
from autograder.model.records import Why
from autograder.scoring import briefs, finality, keep_marks_with_work, ledger, scorer
from autograder.scoring.review_keys import version
from autograder.scoring.standing import Reason, Standing
from autograder.web import edits, forms, request_context, sections
from autograder.web.access import STAFF, allow, ta_name
from autograder.web.request_context import assignment, book, field, link

views = Blueprint("not_final", __name__, url_prefix="/a/<name>")

MOST_POINTS = 10_000
MOST_LISTED = 200
VERDICTS = {
    Verdict.OPEN: "Not final.",
    Verdict.ACCEPT: "The grade is right as it stands.",
    Verdict.WITHHOLD: "No grade is sent.",
    Verdict.KEEP: "The earlier grade is kept.",
}
USUAL = {Verdict.ACCEPT: "Accept the grade", Verdict.WITHHOLD: "Send no grade"}
CHOICES = {
    Why.FELL: {Verdict.ACCEPT: "Accept the lower grade", Verdict.KEEP: "Keep the earlier grade"},
    Why.NOT_GRADABLE: {Verdict.WITHHOLD: "Send no grade"},
}


@views.get("/doubts")
@allow(*STAFF)
def doubts(problem: Problem | None = None) -> ResponseReturnValue:
    everyone = briefs.of_class(book(), assignment().name, sections.ids())
    standings = _to_settle(everyone)
    waiting = finality.by_reason(standings)
    counts = Counter({why: len(listed) for why, listed in waiting.items()})
    counts[Why.UNMARKED] = sum(Why.UNMARKED in own.doubts for own in everyone.values())
    stranded = {r.question for _, reasons in waiting.get(Why.STRANDED, ()) for r in reasons}
    html = render_template(
        "doubts.html",
        waiting={why: waiting.get(why, []) for why in finality.TITLES if counts[why]},
        counts=counts,
        titles=finality.TITLES,
        choices=lambda why: CHOICES.get(why, USUAL),
        final=sum(own.grade is not None for own in everyone.values()),
        withheld=[standing for standing in standings if standing.withheld],
        found=found_questions.load(book(), assignment().name),
        stranded={question: _marks_version(question) for question in sorted(stranded)},
        box=_box,
        most=MOST_LISTED,
        problem=problem,
    )
    return html, forms.status(problem)


@views.post("/doubts")
@allow(*STAFF)
def settle() -> ResponseReturnValue:
    action = ACTIONS.get(field("action")) or abort(400)
    try:
        with transaction(book()):
            edit = action()
            ledger.make_edit(book(), assignment(), edit, ta_name(), field("reason") or "Review")
    except Problem as problem:
        return doubts(problem)
    return request_context.saved(edit, link(".doubts"))


def _to_settle(everyone: Mapping[str, Brief]) -> list[Standing]:
    """Those who only wait for marks are counted, and not listed."""
    listed = [s for s, own in everyone.items() if own.withheld or {*own.doubts} - {Why.UNMARKED}]
    return scorer.standings(book(), assignment().name, listed)


def _give_verdict() -> Edit:
    chosen = set(request.form.getlist("doubt"))
    if not chosen:
        raise Problem("Tick the students that this is for.")
    named = [
        (standing, reason)
        for standing in _to_settle(briefs.of_class(book(), assignment().name, sections.ids()))
        for reason in standing.doubts
        if reason.key and _box(standing, reason) in chosen
    ]
    if len(named) < len(chosen):
        raise Conflict("One of those grades has changed or been settled since. Look again.")
    why = named[0][1].why
    verdict = next((v for v in CHOICES.get(why, USUAL) if v == field("verdict")), None)
    if verdict is None or any(reason.why != why for _, reason in named):
        abort(400)
    settled = tuple(
        Settlement(standing.entry.student.id, reason.key, reason.text, Verdict.OPEN, verdict)
        for standing, reason in named
    )
    is_lower = why == Why.FELL and verdict == Verdict.ACCEPT
    said = "The lower grade is accepted." if is_lower else VERDICTS[verdict]
    return Edit("", f"{finality.TITLES[why]}. {said}", settled=settled)


def _give_points() -> Edit:
    _check_whole_class()
    listed = found_questions.load(book(), assignment().name)
    found = next((each for each in listed if each.id == field("question")), None) or abort(400)
    if number(found.points) != field("seen"):
        raise Conflict("Someone has changed that question’s points since.")
    points = edits.read_points(field("points"), 0, MOST_POINTS)
    worth = f"is worth {number(points)}" if points else "is not marked here"
    return Edit(found.id, f"“{found.question.title}” {worth}", points=(found.points, points))


def _move_marks() -> Edit:
    _check_whole_class()
    source, questions = field("question"), {each.id: each for each in assignment().questions}
    if source in questions or _marks_version(source) != field("seen"):
        raise Conflict("Those marks have changed since. Look again.")
    if "drop" in request.form:
        return keep_marks_with_work.drop_marks(book(), assignment(), source)
    if field("to") not in questions:
        raise Problem("Choose the question that the marks are for.")
    return keep_marks_with_work.move_marks(book(), assignment(), source, questions[field("to")])


def _check_whole_class() -> None:
    if sections.chosen():
        raise Problem("That is for the whole class. Show all sections first.")


def _box(standing: Standing, reason: Reason) -> str:
    """A checkbox's value: whose doubt it is, and the total that stood beside it."""
    return version(standing.entry.student.id, reason.key, standing.so_far)


def _marks_version(question: str) -> str:
    return version(sorted(marks.of_question(book(), assignment().name, question).items()))


ACTIONS: dict[str, Callable[[], Edit]] = {
    "verdict": _give_verdict,
    "points": _give_points,
    "move": _move_marks,
}
