"""Making the class from all that was ever handed in and the roster: who is who, and what counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from autograder.intake import lms_people
from autograder.lms.canvas import is_test_student
from autograder.lms.group_work import group_key, named_group
from autograder.lms.matching import Match, match, squashed
from autograder.lms.moodle import unconfirmed_groups
from autograder.lms.personal_names import Vocabulary
from autograder.lms.registry import IMPORTERS
from autograder.model.records import Doubt, Why
from autograder.model.students import UPLOAD, Entry, Student, Submission
from autograder.scoring.which_attempt import Rows, choose_attempt, few

NOT_LISTED = "Not on the roster."
MAY_BE_GROUP = "This may be a group's work: only Moodle's worksheet can say whose grade it is."


@dataclass
class Person:
    listed: Student | None = None
    owners: list[Student] = field(default_factory=list)  # as each download describes them
    rows: dict[int, Submission] = field(default_factory=dict)
    handed_in_as: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    expected: bool = True  # whether they are in the class even without work


def settle(
    handed_in: Mapping[str, Rows],
    roster: Sequence[Student],
    words: Vocabulary,
    from_lms: Sequence[lms_people.LmsPerson] = (),
) -> tuple[list[Entry], list[str]]:
    """The class, and what staff should check. The same input always gives the same class."""
    owners = [_owner(owner_id, rows) for owner_id, rows in handed_in.items()]
    listed = lms_people.added_to(roster, from_lms)
    people = [Person(each.student, expected=each.expected) for each in listed]
    owners = _credit_groups(owners, handed_in, people[: len(roster)])
    matches = _match(owners, handed_in, roster)
    if from_lms:
        roster = [each.student for each in listed]
        matches = lms_people.rematch(owners, matches, roster)
    kinds = Counter(kind for owner in owners for kind in owner.ids)
    for place, owner in enumerate(owners):
        if place not in matches:
            people.append(Person(notes=[NOT_LISTED] if roster else []))
        person = people[matches[place].row if place in matches else -1]
        person.owners.append(owner)
        person.handed_in_as.append(owner.id)
        person.rows.update(handed_in[owner.id])
        person.doubts += _may_be_several(handed_in[owner.id], kinds, words)

    notices = []
    if by_name := [owners[place].id for place, found in matches.items() if found.by_name]:
        notices.append(f"Matched to the roster by name alone: {few(by_name)}.")
    outsiders = [person.owners[0] for person in people if roster and not person.listed]
    if unlisted := [_label(owner) for owner in outsiders if not is_test_student(owner)]:
        notices.append(
            f"Not on the roster, or not told apart from a namesake: {few(unlisted)}. "
            "To match them, put these ids in a roster column headed 'LMS ID'."
        )
    notices += [
        f"The roster makes one student of {' and '.join(owner.id for owner in person.owners)}."
        for person in people
        if len(person.owners) > 1
    ]
    taken = {person.owners[0].id for person in people if person.owners}
    return [_entry(person, taken) for person in people if person.rows or person.expected], notices


def _match(
    owners: Sequence[Student], handed_in: Mapping[str, Rows], roster: Sequence[Student]
) -> dict[int, Match]:
    """An upload's id says who made it, so a like name does not make it a listed student's."""

    def is_namesake(owner: Student, listed: Student) -> bool:
        uploaded = all(row.lms == UPLOAD for row in handed_in[owner.id].values())
        return uploaded and owner.id not in (listed.id, listed.name)

    return {
        place: found
        for place, found in (match(owners, roster) if roster else {}).items()
        if not (found.by_name and is_namesake(owners[place], roster[found.row]))
    }


def _label(student: Student) -> str:
    return f"{student.id} ({student.name})" if student.name else student.id


def _owner(owner_id: str, rows: Rows) -> Student:
    """What all the downloads say about one id. An LMS knows more than a file name does."""
    described = [row.owner for row in rows.values() if row.owner and row.lms]
    ids = {kind: value for owner in described for kind, value in owner.ids.items()}
    name = next((owner.name for owner in reversed(described) if owner.name), "")
    return Student(owner_id, name, ids or {"id": owner_id})


def _may_be_several(rows: Rows, kinds: Counter[str], words: Vocabulary) -> Iterator[Doubt]:
    """`kinds` counts the owners who have each kind of id."""
    for name in sorted({row.lms for row in rows.values()} & IMPORTERS.keys()):
        lms = IMPORTERS[name]
        own = [row for row in rows.values() if row.lms == name and row.owner and row.sightings]
        if lms.may_be_several(own, kinds[lms.id_kind] == 1, words):
            text = (
                f"{few(sorted(row.lms_name for row in own))} are taken as one {lms.title} user's "
                "attempts. If they are by different students, rename them and grade again."
            )
            yield Doubt(Why.WHICH_WORK, text)


def noting_groups(entries: Sequence[Entry]) -> list[Entry]:
    """With a note on each grade that a Moodle export would refuse as a possible group's."""
    suspects = unconfirmed_groups([entry.student for entry in entries])
    return [
        replace(each, student=replace(each.student, notes=(*each.student.notes, MAY_BE_GROUP)))
        if each.submission and each.student.id in suspects
        else each
        for each in entries
    ]


def _credit_groups(
    owners: list[Student], handed_in: Mapping[str, Rows], people: list[Person]
) -> list[Student]:
    """Give work named for a roster's group to its members. Return the other owners."""
    groups = defaultdict(list)
    for person in people:
        if person.listed and person.listed.group:
            groups[group_key(person.listed.group)].append(person)
    if not groups:
        return owners
    own_names = {squashed(person.listed.name) for person in people if person.listed} - {""}
    own_ids = {squashed(person.listed.id) for person in people if person.listed}
    others = []
    for owner in owners:
        name = squashed(owner.name or owner.id)
        # A file may be named for a student's id, but a download's name is never one.
        personal = name in own_names or (not owner.name and name in own_ids)
        group = None if personal else named_group(owner.name or owner.id, groups)
        if group is None:
            others.append(owner)
            continue
        for person in groups[group]:
            person.rows.update(handed_in[owner.id])
            person.handed_in_as.append(owner.id)
            person.notes.append(f"Group work: {owner.name or owner.id}.")
    return others


def _entry(person: Person, taken: set[str]) -> Entry:
    if person.owners:
        student = person.owners[0]
        ids = {kind: value for owner in person.owners for kind, value in owner.ids.items()}
        if person.listed:
            name = person.listed.name or student.name
            student = replace(person.listed, id=student.id, name=name, ids=ids | person.listed.ids)
    else:
        assert person.listed
        student = person.listed
        while student.id in taken:  # an LMS's own number, borne by somebody else
            student = replace(student, id=f"{student.id} (roster)")
        taken.add(student.id)
    if not person.rows:
        return Entry(student)
    student = replace(
        student,
        notes=tuple(person.notes),
        doubts=tuple(person.doubts),
        handed_in_as=tuple(person.handed_in_as),
    )
    return choose_attempt(student, person.rows)
