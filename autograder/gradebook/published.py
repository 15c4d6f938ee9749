"""What the published files hold, so that only what is out of date is worked out again."""

from collections.abc import Iterable, Mapping
from itertools import chain

from msgspec import msgpack

from autograder.gradebook.database import Gradebook
from autograder.model.records import Record, Status, Why


class ClassRow(Record, frozen=True, array_like=True, gc=False):
    """One student's part of grades.csv and index.html."""

    student: str
    stem: str  # of the student's files
    csv: str
    link: str  # this, `table_row` and the values of `waiting` are HTML
    table_row: str
    waiting: dict[Why, str]
    status: Status
    auto: float | None
    auto_possible: float
    total: float | None
    possible: float
    # These two are compact, as each save tallies them over the whole class.
    scores: bytes  # doubles, in the order of the questions; NaN where there is none
    mistakes: tuple[int, ...]  # a digest of each one's question and kind


_ROW = msgpack.Decoder(ClassRow)


def class_rows(book: Gradebook, assignment: str) -> dict[str, ClassRow]:
    """By student. Triggers have deleted each row that is out of date."""
    stored = book.execute("SELECT row FROM class_rows WHERE assignment = ?", (assignment,))
    return {row.student: row for row in map(_ROW.decode, chain.from_iterable(stored))}


def store_class_rows(book: Gradebook, assignment: str, rows: Mapping[str, ClassRow]) -> None:
    book.executemany(
        "INSERT INTO class_rows VALUES (?, ?, ?) "
        "ON CONFLICT DO UPDATE SET row = excluded.row WHERE row != excluded.row",
        [(assignment, student, msgpack.encode(row)) for student, row in rows.items()],
    )


def stamps(book: Gradebook, assignment: str) -> dict[str, str]:
    rows = book.execute("SELECT stem, stamp FROM published WHERE assignment = ?", (assignment,))
    return dict(rows)


def stamp(book: Gradebook, assignment: str, stem: str) -> str | None:
    row = book.execute(
        "SELECT stamp FROM published WHERE assignment = ? AND stem = ?", (assignment, stem)
    ).fetchone()
    return row[0] if row else None


def store(book: Gradebook, assignment: str, stamps: dict[str, str]) -> None:
    book.executemany(
        "INSERT OR REPLACE INTO published VALUES (?, ?, ?)",
        [(assignment, stem, stamp) for stem, stamp in stamps.items()],
    )


def forget(book: Gradebook, assignment: str, stems: Iterable[str]) -> None:
    book.executemany(
        "DELETE FROM published WHERE assignment = ? AND stem = ?",
        [(assignment, stem) for stem in stems],
    )
