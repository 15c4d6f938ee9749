"""A group's page, and the forms on it."""

from collections.abc import Callable
from functools import cached_property

from flask import Blueprint, abort, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from autograder.gradebook import marks, runs
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import transaction
from autograder.gradebook.marks import Mark
from autograder.model.errors import Problem
from autograder.model.records import Question
from autograder.reports import student_report
from autograder.scoring import ledger
from autograder.web import edits, groups, request_context
from autograder.web.access import ta_name
from autograder.web.groups import Group, handle, version
from autograder.web.request_context import Page, assignment, book, field, link

views = Blueprint("marking", __name__, url_prefix="/a/<name>")


class GroupPage:
    """The question and group that the address names, as they are now."""

    def __init__(self) -> None:
        self.question = request_context.question()
        self.rubric = marks.rubrics(book(), assignment()).get(self.question.id, ())
        self.groups = groups.of_question(book(), assignment().name, self.question)
        self.focus = request.args.get("student")
        self.group = next(filter(self._is_named, self.groups), None)

    def _is_named(self, group: Group) -> bool:
        if "group" in request.args:
            return group.key == request.args["group"]
        return any(handle(member.student) == self.focus for member in group.members)

    @property
    def home(self) -> Group | None:
        """Where the machine puts this group's answers, if anyone is there."""
        return next((g for g in self.groups if self.group and g.key == self.group.home), None)

    @property
    def versions(self) -> dict[str, str]:
        """All that a TA who saves here should have seen, in parts, so as to say which changed."""
        members = self.group.members if self.group else []
        return {
            "members": version([member.student for member in members]),
            "answers": version([member.answer.basis for member in members]),
            "marks": version([member.mark for member in members]),
            "rubric": " ".join([*edits.item_versions(self.rubric), str(self.question.points)]),
            "home": version(self.home and self.home.mark),
        }

    @cached_property
    def given(self) -> dict[str, Mark]:
        """The whole class's marks, also of those who are not graded just now."""
        return marks.of_question(book(), assignment().name, self.question.id)

    @property
    def holders_version(self) -> str:
        return version(sorted((s, mark.items) for s, mark in self.given.items() if mark.items))

    def having(self, item: int) -> list[str]:
        return [student for student, mark in self.given.items() if item in (mark.items or ())]

    def has_changed(self, part: str) -> bool:
        return request.form.get(f"seen_{part}") != self.versions[part]

    def as_seen(self) -> Group:
        """The group, if it is still as the form showed it."""
        again = "Look it over, and save again."
        if self.group is None or self.has_changed("members"):
            raise Conflict(f"Students joined or left this group while you had it open. {again}")
        if self.has_changed("answers"):
            raise Conflict(f"An answer here was handed in or graded again meanwhile. {again}")
        if self.has_changed("rubric"):
            raise Conflict(
                "The rubric or the points changed while you had this open, so any item that "
                f"changed is no longer ticked. {again}"
            )
        if self.has_changed("marks"):
            theirs = edits.describe(self.question, self.rubric, self.group.mark)
            raise Conflict(
                f"This group changed while you had it open. {', '.join(self.group.authors)} "
                f"gave it: {theirs or 'the score from the checks'}. Save again to replace that."
                if self.group.authors
                else f"This group’s mark was taken back while you had it open. {again}"
            )
        return self.group

    def next_left(self, after: Group | None = None) -> str:
        """The next group that needs a TA, or else the question's page.

        After a save, groups that another TA is on are left to them. Asked outright, they come last.
        """
        start = self.groups.index(after) + 1 if after else 0
        taken = set(request_context.presence().others().values())
        left = [g for g in self.groups[start:] + self.groups[: max(0, start - 1)] if g.left]
        free = [group for group in left if (self.question.id, group.key) not in taken]
        for group in free if after else free + left:
            return _group_link(self.question, group=group.key)
        return link("pages.question", question=self.question.id)

    def typed(self) -> edits.Entered:
        """What was entered, less the ticks of items that are no longer what they were."""
        then, now = request.form.get("seen_rubric", "").split(), edits.item_versions(self.rubric)
        same = {str(place) for place, item in enumerate(now) if then[place : place + 1] == [item]}
        entered = _entered()
        return entered._replace(items=tuple({*same, edits.NO_ITEM}.intersection(entered.items)))

    def show(self, problem: Problem | None = None) -> ResponseReturnValue:
        if self.group is None:
            # A regrade or another TA has moved them. What was typed follows the first.
            first = request.form.get("first")
            homes = (g for g in self.groups if any(handle(m.student) == first for m in g.members))
            self.group = next(homes, None)
        group, asked = self.group, self.question
        if group is None:
            gone = "That group is no longer there: its students were moved or graded again."
            abort(409 if problem else 404, gone)
        request_context.presence().arrive(asked.id, group.key)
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
            view=self,
            question=asked,
            group=group,
            page=page,
            variants=list(zip(page.items, results, strict=True)),
            kinds=len(variants),
            checks=student_report.checks(results[0], {}, show_hidden=True),
            failure=results[0].failure,
            place=place,
            left=sum(bool(each.left) for each in self.groups),
            entered=self.typed() if typed else edits.Entered.showing(group.offered),
            typed=typed,
            names={m.student: m.name for each in self.groups for m in each.members},
            describe=lambda mark: edits.describe(asked, self.rubric, mark),
            problem=problem,
        )
        return html, 409 if isinstance(problem, Conflict) else 400 if problem else 200


