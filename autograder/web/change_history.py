"""What was changed, by staff or by grading, and taking a change back."""

from typing import NamedTuple

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from autograder.gradebook import changes, marks, score_log, stored_answers, term
from autograder.gradebook.accounts import Role
from autograder.gradebook.changes import Change, Conflict, Edit
from autograder.gradebook.database import transaction
from autograder.gradebook.decisions import Decision, Kind
from autograder.gradebook.marks import Rubric
from autograder.model.errors import Problem
from autograder.model.records import Question
from autograder.scoring import grade_acts
from autograder.scoring.review_keys import handle, version
from autograder.scoring.schedule import Timetable
from autograder.service import editing
from autograder.web import attempts, edits, groups, request_context, sections
from autograder.web.access import STAFF, account, allow, ta_name
from autograder.web.decisions import show_extension
from autograder.web.not_final import VERDICTS
from autograder.web.regrades import name_of
from autograder.web.request_context import Page, assignment, book, link

views = Blueprint("history", __name__, url_prefix="/a/<name>")


class Row(NamedTuple):
    student: str
    before: str
    after: str


@views.get("/history")
@allow(*STAFF)
def listing() -> str:
    made, elsewhere = changes.history(book(), assignment().name), {}
    if (shown := sections.ids()) is not None:
        whom = changes.students_by_change(book(), assignment().name)
        made = [each for each in made if not whom[each.id] or whom[each.id] & shown]
        elsewhere = {each.id: len(whom[each.id] - shown) for each in made}
    page = Page(made, 50)
    return render_template(
        "history.html",
        page=page,
        elsewhere=elsewhere,
        edits={each.id: _load(each.id)[1] for each in page.items},
        name_of=name_of,
    )


@views.get("/scores")
@allow(*STAFF)
def scores() -> str:
    moves = sections.only(score_log.moves(book(), assignment().name), lambda move: move.student)
    page = Page(moves[::-1], 100)
    return render_template("scores.html", page=page, name_of=name_of)


@views.get("/change")
@allow(*STAFF)
def change() -> str:
    made, edit = _load(request.args.get("change", 0, int))
    rubric = changes.rubric_then(book(), assignment().name, made)
    return _show(made, edit, rubric)


@views.post("/undo")
@allow(*STAFF)
def undo() -> ResponseReturnValue:
    """Where it would not simply restore what the change's own page shows, the TA sees it first."""
    try:
        with transaction(book()):
            made, edit = _load(request.form.get("change", 0, int))
            if edit.decided and account().role != Role.INSTRUCTOR:
                abort(403, "Only an instructor can undo a release, an extension or a decision.")
            if made.undone_by:
                raise Conflict("That change has been undone already.")
            changes.check(book(), assignment(), edit.reversed())
            reverse = _as_things_stand(edit.reversed())
            rubric = marks.stored_rubrics(book(), assignment().name).get(edit.question, ())
            ticked = {place for _, mark in reverse.marks.values() for place in mark.items or ()}
            then = changes.rubric_then(book(), assignment().name, made)
            same_items = edit.rubric or all(then[p : p + 1] == rubric[p : p + 1] for p in ticked)
            seen = version(reverse, rubric)
            if (reverse != edit.reversed() or not same_items) and request_context.field(
                "seen"
            ) != seen:
                return _show(made, reverse, rubric, seen), 409
            what = edit.summary.removeprefix("Undid: ").removeprefix("Redid: ")
            reverse = replace(reverse, summary=f"{'Redid' if made.is_undo else 'Undid'}: {what}")
            reason = request_context.field("reason") or "Taken back"
            editing.make_edit(book(), assignment(), reverse, ta_name(), reason, undoes=made)
    except Problem as problem:
        abort(409, f"Nothing was undone. {problem} Undo any later change first, under History.")
    if edit.reply:
        return request_context.saved(reverse, link("regrades.one", request=edit.reply.request))
    if edit.decided:
        student = edit.decided[0].student
        kind = edit.decided[0].kind
        page = "decisions.extensions" if kind == Kind.EXTENSION else "student_decisions.page"
        if kind == Kind.SLIP_DAYS and term.budget(book()) is not None:
            page = "term.slips"
        shared = kind == Kind.EXTENSION and len(edit.students) > 1
        there = link(page, student=None if shared else handle(student))
        known = student and name_of(student) is not None
        of_class = "rulings.listing" if kind == Kind.RULING else "decisions.release"
        other = link(".listing" if student else of_class)
        return request_context.saved(reverse, there if known else other)
    asked = _question(reverse.question)
    answers = (
        stored_answers.of_some(book(), assignment().name, asked, [*reverse.marks]) if asked else []
    )
    for student in (row.student for row in answers):
        there = link("marking.group", question=reverse.question, student=handle(student))
        return request_context.saved(reverse, there)
    return request_context.saved(reverse, link("not_final.doubts" if edit.settled else ".listing"))


