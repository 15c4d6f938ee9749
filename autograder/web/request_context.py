"""What every view works with: the gradebook, the assignment in the address, and who else is in."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

from flask import abort, current_app, flash, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from autograder.gradebook import people
from autograder.gradebook.changes import Edit
from autograder.gradebook.database import Gradebook, open_gradebook
from autograder.model.records import Assignment, Question
from autograder.scoring.review_keys import handle
from autograder.web.access import ta_name
from autograder.web.report_writer import ReportWriter

T = TypeVar("T")
PRESENT_SECONDS = 300


class Presence:
    """Which group each TA has open. All requests share it."""

    def __init__(self) -> None:
        self.places: dict[str, tuple[float, str, str, str]] = {}

    def arrive(self, question: str, group: str) -> None:
        self.places[ta_name()] = (time.monotonic(), assignment().name, question, group)

    def leave(self) -> None:
        self.places.pop(ta_name(), None)

    def others(self) -> dict[str, tuple[str, str]]:
        """The question and group that each other TA opened last, if that was lately."""
        since = time.monotonic() - PRESENT_SECONDS
        return {
            ta: (question, group)
            for ta, (seen, name, question, group) in list(self.places.items())
            if ta != ta_name() and name == assignment().name and seen > since
        }


class Page(Generic[T]):
    """The part of a long list that the address asks for."""

    def __init__(self, everything: Sequence[T], size: int) -> None:
        self.count = max(1, -(-len(everything) // size))
        self.number = min(max(1, request.args.get("page", 1, type=int)), self.count)
        self.items = everything[(self.number - 1) * size : self.number * size]

    def link(self, number: int) -> str:
        return f"{quote(request.path)}?{urlencode({**request.args.to_dict(), 'page': number})}"


def presence() -> Presence:
    found: Presence = current_app.extensions["presence"]
    return found


def report_writer() -> ReportWriter:
    found: ReportWriter = current_app.extensions["report_writer"]
    return found


def book() -> Gradebook:
    """It is opened on first use, so that an upload need not wait for it."""
    if "book" not in g:
        g.closing = ExitStack()
        g.book = g.closing.enter_context(open_gradebook(report_writer().out))
    found: Gradebook = g.book
    return found


def assignment() -> Assignment:
    found: Assignment = g.assignment
    return found


def question() -> Question:
    found = (each for each in assignment().questions if each.id == request.args.get("question"))
    return next(found, None) or abort(404, "This assignment has no such question.")


def student() -> str:
    found = student_for(request.args.get("student", ""))
    in_class = found and people.entry(book(), assignment().name, found)
    return found if in_class else abort(404, "This class has no such student.")


def student_for(wanted: str) -> str:
    """The id that a handle stands for, or "". The class is read only for a handle that is new."""
    known: dict[str, str] = current_app.extensions["handles"]
    if wanted not in known:
        known.update({handle(each): each for each in people.ids(book(), assignment().name)})
    return known.get(wanted, "")


def link(endpoint: str, **values: object) -> str:
    return url_for(endpoint, name=assignment().name, **values)  # type: ignore[arg-type]


def names_hidden() -> bool:
    return bool(session.get("hide_names"))


def shown_name(student: str, name: str) -> str:
    return f"Student {handle(student)[:6]}" if names_hidden() else name or student


def field(name: str) -> str:
    return request.form.get(name, "").replace("\r\n", "\n").strip()


def saved(edit: Edit, then: str) -> ResponseReturnValue:
    """Says what was saved, brings the reports up to date, and goes on."""
    count = len(edit.students)
    whom = f" for {count:,} student{'s' * (count > 1)}" if count else ""
    flash(f"Saved{whom}: {edit.summary[:200]}")
    try:
        report_writer().refresh(book(), assignment().name, edit)
    except OSError as error:
        report_writer().failed.add(assignment().name)
        flash(f"{error.filename or 'A report'}: {error.strerror}")
    return redirect(then, 303)
