"""The work that counts for each student, as it was handed in."""

from msgspec import msgpack

from autograder.gradebook.database import Gradebook
from autograder.gradebook.people import Submission


def owners(book: Gradebook, assignment: str) -> dict[str, str | None]:
    """For each student, the id under which their work was handed in, such as a group's."""
    rows = book.execute(
        "SELECT students.id, submissions.student FROM students "
        "LEFT JOIN submissions ON submissions.id = submission WHERE students.assignment = ?",
        (assignment,),
    )
    return dict(rows.fetchall())


def notebook_file(book: Gradebook, submission_id: int) -> dict[str, bytes]:
    details, content = book.execute(
        "SELECT details, content FROM submissions JOIN blobs USING (digest) WHERE id = ?",
        (submission_id,),
    ).fetchone()
    name = msgpack.decode(details, type=Submission).file_name
    return {name: content} if len(name.encode()) < 256 else {}
