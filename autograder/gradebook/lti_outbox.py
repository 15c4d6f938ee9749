"""What the LMS's gradebook is known to hold, and what has gone wrong in sending to it.

Times are seconds since 1970.
"""

from typing import Any, TypeVar

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.lti_platforms import Platform
from autograder.model.records import Record

T = TypeVar("T")


class Score(Record, frozen=True, gc=False):
    total: float
    possible: float


class Retry(Record, frozen=True, gc=False):
    """The failures in a row of one kind of call."""

    failures: int = 0
    at: float = 0  # of the next try
    error: str = ""


class Column(Record, frozen=True):
    url: str
    assignment: str = ""  # empty until something says whose it is
    label: str = ""
    maximum: float | None = None
    resource_link: str = ""
    listed: bool = False  # the platform's list has had it, so its absence there means something
    gone: bool = False


class Cell(Record, frozen=True, gc=False):
    """One user's place in one column."""

    held: Score | None = None  # the last that the platform was heard to accept
    held_at: float = 0
    maybe: tuple[Score, ...] = ()  # sent since then, with no answer
    stamp: int = 0  # the highest timestamp that was ever sent
    again_at: float | None = None  # from then on, the grade is sent even if it equals `held`
    retry: Retry = Retry()


class Contact(Record, frozen=True):
    """What concerns every call to the platform."""

    retry: Retry = Retry()
    not_before: float = 0  # the platform's own wish, which staff cannot overrule
    listing: Retry = Retry()  # `at` is the next look at the columns, after a success too


class Progress(Record, frozen=True):
    """What concerns one assignment."""

    stopped: bool = False  # by an instructor
    wants_column: bool = False  # an instructor asked for one
    went_by_file: bool = False  # its grades may be in a column of the LMS that is not this tool's
    making: Retry = Retry()  # of a column
    troubled: int = 0  # students whose grade needs a look, kept for the staff's home


def columns(book: Gradebook, platform: Platform) -> list[Column]:
    rows = book.execute(
        "SELECT details FROM lti_columns WHERE platform = ? AND context = ? ORDER BY rowid",
        (platform.id, platform.context_id),
    ).fetchall()
    return [msgpack.decode(details, type=Column) for (details,) in rows]


def save_column(book: Gradebook, platform: Platform, column: Column) -> None:
    book.execute(
        "INSERT INTO lti_columns VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET details = excluded.details",
        (platform.id, platform.context_id, column.url, msgpack.encode(column)),
    )


_CELL = msgpack.Decoder(Cell)


def cells(book: Gradebook, platform: Platform, url: str) -> dict[str, Cell]:
    """By user."""
    query = "SELECT user, details FROM lti_cells WHERE platform = ? AND url = ?"
    rows = book.execute(query, (platform.id, url)).fetchall()
    return {user: _CELL.decode(details) for user, details in rows}


def cell(book: Gradebook, platform: Platform, url: str, user: str) -> Cell:
    query = "SELECT details FROM lti_cells WHERE (platform, url, user) = (?, ?, ?)"
    row = book.execute(query, (platform.id, url, user)).fetchone()
    return _CELL.decode(row[0]) if row else Cell()


def save_cell(book: Gradebook, platform: Platform, url: str, user: str, saved: Cell) -> None:
    query = "INSERT OR REPLACE INTO lti_cells VALUES (?, ?, ?, ?)"
    book.execute(query, (platform.id, url, user, msgpack.encode(saved)))


def hurry(book: Gradebook, platform: Platform, url: str, *, again: bool = False) -> None:
    """Ends the back-off of a column's cells. With `again`, what has arrived is sent again too."""
    with transaction(book):
        for user, old in cells(book, platform, url).items():
            new = replace(old, retry=replace(old.retry, at=0))
            if (new := replace(new, again_at=0) if again else new) != old:
                save_cell(book, platform, url, user, new)


def contact(book: Gradebook, platform: Platform) -> Contact:
    return _load(book, platform, "", Contact)


def change_contact(book: Gradebook, platform: Platform, **fields: Any) -> None:
    _change(book, platform, "", Contact, fields)


def progress(book: Gradebook, platform: Platform, assignment: str) -> Progress:
    return _load(book, platform, assignment, Progress)


def change_progress(book: Gradebook, platform: Platform, assignment: str, **fields: Any) -> None:
    _change(book, platform, assignment, Progress, fields)


def outside_writes(book: Gradebook) -> int:
    """A number that changes when another connection commits, and costs next to nothing."""
    return int(book.execute("PRAGMA data_version").fetchone()[0])


def _load(book: Gradebook, platform: Platform, assignment: str, kind: type[T]) -> T:
    row = book.execute(
        "SELECT details FROM lti_progress WHERE (platform, context, assignment) = (?, ?, ?)",
        (platform.id, platform.context_id, assignment),
    ).fetchone()
    return msgpack.decode(row[0], type=kind) if row else kind()


def _change(
    book: Gradebook, platform: Platform, assignment: str, kind: type[Record], fields: dict[str, Any]
) -> None:
    """Takes the write lock only for a real change."""
    if replace(old := _load(book, platform, assignment, kind), **fields) != old:
        with transaction(book):
            new = replace(_load(book, platform, assignment, kind), **fields)
            book.execute(
                "INSERT OR REPLACE INTO lti_progress VALUES (?, ?, ?, ?)",
                (platform.id, platform.context_id, assignment, msgpack.encode(new)),
            )
