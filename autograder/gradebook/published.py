"""What the published files hold, so that only what is out of date is worked out again."""

from collections.abc import Iterable, Mapping

from msgspec import json, msgpack

from autograder.gradebook import fix_links
from autograder.gradebook.database import Gradebook
from autograder.model.answer_groups import short_digest
from autograder.model.records import Record, Status, Why


class ClassRow(Record, frozen=True, array_like=True, gc=False):
    """One student's part of grades.csv, mistakes.csv and index.html."""

    student: str
    stem: str  # of the student's files
    csv: str
    link: str  # this, `table_row` and the values of `waiting` are HTML
    table_row: bytes
    waiting: dict[Why, str]
    status: Status
    auto: float | None
    auto_possible: float
    total: float | None
    possible: float
    # These two are compact, as each save tallies them over the whole class.
    scores: bytes  # doubles, in the order of the questions; NaN where there is none
    mistakes: tuple[int, ...]  # a digest of each one's question and kind
    mistake_rows: bytes = b""
    excused: bool = False
    basis: int = 0  # a digest of the standing that it was made from


class Brief(Record, frozen=True, array_like=True, gc=False):
    """What the lists and counts of a class need of one student's standing."""

    status: Status
    grade: float | None  # the total, if it is final
    doubts: tuple[Why, ...]
    handed_in: bool
    late: bool
    excused: bool
    withheld: bool
    slip_days: int


_BRIEF = msgpack.Decoder(Brief)
_ROW = msgpack.Decoder(ClassRow)
_last_read: dict[str, dict[int, ClassRow]] = {}  # by assignment, and then by digest


def class_rows(book: Gradebook, assignment: str, design: bytes) -> dict[str, ClassRow]:
    """By student. Triggers have deleted each row that is out of date. Call it before storing any.

    The rows of another `design`, as from before an upgrade, are deleted too.
    """
    _follow_joins(book, assignment, design)
    (listed,) = book.execute(
        "SELECT json_group_array(digest) FROM class_rows WHERE assignment = ?", (assignment,)
    ).fetchone()

    known, digests = _last_read.get(assignment, {}), json.decode(listed)
    rows = {digest: known[digest] for digest in digests if digest in known}
    unread = book.execute(
        "SELECT digest, row FROM class_rows WHERE digest IN (SELECT value FROM json_each(?))",
        (json.encode([digest for digest in digests if digest not in known]).decode(),),
    )
    rows |= {digest: _ROW.decode(row) for digest, row in unread}
    _last_read[assignment] = rows
    return {row.student: row for row in rows.values()}


def briefs(book: Gradebook, assignment: str) -> dict[str, Brief | None]:
    """By student, in order of id. None for one who awaits publishing."""
    rows = book.execute(
        "SELECT id, brief FROM students LEFT JOIN class_rows "
        "ON class_rows.assignment = students.assignment AND student = id "
        "WHERE students.assignment = ? AND NOT dropped ORDER BY id",
        (assignment,),
    )
    return {student: _BRIEF.decode(brief) if brief else None for student, brief in rows}


def store_class_rows(
    book: Gradebook, assignment: str, rows: Mapping[str, ClassRow], in_brief: Mapping[str, Brief]
) -> None:
    encoded = {s: (msgpack.encode(in_brief[s]), msgpack.encode(row)) for s, row in rows.items()}
    book.executemany(
        "INSERT INTO class_rows VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "(digest, brief, row) = (excluded.digest, excluded.brief, excluded.row) "
        "WHERE digest != excluded.digest",
        [(short_digest((assignment, row)), assignment, s, *row) for s, row in encoded.items()],
    )


def _follow_joins(book: Gradebook, assignment: str, design: bytes) -> None:
    """One student's answer can join the groups of others, whose rows no trigger deletes."""
    joins = [(q, [*own.items()]) for q, own in fix_links.joins(book, assignment).items()]
    if book.execute(
        "INSERT INTO class_row_joins VALUES (?, ?) ON CONFLICT DO UPDATE "
        "SET digest = excluded.digest WHERE digest != excluded.digest",
        (assignment, short_digest((design, joins))),
    ).rowcount:
        book.execute("DELETE FROM class_rows WHERE assignment = ?", (assignment,))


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
