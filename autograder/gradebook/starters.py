"""The cells that were handed out, so that a comparison needs no course folder."""

from collections.abc import Iterable

from msgspec import msgpack

from autograder.gradebook.database import Gradebook
from autograder.model.records import Cell


def save(book: Gradebook, assignment: str, cells: Iterable[Cell]) -> None:
    plain = [Cell(cell.kind, cell.source) for cell in cells]
    book.execute(
        "INSERT OR REPLACE INTO starters VALUES (?, ?)", (assignment, msgpack.encode(plain))
    )


def load(book: Gradebook, assignment: str) -> tuple[Cell, ...]:
    row = book.execute("SELECT cells FROM starters WHERE assignment = ?", (assignment,)).fetchone()
    return msgpack.decode(row[0], type=tuple[Cell, ...]) if row else ()
