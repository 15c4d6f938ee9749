"""Keeps what staff decided with its student, when a download or a roster gives them another id."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager

from autograder.gradebook import (
    accounts,
    changes,
    decisions,
    people,
    regrade_requests,
    sent,
    settled_doubts,
)
from autograder.gradebook.database import Gradebook
from autograder.gradebook.decisions import Kind
from autograder.intake.lms_people import is_expected
from autograder.lms.matching import match
from autograder.model.students import Student


def known_students(book: Gradebook, name: str) -> list[Student]:
    """The class, and then those with an account who are not in it yet. Nobody is dropped."""
    gone = people.dropped(book, name)
    return [each for each in _everyone(book, name) if each.id not in gone]


def _everyone(book: Gradebook, name: str, ids: Container[str] | None = None) -> list[Student]:
    """With `ids`, only those who bear one of them."""
    members = people.students(book, name)
    others = [
        each.student for each in accounts.everyone(book) if each.student and is_expected(each)
    ]
    taken = {member.id for member in members}
    outside = [each for each in others if each.id not in taken and (ids is None or each.id in ids)]
    found = same_people(others, members) if outside else {}
    wanted = [each for each in members if ids is None or each.id in ids]
    return wanted + [each for each in outside if each.id not in found]


@contextmanager
def following_students(book: Gradebook, name: str) -> Iterator[None]:
    """Around a change of the class: what staff decided or sent, and requests, go to the new ids."""
    decided = {
        (kind, student): value
        for kind in Kind
        for student, value in decisions.load(book, name, kind).items()
        if student != decisions.CLASS
    }
    totals = sent.load(book, name, None)
    settled = settled_doubts.load(book, name)
    concerned = {*totals, *settled, *regrade_requests.askers(book, name), *(s for _, s in decided)}
    before = _everyone(book, name, concerned) if concerned else []
    yield
    if not before:
        return
    after = people.students(book, name)
    same = same_people(before, after)
    credited = defaultdict(list)
    for student in after:
        for owner in student.handed_in_as:
            credited[owner].append(student.id)
    heirs = {}
    for old in before:
        # Work under a group's name, or under a file's, passes to all whom the roster credits.
        by_work = credited[old.id] if old.id in old.handed_in_as else []
        if (new := by_work or ([same[old.id]] if old.id in same else [])) not in ([], [old.id]):
            heirs[old.id] = new

    moving = sorted((kind, old_id) for kind, old_id in decided if old_id in heirs)
    for kind, old_id in moving:
        decisions.store(book, name, kind, old_id, "")
    for kind, old_id in moving:
        # A drop is one person's, so it does not pass to a group's members.
        for new_id in heirs[old_id] if kind != Kind.DROPPED or len(heirs[old_id]) == 1 else ():
            if not decisions.value(book, name, kind, new_id):
                decisions.store(book, name, kind, new_id, decided[kind, old_id])
    renamed = {old_id: new[0] for old_id, new in heirs.items() if len(new) == 1}
    regrade_requests.move(book, name, renamed)
    settled_doubts.move(book, name, renamed)
    changes.move_decisions(book, name, renamed)
    moved = [
        old_id for old_id in renamed if old_id in totals and same.get(old_id) == renamed[old_id]
    ]
    sent.forget(book, name, moved)
    own = sent.load(book, name, [renamed[old_id] for old_id in moved])
    sent.store(book, name, {renamed[old_id]: totals[old_id] for old_id in moved} | own)


def same_people(these: Sequence[Student], members: Sequence[Student]) -> dict[str, str]:
    """The id that each bears among the members. Names never decide."""
    ids = {member.id: member.ids.items() for member in members}
    same = {s.id: s.id for s in these if s.id in ids and s.ids.items() <= ids[s.id]}
    rest = [student for student in these if student.id not in same]
    found = match(rest, members).items()
    return same | {rest[place].id: members[fit.row].id for place, fit in found if not fit.by_name}
