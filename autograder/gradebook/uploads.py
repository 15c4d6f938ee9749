"""The uploads that had a receipt, each with its files and its public result."""

from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook import accounts, submissions
from autograder.gradebook.database import Gradebook, transaction
from autograder.model.upload import Upload


class Unfinished(NamedTuple):
    id: str
    account: int
    assignment: str
    arrived: float
    submission: int | None
    is_held: bool


def add(book: Gradebook, upload: Upload, files: dict[str, bytes]) -> None:
    """One that is here already stays as it is."""
    with transaction(book):
        upload = with_present_account(book, upload)
        key = upload.id, upload.account, upload.assignment, upload.arrived.timestamp()
        for content in files.values():
            submissions.keep(book, content)
        book.execute(
            "INSERT OR IGNORE INTO uploads VALUES (?, ?, ?, ?, NULL, NULL, ?)",
            (*key, msgpack.encode(upload)),
        )


def with_present_account(book: Gradebook, spooled: Upload) -> Upload:
    """Its sender's account may have been joined to another while it waited in the spool."""
    return replace(spooled, account=accounts.successor(book, spooled.account))


def amend(book: Gradebook, upload: Upload) -> None:
    status = upload.run.status if upload.run else None
    book.execute(
        "UPDATE uploads SET submission = ?, status = ?, details = ? WHERE id = ?",
        (upload.submission, status, msgpack.encode(upload), upload.id),
    )


def get(book: Gradebook, upload_id: str) -> Upload | None:
    row = book.execute("SELECT details FROM uploads WHERE id = ?", (upload_id,)).fetchone()
    return msgpack.decode(row[0], type=Upload) if row else None


def of_account(book: Gradebook, account: int, assignment: str) -> list[Upload]:
    query = "SELECT details FROM uploads WHERE account = ? AND assignment = ?"
    rows = book.execute(query, (account, assignment)).fetchall()
    return [msgpack.decode(details, type=Upload) for (details,) in rows]


def move(book: Gradebook, old_account: int, new_account: int) -> None:
    rows = book.execute("SELECT details FROM uploads WHERE account = ?", (old_account,)).fetchall()
    for (details,) in rows:
        upload = replace(msgpack.decode(details, type=Upload), account=new_account)
        query = "UPDATE uploads SET account = ?, details = ? WHERE id = ?"
        book.execute(query, (new_account, msgpack.encode(upload), upload.id))


def files(book: Gradebook, upload: Upload) -> dict[str, bytes]:
    return {name: submissions.blob(book, digest) for name, digest in upload.files.items()}


def accounts_by_submission(book: Gradebook, assignment: str) -> dict[int, int]:
    query = "SELECT submission, account FROM uploads WHERE assignment = ? AND submission"
    return dict(book.execute(query, (assignment,)).fetchall())


def unfinished(book: Gradebook) -> list[Unfinished]:
    """Those that are queued or held, oldest first."""
    rows = book.execute(
        "SELECT id, account, assignment, arrived, submission, status IS NOT NULL FROM uploads "
        "WHERE status IS NULL OR status = 'held' ORDER BY arrived"
    )
    return [Unfinished(*row) for row in rows]
