"""A group's page, and every request that changes the gradebook."""

from collections.abc import Callable
from hashlib import sha256

from flask import Blueprint, abort, flash, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from msgspec import msgpack

from autograder.errors import Problem
from autograder.gradebook import changes, marks, runs
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import transaction
from autograder.records import Question
from autograder.reports import feedback
from autograder.review import desk, edits, groups
from autograder.review.desk import Page, assignment, book, link
from autograder.review.groups import Group, handle

views = Blueprint("marking", __name__, url_prefix="/a/<name>")


class Sitting:
    """The question and group that the address names, as they are now."""

    def __init__(self) -> None:
        self.question = desk.question()
        self.rubric = marks.rubrics(book(), assignment()).get(self.question.id, ())
        self.groups = groups.of_question(book(), assignment().name, self.question.id)
        self.focus = request.args.get("student")
        self.group = next(filter(self._is_named, self.groups), None)

    def _is_named(self, group: Group) -> bool:
        if "group" in request.args:
            return group.key == request.args["group"]
        return any(handle(member.student) == self.focus for member in group.members)

    @property
    def rubric_version(self) -> str:
        return sha256(msgpack.encode(self.rubric)).hexdigest()

    def as_seen(self) -> Group:
        """The group, if it is still as the form showed it."""
        if self.group and self.group.version == request.form.get("version"):
            return self.group
        if self.group and self.group.authors:
            theirs = edits.describe(self.question, self.rubric, self.group.mark)
            raise Conflict(
                f"This group changed while you had it open. {', '.join(self.group.authors)} "
                f"gave it: {theirs or 'the score from the checks'}. Save again to replace that."
            )
        raise Conflict("This group changed while you had it open. Look it over and try again.")

    def next_left(self, after: Group | None = None) -> str:
        """The next group that needs a TA and has none on it, or else the question's page."""
        start = self.groups.index(after) + 1 if after else 0
        taken = set(desk.office().others().values())
        for group in self.groups[start:] + self.groups[: max(0, start - 1)]:
            if group.left and (self.question.id, group.key) not in taken:
                return _group_link(self.question, group=group.key)
        return link("pages.question", question=self.question.id)

    def show(self, problem: Problem | None = None) -> ResponseReturnValue:
        group, asked = self.group, self.question
        if group is None:
            gone = "That group is no longer there: its students were moved or graded again."
            abort(409 if problem else 404, gone)
        desk.office().arrive(asked.id, group.key)
        variants = group.variants()
        for members in variants:
            members.sort(key=lambda member: handle(member.student) != self.focus)
        variants.sort(key=lambda members: handle(members[0].student) != self.focus)
        page = Page(variants, 12)
        results = [runs.result(book(), members[0].run, asked.id) for members in page.items]
        place = self.groups.index(group)
        typed = problem and request.form.get("action") == "mark"
        html = render_template(
            "group.html",
            sitting=self,
            question=asked,
            group=group,
            page=page,
            variants=list(zip(page.items, results, strict=True)),
            kinds=len(variants),
            checks=feedback.checks(results[0], {}, show_hidden=True),
            failure=results[0].failure,
            place=place,
            left=sum(bool(each.left) for each in self.groups),
            entered=_entered() if typed else edits.Entered.showing(group.mark),
            describe=lambda mark: edits.describe(asked, self.rubric, mark),
            problem=problem,
        )
        return html, 409 if isinstance(problem, Conflict) else 400 if problem else 200


@views.get("/next")
def start() -> ResponseReturnValue:
    return redirect(Sitting().next_left())


@views.get("/group")
def group() -> ResponseReturnValue:
    return Sitting().show()


@views.post("/group")
def change_group() -> ResponseReturnValue:
    action = ACTIONS.get(request.form.get("action", "")) or abort(400)
    try:
        with transaction(book()):
            edit, reason, then = action(Sitting())
            changes.apply(book(), assignment(), edit, session["ta"], reason)
    except Problem as problem:
        return Sitting().show(problem)
    return _saved(edit, then)


def _mark(sitting: Sitting) -> tuple[Edit, str, str]:
    group = sitting.as_seen()
    edit, reason = edits.mark(sitting.question, sitting.rubric, group, _entered(), session["ta"])
    return edit, reason, sitting.next_left(after=group)


def _take_out(sitting: Sitting) -> tuple[Edit, str, str]:
    group = sitting.as_seen()
    how = groups.ALONE if groups.ALONE in request.form else groups.VARIANT
    chosen = request.form.get(how, "")
    members = [member for member in group.members if handle(member.student) == chosen]
    if not members:
        abort(400)
    if how == groups.VARIANT:
        members = [each for each in group.members if each.answer.key == members[0].answer.key]
    edit = edits.take_out(sitting.question, members, how, session["ta"])
    return edit, "To be marked apart", _group_link(sitting.question, student=chosen)


def _put_back(sitting: Sitting) -> tuple[Edit, str, str]:
    group = sitting.as_seen()
    home = next((each for each in sitting.groups if each.key == group.home), None)
    edit = edits.put_back(sitting.question, group, home, session["ta"])
    return edit, "To be marked together", _group_link(sitting.question, group=group.home)


def _edit_rubric(sitting: Sitting) -> tuple[Edit, str, str]:
    if not sitting.question.manual:
        abort(400)
    if request.form.get("version") != sitting.rubric_version:
        raise Conflict("Someone changed the rubric while you had it open. Here is theirs.")
    texts, points = request.form.getlist("text"), request.form.getlist("points")
    edit = edits.rubric(sitting.question, sitting.rubric, texts, points)
    here = _group_link(sitting.question, group=request.args.get("group", ""))
    return edit, _field("reason") or "Rubric revised", here


ACTIONS: dict[str, Callable[[Sitting], tuple[Edit, str, str]]] = {
    "mark": _mark,
    "take_out": _take_out,
    "put_back": _put_back,
    "rubric": _edit_rubric,
}


@views.post("/undo")
def undo() -> ResponseReturnValue:
    change, reason = request.form.get("change", 0, int), _field("reason") or "Taken back"
    try:
        edit = changes.undo(book(), assignment(), change, session["ta"], reason)
    except Problem as problem:
        abort(409, f"Nothing was undone. {problem} Undo any later change first, under History.")
    answered = {row.student for row in runs.answers(book(), assignment().name, edit.question)}
    for student in edit.marks.keys() & answered:
        return _saved(edit, link(".group", question=edit.question, student=handle(student)))
    return _saved(edit, link("pages.history"))


@views.post("/names")
def toggle_names() -> ResponseReturnValue:
    session["hide_names"] = not session.get("hide_names")
    back = request.referrer or ""
    return redirect(back if back.startswith(request.host_url) else link("pages.overview"), 303)


def _saved(edit: Edit, then: str) -> ResponseReturnValue:
    count = len(edit.marks)
    whom = f" for {count:,} student{'s' * (count > 1)}" if count else ""
    flash(f"Saved{whom}: {edit.summary[:200]}")
    try:
        desk.office().publisher.refresh(book(), assignment().name)
    except OSError as error:
        desk.office().publisher.failed.add(assignment().name)
        flash(f"{error.filename or 'A report'}: {error.strerror}")
    return redirect(then, 303)


def _entered() -> edits.Entered:
    items = tuple(request.form.getlist("item"))
    return edits.Entered(_field("score"), _field("comment"), items, _field("reason"))


def _field(name: str) -> str:
    return request.form.get(name, "").replace("\r\n", "\n").strip()


def _group_link(question: Question, **which: str) -> str:
    return link("marking.group", question=question.id, **which)
