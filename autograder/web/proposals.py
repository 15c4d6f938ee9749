"""A decision in two steps: staff see what it would do to the totals, and then confirm it."""

from collections.abc import Callable
from typing import NamedTuple

from flask import render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook.changes import Edit
from autograder.gradebook.database import trial
from autograder.model.points import number
from autograder.scoring import ledger
from autograder.scoring.review_keys import version
from autograder.scoring.standing import Standing
from autograder.web import forms, request_context
from autograder.web.access import ta_name
from autograder.web.request_context import assignment, book, field

MOST_LISTED = 200


class Move(NamedTuple):
    standing: Standing
    before: str
    after: str
    falls: bool
    elsewhere: str = ""  # another assignment, which slip days carry the decision to

    @property
    def seen(self) -> tuple[str, str, str]:
        return self.standing.entry.student.id, self.before, self.after


def move(old: Standing, new: Standing, elsewhere: str = "") -> Move:
    return Move(new, shown_total(old), shown_total(new), _falls(old, new), elsewhere)


def propose(make: Callable[[], Edit], back: str) -> ResponseReturnValue:
    """Saves the edit if the form has shown just what it would do now. Otherwise shows that."""
    reason = forms.needed_reason()
    with trial(book()) as keep:
        edit = make()
        pairs, elsewhere = ledger.watch_edit(book(), assignment(), edit, ta_name(), reason)
        moves = [move(old, new) for old, new in pairs]
        if not edit.students:
            moves = [each for each in moves if each.before != each.after]
        moves += [move(old, new, other) for other, old, new in elsewhere]
        seen = version(edit, [each.seen for each in moves])
        if confirmed := field("seen") == seen:
            keep()
    if confirmed:
        return request_context.saved(edit, back)
    html = render_template(
        "proposal.html",
        edit=edit,
        moves=sorted(moves, key=lambda each: not each.falls),
        most=MOST_LISTED,
        fields={name: field(name) for name in request.form if name not in ("csrf", "seen")},
        seen=seen,
        stale=bool(field("seen")),
        back=back,
    )
    return html, 409 if field("seen") else 200


def shown_total(standing: Standing) -> str:
    if standing.excused:
        return "Excused"
    if standing.so_far is None:
        return "No score"
    points = standing.so_far if standing.total is None else standing.total
    state = " so far" if standing.total is None else "" if standing.final else ", not final"
    state = ", not sent" if standing.withheld else state
    return f"{number(points)} / {number(standing.possible)}{state}"


def _falls(old: Standing, new: Standing) -> bool:
    """As a share of the points possible, which a voided question changes."""
    if old.so_far is None or new.so_far is None:
        return False
    return new.so_far * (old.possible or 1) < old.so_far * (new.possible or 1) - 1e-6