@views.get("/next")
def start() -> ResponseReturnValue:
    return redirect(GroupPage().next_left())


@views.get("/group")
def group() -> ResponseReturnValue:
    return GroupPage().show()


@views.post("/group")
def change_group() -> ResponseReturnValue:
    action = ACTIONS.get(request.form.get("action", "")) or abort(400)
    try:
        with transaction(book()):
            view = GroupPage()
            edit, reason, then = action(view)
            if view.group and edit.marks:
                edit = replace(edit, group=view.group.title(assignment(), view.question))
            ledger.make_edit(book(), assignment(), edit, ta_name(), reason)
    except Problem as problem:
        return GroupPage().show(problem)
    return request_context.saved(edit, then)


def _mark(view: GroupPage) -> tuple[Edit, str, str]:
    group = view.as_seen()
    edit, reason = edits.mark(view.question, view.rubric, group, view.home, _entered(), ta_name())
    return edit, reason, view.next_left(after=group)


def _take_out(view: GroupPage) -> tuple[Edit, str, str]:
    group = view.as_seen()
    how = groups.ALONE if groups.ALONE in request.form else groups.VARIANT
    chosen = request.form.get(how, "")
    members = [member for member in group.members if handle(member.student) == chosen]
    if not members:
        abort(400)
    if how == groups.VARIANT:
        members = [each for each in group.members if each.answer.key == members[0].answer.key]
    edit = edits.take_out(view.question, members, how, ta_name())
    return edit, "To be marked apart", _group_link(view.question, student=chosen)


def _put_back(view: GroupPage) -> tuple[Edit, str, str]:
    group = view.as_seen()
    if view.has_changed("home"):
        raise Conflict("The group’s mark changed while you had this open. Look it over again.")
    edit = edits.put_back(view.question, group, view.home, ta_name())
    return (
        edit,
        "To be marked together",
        _group_link(view.question, student=handle(group.members[0].student)),
    )


def _edit_rubric(view: GroupPage) -> tuple[Edit, str, str]:
    if not view.question.manual:
        abort(400)
    if view.has_changed("rubric"):
        raise Conflict("Someone changed the rubric while you had it open. Here is theirs.")
    if request.form.get("holders") != view.holders_version:
        raise Conflict("Marks changed while you had this open. See who has each item, and save.")
    texts, points = request.form.getlist("text"), request.form.getlist("points")
    edit = edits.rubric(view.question, view.rubric, texts, points, view.given)
    here = _group_link(view.question, student=request.form.get("first", ""))
    return edit, field("reason") or "Rubric revised", here


ACTIONS: dict[str, Callable[[GroupPage], tuple[Edit, str, str]]] = {
    "mark": _mark,
    "take_out": _take_out,
    "put_back": _put_back,
    "rubric": _edit_rubric,
}


@views.post("/names")
def toggle_names() -> ResponseReturnValue:
    session["hide_names"] = not session.get("hide_names")
    back = request.referrer or ""
    return redirect(back if back.startswith(request.host_url) else link("pages.overview"), 303)


def _entered() -> edits.Entered:
    items = tuple(request.form.getlist("item"))
    return edits.Entered(field("score"), field("comment"), items, field("reason"))


def _group_link(question: Question, **which: str) -> str:
    return link("marking.group", question=question.id, **which)
