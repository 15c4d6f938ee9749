"""Who has left the course. Staff or the LMS's roster say so, and staff's word wins.

A decision is stored with the assignment on whose page it was made, and holds for them all. Each
class has its own ids, so `follow` finds the person in each, and flags their row there.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from autograder.gradebook import accounts, assignments, decisions, people
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import Gradebook
from autograder.gradebook.decisions import Decision, Kind
from autograder.intake.changed_ids import same_people
from autograder.lms.matching import squashed
from autograder.model.records import Record
from autograder.model.students import Student
from autograder.scoring import ledger, term_people


class Drop(Record, frozen=True):
    """The value of a DROPPED decision."""

    person: Student  # their id, name and ids, in case they leave that assignment's roster
    kept: bool = False  # the opposite: they stay in the grades although the LMS has dropped them


class Decided(NamedTuple):
    """A stored decision, and where it was made."""

    assignment: str
    student: str
    value: str

    @property
    def drop(self) -> Drop:
        return read(self.value)


class Grounds(NamedTuple):
    """All that has been said of whether one student is in the course."""

    by_lms: bool
    decided: tuple[Decided, ...]

    @property
    def by_staff(self) -> tuple[Decided, ...]:
        return tuple(each for each in self.decided if not each.drop.kept)

    @property
    def is_dropped(self) -> bool:
        return bool(self.by_staff) or (self.by_lms and not self.decided)


def read(value: str) -> Drop:
    return json.decode(value, type=Drop)


def grounds(book: Gradebook, name: str, members: Sequence[Student]) -> dict[str, Grounds]:
    """For each of the members whom staff or the LMS have dropped. `name` is their assignment."""
    found = dict.fromkeys(_dropped_by_lms(book, members), Grounds(True, ()))
    for home in assignments.names(book):
        values = decisions.load(book, home, Kind.DROPPED)
        persons = _persons(book, home, values) if values else []
        places = _places(book, home, persons, members, is_home=home == name) if persons else {}
        with_ids = [each.id for each in persons if each.ids.keys() != {"moodle"}]
        if with_ids and name and home != name:
            known = (each.places for each in term_people.behind(book, home, with_ids))
            places |= {each[home]: each[name] for each in known if name in each}
        for student, member in places.items():
            by_lms, decided = found.get(member, (False, ()))
            found[member] = Grounds(by_lms, (*decided, Decided(home, student, values[student])))
    return found


def follow(book: Gradebook, names: Sequence[str]) -> None:
    """Makes each class's flags agree with the decisions and the LMS."""
    for name in names:
        said = grounds(book, name, people.students(book, name))
        now = {student for student, each in said.items() if each.is_dropped}
        if changed := sorted(now ^ people.dropped(book, name)):
            ledger.note_released(book, name, changed)
            people.set_dropped(book, name, now)


def follow_staff(book: Gradebook, name: str) -> None:
    """For a newcomer to a class. It costs nothing in a course where staff have dropped nobody."""
    if _any_decided(book):
        follow(book, [name])


def by_staff_among(book: Gradebook, students: Sequence[Student]) -> set[str]:
    """The ids of those whom staff have dropped, among students as their accounts describe them."""
    said = grounds(book, "", students) if _any_decided(book) else {}
    return {student for student, each in said.items() if each.by_staff}


def drop(book: Gradebook, name: str, student: Student) -> Edit:
    before = decisions.value(book, name, Kind.DROPPED, student.id)
    made = Decision(Kind.DROPPED, student.id, before, _value(student))
    return Edit("", "Dropped from the course", decided=(made,))


def take_back(book: Gradebook, name: str, ids: Collection[str]) -> dict[str, Edit]:
    """An edit for each assignment in which one of these students was dropped."""
    members = {each.id: each for each in people.students(book, name)}
    said = grounds(book, name, list(members.values()))
    made: dict[str, list[Decision]] = {}
    for student in ids:
        if not ((own := said.get(student)) and own.is_dropped):
            raise Conflict("That student is in the course.")
        for each in own.by_staff or [Decided(name, student, "")]:
            person = each.drop.person if each.value else members[student]
            after = _value(person, kept=True) if own.by_lms else ""
            decision = Decision(Kind.DROPPED, each.student, each.value, after)
            made.setdefault(each.assignment, []).append(decision)
    summary = "Taken back into the course"
    return {home: Edit("", summary, decided=tuple(each)) for home, each in made.items()}


def show(value: str) -> str:
    return "" if not value else "Kept, whatever the LMS says" if read(value).kept else "Dropped"


def is_about_drops(edit: Edit) -> bool:
    return any(each.kind == Kind.DROPPED for each in edit.decided)


def _value(student: Student, *, kept: bool = False) -> str:
    return json.encode(Drop(Student(student.id, student.name, student.ids), kept)).decode()


def _any_decided(book: Gradebook) -> bool:
    return any(decisions.load(book, name, Kind.DROPPED) for name in assignments.names(book))


def _dropped_by_lms(book: Gradebook, members: Sequence[Student]) -> set[str]:
    """One who has two accounts, as after a new LMS user, is in the course while either is."""
    everyone = accounts.everyone(book, accounts.Role.STUDENT)
    gone = [each.student for each in everyone if each.student and each.has_left]
    if not gone:
        return set()
    here = [each.student for each in everyone if each.student and not each.has_left]
    return set(same_people(gone, members).values()) - set(same_people(here, members).values())


def _persons(book: Gradebook, home: str, values: dict[str, str]) -> list[Student]:
    """As the class knows them today, which may be by more ids than when they were dropped."""
    found = []
    for student, value in values.items():
        then, entry = read(value).person, people.entry(book, home, student, with_dropped=True)
        now = entry.student if entry else then
        found.append(Student(student, now.name, then.ids | now.ids))
    return found


def _places(
    book: Gradebook,
    home: str,
    persons: Sequence[Student],
    members: Sequence[Student],
    *,
    is_home: bool,
) -> dict[str, str]:
    """The id that each person of `home` bears among the members, even once `home` lacks them."""
    if is_home:
        ids = {member.id for member in members}
        strays = [each for each in persons if each.id not in ids]
        return same_people(strays, members) | {s.id: s.id for s in persons if s.id in ids}
    # Moodle numbers each assignment's participants anew, and without a worksheet gives no other id.
    numbered = [each for each in persons if each.ids.keys() == {"moodle"}]
    others = [_without_number(each) for each in persons if each.ids.keys() != {"moodle"}]
    found = same_people(others, members)
    if unfound := [each for each in (*numbered, *others) if each.id not in found and each.name]:
        at_home = Counter(squashed(each.name) for each in people.students(book, home))
        here = Counter(squashed(each.name) for each in members)
        named = {squashed(each.name): each for each in members}
        for person in unfound:
            key = squashed(person.name)
            is_unique = at_home[key] <= 1 == here[key]
            if is_unique and (person in numbered or named[key].ids.keys() == {"moodle"}):
                found[person.id] = named[key].id
    return found


def _without_number(person: Student) -> Student:
    return replace(person, ids={k: v for k, v in person.ids.items() if k != "moodle"})
