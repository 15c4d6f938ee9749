"""Keeps track of totals: what moved them, and which have been sent or released."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from autograder.gradebook import assignments, changes, score_log, sent, term
from autograder.gradebook.changes import Change, Edit
from autograder.gradebook.database import Gradebook, transaction, trial
from autograder.gradebook.score_log import Score
from autograder.model.records import Assignment, Status
from autograder.scoring import chosen_attempts, finality, slip_days
from autograder.scoring.schedule import Timetable
from autograder.scoring.scorer import standings
from autograder.scoring.standing import Standing


def note_moves(book: Gradebook, name: str, students: Sequence[str] | None = None) -> list[Standing]:
    """Logs each score that has moved, keeps each that is released, and gives the standings."""
    with transaction(book):
        _note_released_elsewhere(book, name, students, None)
        now = _log_moves(book, name, students)
        _log_moves_elsewhere(book, name, students)
        _keep_released(book, name, _timetable(book, name), now, datetime.now(UTC))
        return now


def _log_moves(book: Gradebook, name: str, students: Sequence[str] | None) -> list[Standing]:
    now = standings(book, name, students)
    last = score_log.last(book, name, students)
    fresh = {s: score for s, score in _scores(now).items() if last.get(s) != score}
    for student, new in fresh.items():
        if (old := last.get(student)) and (old.auto, old.total) != (new.auto, new.total):
            score_log.add(book, name, student, old, new)
    score_log.remember(book, name, fresh)
    return now


def _log_moves_elsewhere(book: Gradebook, name: str, students: Sequence[str] | None) -> None:
    """In the assignments to or from which slip days have moved."""
    for other, spent in slip_days.spending(book, name, students).items():
        last = score_log.last(book, other, None if students is None else list(spent))
        if moved := [s for s, days in spent.items() if s in last and last[s].slip_days != days]:
            _log_moves(book, other, moved)


def note_released(
    book: Gradebook, name: str, students: Sequence[str] | None = None, at: datetime | None = None
) -> None:
    """Nothing runs when a release date passes, so call this or `note_moves` before any change."""
    _note_released(book, name, students, at)
    _note_released_elsewhere(book, name, students, at)


def _note_released_elsewhere(
    book: Gradebook, name: str, students: Sequence[str] | None, at: datetime | None
) -> None:
    """A change here can take away the slip days that another assignment's total rests on."""
    others = set(assignments.names(book)) - {name} if term.budget(book) is not None else ()
    if any(_timetable(book, each).release_time for each in others):
        for other, theirs in slip_days.spent_elsewhere(book, name, students).items():
            _note_released(book, other, theirs, at)


def _note_released(
    book: Gradebook, name: str, students: Sequence[str] | None, at: datetime | None
) -> None:
    timetable, at = _timetable(book, name), (at or datetime.now(UTC)).astimezone(UTC)
    if timetable.is_released(at):
        with transaction(book):
            _keep_released(book, name, timetable, standings(book, name, students), at)


def make_edit(
    book: Gradebook,
    assignment: Assignment,
    edit: Edit,
    author: str,
    reason: str,
    undoes: Change | None = None,
) -> list[Standing]:
    """Staff who lower a total that was sent accept that fall, but no earlier one with it.

    Gives the standings that its students had before.
    """
    name, students = assignment.name, _concerned(edit)
    with transaction(book):
        before, reach = note_moves(book, name, students), _reach(book, name, edit)
        for other, theirs in reach.items():
            _log_moves(book, other, theirs)
        totals = sent.load(book, name, students) if edit.question or edit.decided else {}
        kept = replace(edit, floors=_unaccepted_falls(before, totals))
        changes.apply(book, assignment, kept, author, reason, undoes)
        chosen_attempts.follow(book, name, edit.decided)
        after = standings(book, name, students)
        score_log.remember(book, name, _scores(after))
        for other, theirs in reach.items():  # what staff move there is no move by itself either
            score_log.remember(book, other, _scores(standings(book, other, theirs)))
        for old, new in zip(before, after, strict=True):
            total = totals.get(student := new.entry.student.id)
            if total and (
                edit.question or (old.so_far, old.possible) != (new.so_far, new.possible)
            ):
                restored = min(total.floor, edit.floors.get(student, 0)) if undoes else 0
                floor = max(_floor(old, new, total), restored)
                sent.store(book, name, {student: total._replace(floor=floor)})
        _keep_released(book, name, _timetable(book, name), after, datetime.now(UTC))
    return before


