"""What each assignment asked, so that review and export need no course folder."""

import msgspec

from autograder.errors import WrongCall
from autograder.gradebook.database import Gradebook
from autograder.records import Assignment


def save(book: Gradebook, assignment: Assignment, fingerprint: str) -> None:
    book.execute(
        "INSERT INTO assignments VALUES (?, ?, ?) ON CONFLICT (name) "
        "DO UPDATE SET spec = excluded.spec, fingerprint = excluded.fingerprint",
        (assignment.name, msgspec.msgpack.encode(assignment), fingerprint),
    )


def names(book: Gradebook) -> list[str]:
    return [name for (name,) in book.execute("SELECT name FROM assignments ORDER BY name")]


def load(book: Gradebook, name: str) -> Assignment:
    row = book.execute("SELECT spec FROM assignments WHERE name = ?", (name,)).fetchone()
    if row is None:
        held = ", ".join(names(book)) or "nothing yet"
        raise WrongCall(f"The gradebook has no assignment '{name}'. It holds: {held}.")
    return msgspec.msgpack.decode(row[0], type=Assignment)
