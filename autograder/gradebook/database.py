"""Opening the gradebook, and bringing its schema up to date."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import json

from autograder.gradebook.disks import refuse_unsafe
from autograder.gradebook.migrations import type_failures
from autograder.model.errors import Problem, WrongCall

Gradebook = sqlite3.Connection

FILE_NAME = "gradebook.sqlite"
SCHEMA_VERSION = 2
MIGRATIONS = Path(__file__).with_name("migrations")


@contextmanager
def open_gradebook(out: Path, *, create: bool = False) -> Iterator[Gradebook]:
    path = out / FILE_NAME
    with connected(out, create=create) as book:
        try:
            # With a write-ahead log, a copy of the one file would lack the latest marks.
            book.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Problem(
                    f"{path} is held by another program, such as an older `autograder review`. "
                    "Stop that, and try again."
                ) from error
            raise
        book.execute("PRAGMA foreign_keys = ON")
        # A spill would lock out readers, and so receipts, for the rest of a large transaction.
        book.execute("PRAGMA cache_spill = OFF")
        if _version(book) != SCHEMA_VERSION:
            _migrate(book, path)
        yield book


@contextmanager
def connected(out: Path, *, create: bool = False) -> Iterator[Gradebook]:
    """The file as it is, in whatever format."""
    path = out / FILE_NAME
    refuse_unsafe(out.resolve())
    if create:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    elif not path.exists():
        raise WrongCall(f"{path} does not exist. Run `autograder grade` first, or give --out.")
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as book:
        try:
            book.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise Problem(f"{path} is not a gradebook: {error}.") from error
        yield book


def impatient_reader(out: Path, seconds: float) -> closing[Gradebook]:
    """For a gradebook that is up to date. A query fails soon if another holds the lock."""
    address = f"{(out / FILE_NAME).absolute().as_uri()}?mode=ro"
    return closing(sqlite3.connect(address, uri=True, timeout=seconds, isolation_level=None))


@contextmanager
def transaction(book: Gradebook) -> Iterator[None]:
    """All or nothing, with the write lock taken at once. An inner one joins the outer."""
    if book.in_transaction:
        yield
        return
    book.execute("BEGIN IMMEDIATE")
    with book:
        yield


@contextmanager
def trial(book: Gradebook) -> Iterator[Callable[[], None]]:
    """Whatever is written inside is taken back, so that a page can show what it would do.

    Gives a function that keeps what has been written so far after all.
    """

    def keep() -> None:
        book.execute("RELEASE trial")
        book.execute("SAVEPOINT trial")

    with transaction(book):
        book.execute("SAVEPOINT trial")
        try:
            yield keep
        finally:
            book.execute("ROLLBACK TO trial")
            book.execute("RELEASE trial")


def of_students(students: Sequence[str] | None) -> tuple[str, tuple[str, ...]]:
    """SQL to add to a WHERE clause, and its parameters. None stands for the whole class."""
    if students is None:
        return "", ()
    return " AND student IN (SELECT value FROM json_each(?))", (json.encode(students).decode(),)


def _version(book: Gradebook) -> int:
    return int(book.execute("PRAGMA user_version").fetchone()[0])


def _migrate(book: Gradebook, path: Path) -> None:
    with transaction(book):
        found = _version(book)
        if found > SCHEMA_VERSION:
            raise Problem(f"{path} was written by a newer autograder (format {found}). Upgrade.")
        for version in range(found + 1, SCHEMA_VERSION + 1):
            for script in sorted(MIGRATIONS.glob(f"{version:03}_*.sql")):
                # executescript would commit, and so give up the lock.
                for statement in script.read_text("utf-8").split(";\n"):
                    book.execute(statement)
        if found == 1:
            type_failures.migrate(book)
        book.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
