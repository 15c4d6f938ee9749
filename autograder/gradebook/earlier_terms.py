"""Notebooks from earlier terms. They are only compared: never graded, and never in the class."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import msgpack

from autograder.gradebook.database import Gradebook, transaction
from autograder.model.records import Cell


class Term(NamedTuple):
    id: int
    place: str
    label: str
    size: int


class EarlierWork(NamedTuple):
    id: int
    label: str  # its term's
    owner: str
    name: str


def terms(book: Gradebook, assignment: str) -> list[Term]:
    rows = book.execute(
        "SELECT id, place, label, (SELECT count(*) FROM earlier_work WHERE term = t.id) "
        "FROM earlier_terms AS t WHERE assignment = ? ORDER BY label",
        (assignment,),
    )
    return [Term(*row) for row in rows]


def save(
    book: Gradebook,
    assignment: str,
    place: str,
    label: str,
    works: Iterable[tuple[str, str, tuple[Cell, ...]]],
) -> None:
    """Replaces the term with this label. Each work is its owner's id and name, and its cells."""
    with transaction(book):
        forget(book, assignment, label)
        term = book.execute(
            "INSERT INTO earlier_terms VALUES (NULL, ?, ?, ?)", (assignment, place, label)
        ).lastrowid
        book.executemany(
            "INSERT INTO earlier_work VALUES (NULL, ?, ?, ?, ?)",
            ((term, owner, name, msgpack.encode(cells)) for owner, name, cells in works),
        )


def forget(book: Gradebook, assignment: str, label: str) -> None:
    book.execute(
        "DELETE FROM earlier_terms WHERE assignment = ? AND label = ?", (assignment, label)
    )


def works(book: Gradebook, assignment: str) -> list[EarlierWork]:
    rows = book.execute(
        "SELECT earlier_work.id, label, owner, name FROM earlier_terms "
        "JOIN earlier_work ON term = earlier_terms.id WHERE assignment = ? ORDER BY label, owner",
        (assignment,),
    )
    return [EarlierWork(*row) for row in rows]


def cells(book: Gradebook, work: int) -> tuple[Cell, ...]:
    (stored,) = book.execute("SELECT cells FROM earlier_work WHERE id = ?", (work,)).fetchone()
    return msgpack.decode(stored, type=tuple[Cell, ...])
