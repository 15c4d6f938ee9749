"""Finding each person in every assignment, though a download may give them another id in each."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import field, msgpack

from autograder.gradebook import term
from autograder.gradebook.database import Gradebook
from autograder.model.names import name_words
from autograder.model.records import Record
from autograder.model.same_person import agree, lti_ids, plain_ids, sharing
from autograder.model.students import Student

Places = dict[str, str]  # one person's id in each assignment whose class they are in


class Person(NamedTuple):
    places: Places
    # Those of the same name in other assignments, whom no id tells from this person.
    namesakes: tuple[Places, ...] = ()


class _Identity(Record, frozen=True, gc=False):
    """The part of a `Student` that says who they are."""

    id: str
    name: str = ""
    ids: dict[str, str] = field(default_factory=dict)


class _Found(NamedTuple):
    places: Places
    records: list[Student]


_Member = tuple[str, str, str, tuple[tuple[str, str], ...]]  # assignment, id, name and ids
_IDENTITY = msgpack.Decoder(_Identity)


@term.until_a_class_changes
def everyone(book: Gradebook) -> Sequence[Person]:
    return _people(tuple(each for name in term.classes(book) for each in _class(book, name)))


def behind(book: Gradebook, name: str, students: Sequence[str]) -> list[Person]:
    """The people who bear these ids in that assignment."""
    wanted, classes = set(students), term.classes(book)
    bearers = [member for each in classes for member in _members(book, each, students)]
    found = [Person(each.places) for each in _by_id(bearers) if each.places.get(name) in wanted]
    # Nobody else can be joined to one who is in every class, so the rest need not be read.
    if all(len(person.places) == len(classes) for person in found):
        return found
    return [person for person in everyone(book) if person.places.get(name) in wanted]


@term.until_a_class_changes
def _class(book: Gradebook, name: str) -> Sequence[_Member]:
    return _members(book, name, None)


def _members(book: Gradebook, name: str, ids: Sequence[str] | None) -> list[_Member]:
    records = map(_IDENTITY.decode, term.members(book, name, ids))
    return [(name, who.id, who.name, tuple(who.ids.items())) for who in records]


@lru_cache(maxsize=1)
def _people(members: tuple[_Member, ...]) -> tuple[Person, ...]:
    classes, found = len({member[0] for member in members}), _by_id(members)
    whole = [Person(each.places) for each in found if len(each.places) == classes]
    rest = _joined([each for each in found if len(each.places) < classes])
    names = [{_letters(record.name) for record in each.records} - {""} for each in rest]
    bearers = defaultdict(list)
    for each, own in zip(rest, names, strict=True):
        for name in own:
            bearers[name].append(each)
    for each, own in zip(rest, names, strict=True):
        alike = {id(o): o.places for name in own for o in bearers[name] if _may_be(each, o)}
        whole.append(Person(each.places, tuple(alike.values())))
    return tuple(whole)


def _by_id(members: Sequence[_Member]) -> list[_Found]:
    """One id is one person, unless the names and the other ids speak against it."""
    bearers = defaultdict[str, list[_Found]](list)
    known: dict[object, _Found] = {}
    for member in members:
        assignment, student, name, ids = member
        if (found := known.get(member[1:])) is None:
            record = Student(student, name, dict(ids))
            same = (each for each in bearers[student] if _is_same(each.records[0], record))
            if (found := next(same, None)) is None:
                bearers[student].append(found := _Found({}, []))
            found.records.append(record)
            known[member[1:]] = found
        found.places[assignment] = student
    return [found for each in bearers.values() for found in each]


def _is_same(one: Student, other: Student) -> bool:
    """Of two with one id. An LMS's own number may equal somebody else's student number."""
    names = name_words(one.name), name_words(other.name)
    # Moodle numbers each assignment's participants anew, so a part of a name is not enough.
    is_numbered = one.id in (one.ids.get("moodle"), other.ids.get("moodle"))
    in_part = names[0] & names[1] and not is_numbered
    alike = not all(names) or in_part or _letters(one.name) == _letters(other.name)
    return bool(alike) or agree(one, other)


def _joined(found: list[_Found]) -> list[_Found]:
    """Joins those who share an id. Two of one class are two people, and a toss-up joins nobody."""
    records = [record for each in found for record in each.records]
    owners = [place for place, each in enumerate(found) for _ in each.records]
    fits = defaultdict(set)
    for a, others in enumerate(sharing(records, records, _keys)):
        for b in others:
            if found[owners[a]].places.keys().isdisjoint(found[owners[b]].places) and (
                lti_ids(records[a]) & lti_ids(records[b]) or agree(records[a], records[b])
            ):
                fits[owners[a]].add(owners[b])
    for a, others in fits.items():
        rivals = Counter(name for b in others for name in found[b].places)
        fits[a] = {b for b in others if all(rivals[name] == 1 for name in found[b].places)}
    homes = list(range(len(found)))

    def home(place: int) -> int:
        return place if homes[place] == place else home(homes[place])

    for a, b in sorted((a, b) for a, others in fits.items() for b in others if a in fits[b]):
        first, second = found[home(a)], found[home(b)]
        if first.places.keys().isdisjoint(second.places):
            first.places.update(second.places)
            first.records.extend(second.records)
            homes[home(b)] = home(a)
    return [each for place, each in enumerate(found) if homes[place] == place]


def _keys(student: Student) -> set[str]:
    return {*plain_ids(student).values(), *lti_ids(student)}


def _may_be(one: _Found, other: _Found) -> bool:
    """They are never in one class, and have no kind of id by which to compare them."""
    kinds = [{kind for r in each.records for kind in plain_ids(r)} for each in (one, other)]
    return one.places.keys().isdisjoint(other.places) and not (kinds[0] & kinds[1]) - {"id"}


def _letters(name: str) -> str:
    """Equal for "Mara Quill", "Quill, Mara" and Canvas's "quillmara"."""
    return "".join(sorted("".join(name_words(name))))
