"""Keeps track of totals: what moved them, and which have been sent."""

from collections.abc import Sequence

from autograder.gradebook import changes, score_log, sent
from autograder.gradebook.changes import Change, Edit
from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.score_log import Score
from autograder.model.records import Assignment
from autograder.scoring import finality
from autograder.scoring.scorer import standings
from autograder.scoring.standing import Standing


def note_moves(book: Gradebook, name: str, students: Sequence[str] | None = None) -> list[Standing]:
    """Logs each score that is not what it last was, and gives the standings."""
    with transaction(book):
        now = standings(book, name, students)
        last = score_log.last(book, name, students)
        fresh = {s: score for s, score in _scores(now).items() if last.get(s) != score}
        for student, new in fresh.items():
            if (old := last.get(student)) and (old.auto, old.total) != (new.auto, new.total):
                score_log.add(book, name, student, old, new)
        score_log.remember(book, name, fresh)
        return now


def make_edit(
    book: Gradebook,
    assignment: Assignment,
    edit: Edit,
    author: str,
    reason: str,
    undoes: Change | None = None,
) -> None:
    """Staff who lower a total that was sent accept that fall, but no earlier one with it."""
    name, students = assignment.name, None if edit.points else edit.students
    with transaction(book):
        before = note_moves(book, name, students)
        changes.apply(book, assignment, edit, author, reason, undoes)
        after = standings(book, name, students)
        score_log.remember(book, name, _scores(after))
        totals = sent.load(book, name, students) if edit.question else {}
        for old, new in zip(before, after, strict=True):
            if total := totals.get(student := new.entry.student.id):
                sent.store(book, name, {student: total._replace(floor=_floor(old, new, total))})


def note_sent(book: Gradebook, name: str, final: Sequence[Standing]) -> None:
    totals = {
        each.entry.student.id: sent.Sent(each.total, each.possible, each.total)
        for each in final
        if each.total is not None
    }
    with transaction(book):
        sent.store(book, name, totals)


def _floor(old: Standing, new: Standing, total: sent.Sent) -> float:
    """After an edit, and out of the points that were possible when the total was sent."""
    shrinkage = finality.shrinkage(new, total)
    if old.so_far is None or new.so_far is None or not shrinkage:
        return total.floor
    accepted = old.total == old.so_far and not old.withheld
    if accepted or old.so_far >= finality.floor(old, total):
        return min(total.total, new.so_far / shrinkage)
    # The floor sank when an answer lost its mark, and rises again with the new one.
    marked = max(0, new.so_far - old.so_far) if old.total is None else 0
    return min(total.total, total.floor + marked / shrinkage)


def _scores(of: Sequence[Standing]) -> dict[str, Score]:
    return {
        each.entry.student.id: Score(each.auto, each.so_far, each.entry.submission_id, each.run)
        for each in of
        if each.auto is not None and each.so_far is not None
    }
