"""What spans the assignments: who is in each class, and the slip days."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import TypeVar, TypeVarTuple

from msgspec import msgpack

from autograder.gradebook import settings
from autograder.gradebook.database import Gradebook, of_students
from autograder.model.records import Record

T = TypeVar("T")
Name = TypeVarTuple("Name")
Read = Callable[[Gradebook, *Name], T]
BUDGET = "slip days"


class Slip(Record, frozen=True, array_like=True, gc=False):
    """One student's slip days, as they stand at one assignment."""

    spent: int  # on this assignment
    left: int  # after it, and before any that is due later
    unsure: bool = False  # a namesake elsewhere in the term may be the same person


def budget(book: Gradebook) -> int | None:
    """Each student's slip days. None where the course has none."""
    text = settings.get(book, BUDGET)
    return int(text) if text else None


def save_budget(book: Gradebook, days: int | None) -> None:
    settings.put(book, BUDGET, "" if days is None else str(days))


def until_a_class_changes(read: Read[*Name, T]) -> Read[*Name, T]:
    """Keeps what `read` last made of the students' records. Callers must not change it.

    It takes the name of the one class that it reads, or else may read them all.
    """
    return _kept(read, "members")


def until_lateness_changes(read: Read[*Name, T]) -> Read[*Name, T]:
    """The same, for what is also made of their work, decisions, due dates and the budget."""
    return _kept(read, "members, lateness")


def _kept(read: Read[*Name, T], stamps: str) -> Read[*Name, T]:
    kept: dict[object, tuple[object, T]] = {}

    def stamp(book: Gradebook, name: tuple[object, ...]) -> object:
        query = f"SELECT {stamps} FROM class_stamps" + " WHERE assignment = ?" * len(name)
        return book.execute(query, name).fetchall(), budget(book)

    @wraps(read)
    def reuse(book: Gradebook, /, *name: *Name) -> T:
        before = stamp(book, name)
        if (last := kept.get(name)) and last[0] == before:
            return last[1]
        found = read(book, *name)
        if stamp(book, name) == before:
            kept[name] = before, found
        return found

    return reuse


def classes(book: Gradebook) -> list[str]:
    """The assignments that have any student, in order of name."""
    rows = book.execute(
        "SELECT name FROM assignments "
        "WHERE EXISTS (SELECT 1 FROM students WHERE assignment = assignments.name) ORDER BY name"
    )
    return [name for (name,) in rows]


def members(book: Gradebook, assignment: str, ids: Sequence[str] | None) -> list[bytes]:
    """Its encoded students in order of id, or only those of these ids."""
    only, chosen = of_students(ids)
    rows = book.execute(
        "SELECT details FROM (SELECT *, id AS student FROM students) "
        f"WHERE assignment = ?{only} ORDER BY id",
        (assignment, *chosen),
    )
    return [details for (details,) in rows]


def note_published(
    book: Gradebook, slips: Mapping[tuple[str, str], Slip], *, whole_term: bool
) -> dict[str, list[str]]:
    """Takes slips by assignment and student. Gives those that moved, and drops their class rows."""
    only, chosen = of_students(None if whole_term else list({student for _, student in slips}))
    rows = book.execute(
        "SELECT * FROM published_slip_days "
        f"WHERE assignment IN (SELECT name FROM assignments){only}",
        chosen,
    )
    before = {(assignment, student): slip for assignment, student, slip in rows}
    after = {key: msgpack.encode(slip) for key, slip in slips.items()}
    keys: Iterable[tuple[str, str]] = before.keys() | after.keys() if whole_term else after
    moved = defaultdict(list)
    for key in keys:
        if before.get(key) != after.get(key):
            moved[key[0]].append(key[1])
            for table in ("class_rows", "published_slip_days"):
                book.execute(f"DELETE FROM {table} WHERE (assignment, student) = (?, ?)", key)
            if key in after:
                query = "INSERT INTO published_slip_days VALUES (?, ?, ?)"
                book.execute(query, (*key, after[key]))
    return moved


def has_published(book: Gradebook) -> bool:
    return book.execute("SELECT 1 FROM published_slip_days").fetchone() is not None


def has_left(book: Gradebook, assignment: str) -> bool:
    """Whether slip days were published for an id that is no longer in the class."""
    query = (
        "SELECT student FROM published_slip_days WHERE assignment = ?1 "
        "EXCEPT SELECT id FROM students WHERE assignment = ?1"
    )
    return book.execute(query, (assignment,)).fetchone() is not None
