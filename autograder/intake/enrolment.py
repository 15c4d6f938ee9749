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

Rows = Mapping[int, Submission]
NOT_LISTED = "Not on the roster."
MAY_BE_GROUP = "This may be a group's work: only Moodle's worksheet can say whose grade it is."
DRAFT_NOTE = "Moodle lists this work as a draft that was not submitted."
DRAFT = Doubt(Why.DRAFT, f"{DRAFT_NOTE} If it has been since, give a new worksheet as --roster.")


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


def few(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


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


def choose_attempt(student: Student, rows: Rows) -> Entry:
    """The student with the one of their attempts that counts, in place of any earlier choice."""
    attempts = _latest_first(rows)
    row = next((row for row in attempts if not rows[row].problem), attempts[0])
    chosen, latest = rows[row], rows[attempts[0]]
    notes = [note for note in student.notes if note != student.which_attempt]
    doubts = [doubt for doubt in student.doubts if doubt.text != student.which_attempt]
    if student.draft and DRAFT not in doubts:
        notes, doubts = [*notes, DRAFT_NOTE], [*doubts, DRAFT]
    which = ""
    if len(attempts) > 1:
        when = f", handed in {chosen.time:%Y-%m-%d %H:%M %Z}".rstrip() if chosen.time else ""
        earlier = [rows[each] for each in attempts[1:] if not rows[each].problem]
        if chosen is latest and any(_holds_more(each, chosen) for each in earlier):
            which = f"The latest of {len(attempts)} attempts counts{when}, and has only "
            which += f"{few(chosen.partial)}. An earlier attempt has another notebook."
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        elif chosen is latest and _may_be_a_slip(chosen, earlier):
            which = f"The latest of {len(attempts)} attempts counts{when}, and is blank. "
            which += "An earlier attempt has answers."
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        elif chosen is latest and (upload := _rival_upload(chosen, rows)):
            which = f"{chosen.file_name} counts, but has no time, so it may be older than the "
            which += f"different work that was uploaded at {upload.time:%Y-%m-%d %H:%M %Z}."
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        elif chosen is latest:
            which = f"The latest of {len(attempts)} attempts counts{when}."
        else:
            which = f"An earlier attempt counts{when}, as the latest cannot be graded: "
            which += latest.cause
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        notes.insert(0, which)
    student = replace(student, notes=tuple(notes), doubts=tuple(doubts), which_attempt=which)
    return Entry(student, row, chosen)


def _may_be_a_slip(chosen: Submission, earlier: Sequence[Submission]) -> bool:
    """On a last attempt, a student who uploads the bare handout cannot put that right."""
    return chosen.lms == UPLOAD and chosen.blank and not all(each.blank for each in earlier)


def _rival_upload(chosen: Submission, rows: Rows) -> Submission | None:
    """The last upload, if a download that came after it holds other work and gives no time."""
    if chosen.time or chosen.lms == UPLOAD:
        return None
    uploads = (rows[row] for row in _latest_first(rows) if rows[row].lms == UPLOAD)
    last = next((each for each in uploads if each.time and not each.problem), None)
    return last if last and (last.digest, last.files) != (chosen.digest, chosen.files) else None


def _holds_more(earlier: Submission, latest: Submission) -> bool:
    """A student who hands in one notebook again may mean the others to stand."""
    return bool(latest.partial and (not earlier.partial or {*earlier.partial} - {*latest.partial}))


def _latest_first(rows: Rows) -> list[int]:
    """By the LMS's own order where it gives one, and otherwise by when each was first seen."""
    # A submission without sightings was overwritten where it lay, so it is no attempt.
    live = [row for row in rows if rows[row].sightings] or list(rows)
    if len(live) < 2:
        return live
    seen = {row: max((each.batch for each in rows[row].sightings), default=0) for row in live}
    order = {row: max((each.order for each in rows[row].sightings), default=0) for row in live}
    by_arrival = sorted(live, key=lambda row: (seen[row], row))
    # An upload's order is its time, which says nothing beside a number such as Canvas's.
    timed = {row: rows[row].time is not None for row in live}
    in_order = sorted((row for row in by_arrival if order[row]), key=order.__getitem__)
    ordered = {kind: iter([r for r in in_order if timed[r] == kind]) for kind in (True, False)}
    return [next(ordered[timed[row]]) if order[row] else row for row in by_arrival][::-1]