def _as_things_stand(reverse: Edit) -> Edit:
    """Since the change, others may have got a rubric item, or a group another mark."""
    name, asked = assignment().name, _question(reverse.question)
    if asked is None or reverse.also:
        return reverse
    if reverse.rubric:
        given = marks.of_question(book(), name, asked.id)
        return replace(reverse, holders=edits.holders(*reverse.rubric, given))
    pairs = dict(reverse.marks)
    if not any(now.group and not restored.group for now, restored in pairs.values()):
        return reverse
    found = {group.key.id: group for group in groups.of_question(book(), name, asked)}
    for member in (member for group in found.values() for member in group.members):
        now, restored = pairs.get(member.student, (member.mark, member.mark))
        home = found.get(member.answer.group.id)
        returns = (
            now.group and not restored.group and restored.given_to in ("", member.answer.group.id)
        )
        if returns and home and home.mark != restored.decision:
            pairs[member.student] = now, edits.returning(member, home, ta_name())
    return replace(reverse, marks=pairs)


def _show(made: Change, edit: Edit, rubric: Rubric, to_confirm: str = "") -> str:
    # A question that is gone has no maximum to keep a score under.
    asked = _question(edit.question) or Question(edit.question, "", float("inf"), manual=True)
    before, after = edit.rubric or (rubric, rubric)
    pairs = {student: (mark, mark) for student, mark in edit.holders.items()} | edit.marks
    rows = [
        Row(student, edits.describe(asked, before, old), edits.describe(asked, after, new))
        for student, (old, new) in pairs.items()
    ]
    rows += [
        Row(each.student, f"{each.text} {VERDICTS[each.before]}", VERDICTS[each.after])
        for each in edit.settled
    ]
    rows += [
        _decided(each) for each in edit.decided if each.kind in (Kind.EXTENSION, Kind.SLIP_DAYS)
    ]
    rows += [
        Row(each.student, *(grade_acts.show(each.kind, v) for v in (each.before, each.after)))
        for each in edit.decided
        if each.kind in grade_acts.NAMES
    ]
    rows += [
        Row(each.student, *(shown(each.student, value) for value in (each.before, each.after)))
        for each in edit.decided
        if (shown := attempts.SHOWN.get(each.kind))
    ]
    if edit.reply:
        rows.append(Row(edit.reply.student, edit.reply.before, edit.reply.after))
    page = Page(rows, len(rows) + 1 if to_confirm else 100)
    return render_template(
        "change.html", change=made, edit=edit, page=page, name_of=name_of, to_confirm=to_confirm
    )


def _decided(extension: Decision) -> Row:
    if extension.kind == Kind.SLIP_DAYS:
        days = (extension.before, extension.after)
        return Row(extension.student, *(each and f"Extra slip days: {each}" for each in days))
    timetable = Timetable.load(book(), assignment())
    texts = (extension.before, extension.after)
    return Row(extension.student, *(text and show_extension(timetable, text) for text in texts))


def _load(change_id: int) -> tuple[Change, Edit]:
    try:
        return changes.load(book(), assignment().name, change_id)
    except Problem as problem:
        abort(404, str(problem))


def _question(question: str) -> Question | None:
    return next((each for each in assignment().questions if each.id == question), None)
