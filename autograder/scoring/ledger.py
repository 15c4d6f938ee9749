"""Keeps track of totals: what moved them, and which have been sent."""

from collections.abc import Sequence

from autograder.gradebook import changes, score_log, sent
from autograder.gradebook.changes import Change, Edit
from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.score_log import Score
from autograder.records import Assignment
from autograder.scoring import Standing, finality, standings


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
        after = _scores(standings(book, name, students))
        score_log.remember(book, name, after)
        totals = sent.load(book, name, students)
        for each in before if edit.question else ():
            student = each.entry.student.id
            if student in totals and student in after and not _is_fallen(each, totals[student]):
                least = min(totals[student].total, after[student].total)
                sent.store(book, name, {student: totals[student]._replace(floor=least)})


def note_sent(book: Gradebook, name: str, final: Sequence[Standing]) -> None:
    totals = {
        each.entry.student.id: sent.Sent(each.total, each.possible, each.total)
        for each in final
        if each.total is not None
    }
    with transaction(book):
        sent.store(book, name, totals)


def _is_fallen(standing: Standing, total: sent.Sent) -> bool:
    accepted = standing.total == standing.so_far
    return not accepted and (standing.so_far or 0) < finality.floor(standing, total)


def _scores(of: Sequence[Standing]) -> dict[str, Score]:
    return {
        each.entry.student.id: Score(each.auto, each.so_far, each.entry.submission_id, each.run)
        for each in of
        if each.auto is not None and each.so_far is not None
    }
