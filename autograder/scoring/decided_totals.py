"""What staff's decisions about one student do to the total that their work has earned."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple, Self

from msgspec.structs import replace

from autograder.gradebook import decisions
from autograder.gradebook.database import Gradebook
from autograder.gradebook.decisions import Kind, Points
from autograder.model.points import DIGITS, number, signed
from autograder.model.records import Doubt, Status, Why
from autograder.scoring.standing import Standing

NO_GRADABLE_WORK = (Status.MISSING, Status.UNREADABLE, Status.WRONG_ASSIGNMENT)


class Decided(NamedTuple):
    """Each by student."""

    adjustments: dict[str, str]
    scores: dict[str, str]
    excused: dict[str, str]

    @classmethod
    def load(cls, book: Gradebook, name: str, students: Sequence[str] | None) -> Self:
        kinds = (Kind.ADJUSTMENT, Kind.SCORE, Kind.EXCUSED)
        return cls(*(decisions.load(book, name, kind, students) for kind in kinds))

    def applied(self, standing: Standing) -> Standing:
        student = standing.entry.student.id
        if student in self.excused:
            return replace(standing, excused=True, penalty=None, so_far=None, total=None)
        if student in self.scores:
            standing = _scored(standing, Points.read(self.scores[student]))
        if student in self.adjustments:
            standing = _adjusted(standing, Points.read(self.adjustments[student]))
        return standing


def _scored(standing: Standing, given: Points) -> Standing:
    gave = f"Staff gave a score of {number(given.points)}"
    if standing.status == Status.HELD:
        return standing
    if standing.status == Status.GRADED:
        return _in_doubt(
            standing,
            f"{gave} when there was no gradable work. Now there is, and its own score counts.",
        )
    points = min(given.points, standing.possible or inf)  # a question may have been voided since
    standing = replace(standing, given=points, so_far=points, total=points)
    if points < given.points:
        note = f"{gave}, which is capped at the {number(points)} points still possible."
        standing = replace(standing, staff_notes=(*standing.staff_notes, note))
    if given.work != standing.entry.submission_id and standing.entry.submission:
        return _in_doubt(standing, f"{gave} before this file came, which cannot be graded.")
    return standing


def _adjusted(standing: Standing, adjustment: Points) -> Standing:
    amount = signed(adjustment.points)
    if standing.so_far is None or standing.given is not None:
        note = f"An adjustment of {amount} waits for graded work."
        return replace(standing, staff_notes=(*standing.staff_notes, note))
    so_far = max(0.0, round(standing.so_far + adjustment.points, DIGITS))
    total = None if standing.total is None else so_far
    standing = replace(standing, adjustment=adjustment.points, so_far=so_far, total=total)
    if adjustment.work != standing.entry.submission_id:
        text = f"Staff's adjustment of {amount} was made for other work, and is in this total too."
        return _in_doubt(standing, text)
    return standing


def _in_doubt(standing: Standing, text: str) -> Standing:
    return replace(standing, outdated=(*standing.outdated, Doubt(Why.OTHER_WORK, text)))
