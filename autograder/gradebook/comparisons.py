"""The last comparison of each class for similarity, and the text that a comparison reads."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import msgpack

from autograder.gradebook.database import Gradebook, transaction
from autograder.model.records import Record
from autograder.similarity.records import Pair, Work


class Author(Record, frozen=True):
    id: str
    name: str = ""


class Side(Record, frozen=True):
    """Whose a compared work is."""

    authors: tuple[Author, ...]  # several for a group
    submission: int = 0
    term: str = ""  # the label of an earlier term


class Comparison(Record, frozen=True):
    made_at: datetime
    basis: str  # a digest of what was compared
    compared: int  # this term's works
    pairs: tuple[Pair, ...]
    sides: dict[str, Side]  # by `Work.id`
    is_cut: bool = False  # whether more pairs are alike than the list has room for


class CellText(Record, frozen=True, gc=False):
    """A `CellResult` without its outputs, which are never decoded."""

    number: int
    kind: Literal["code", "markdown", "raw"]
    source: str


class AnswerText(Record, frozen=True, gc=False):
    """Where a `QuestionResult` found its answer."""

    cells: tuple[int, ...] = ()
    written: tuple[CellText, ...] = ()


_CELLS = msgpack.Decoder(list[CellText])
_ANSWERS = msgpack.Decoder(dict[str, AnswerText])


def text_of_run(book: Gradebook, run: int) -> tuple[list[CellText], dict[str, AnswerText]]:
    query = "SELECT cells, questions FROM run_details WHERE run = ?"
    cells, questions = book.execute(query, (run,)).fetchone()
    return _CELLS.decode(cells), _ANSWERS.decode(questions)


def shown_runs(book: Gradebook, assignment: str) -> dict[str, int | None]:
    """Each student whose work can be read, and its run if it has been graded."""
    query = "SELECT student, run FROM shown_runs WHERE assignment = ?"
    return dict(book.execute(query, (assignment,)).fetchall())


def save(book: Gradebook, assignment: str, comparison: Comparison, works: Iterable[Work]) -> None:
    with transaction(book):
        book.execute("DELETE FROM compared_work WHERE assignment = ?", (assignment,))
        book.executemany(
            "INSERT INTO compared_work VALUES (?, ?, ?)",
            ((assignment, work.id, msgpack.encode(work)) for work in works),
        )
        book.execute(
            "INSERT OR REPLACE INTO comparisons VALUES (?, ?)",
            (assignment, msgpack.encode(comparison)),
        )


def load(book: Gradebook, assignment: str) -> Comparison | None:
    query = "SELECT listing FROM comparisons WHERE assignment = ?"
    row = book.execute(query, (assignment,)).fetchone()
    return msgpack.decode(row[0], type=Comparison) if row else None


def work(book: Gradebook, assignment: str, work_id: str) -> Work:
    query = "SELECT work FROM compared_work WHERE assignment = ? AND id = ?"
    return msgpack.decode(book.execute(query, (assignment, work_id)).fetchone()[0], type=Work)
