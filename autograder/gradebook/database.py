"""Opening the gradebook, and bringing its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from autograder.errors import Problem, WrongCall

Gradebook = sqlite3.Connection

FILE_NAME = "gradebook.sqlite"
SCHEMA_VERSION = 1
MIGRATIONS = Path(__file__).with_name("migrations")


@contextmanager
def open_gradebook(out: Path, *, create: bool = False) -> Iterator[Gradebook]:
    path = out / FILE_NAME
    if create:
        out.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    elif not path.exists():
        raise WrongCall(f"{path} does not exist. Run `autograder grade` first, or give --out.")
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as book:
        try:
            book.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise Problem(f"{path} is not a gradebook: {error}.") from error
        book.execute("PRAGMA synchronous = NORMAL")
        book.execute("PRAGMA foreign_keys = ON")
        if _version(book) != SCHEMA_VERSION:
            _migrate(book, path)
        yield book


@contextmanager
def transaction(book: Gradebook) -> Iterator[None]:
    """All or nothing, with the write lock taken at once. An inner one joins the outer."""
    if book.in_transaction:
        yield
        return
    book.execute("BEGIN IMMEDIATE")
    with book:
        yield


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
        book.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