class Tried(NamedTuple):
    """Standings before and after an edit."""

    here: list[tuple[Standing, Standing]]
    # With the name of each other assignment to or from which it would move slip days.
    elsewhere: list[tuple[str, Standing, Standing]]


def try_edit(book: Gradebook, assignment: Assignment, edit: Edit) -> Tried:
    """The edit is not kept."""
    with trial(book):
        return watch_edit(book, assignment, edit, "", "")


def watch_edit(
    book: Gradebook, assignment: Assignment, edit: Edit, author: str, reason: str
) -> Tried:
    """Makes the edit. Call it inside a transaction."""
    name, reach = assignment.name, _reach(book, assignment.name, edit)
    before = {each: standings(book, each, theirs) for each, theirs in reach.items()}
    before[name] = make_edit(book, assignment, edit, author, reason)
    pairs = {
        each: list(zip(before[each], standings(book, each, theirs), strict=True))
        for each, theirs in [(name, _concerned(edit)), *reach.items()]
    }
    here = pairs.pop(name)
    moved = ((other, old, new) for other, own in pairs.items() for old, new in own)
    return Tried(here, [each for each in moved if each[1].slip_days != each[2].slip_days])


def _reach(book: Gradebook, name: str, edit: Edit) -> dict[str, list[str]]:
    """By other assignment, whose slip days the edit may move. A mark moves none."""
    return slip_days.places_elsewhere(book, name, edit.students) if edit.decided else {}


def _concerned(edit: Edit) -> list[str] | None:
    """None stands for the whole class."""
    for_class = edit.points or any(not each.student for each in edit.decided)
    return None if for_class else edit.students


def note_sent(book: Gradebook, name: str, final: Sequence[Standing]) -> None:
    totals = {
        each.entry.student.id: sent.Sent(each.total, each.possible, each.total)
        for each in final
        if each.total is not None
    }
    with transaction(book):
        sent.store(book, name, totals)


def _timetable(book: Gradebook, name: str) -> Timetable:
    return Timetable.load(book, assignments.as_given(book, name))


def _keep_released(
    book: Gradebook, name: str, timetable: Timetable, of: Sequence[Standing], at: datetime
) -> None:
    """A final total that its student can see counts as sent. Only staff ever lower the floor."""
    seen = {
        each.entry.student.id: each
        for each in of
        if each.final and timetable.may_see_report(each.entry.student, at)
    }
    if seen:
        totals = sent.load(book, name, list(seen))
        risen = [
            each
            for student, each in seen.items()
            if student not in totals or (each.total or 0) > finality.floor(each, totals[student])
        ]
        note_sent(book, name, risen)


def _unaccepted_falls(of: Sequence[Standing], totals: dict[str, sent.Sent]) -> dict[str, float]:
    """The floor of each total that is below it, or may be once its work is graded."""
    floors = {}
    for each in of:
        if total := totals.get(student := each.entry.student.id):
            is_below = each.so_far is not None and each.so_far < finality.floor(each, total)
            if each.status == Status.HELD or (is_below and not _is_accepted(each)):
                floors[student] = total.floor
    return floors


def _is_accepted(standing: Standing) -> bool:
    return standing.total == standing.so_far and not standing.withheld


def _floor(old: Standing, new: Standing, total: sent.Sent) -> float:
    """After an edit, and out of the points that were possible when the total was sent."""
    shrinkage = finality.shrinkage(new, total)
    if new.given is not None and shrinkage:
        return min(total.total, new.given / shrinkage)
    if old.given is not None and not new.excused:
        return 0  # staff took back the score that was sent
    if old.so_far is None or new.so_far is None or not shrinkage:
        return total.floor
    if _is_accepted(old) or old.so_far >= finality.floor(old, total):
        return min(total.total, new.so_far / shrinkage)
    # The floor sank when an answer lost its mark, and rises again with the new one.
    marked = max(0, new.so_far - old.so_far) if old.total is None else 0
    return min(total.total, total.floor + marked / shrinkage)


def _scores(of: Sequence[Standing]) -> dict[str, Score]:
    return {
        each.entry.student.id: Score(
            each.auto, each.so_far, each.entry.submission_id, each.run, each.slip_days
        )
        for each in of
        if each.auto is not None and each.so_far is not None
    }
