"""What spans the assignments: who is in each class, and the slip days."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import TypeVar

from msgspec import msgpack

from autograder.gradebook import settings
from autograder.gradebook.database import Gradebook, of_students
from autograder.model.records import Record

T = TypeVar("T")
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


def until_a_class_changes(read: Callable[[Gradebook], T]) -> Callable[[Gradebook], T]:
    """Keeps what `read` last made of the students' records. Callers must not change it."""
    kept: list[tuple[int, T]] = []

    @wraps(read)
    def reuse(book: Gradebook) -> T:
        before = _stamp(book)
        for stamp, found in kept[:]:
            if stamp == before:
                return found
        found = read(book)
        if _stamp(book) == before:
            kept[:] = [(before, found)]
        return found

    return reuse


def _stamp(book: Gradebook) -> int:
    return int(book.execute("SELECT stamp FROM classes_stamp").fetchone()[0])


def classes(book: Gradebook) -> list[str]:
    """The assignments that have any student."""
    rows = book.execute(
        "SELECT name FROM assignments "
        "WHERE EXISTS (SELECT 1 FROM students WHERE assignment = assignments.name)"
    )
    return [name for (name,) in rows]


def members(book: Gradebook, ids: Sequence[str] | None = None) -> list[tuple[str, bytes]]:
    """Each assignment with each of its encoded students, or only with those of these ids."""
    only, chosen = of_students(ids)
    return book.execute(
        "SELECT assignment, details FROM (SELECT *, id AS student FROM students) "
        f"WHERE assignment IN (SELECT name FROM assignments){only} ORDER BY assignment, id",
        chosen,
    ).fetchall()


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
