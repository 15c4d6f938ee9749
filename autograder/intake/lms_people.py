"""Adding the people who came through LTI to an assignment's roster."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from autograder.gradebook import accounts
from autograder.gradebook.accounts import Account
from autograder.gradebook.database import Gradebook
from autograder.lms.matching import Match
from autograder.model.same_person import agree, lti_ids, pair, sharing
from autograder.model.students import Student


class LmsPerson(NamedTuple):
    student: Student
    expected: bool  # if not, as after a drop, only work or a roster file keeps them in a class
    on_a_roster: bool  # their account's id is the one that a roster file gave


def is_expected(account: Account) -> bool:
    """Whether they should hand in work. An LMS's test student is the one without an id of ours."""
    is_test = account.from_lms and not (account.student and lti_ids(account.student))
    return not (account.is_staff or account.has_left or is_test)


def load(book: Gradebook) -> list[LmsPerson]:
    return [
        LmsPerson(each.student, is_expected(each), not each.from_lms)
        for each in accounts.everyone(book)
        if each.student and lti_ids(each.student)
    ]


def added_to(roster: Sequence[Student], from_lms: Sequence[LmsPerson]) -> list[LmsPerson]:
    """The roster's rows, which gain ids and lose nothing, and then the people whom it lacks."""
    if not from_lms:
        return [LmsPerson(listed, True, True) for listed in roster]
    students = [each.student for each in from_lms]
    by_id = {each.student.id: place for place, each in enumerate(from_lms) if each.on_a_roster}
    ties = {
        row: by_id[listed.id]
        for row, listed in enumerate(roster)
        if listed.id in by_id and _is_own_row(listed, students[by_id[listed.id]])
    }
    tied = set(ties.values())

    def fit(row: int, place: int) -> bool:
        return row not in ties and place not in tied and agree(roster[row], students[place])

    # Whoever got a roster's account keeps its row from a later arrival with the same email.
    ties |= pair(roster, students, lambda row, at: from_lms[at].on_a_roster and fit(row, at))
    tied = set(ties.values())
    ties |= pair(roster, students, fit)
    rows = [
        LmsPerson(_filled_in(listed, students[ties[row]]) if row in ties else listed, True, True)
        for row, listed in enumerate(roster)
    ]
    tied = set(ties.values())
    return rows + [each for place, each in enumerate(from_lms) if place not in tied]


def rematch(
    owners: Sequence[Student], by_roster: Mapping[int, Match], rows: Sequence[Student]
) -> dict[int, Match]:
    """Each owner's row. What the roster file decided stands, unless the LMS's ids deny it.

    Nobody whom only the LMS lists gets work by their name.
    """
    by_lti = {value: row for row, each in enumerate(rows) for value in lti_ids(each)}
    known, found = set(by_lti.values()), {}
    for place, (owner, near) in enumerate(zip(owners, sharing(owners, rows), strict=True)):
        if own := [by_lti[value] for value in sorted(lti_ids(owner)) if value in by_lti]:
            found[place] = Match(own[0])
            continue
        fits = [row for row in near & known if agree(owner, rows[row])]
        earlier = by_roster.get(place)
        if earlier and earlier.row in known and earlier.row not in fits:
            numbers = {each.ids.get("canvas") for each in (owner, rows[earlier.row])} - {None}
            if fits or len(numbers) > 1:
                earlier = None
        if earlier or len(fits) == 1:
            found[place] = earlier or Match(fits[0])
    return found


def _is_own_row(listed: Student, student: Student) -> bool:
    """An id alone may be chance: Moodle numbers each assignment's participants anew."""
    return listed.ids.items() <= student.ids.items() or agree(listed, student)


def _filled_in(listed: Student, student: Student) -> Student:
    return replace(
        listed,
        name=listed.name or student.name,
        ids=student.ids | listed.ids,
        section=listed.section or student.section,
    )
