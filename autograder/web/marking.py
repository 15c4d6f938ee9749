"""The routes of a group's page, and what each of its forms does."""

from collections.abc import Callable
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit, urlunsplit

from flask import Blueprint, abort, current_app, redirect, request, session
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import transaction
from autograder.model.errors import Problem
from autograder.scoring import ledger
from autograder.scoring.review_keys import ALONE, VARIANT, handle
from autograder.web import edits, request_context, sign_in
from autograder.web.access import STAFF, allow, ta_name
from autograder.web.class_summary import class_summary
from autograder.web.group_page import GroupPage, entered_in_form, group_link
from autograder.web.request_context import assignment, book, field, link

views = Blueprint("marking", __name__, url_prefix="/a/<name>")


@views.get("/next")
@allow(*STAFF)
def start() -> ResponseReturnValue:
    """Without a question, it goes to one in which something of the TA's share is left."""
    if "question" in request.args:
        return redirect(GroupPage().first_left())
    share = class_summary(book(), assignment()).work.to_do(ta_name())
    asked = share.first_left(after=request.args.get("after", ""))
    return redirect(link(".start", question=asked.id) if asked else link("pages.overview"))


@views.get("/group")
@allow(*STAFF)
def group() -> ResponseReturnValue:
    view = GroupPage()
    return redirect(elsewhere) if (elsewhere := view.way_out()) else view.show()


@views.post("/group")
@allow(*STAFF)
def change_group() -> ResponseReturnValue:
    action = ACTIONS.get(request.form.get("action", "")) or abort(400)
    try:
        with transaction(book()):
            view = GroupPage(near=field("first"))
            edit, reason, then = action(view)
            if view.group and edit.marks:
                view.group.number = request.form.get("number", 0, int)
                edit = replace(edit, group=view.group.title(assignment(), view.question))
            ledger.make_edit(book(), assignment(), edit, ta_name(), reason)
    except Problem as problem:
        return GroupPage().show(problem)
    return request_context.saved(edit, then)


def _mark(view: GroupPage) -> tuple[Edit, str, str]:
    group = view.as_seen()
    edit, reason = edits.mark(
        view.question, view.rubric, group, view.home, entered_in_form(), ta_name()
    )
    return edit, reason, view.way_back if view.back else view.next_left(after=group)


def _take_out(view: GroupPage) -> tuple[Edit, str, str]:
    group = view.as_seen()
    how = ALONE if ALONE in request.form else VARIANT
    chosen = request.form.get(how, "")
    members = [member for member in group.members if handle(member.student) == chosen]
    if not members:
        abort(400)
    if how == VARIANT:
        members = [each for each in group.members if each.answer.key == members[0].answer.key]
    edit = edits.take_out(view.question, members, how, ta_name())
    return edit, "To be marked apart", group_link(view.question, student=chosen)


def _put_back(view: GroupPage) -> tuple[Edit, str, str]:
    group = view.as_seen()
    if view.has_changed("home"):
        raise Conflict("The group’s mark changed while you had this open. Look it over again.")
    edit = edits.put_back(view.question, group, view.home, ta_name())
    return (
        edit,
        "To be marked together",
        group_link(view.question, student=handle(group.members[0].student)),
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
    here = group_link(view.question, student=request.form.get("first", ""))
    return edit, field("reason") or "Rubric revised", here


ACTIONS: dict[str, Callable[[GroupPage], tuple[Edit, str, str]]] = {
    "mark": _mark,
    "take_out": _take_out,
    "put_back": _put_back,
    "rubric": _edit_rubric,
}


@views.post("/names")
@allow(*STAFF)
def toggle_names() -> ResponseReturnValue:
    sign_in.hide_names(not session.get("hide_names"))
    return redirect(_page_before(), 303)


def _page_before() -> str:
    """Less what was searched for. A refused form has an address that cannot be opened again."""
    before = urlsplit(request.referrer or "")
    routes = current_app.url_map.bind("")
    if not (before.path.startswith("/a/") and routes.test(unquote(before.path), "GET")):
        return link("pages.overview")
    query = urlencode([pair for pair in parse_qsl(before.query) if pair[0] != "find"])
    return urlunsplit(("", "", before.path, query, ""))
