"""The edits by which an instructor overrules a student's total, or a question for the class."""

from autograder.gradebook import decisions
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import Gradebook
from autograder.gradebook.decisions import CLASS, YES, Decision, Kind, Points
from autograder.model.errors import Problem
from autograder.model.points import DIGITS, number, signed
from autograder.model.records import Assignment, Question, Ruling, Status, points_possible
from autograder.scoring.decided_totals import NO_GRADABLE_WORK
from autograder.scoring.standing import Standing

NAMES = {
    Kind.ADJUSTMENT: "adjustment",
    Kind.SCORE: "score given by staff",
    Kind.WAIVED: "waiver of the late penalty",
    Kind.EXCUSED: "excusal",
}
RULINGS = {Ruling.VOID: "Voided", Ruling.GIFT: "Full points for everyone"}


def adjust(book: Gradebook, name: str, standing: Standing, points: float) -> Edit:
    """It replaces an earlier adjustment."""
    _refuse_if_excused(standing)
    if standing.status != Status.GRADED:
        raise Conflict("There is no graded work whose total could be adjusted.")
    if not (points := round(points, DIGITS)):
        raise Problem("An adjustment of 0 changes nothing. To end one, remove it.")
    after = Points(points, standing.entry.submission_id).stored
    summary = f"Adjusted the total by {signed(points)}"
    return _edit(book, name, standing, Kind.ADJUSTMENT, after, summary)


def give_score(book: Gradebook, name: str, standing: Standing, points: float) -> Edit:
    _refuse_if_excused(standing)
    if standing.status not in NO_GRADABLE_WORK:
        raise Conflict("This student has work that can be graded. Adjust its total instead.")
    after = Points(round(points, DIGITS), standing.entry.submission_id).stored
    return _edit(book, name, standing, Kind.SCORE, after, f"Gave a score of {number(points)}")


def waive(book: Gradebook, name: str, standing: Standing) -> Edit:
    _refuse_if_excused(standing)
    return _edit(book, name, standing, Kind.WAIVED, YES, "Waived the late penalty")


def excuse(book: Gradebook, name: str, standing: Standing) -> Edit:
    return _edit(book, name, standing, Kind.EXCUSED, YES, "Excused from the assignment")


def remove(book: Gradebook, name: str, standing: Standing, kind: Kind) -> Edit:
    return _edit(book, name, standing, kind, "", f"Removed the {NAMES[kind]}")


def rule(assignment: Assignment, question: Question, ruling: Ruling | None) -> Edit:
    """With None, the question counts as usual again."""
    if ruling == question.ruling:
        raise Conflict("That is how the question stands already.")
    others = points_possible(each for each in assignment.questions if each.id != question.id)
    if ruling == Ruling.VOID and points_possible([question]) and not others:
        raise Problem("No points would be left. Give everyone this question’s points instead.")
    made = Decision(Kind.RULING, CLASS, question.ruling or "", ruling or "", question.id)
    what = RULINGS[ruling] if ruling else "Counts as usual again"
    return Edit("", f"{what}: “{question.title}”", decided=(made,))


def show(kind: Kind, stored: str) -> str:
    """A decision's value, in words for staff."""
    if not stored:
        return ""
    if kind == Kind.RULING:
        return RULINGS[Ruling(stored)]
    if kind == Kind.ADJUSTMENT:
        return f"Adjusted by {signed(Points.read(stored).points)}"
    if kind == Kind.SCORE:
        return f"Given a score of {number(Points.read(stored).points)}"
    return {Kind.WAIVED: "No late penalty", Kind.EXCUSED: "Excused"}[kind]


def _edit(
    book: Gradebook, name: str, standing: Standing, kind: Kind, after: str, summary: str
) -> Edit:
    student = standing.entry.student.id
    if (before := decisions.value(book, name, kind, student)) == after:
        raise Conflict("That is decided already." if after else "There is nothing to remove.")
    return Edit("", summary, decided=(Decision(kind, student, before, after),))


def _refuse_if_excused(standing: Standing) -> None:
    if standing.excused:
        raise Conflict("This student is excused, and has no total. Remove the excusal first.")
