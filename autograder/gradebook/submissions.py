"""Every piece of work that was handed in, stored once, and the files that belong to nobody."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import cast

from msgspec import msgpack

from autograder.gradebook.database import Gradebook, of_students
from autograder.model.records import Notebook
from autograder.model.students import Stray, Submission
from autograder.notebooks.reader import read_notebook


def load_work(book: Gradebook, submission_id: int) -> tuple[Notebook, dict[str, bytes]]:
    """The notebook, and the student's own files by their path relative to it."""
    digest, details = book.execute(
        "SELECT digest, details FROM submissions WHERE id = ?", (submission_id,)
    ).fetchone()
    submission = msgpack.decode(details, type=Submission)
    files = {path: blob(book, each) for path, each in submission.files.items()}
    return read_notebook(blob(book, digest), submission.file_name), files


def get(book: Gradebook, submission_id: int) -> Submission:
    row = book.execute("SELECT details FROM submissions WHERE id = ?", (submission_id,)).fetchone()
    return msgpack.decode(row[0], type=Submission)


def notebook_file(book: Gradebook, submission_id: int) -> dict[str, bytes]:
    details, content = book.execute(
        "SELECT details, content FROM submissions JOIN blobs USING (digest) WHERE id = ?",
        (submission_id,),
    ).fetchone()
    name = msgpack.decode(details, type=Submission).file_name
    return {name: content} if len(name.encode()) < 256 else {}


def keep(book: Gradebook, content: bytes) -> str:
    """Store a file once, and return its digest."""
    digest = sha256(content).hexdigest()
    if not book.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone():
        book.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, content))
    return digest


def blob(book: Gradebook, digest: str) -> bytes:
    row = book.execute("SELECT content FROM blobs WHERE digest = ?", (digest,)).fetchone()
    return bytes(row[0])


def store(
    book: Gradebook, assignment_name: str, owner: str, digest: str | None, submission: Submission
) -> int:
    """Return the row of this work. If it is stored already, the row stays as it is."""
    if row := find(book, assignment_name, owner, digest, submission):
        return row
    details = (digest, submission.problem, msgpack.encode(submission))
    added = book.execute(
        "INSERT INTO submissions (assignment, student, work, digest, problem, details) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        (assignment_name, owner, _work(digest, submission), *details),
    )
    return cast(int, added.lastrowid)


def find(
    book: Gradebook, assignment_name: str, owner: str, digest: str | None, submission: Submission
) -> int | None:
    row = book.execute(
        "SELECT id FROM submissions WHERE assignment = ? AND student = ? AND work = ?",
        (assignment_name, owner, _work(digest, submission)),
    ).fetchone()
    return row[0] if row else None


def _work(digest: str | None, submission: Submission) -> str:
    parts = (digest or submission.cause, sorted(submission.files.items()))
    return sha256(msgpack.encode(parts)).hexdigest()


def amend(book: Gradebook, submission_id: int, submission: Submission) -> None:
    book.execute(
        "UPDATE submissions SET problem = ?, details = ? WHERE id = ?",
        (submission.problem, msgpack.encode(submission), submission_id),
    )


def notebook_digest(book: Gradebook, submission_id: int) -> str | None:
    row = book.execute("SELECT digest FROM submissions WHERE id = ?", (submission_id,)).fetchone()
    return cast(str | None, row[0])


def identify(book: Gradebook, submission_id: int, digest: str | None, work: Submission) -> None:
    """Make `find` and `store` answer with this row for that work."""
    book.execute(
        "UPDATE submissions SET work = ? WHERE id = ?", (_work(digest, work), submission_id)
    )


def handed_in(
    book: Gradebook, assignment_name: str, owners: Sequence[str] | None = None
) -> dict[str, dict[int, Submission]]:
    """The stored submissions, oldest first, by the id that each was handed in under."""
    only, chosen = of_students(owners)
    rows = book.execute(
        f"SELECT student, id, details FROM submissions WHERE assignment = ?{only} ORDER BY id",
        (assignment_name, *chosen),
    )
    found: dict[str, dict[int, Submission]] = {}
    for owner, submission_id, details in rows:
        found.setdefault(owner, {})[submission_id] = msgpack.decode(details, type=Submission)
    return found


def save_strays(book: Gradebook, assignment_name: str, origin: str, found: Iterable[Stray]) -> None:
    """Replace what is listed for one file or folder that was given to `grade`."""
    key = (assignment_name, origin)
    book.execute("DELETE FROM strays WHERE assignment = ? AND origin = ?", key)
    book.executemany(
        "INSERT OR REPLACE INTO strays VALUES (?, ?, ?, ?)",
        ((*key, stray.path, stray.reason) for stray in found),
    )


def strays(book: Gradebook, assignment_name: str) -> list[Stray]:
    rows = book.execute(
        "SELECT DISTINCT path, reason FROM strays WHERE assignment = ? ORDER BY path",
        (assignment_name,),
    )
    return [Stray(*row) for row in rows]
